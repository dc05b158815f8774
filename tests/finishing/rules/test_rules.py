import json
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor

import shiftprune as sp
from shiftprune.finishing.building import blend
from shiftprune.finishing.rules.curves import carried_on
from shiftprune.model.linear import LinearPart
from tests.exporting.engines import DATABASES, assert_agrees, in_onnx_runtime, in_sqlite, query_of
from tests.finishing.rules import printed
from tests.finishing.rules.models import grown, model_of, score_of, strange_rows, table

KINDS = ["binary", "multiclass", "regression"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.filterwarnings("ignore::shiftprune.ShiftPruneWarning")
def test_what_is_printed_is_the_whole_model_also_once_adapted(kind):
    model, new = model_of(kind), table(kind)[:150]
    adapted = sp.adapt(model, new.assign(age=120 - new["age"]))
    rows = strange_rows(model, kind, 500, seed=0)
    assert adapted.rules()["rule"].equals(model.rules()["rule"])
    assert not np.allclose(adapted.rules()["effect"], model.rules()["effect"])
    for each in (model, adapted):
        np.testing.assert_allclose(printed.scores(each, rows), score_of(each, rows), atol=1e-6)


@pytest.mark.parametrize("kind", KINDS)
def test_rules_are_short_and_need_every_condition_and_know_their_share(kind):
    model, train = model_of(kind), grown(kind)[1].splits["train"].frame
    rules = model.rules()
    assert list(rules)[:3] == ["rule", "effect", "share"] and len(rules) == model.size == 15
    assert model._parts.node_counts.max() <= 2 * 4 + 1
    for rule, share in zip(rules["rule"], rules["share"], strict=True):
        met = np.array(printed.conditions(rule, train))
        assert met.all(axis=0).mean() == pytest.approx(share)
        assert all(np.delete(met, at, 0).all(axis=0).mean() > share for at in range(len(met))), rule
    assert not re.search(r"\.\d{3}", " ".join([*rules["rule"], *model.curves()["value"]]))


def test_rules_find_what_columns_do_together_and_the_front_shows_it():
    model, (pool, task) = model_of("regression"), grown("regression")
    assert re.fullmatch(r"age (>|<=) (59|60|61) and low (>|<=) 1", model.rules()["rule"][0])
    front, rows = model.rule_front(), task.splits["validation"].frame
    assert front["rules"].tolist() == [0, 5, 10, 15] and front["fidelity"].is_monotonic_increasing
    assert front["validation_r2"].iloc[-1] > front["validation_r2"][0] + 0.02
    assert np.corrcoef(model.predict(rows), blend(pool, task, range(10)).predict(rows))[0, 1] > 0.97


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.filterwarnings("ignore:The query has a percent sign")
def test_it_saves_explains_and_exports_like_any_model(kind, tmp_path):
    model, rows = model_of(kind), table(kind)[:200].drop(columns="stay")
    model.save(tmp_path / "model")
    for again in (sp.load_model(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        pd.testing.assert_frame_equal(again.rules(), model.rules())
        pd.testing.assert_frame_equal(again.predict_table(rows), model.predict_table(rows))
    scores = score_of(model, rows).reshape(len(rows), -1).max(axis=1)
    np.testing.assert_allclose(model.explain(rows).sum(axis=1), scores, atol=1e-5)
    assert json.loads((tmp_path / "model" / "model.json").read_bytes())["format_version"] == 3
    for engine in (in_sqlite, in_onnx_runtime):
        assert_agrees(engine(model, rows, tmp_path), model, rows)


@pytest.mark.parametrize("engine", DATABASES)
@pytest.mark.filterwarnings("ignore::shiftprune.ShiftPruneWarning")
def test_the_query_agrees_on_thresholds_and_on_unseen_and_missing_values(engine, tmp_path):
    model = model_of("regression")
    rows = strange_rows(model, "regression", 300, seed=1)
    assert_agrees(engine(model, rows, tmp_path), model, rows)


def test_the_query_has_a_line_for_each_rule_with_its_levels_and_its_printed_effect(tmp_path):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"Debt": rng.integers(10, size=600) / 10, "home": rng.choice(["Own", "Rent"], 600)})
    rows = rows.assign(code=rng.choice(["1", "1.0", "10", "x"], 600), years=rng.uniform(1, 3, 600))
    rate = np.exp(2 * ((rows["Debt"] > 0.6) & (rows["home"] == "Rent")) + (rows["code"] == "1.0"))
    counts = rows.assign(claims=rng.poisson(5 * rate * rows["years"]))
    task = sp.Task.from_frame(counts, target="claims", loss="poisson", exposure="years", categorical="code")
    model = sp.build_model(sp.grow_pool(task, n_trees=30, cache=False), task, range(5), rules=1)
    (line,) = re.findall(r"\+ CASE WHEN (.*) THEN (.*) ELSE 0 END", query_of(model, tmp_path))
    assert re.fullmatch(r"debt_0 (>|<=) 0.65e0 AND home_1 (=|<>) '(own|rent)'", line[0])
    assert float(line[1]) == pytest.approx(model.rules()["effect"][0])
    assert_agrees(in_sqlite(model, rows, tmp_path), model, rows)
    np.testing.assert_allclose(np.exp(printed.scores(model, rows)), model.predict(rows), rtol=1e-6)
    with pytest.raises(sp.InputError, match="`decreasing` 'years' is the `exposure`"):
        sp.build_model(sp.grow_pool(task, n_trees=5, cache=False), task, range(5), decreasing="years")


def test_threads_change_nothing(monkeypatch):
    expected = model_of("binary").rules()
    monkeypatch.setenv("SHIFTPRUNE_THREADS", "3")
    pd.testing.assert_frame_equal(sp.build_model(*grown("binary"), range(10), rules=15).rules(), expected)


def test_estimators_and_a_users_own_forest_give_rules():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(10, size=(600, 3)), columns=["debt", "income", "noise"])
    y = 3.0 * ((X["debt"] > 6) & (X["income"] <= 3)) + rng.normal(0, 0.1, 600)
    forest = RandomForestRegressor(10, max_depth=4, random_state=0).fit(X[:500], y[:500])
    pruned = sp.prune(
        forest, X[500:], y[500:], X_train=X[:500], y_train=y[:500], size=5, n_generations=1, rules=1
    )
    estimator = sp.ShiftPruneRegressor(
        30, 5, n_generations=1, rules=1, increasing="debt", decreasing=["income"]
    )
    for model in (pruned, estimator.fit(X, y).model_):
        ((rule, effect, _),) = model.rules().to_numpy()
        assert re.fullmatch(r"debt (>|<=) 6 and income (>|<=) 3", rule) and abs(effect) == pytest.approx(
            3, 0.1
        )


