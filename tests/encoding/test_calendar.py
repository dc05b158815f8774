"""Dates also give their hour, weekday and season, on every road."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest

import shiftprune as sp
from shiftprune.encoding.cycles import CYCLES, cycles_in
from shiftprune.learners import fit_learner, load_learner
from shiftprune.tables.dates import to_days


def days(*arguments, **keywords):
    return to_days(pd.Series(pd.date_range(*arguments, **keywords)))


def demand(n_rows=1500):
    rng = np.random.default_rng(0)
    when = pd.Series(pd.Timestamp("2021") + pd.to_timedelta(rng.integers(0, 24 * 900, n_rows), "h"))
    level = (
        3 * when.dt.hour.between(8, 17) + 2 * (when.dt.day_of_week >= 5) + np.cos(when.dt.day_of_year / 58.1)
    )
    return pd.DataFrame({"when": when, "demand": level + rng.normal(0, 0.3, n_rows)})


@pytest.fixture(scope="module")
def task():
    return sp.Task.from_frame(demand(), target="demand", time="when")


@pytest.fixture(scope="module")
def model(task):
    return sp.build_model(sp.grow_pool(task, 10, cache=False), task, range(10), distill=True)


def test_slots_agree_with_the_calendar():
    moments = pd.Series(pd.date_range("1950", "2060", freq="37h"))
    for times in (moments, moments - pd.Timedelta("1ms")):
        np.testing.assert_array_equal(CYCLES["hour"].slots(to_days(times)), times.dt.hour)
        np.testing.assert_array_equal(CYCLES["weekday"].slots(to_days(times)), times.dt.day_of_week)
    np.testing.assert_array_equal(
        CYCLES["season"].slots(days("1950", periods=1200, freq="MS")), [*range(0, 48, 4)] * 100
    )
    assert CYCLES["weekday"].slots(np.array([np.nan])) == 7


@pytest.mark.parametrize(
    ("dates", "expected"),
    [
        (days("2020", "2021", freq="h"), ("hour", "weekday", "season")),
        (days("2020", periods=100, freq="h"), ("hour",)),
        (days("2020", periods=20, freq="h"), ()),
        (days("2020", periods=300), ("weekday",)),
        (np.append(days("2020", periods=300), [0.5, np.nan]), ("weekday",)),
        (days("2020", "2022", tz="Europe/Paris"), ("weekday", "season")),
        (days("2020", "2022", freq="W"), ("season",)),
        (days("2020", "2024", freq="QS"), ("season",)),
        (days("1990", "2020", freq="YS"), ()),
        (np.array([np.nan]), ()),
    ],
)
def test_a_part_needs_dates_that_can_show_it(dates, expected):
    assert cycles_in(dates) == expected


def test_a_lone_timestamp_predicts_the_later_rows(task, model, tmp_path):
    later, pool = task.splits["ood_validation"], sp.grow_pool(task, 10, cache=False, defaults="0.2")
    fit_learner("xgboost", task).save(tmp_path / "booster")
    models = {
        "distilled": model,
        "booster": load_learner(tmp_path / "booster"),
        "earlier": sp.build_model(pool, task, range(10), distill=True),
    }
    errors = {name: np.mean((each.predict(later.frame) - later.labels) ** 2) for name, each in models.items()}
    assert max(errors["distilled"], errors["booster"]) < 0.2 * later.labels.var() < errors["earlier"] / 3
    assert json.loads((tmp_path / "booster/learner.json").read_text())["format_version"] == 3


def test_every_road_gives_the_same_answer(model, tmp_path):
    rows = demand(30)[["when"]].mask(lambda rows: rows.index.to_numpy()[:, None] == 3)
    expected = model.predict(rows)
    compact = next(model.encoder.compact(rows))
    np.testing.assert_array_equal(compact.features(0, 30), model.encoder.transform(rows))
    np.testing.assert_allclose(
        model._linear.compact_scores(compact, model.encoder.reader.term_variables),
        model._linear.scores(rows, model.encoder),
    )
    records = [{"when": None if pd.isna(when) else when} for when in rows["when"]]
    np.testing.assert_allclose([model.predict(record)[0] for record in records], expected)
    model.save(tmp_path / "model")
    assert json.loads((tmp_path / "model/model.json").read_text())["format_version"] == 3
    for copy in (sp.load_model(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_allclose(copy.predict(rows.astype(str)), expected)
        effects = copy.explain(rows.astype(str))
        assert list(effects) == ["when", "(base)"]
        np.testing.assert_allclose(effects.sum(axis=1), expected, atol=1e-4)


def test_effects_are_centred_on_training_and_the_parts_adapt(task, model):
    assert abs(model.explain(task.splits["train"].frame)["when"].mean()) < 1e-3
    rows = demand(300).assign(when=lambda rows: rows["when"] + pd.Timedelta(days=1456))
    rows["demand"] += 3 * (rows["when"].dt.day_of_week == 0)
    gain = sp.adapt(model, rows).predict(rows) - model.predict(rows)
    assert gain[rows["when"].dt.day_of_week == 0].mean() - gain[rows["when"].dt.day_of_week != 0].mean() > 2


def test_a_pool_without_parts_keeps_its_digest_and_an_earlier_study_its_pool(task, tmp_path):
    plain = sp.Task.from_frame(demand(200).assign(when=np.arange(200) % 9), target="demand")
    assert len({sp.grow_pool(plain, 4, cache=False, calendar=each).digest for each in (True, False)}) == 1
    where = {"storage": str(tmp_path / "study.journal"), "study_name": "old"}
    earlier = sp.grow_pool(task, 6, cache=False, defaults="0.2")
    sp.create_study(earlier, task, size=2, **where).optimize(1)
    assert not sp.load_study(sp.grow_pool(task, 6, cache=False), task, **where).best_model().encoder.parts
