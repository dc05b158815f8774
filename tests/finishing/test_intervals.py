import json
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import shiftprune as sp
from shiftprune.baselines import Inputs, baseline_settings, fit_baseline
from shiftprune.finishing.calibrating import cross_calibrated_scores
from shiftprune.finishing.intervals import rehearsal
from shiftprune.finishing.intervals.conformal import conformal_quantile
from shiftprune.learners import load_learner

pytestmark = pytest.mark.filterwarnings("ignore:Column 'size' gives away", "ignore:.*far beyond the training")


def sales(n_rows, seed=0, years=(2000, 2010), drift=0.0, between_sites=0.0, sites="abcdef"):
    """The noise is skewed, and grows with `size` and where `kind` is wild."""
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(
        {
            "size": rng.uniform(1, 10, n_rows),
            "kind": rng.choice(["calm", "wild"], n_rows),
            "idle": rng.normal(size=n_rows),
            "year": rng.integers(*years, n_rows),
            "site": rng.choice(list(sites), n_rows),
        }
    )
    noise = (rng.gamma(2, size=n_rows) - 2) * rows["size"] / 5 * np.where(rows["kind"] == "wild", 3, 1)
    swings = drift * np.cumsum(np.resize([1, -1, -1, 1, 1, 1, -1, -1, 1, 1, 1], 30))[rows["year"] - 2000]
    by_site = between_sites * rows["site"].map(dict(zip("abcdefg", [1, 1, 0, 0, -1, -1, 1.5], strict=True)))
    return rows.assign(sold=10 * rows["size"] - 50 + noise + swings + by_site)


def model_of(task, **options):
    return sp.build_model(sp.grow_pool(task, 20, cache=False), task, range(20), **{"distill": True} | options)


def held(model, rows):
    table = model.predict_table(rows)
    assert (table["low"] <= table["prediction"]).all() and (table["prediction"] <= table["high"]).all()
    return rows["sold"].between(table["low"], table["high"])


def widths(model, rows):
    table = model.predict_table(rows)
    return (table["high"] - table["low"]).to_numpy()


@pytest.fixture(scope="module")
def steady():
    return sp.Task.from_frame(sales(6000), target="sold", drop="site")


@pytest.fixture(scope="module")
def model(steady):
    return model_of(steady)


@pytest.fixture(scope="module")
def timed():
    rows = sales(4000, years=(2000, 2012), drift=6)
    return model_of(sp.Task.from_frame(rows, target="sold", time="year", ood=">=2010", drop="site"))


def test_the_width_follows_the_row_so_that_every_part_is_covered(model):
    rows = sales(20_000, seed=1)
    is_held, table = held(model, rows), model.predict_table(rows)
    assert is_held.mean() == pytest.approx(0.9, abs=0.025)
    for parts in (pd.qcut(table["prediction"], 5), rows["kind"]):
        assert is_held.groupby(parts).mean().between(0.84, 0.95).all()
    assert [column.name for column in model.interval.columns] == ["kind"]


def test_the_sides_differ_and_each_misses_its_share(model):
    rows = sales(20_000, seed=1)
    table = model.predict_table(rows)
    assert (table["high"] - table["prediction"]).mean() > 1.3 * (table["prediction"] - table["low"]).mean()
    assert [(rows["sold"] < table["low"]).mean(), (rows["sold"] > table["high"]).mean()] == pytest.approx(
        [0.05, 0.05], abs=0.02
    )


@pytest.mark.parametrize("level", [0.1, 0.5, 0.99])
def test_the_level_can_be_chosen(steady, level):
    model = model_of(steady, interval=level, distill=False)
    assert model.interval.level == level
    assert held(model, sales(20_000, seed=1)).mean() == pytest.approx(
        level, abs=0.1 * (level * (1 - level)) ** 0.5
    )


