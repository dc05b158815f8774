"""The default pool learns what a booster can. Each score is held against that of the true log-odds."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

import shiftprune as sp
from benchmarks.awkward import TABLES, Table, linear, many_levels
from shiftprune.finishing.building import build_model
from shiftprune.pool import PoolSettings


def model_of(task, **settings):
    return build_model(sp.grow_pool(task, 40, cache=False, **settings), task, np.arange(40))


def shortfall(table, model, score=roc_auc_score):
    rows, labels = table.draw(1, table.n_fresh_rows)
    _, log_odds = table.recipe(np.random.default_rng(1), table.n_fresh_rows)
    return score(labels, log_odds) - score(labels, model.predict_proba(rows)[:, 1])


@pytest.mark.parametrize(
    "name",
    [
        "Exclusive or, 3 columns",
        "A ratio of two columns",
        "500 levels, skewed",
        "50 levels, even",
        "Rare levels decide",
        "Codes of 9 and 15 digits",
        "Milliseconds since 1970",
        "Times within a minute",
        "Near 1e-50",
        "From 1e50 up",
    ],
)
def test_a_saved_model_is_near_the_best_possible(name, tmp_path):
    model_of(TABLES[name].task()).save(tmp_path / "model")
    assert shortfall(TABLES[name], sp.load_model(tmp_path / "model")) < 0.04


def test_a_decisive_tail_is_resolved():
    table = TABLES["The top 0.4% decide"]
    assert shortfall(table, model_of(table.task()), average_precision_score) < 0.1


@pytest.mark.parametrize("n_rows", [20, 40])
def test_trees_split_on_a_tiny_table(n_rows):
    table = Table(linear(4, 1, 4), n_rows)
    model = model_of(table.task())
    assert model.n_nodes >= 3 * model.size
    assert shortfall(table, model) < 0.15


@pytest.mark.parametrize("n_levels", [20, 300, 1500])
def test_level_rates_tell_out_of_bag_scores_nothing_of_random_labels(n_levels):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"code": [f"c{each % n_levels}" for each in range(6000)], "x": rng.normal(size=6000)})
    labels = rng.integers(0, 2, 6000)
    pool = sp.grow_pool(sp.Task.from_splits({"train": (rows, labels)}), 60, cache=False)
    assert pool._members.encoder.columns[0].rates
    scores = pool.predict_out_of_bag(rows, np.arange(6000)).mean(axis=0)
    assert roc_auc_score(labels, scores) == pytest.approx(0.5, abs=0.03)


def test_a_pool_keeps_the_rates_of_its_folds_and_a_model_does_not(tmp_path):
    task = Table(many_levels(100, 0.7), 1000).task()
    pool, train = sp.grow_pool(task, 10, cache=False), task.splits["train"].frame
    pool.save(tmp_path / "pool")
    first, again = (
        each.predict_out_of_bag(train, np.arange(len(train)))
        for each in (pool, sp.load_pool(tmp_path / "pool"))
    )
    np.testing.assert_array_equal(first, again)
    rates = build_model(pool, task, np.arange(5), refine=True).encoder.columns[-1].rates
    assert rates.values and not rates.by_fold


@pytest.mark.parametrize(
    ("name", "defaults", "version"),
    [
        ("40 rows", "0.2", 1),
        ("Near 1e-50", "0.1", 1),
        ("Near 1e-50", "0.2", 2),
        ("50 levels, even", "0.2", 2),
    ],
)
def test_the_oldest_format_that_can_hold_a_model_is_written(name, defaults, version, tmp_path):
    model_of(TABLES[name].task(), defaults=defaults).save(tmp_path / "model")
    assert json.loads((tmp_path / "model" / "model.json").read_text())["format_version"] == version


def test_tables_that_differ_beyond_single_precision_get_their_own_pools():
    tasks = [sp.Task.from_splits({"train": ([[10**9], [10**9 + step]], [0, 1])}) for step in (1, -1)]
    assert len({sp.grow_pool(task, 1, cache=False).digest for task in tasks}) == 2


def test_named_shares_are_kept_on_a_small_narrow_table():
    task = Table(linear(3, 3, 4), 250).task()
    pool = sp.grow_pool(task, 20, cache=False, max_row_share=0.3, max_feature_share=0.3)
    for member in range(20):
        tree = pool._members.trees[member]
        assert len(pool.in_bag(member)) <= 60
        assert len(set(tree["input"][np.isfinite(tree["threshold"])] // 2)) <= 1


@pytest.mark.parametrize("given", [{}, {"defaults": 0.1}, {"max_row_share": 0.5, "min_rows": 9}])
def test_settings_survive_being_written_out(given):
    settings = PoolSettings.parse(given)
    assert PoolSettings.parse(settings.model_dump()) == settings
