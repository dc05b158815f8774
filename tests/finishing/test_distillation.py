import json
import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score

import shiftprune as sp
from shiftprune.finishing.building import blend, build_model, fit_linear_model
from shiftprune.model.linear import LinearPart
from tests.made_up import patients

MEMBERS = range(20)


@pytest.fixture(scope="module")
def distilled(pool, task):
    return build_model(pool, task, MEMBERS, distill=True)


@pytest.fixture(scope="module")
def shifted(task):
    return task.splits["ood_test"]


def log_odds(model, frame):
    return np.diff(np.log(model.predict_proba(frame)))[:, 0]


def test_the_same_trees_answer_as_the_teacher_does_on_shifted_rows(distilled, pool, task, shifted):
    pruned, taught = build_model(pool, task, MEMBERS), log_odds(blend(pool, task, MEMBERS), shifted.frame)
    assert (distilled.size, distilled.n_nodes) == (pruned.size, pruned.n_nodes)
    before, after = (np.std(log_odds(each, shifted.frame) - taught) for each in (pruned, distilled))
    assert after < min(before / 2, 0.1 * taught.std())
    losses = [log_loss(shifted.labels, each.predict_proba(shifted.frame)) for each in (distilled, pruned)]
    assert losses[0] < losses[1]


def test_only_source_rows_are_read_and_threads_change_nothing(distilled, pool, task, shifted, monkeypatch):
    monkeypatch.setenv("SHIFTPRUNE_THREADS", "3")
    source = replace(task, splits={name: task.splits[name] for name in ("train", "validation")})
    again = build_model(pool, source, MEMBERS, distill=True)
    np.testing.assert_array_equal(again.predict_proba(shifted.frame), distilled.predict_proba(shifted.frame))


def test_ensembles_of_one_task_share_the_booster(pool, task):
    first, second = blend(pool, task, range(5)), blend(pool, task.without_tests(), range(5, 9))
    assert first.families["xgboost"] is second.families["xgboost"]
    assert len(pickle.dumps(task.without_tests())) < len(pickle.dumps(replace(task)))


def test_it_loads_and_predicts_without_any_booster(distilled, shifted, tmp_path):
    distilled.save(tmp_path / "model")
    shifted.frame.to_csv(tmp_path / "rows.csv", index=False)
    script = (
        "import sys; sys.modules.update(dict.fromkeys(['xgboost', 'catboost', 'sklearn']));"
        "import pandas as pd, shiftprune as sp;"
        "print(sp.load_model('model').predict_proba(pd.read_csv('rows.csv'))[:, 1].tolist())"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)
    np.testing.assert_allclose(json.loads(printed), distilled.predict_proba(shifted.frame)[:, 1])
    # An earlier release would ignore the linear part, so it has to refuse the model.
    assert json.loads((tmp_path / "model" / "model.json").read_text())["format_version"] == 2


@pytest.mark.filterwarnings("ignore::shiftprune.ShiftPruneWarning")
@given(age=st.floats(), glucose=st.floats(), ward=st.text(max_size=4))
def test_the_linear_part_is_bounded_on_wild_inputs(distilled, shifted, age, glucose, ward):
    linear, row = distilled._linear, shifted.frame[:1].assign(age=age, glucose=glucose, ward=ward)
    bound = sum(np.abs(values).max() for values in linear.values)
    assert abs(linear.scores(row, distilled.encoder)[0] - linear.intercept) <= bound < 10
    assert 0 < distilled.predict_proba(row)[0, 1] < 1


@pytest.mark.parametrize(
    "damage",
    [
        lambda stored: stored["values"][0].pop(),
        lambda stored: stored["knots"][0].reverse(),
        lambda stored: stored["values"][-1].__setitem__(0, np.inf),
    ],
)
def test_a_linear_part_that_does_not_fit_its_columns_is_refused(distilled, damage):
    stored = distilled._linear.to_dict()
    damage(stored)
    with pytest.raises(ValueError, match="linear part"):
        LinearPart.from_dict(stored, distilled.encoder)


def test_the_linear_model_matches_scikit_learn_on_ranks_and_can_be_saved(task, tmp_path):
    train, model = task.splits["train"], fit_linear_model(task)
    numbers = train.frame.select_dtypes("number")
    ranks = (numbers.rank() - numbers.rank().mean()) / numbers.rank().std()
    matrix = np.column_stack(
        [ranks.fillna(0), numbers.isna(), pd.get_dummies(train.frame[["ward", "smoker"]])]
    )
    twin = LogisticRegression(C=1 / 50).fit(matrix, train.labels).decision_function(matrix)
    model.save(tmp_path)
    assert model.size == 0
    assert np.corrcoef(log_odds(sp.load_model(tmp_path), train.frame), twin)[0, 1] > 0.999


def test_a_linear_model_that_knows_nothing_does_no_harm():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(2000, 3))
    labels = rows[:, 0] * rows[:, 1] > 0
    fitted = sp.ShiftPruneClassifier(100, 20, n_generations=1).fit(rows[:1500], labels[:1500])
    assert roc_auc_score(labels[1500:], fitted.predict_proba(rows[1500:])[:, 1]) > 0.97


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, True),
        ({"distill": False}, False),
        ({"refine": True}, False),
        ({"refine": True, "distill": True}, True),
        ({"pool_params": {"member": "GaussianNB"}}, False),
    ],
)
def test_the_estimator_distills_unless_something_else_was_asked_for(options, expected):
    rows = patients(300)
    labels = rows.pop("readmitted")
    fitted = sp.ShiftPruneClassifier(10, 3, n_generations=1, **options).fit(rows, labels)
    assert (fitted.model_._linear is not None) == expected


def test_members_that_are_not_trees_are_refused(task):
    with pytest.raises(sp.InputError, match="Only trees can be distilled"):
        build_model(sp.grow_pool(task, 3, member="GaussianNB"), task, range(3), distill=True)