def test_what_a_curve_explains_gives_no_rule(tmp_path):
    rows = pd.DataFrame({"x": np.arange(400) % 2, "y": np.arange(400) % 2 ^ (np.arange(400) % 5 == 0)})
    task = sp.Task.from_frame(rows, target="y")
    model = sp.build_model(sp.grow_pool(task, n_trees=5, cache=False), task, range(5), increasing="x")
    model.save(tmp_path / "model")
    assert sp.load_model(tmp_path / "model").rules().shape == (0, 3)
    for each in (model, sp.adapt(model, rows[:50])):
        assert each.predict_proba({"x": 1})[0, 1] == pytest.approx(0.8, abs=0.15)
        assert_agrees(in_sqlite(each, rows, tmp_path), each, rows)


@pytest.mark.parametrize(
    ("direction", "expected"), [(0, [0, 0, 2, 2, 12]), (1, [0, 0, 2, 2, 12]), (-1, [0, 0, 2, 2, 2])]
)
def test_a_curve_follows_the_trend_beyond_training_unless_a_constraint_forbids(direction, expected):
    def line(knots, values):
        return LinearPart(np.zeros(()), [np.array(knots, float)], [np.array([*values, 7.0])])

    trend = line([-10, 0, 10, 15, 20], [-10, 0, 10, 15, 20])
    longer = carried_on(line([0, 8], [0, 2]), trend, line([0, 10], [0, 0]), [direction], 0.01)
    assert np.interp([-5, 0, 8, 10, 30], longer.knots[0], longer.values[0][:-1]).tolist() == expected
    assert len(longer.knots[0]) <= 4 and longer.values[0][-1] == 7


@pytest.mark.parametrize("rules", [0, -1, 2.5, True, "many", 1001])
def test_a_bad_number_of_rules_is_refused(rules):
    with pytest.raises(sp.InputError, match="`rules` must be a whole number from 1 to 1,000"):
        sp.build_model(*grown("binary"), range(10), rules=rules)


def test_other_models_say_that_they_have_no_rules():
    with pytest.raises(sp.InputError, match="not made of rules"):
        sp.build_model(*grown("binary"), range(10)).rules()
    with pytest.raises(sp.InputError, match="need trees"):
        sp.ShiftPruneClassifier(10, 5, rules=5, pool_params={"member": "LogisticRegression"}).fit(
            np.eye(30), np.arange(30) % 2
        )