@pytest.mark.parametrize("level", [0, 1, 90, -0.5, float("nan"), "0.9", True])
def test_what_is_no_level_is_refused_by_name(level):
    rows = sales(50)
    with pytest.raises(sp.InputError, match="`interval` is a level between 0 and 1"):
        sp.ShiftPruneRegressor(interval=level).fit(rows[["size"]], rows["sold"])


def test_a_level_for_classes_is_refused_by_name(pool, task):
    with pytest.raises(sp.InputError, match="`interval` is for a label that is a number"):
        sp.build_model(pool, task, range(5), interval=0.8)
    assert sp.build_model(pool, task, range(5)).interval is None


@pytest.mark.parametrize(("n_rows", "level"), [(10, 0.9), (15, 0.9), (100, 0.5), (10, 0.98)])
def test_one_more_value_stays_within_the_conformal_quantile_at_its_level(n_rows, level):
    draws = np.random.default_rng(0).exponential(size=(2000, n_rows))
    found = np.array([conformal_quantile(each, np.ones(n_rows), level) for each in draws])
    assert (1 - np.exp(-found)).mean() == pytest.approx(level, abs=0.01)


def test_the_conformal_quantile_counts_weights():
    values, weights = np.arange(1000.0), np.repeat([3.0, 1.0], 500)
    assert conformal_quantile(values, weights, 0.75) == pytest.approx(500, abs=2)


def test_a_row_does_not_calibrate_its_own_score(steady):
    rows, target = steady.splits["validation"].take(np.arange(10)), steady.outcome
    scores = rows.frame["size"].to_numpy()
    found = target.expected(cross_calibrated_scores(target, rows, scores))
    others = ~np.eye(10, dtype=bool)
    lines = [np.polyfit(scores[each], rows.labels[each], 1) for each in others]
    assert found == pytest.approx(list(map(np.polyval, lines, scores)))


def test_ten_validation_rows_are_enough_on_average():
    fresh, shares = sales(2000, seed=999), []
    for seed in range(30):
        task = sp.Task.from_frame(sales(100, seed)[["size", "kind", "sold"]], target="sold")
        shares.append(held(model_of(task, distill=False), fresh).mean())
    assert 0.87 < np.mean(shares) < 0.94


def test_one_validation_row_gives_no_interval_of_no_width():
    rows = sales(12)
    model = (
        sp.ShiftPruneRegressor(5, 2, n_generations=1, distill=False).fit(rows[["size"]], rows["sold"]).model_
    )
    assert held(model, sales(500, seed=1)).mean() > 0.8


def test_held_out_periods_widen_it_after_the_training_period_only(timed):
    factor, row = timed.interval.widening.factor(), sales(1).drop(columns="year")
    assert factor > 1.3 and f"Held-out periods make it {factor:.2f} times as wide" in str(timed.interval)
    assert "cannot promise" in str(timed.interval)
    assert held(timed, sales(5000, seed=1, drift=6)).mean() == pytest.approx(0.9, abs=0.04)
    later = sales(5000, seed=1, years=(2010, 2012), drift=6)
    plain = pickle.loads(pickle.dumps(timed))
    plain.interval = replace(timed.interval, time=None, widening=type(timed.interval.widening)())
    assert held(timed, later).mean() > held(plain, later).mean() + 0.15
    years = row.merge(pd.Series([2005, 2009, 2010, 2015, 9999], name="year"), how="cross")
    growth = widths(timed, years) / widths(plain, years)
    assert growth[:2] == pytest.approx(1) and (np.diff(growth[1:]) > 0).all() and growth[-1] < 100


def test_held_out_sites_widen_it():
    rows = sales(4000, between_sites=8, sites="abcdefg")
    model = model_of(sp.Task.from_frame(rows, target="sold", domain="site", ood="g"), distill=False)
    assert model.interval.widening.factor() > 1.1 and "Held-out sites make it" in str(model.interval)


