import numpy as np
import pandas as pd
import pytest

import shiftprune as sp
from shiftprune.evaluation.breakdowns import breakdown_columns
from shiftprune.model.labelled import labelled_rows
from shiftprune.tables.dates import to_days
from shiftprune.task.periods import divide_into_periods, start_of_latest_fifth
from shiftprune.task.shift import shifted_rows
from shiftprune.task.splitting import SHIFTED, SOURCE


def sales():
    rng = np.random.default_rng(0)
    day = pd.Series(rng.permutation(pd.date_range("2012-01-01", "2016-12-31")))
    rows = pd.DataFrame({"day": day, "year": day.dt.year, "shop": rng.choice(["a", "b", "c"], len(day))})
    return rows.assign(order=day.rank().astype(int), sold=rng.normal(size=len(day)))


def build(rows=None, **options):
    drop = [name for name in ("order",) if name != options.get("time")]
    return sp.Task.from_frame(sales() if rows is None else rows, **{"target": "sold", "drop": drop} | options)


def days_of(task, names):
    return sales()["day"].iloc[np.concatenate([task.splits[name].positions for name in names])]


def span(task, names):
    return [str(day.date()) for day in days_of(task, names).agg(["min", "max"])]


@pytest.mark.parametrize(
    ("time", "first"), [("day", "2016-01-01"), ("year", "2016-01-01"), ("order", "2016-01-02")]
)
def test_the_latest_fifth_is_shifted_and_the_time_stays_a_feature(time, first):
    task = build(time=time)
    assert span(task, SHIFTED) == [first, "2016-12-31"]
    assert len(days_of(task, SOURCE)) + len(days_of(task, SHIFTED)) == len(sales())
    assert time in task.splits["train"].frame and task.outcome.column.time == time
    for split in task.splits.values():
        values = sales()[time].iloc[split.positions]
        np.testing.assert_array_equal(split.times, to_days(values) if time == "day" else values)
        np.testing.assert_array_equal(split.take(np.array([3, 1])).times, split.times[[3, 1]])
    assert task.digest == build(time=time, domain=time).digest


@pytest.mark.parametrize(
    ("time", "ood", "first", "last"),
    [
        ("day", "2015Q3..2015Q4", "2015-07-01", "2015-12-31"),
        ("day", ["2014", "2015-03"], "2014-01-01", "2015-03-31"),
        ("year", "2013 .. 2014", "2013-01-01", "2014-12-31"),
    ],
)
def test_no_source_row_is_later_than_the_first_shifted_one(time, ood, first, last):
    with pytest.warns(sp.ShiftPruneWarning, match="`validation` rows, which are not earlier"):
        task = build(time=time, ood=ood, validation=sales())
    assert span(task, SHIFTED) == [first, last]
    assert days_of(task, SOURCE).max() == pd.Timestamp(first) - pd.Timedelta(days=1)
    assert any("learns from the future" in note for note in task.notes)


def test_a_domain_defines_the_shift_beside_a_time_and_takes_a_range():
    plain, timed = build(domain="shop", ood="c"), build(domain="shop", ood="c", time="day")
    np.testing.assert_array_equal(plain.splits["train"].positions, timed.splits["train"].positions)
    assert plain.splits["train"].times is None and plain.digest != timed.digest
    assert span(build(domain="shop", time="day"), SHIFTED)[0] == "2016-01-01"
    assert shifted_rows(pd.Series([1, 2, 2.5, 3, 4]), ["2..3"]).tolist() == [False, True, True, True, False]
    assert shifted_rows(pd.Series(["1..5", "6..9"]), ["6..9"]).tolist() == [False, True]


def test_a_domain_that_looks_like_time_points_to_it():
    assert any("follow its trend" in note for note in build(domain="year", ood=2016).notes)
    assert not any("`time`" in note for note in build(domain="shop", ood="c").notes)
    with pytest.warns(sp.ShiftPruneWarning, match="366 source rows are later.*`time`"):
        build(domain="day", ood="2015Q4")


