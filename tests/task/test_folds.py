import numpy as np
import pandas as pd
import pytest

import shiftprune as sp
from shiftprune.datasets.loading import load_sides
from shiftprune.task.folds import backtest_of, refit_task
from shiftprune.task.splitting import SOURCE
from tests.made_up import over_time, patients

ROWS = over_time(patients(800))


@pytest.fixture
def sides(tmp_path):
    def load(rows=ROWS, **options):
        rows.to_parquet(tmp_path / "visits.parquet")
        return load_sides(str(tmp_path / "visits.parquet"), target="readmitted", **options)

    return load


def positions(task, *splits):
    return sorted(np.concatenate([task.splits[name].positions for name in splits]))


def names(backtest):
    return [fold.name for fold in backtest.folds]


@pytest.mark.parametrize(
    ("times", "n_folds", "unit", "expected"),
    [
        (ROWS["date"], 3, "quarter", ["2022Q2", "2022Q3", "2022Q4"]),
        (ROWS["date"], 5, "month", ["2022-08", "2022-09", "2022-10", "2022-11", "2022-12"]),
        (2015 + ROWS.index // 160, 2, "year", ["2018", "2019"]),
        (ROWS.index + 1, 2, "period", ["401..600", "601..800"]),
    ],
)
def test_each_period_is_judged_whole_after_all_earlier_rows(sides, times, n_folds, unit, expected):
    rows = ROWS.assign(date=times).sample(frac=1, random_state=0, ignore_index=True)
    backtest = backtest_of(*sides(rows, time="date"), n_folds)
    assert (backtest.unit, names(backtest), backtest.skipped) == (unit, expected, [])
    for fold in backtest.folds:
        plain = sp.Task.from_frame(rows, target="readmitted", time="date", ood=fold.name)
        assert positions(fold.task, "ood_test") == positions(plain, "ood_validation", "ood_test")
        assert positions(fold.task, *SOURCE) == positions(plain, *SOURCE)


def test_a_last_period_that_has_just_begun_shares_a_fold(sides):
    backtest = backtest_of(*sides(rows := over_time(ROWS, 742), time="date"), 2)
    assert names(backtest) == ["2022Q3", "2022Q4..2023Q1"]
    last = backtest.folds[-1].task
    assert positions(last, "ood_test") == rows.index[rows["date"] >= "2022-10"].tolist()
    assert any("2023Q1 has only 12 of the rows" in note for note in last.notes)


def test_a_kept_model_gets_the_labels_since_its_training(sides):
    first, _, third = backtest_of(*sides(time="date"), 3, n_new_labels=10).folds
    assert third.kept.fingerprint("train", "validation") == first.task.fingerprint("train", "validation")
    since = ROWS.index[ROWS["date"].between("2022-04-01", "2022-09-30")].tolist()
    assert positions(third.kept, "ood_validation") == since and "ood_validation" not in first.kept.splits
    assert positions(third.kept, "ood_test") == positions(third.task, "ood_test")


@pytest.mark.filterwarnings("ignore:Left out")
def test_no_group_is_on_both_sides_of_a_fold_and_weights_go_with_their_rows(sides):
    rows = ROWS.assign(patient=np.random.default_rng(1).integers(1500, size=800), cost=1.0 + ROWS.index % 7)
    backtest = backtest_of(*sides(rows, time="date", group="patient", weight="cost"), 3, n_new_labels=10)
    for task in (task for fold in backtest.folds for task in (fold.task, fold.kept)):
        judged = rows.iloc[task.splits["ood_test"].positions]
        others = positions(task, *(name for name in task.splits if name != "ood_test"))
        assert not set(judged["patient"]) & set(rows["patient"][others])
        assert task.splits["ood_test"].weights == pytest.approx(judged["cost"] / judged["cost"].mean())


@pytest.mark.parametrize(("n_folds", "sizes"), [(4, [1, 1, 1, 1]), (2, [2, 2])])
def test_each_site_is_held_out_once(sides, n_folds, sizes):
    backtest = backtest_of(*sides(domain="hospital"), n_folds)
    assert [len(name.split(", ")) for name in names(backtest)] == sizes
    assert sorted(", ".join(names(backtest)).split(", ")) == ["east", "north", "south", "west"]
    for fold in backtest.folds:
        is_held_out = ROWS["hospital"].isin(fold.name.split(", "))
        assert positions(fold.task, "ood_test") == ROWS.index[is_held_out].tolist()
        assert positions(fold.task, *SOURCE) == ROWS.index[~is_held_out].tolist()


def test_a_fold_without_a_class_is_skipped_and_named(sides):
    labels = ROWS["readmitted"].mask(ROWS["date"].dt.to_period("Q") == "2022Q3", "No")
    backtest = backtest_of(*sides(ROWS.assign(readmitted=labels), time="date"), 3)
    assert names(backtest) == ["2022Q2", "2022Q4"]
    assert backtest.skipped == ["The fold 2022Q3 is skipped. Its rows have no label of the class 'Yes'."]


@pytest.mark.parametrize(
    ("change", "options", "n_folds", "message"),
    [
        ({}, {}, 2, "needs periods or sites"),
        ({"date": ROWS["date"].mask(ROWS.index == 7)}, {"time": "date"}, 2, "no time .* first in row 8"),
        ({"date": ROWS["date"].dt.year}, {"time": "date"}, 2, "needs 3 periods.* Ask for at most 1"),
        ({}, {"time": "date"}, 1, "--adapt follows .* 2022Q4 is the only fold"),
        ({}, {"time": "date"}, 200, "No fold .* 1 of the 10 rows"),
        ({}, {"time": "date", "group": "ward"}, 2, "No fold .* groups cannot be kept apart"),
        ({}, {"domain": "hospital"}, 5, "one for each site, and 'hospital' has 4"),
    ],
)
def test_what_cannot_be_backtested_is_refused(sides, change, options, n_folds, message):
    with pytest.raises(sp.InputError, match=message):
        backtest_of(*sides(ROWS.assign(**change), **options), n_folds, n_new_labels=10)


def test_a_refit_has_every_row_of_every_labelled_table(sides):
    tables = {"validation": ROWS[500:600], "ood_data": ROWS[600:]}
    task = refit_task(*sides(ROWS[:500], time="date", **tables))
    assert {name: len(split) for name, split in task.splits.items()} == {"train": 720, "validation": 80}
    rows = pd.concat([each.frame.assign(label=each.labels) for each in task.splits.values()])
    expected = ROWS.assign(label=ROWS["readmitted"] == "Yes")
    columns = ["date", "age", "ward", "label"]
    assert sorted(rows[columns].values.tolist()) == sorted(expected[columns].values.tolist())
