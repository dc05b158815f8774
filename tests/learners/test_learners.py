import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import shiftprune as sp
from shiftprune.encoding import Encoder
from shiftprune.learners import (
    LIBRARIES,
    LearnerSettings,
    fit_prepared,
    load_learner,
    packaged_settings,
    prepare,
)
from shiftprune.learners import fit_learner as fit_with_defaults
from shiftprune.learners.features import Features

ROUNDS = 60


def fit(name, task, rounds=ROUNDS, **parameters):
    """With the packaged parameters, but few rounds."""
    packaged = packaged_settings(name)
    own = {"thread_count": 1} if name == "catboost" else {}
    values = {key: packaged[key] for key in ("columns", "scale_to_table")}
    settings = LearnerSettings(
        **values, max_rounds=rounds, parameters=packaged["parameters"] | own | parameters
    )
    return fit_prepared(name, prepare(task, settings), settings, 0)


def held_out_auc(name, columns, labels, n_train=None, rounds=ROUNDS):
    rows, n_train = pd.DataFrame(columns), n_train or len(labels) // 2
    cuts = {"train": slice(n_train), "validation": slice(n_train, n_train * 3 // 2)}
    task = sp.Task.from_splits({split: (rows[cut], labels[cut]) for split, cut in cuts.items()})
    test = slice(n_train * 3 // 2, None)
    return task.outcome.headline_value(labels[test], fit(name, task, rounds).scores(rows[test]))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("name", LIBRARIES)
class TestEveryLibrary:
    def test_three_columns_are_enough_for_an_interaction(self, name, rng):
        x = rng.normal(size=(3, 2000))
        assert held_out_auc(name, dict(zip("abc", x, strict=True)), (x[0] > 0) ^ (x[1] > 0)) > 0.95

    def test_levels_under_one_percent_are_told_apart(self, name, rng):
        codes = np.where(rng.random(6000) < 0.3, 0, rng.integers(1, 150, 6000))
        labels = np.where(codes == 0, rng.random(6000) < 0.5, codes % 2 == 0)
        assert held_out_auc(name, {"code": [f"c{code}" for code in codes]}, labels, rounds=200) > 0.9

    @pytest.mark.parametrize(("offset", "unit"), [(1.7e12, 1.0), (0.0, 1e-60), (0.0, 1e200)])
    def test_numbers_of_any_magnitude_stay_distinct(self, name, rng, offset, unit):
        steps = rng.integers(1, 40, 600)
        assert held_out_auc(name, {"x": offset + unit * steps}, steps > 20) > 0.98

    def test_a_tiny_table_is_split(self, name, rng):
        x = rng.normal(size=200)
        assert held_out_auc(name, {"x": x}, x > 0.5, n_train=20) > 0.85

    def test_a_decisive_tail_is_found(self, name, rng):
        x = rng.lognormal(size=8000)
        assert held_out_auc(name, {"x": x, "noise": rng.random(8000)}, x > np.quantile(x, 0.994)) > 0.99

    def test_a_saved_learner_takes_gaps_new_levels_and_any_order(self, name, task, tmp_path):
        learner = fit(name, task)
        learner.save(tmp_path / "saved")
        loaded, rows = load_learner(tmp_path / "saved"), task.splits["validation"].frame.head(50).copy()
        rows["ward"] = ["maternity", None, *rows["ward"][2:]]
        rows["age"] = [np.inf, np.nan, *rows["age"][2:]]
        table = loaded.predict_table(rows[rows.columns[::-1]].astype({"visits": str}))
        assert set(table["prediction"]) == {"No", "Yes"}
        np.testing.assert_array_equal(table["probability"], learner.predict_proba(rows)[:, 1])
        assert table["probability"].between(0, 1).all()
        assert 0 < loaded.n_trees == learner.n_trees <= ROUNDS
        assert loaded.predict_table(rows.head(0)).shape == (0, 2)


def test_xgboost_can_use_its_approximate_method_and_refuses_the_exact_one_first(task):
    rows = task.splits["validation"]
    scores = fit("xgboost", task, tree_method="approx").scores(rows.frame)
    assert task.outcome.headline_value(rows.labels, scores) > 0.75
    with pytest.raises(sp.InputError, match=r"exact cannot split categories.*columns: encoded"):
        fit_with_defaults("xgboost", task, parameters={"tree_method": "exact"})


def test_xgboost_counts_its_parallel_trees(task):
    library = fit("xgboost", task, rounds=2, num_parallel_tree=3).library
    for each in (library, type(library).from_bytes(library.to_bytes())):
        assert each.n_trees == len(library.booster.get_dump()) == 3 * library.booster.num_boosted_rounds()


def test_a_missing_lightgbm_is_named_with_its_remedy(task, monkeypatch):
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    with pytest.raises(sp.InputError, match=r"shiftprune\[lightgbm\]"):
        fit_with_defaults("lightgbm", task)


@given(st.lists(st.floats(-1e300, 1e300, allow_subnormal=False), min_size=1, max_size=30))
def test_features_keep_the_order_of_any_numbers(values):
    rows = pd.DataFrame({"x": np.unique(values)})
    features = Features.from_dict(Features.fit(Encoder.fit(rows), rows).to_dict())
    assert (np.diff(features.transform(rows)[:, 0].astype(float)) > 0).all()


def test_moments_a_second_apart_stay_distinct():
    rows = pd.DataFrame({"at": pd.date_range("2024-05-01", periods=50, freq="s")})
    assert len(np.unique(Features.fit(Encoder.fit(rows), rows).transform(rows))) == 50