def test_a_second_table_that_is_not_later_is_warned_of():
    early, late = sales().query("year < 2016"), sales().query("year == 2016")
    assert (
        build(early, time="day", ood_data=late).splits["ood_test"].times.min() >= to_days(late["day"]).min()
    )
    with pytest.warns(
        sp.ShiftPruneWarning, match="starts at 'day' 2012-01-01, and 366 source rows are later"
    ):
        build(late, time="day", ood_data=early)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"day": sales()["day"].mask(sales().index == 4)}, {}, "no time .* for 1 of its .* first in row 5"),
        ({"day": pd.Timestamp("2020-02-02")}, {}, "is 2020-02-02 in every row"),
        ({}, {"time": "shop"}, "'shop' holds categories"),
        ({}, {"time": "sold"}, "is the target"),
        ({}, {"time": "dya"}, "Did you mean 'day'"),
        ({}, {"ood": "<2014"}, "none is left to learn from"),
        ({}, {"ood": "2016..2015"}, "marks no row"),
        ({}, {"drop": "day", "ood_data": sales().drop(columns="day")}, "lacks the column 'day'"),
    ],
)
def test_a_bad_time_is_refused(change, options, message):
    with pytest.raises(sp.InputError, match=message):
        build(sales().assign(**change), **{"time": "day"} | options)


def test_a_model_keeps_its_time_column_even_if_dropped(tmp_path):
    task = build(time="day", drop=["day", "order"])
    sp.build_model(sp.grow_pool(task, n_trees=4, cache=False), task, range(4)).save(tmp_path / "model")
    model = sp.load_model(tmp_path / "model")
    assert model.target.column == task.outcome.column and "day" not in model.feature_names_in_
    np.testing.assert_array_equal(labelled_rows(model, sales()).times, to_days(sales()["day"]))
    assert labelled_rows(model, sales().drop(columns="day")).times is None
    (periods,) = breakdown_columns(task)["ood_test"].values()
    assert set(periods) == {"2016Q1", "2016Q2", "2016Q3", "2016Q4"}


def test_splits_cut_by_the_user_take_a_time():
    task = sp.Task.from_splits({"train": (sales()[["year", "shop"]], sales()["sold"])}, time="year")
    np.testing.assert_array_equal(task.splits["train"].times, sales()["year"])


@pytest.mark.parametrize(
    ("times", "unit", "first"),
    [
        (pd.date_range("2001-05-01", "2012-01-01", freq="MS"), "year", "2001"),
        (pd.date_range("2011-01-01", periods=3, freq="QS"), "quarter", "2011Q1"),
        (pd.date_range("2011-01-01", "2011-12-01"), "month", "2011-01"),
        (pd.date_range("2024-01-03", periods=70), "week", "2024-01-01..2024-01-07"),
        (pd.date_range("1969-12-28", periods=200, freq="h"), "day", "1969-12-28"),
        (
            pd.date_range("2024-01-03 01:00", periods=80, freq="min"),
            "period",
            "2024-01-03T01:00:00..2024-01-03T01:09:00",
        ),
        (np.arange(1900.0, 2000), "year", "1900"),
        (np.arange(1.0, 13), "period", "1"),
        (np.arange(800) / 4, "period", "0..24.75"),
    ],
)
def test_periods_are_natural_and_each_name_is_a_value_for_ood(times, unit, first):
    values = pd.Series(times).sample(frac=1, random_state=0)
    are_dates = values.dtype.kind == "M"
    times = to_days(values) if are_dates else values.to_numpy()
    periods = divide_into_periods(times, are_dates)
    assert (periods.unit, periods.names[0]) == (unit, first)
    for at, name in list(enumerate(periods.names))[-2:]:
        np.testing.assert_array_equal(shifted_rows(values, [name]), periods.of(times) == at)


def test_the_latest_fifth_never_parts_equal_times_or_takes_a_sliver():
    assert start_of_latest_fifth(np.repeat([1.0, 2, 3], [500, 495, 5]), are_dates=False) == 2
    assert start_of_latest_fifth(np.repeat([1.0, 2], [5, 995]), are_dates=False) == 2