def test_sites_and_periods_that_are_alike_hardly_widen_it():
    rows = sales(4000, sites="abcdefg")
    task = sp.Task.from_frame(rows, target="sold", time="year", domain="site", ood="g")
    widening = model_of(task).interval.widening
    assert None not in (widening.sites, widening.periods) and 1 <= widening.factor() < 1.12


def test_adapting_renews_it_at_the_same_level_and_widens_only_later_periods(timed):
    def later(n_rows, seed):
        return sales(n_rows, seed, years=(2010, 2012), drift=6)

    adapted = sp.adapt(timed, later(400, seed=1))
    assert held(adapted, later(5000, seed=2)).mean() == pytest.approx(0.9, abs=0.035)
    assert widths(adapted, later(500, seed=2)).mean() < widths(timed, later(500, seed=2)).mean()
    assert adapted.interval.widening.latest == 2011 and adapted.interval.widening.factor() > 1
    assert "400 labelled rows that it was adapted to" in str(adapted.interval)


def test_a_label_that_was_never_negative_has_no_negative_end():
    rows = sales(2000).assign(sold=lambda rows: np.random.default_rng(0).poisson(rows["size"] ** 2 / 10))
    model = model_of(sp.Task.from_frame(rows, target="sold", task="regression"), distill=False)
    assert model.predict_table(rows)["low"].min() == 0 and held(model, rows).mean() > 0.87


def test_it_is_saved_in_format_3_and_a_damaged_one_is_refused(timed, tmp_path):
    rows = sales(50, years=(2008, 2020))
    timed.save(tmp_path / "model")
    loaded = sp.load_model(tmp_path / "model")
    pd.testing.assert_frame_equal(loaded.predict_table(rows), timed.predict_table(rows), check_exact=True)
    assert str(loaded.interval) == str(timed.interval)
    assert loaded.predict_table(rows.iloc[3].to_dict()).iloc[0].tolist() == pytest.approx(
        timed.predict_table(rows).iloc[3].tolist()
    )
    header = json.loads((tmp_path / "model/model.json").read_text())
    assert header["format_version"] == 3
    with pytest.raises(ValueError, match="interval is not valid"):
        type(timed.interval).from_dict(header["interval"] | {"below": [-1] * len(timed.interval.knots)})


def test_all_models_of_a_task_share_the_quick_fits_and_the_kind_of_interval(
    steady, model, tmp_path, monkeypatch
):
    monkeypatch.setattr(rehearsal, "fit_prepared", None)
    settings = baseline_settings("xgboost", {"max_rounds": 100})
    booster = fit_baseline(settings, Inputs("xgboost", steady, 0, None, 1, None, interval=0.8)).model
    booster.save(tmp_path / "booster")
    assert booster.interval.columns == model.interval.columns
    assert held(load_learner(tmp_path / "booster"), sales(20_000, seed=1)).mean() == pytest.approx(
        0.8, abs=0.04
    )


def test_no_shifted_label_is_read():
    rows, stored = sales(600, sites="abcg"), []
    for moved in (0, 100):
        table = rows.assign(sold=rows["sold"] + moved * (rows["site"] == "g"))
        task = sp.Task.from_frame(table, target="sold", domain="site", ood="g")
        stored.append(model_of(task, distill=False).interval.to_dict())
    assert stored[0] == stored[1]


def test_rows_that_are_mostly_zero_reach_zero_and_leave_the_others_their_share_of_misses():
    def counts(n_rows, seed):
        rows = sales(n_rows, seed)[["size", "kind"]]
        return rows.assign(sold=np.random.default_rng(seed).poisson(0.05 + (rows["size"] - 6).clip(0) * 10))

    model = model_of(sp.Task.from_frame(counts(6000, 0), target="sold", task="regression"), distill=False)
    rows = counts(10_000, 1)
    low = model.predict_table(rows)["low"]
    assert (low[rows["size"] < 5] == 0).all()
    assert (rows["sold"] < low)[rows["size"] > 7].mean() < 0.07
