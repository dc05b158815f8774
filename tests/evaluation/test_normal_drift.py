import numpy as np
import pandas as pd
import pytest

import shiftprune as sp
from shiftprune.evaluation.drift import measure_drift
from shiftprune.report.model_pages.drift import drift_sections


def sales(first, last, seed=0):
    """Five rows a day, with a season, a trend, a new campaign each month, and a steady price."""
    random, days = np.random.default_rng(seed), pd.date_range(first, last).repeat(5)
    rows = pd.DataFrame({"day": days, "price": random.normal(50, 5, len(days))})
    rows["celsius"] = 12 - 10 * np.cos(days.day_of_year / 58.1) + random.normal(0, 3, len(days))
    rows["cpi"] = 100 + (days - pd.Timestamp("2020-01-01")).days / 100
    rows["campaign"] = days.strftime("offer %y%b")
    rows["coupon"] = np.where(random.random(len(days)) < 0.1 + 0.3 * (days.month == 12), np.nan, days.day % 3)
    return rows.assign(sold=rows["celsius"] - rows["price"] + random.normal(size=len(days)))


def fitted(time, **columns):
    splits = {
        name: sales("2020-01-01", "2021-12-31", seed).assign(**columns)
        for seed, name in enumerate(["train", "validation"])
    }
    task = sp.Task.from_splits(
        {name: (rows.drop(columns="sold"), rows["sold"]) for name, rows in splits.items()}, time=time
    )
    return sp.build_model(sp.grow_pool(task, 3, cache=False), task, range(3))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    fitted("day").save(folder := tmp_path_factory.mktemp("timed") / "model")
    return sp.load_model(folder)


def drifted(model, rows, **options):
    return set(sp.monitor(model, rows, **options).query("drifted")["column"])


JANUARY = sales("2022-01-01", "2022-01-31", 2)


def test_own_months_and_the_next_raise_no_alarm(model):
    rows = sales("2020-01-01", "2021-12-31", 3)
    assert sum(bool(drifted(model, own)) for _, own in rows.groupby(rows["day"].dt.to_period("M"))) <= 2
    assert not drifted(model, JANUARY) and {"celsius", "cpi", "campaign"} <= drifted(fitted(None), JANUARY)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("celsius", lambda values: values * 1.8 + 32),
        ("cpi", lambda values: values / 100),
        ("price", lambda values: values + 8),
        ("campaign", lambda values: None),
        ("coupon", lambda values: np.nan),
        ("coupon", lambda values: values / 2),
        ("day", lambda values: pd.NaT),
    ],
)
def test_a_broken_column_is_still_named(model, name, change):
    assert drifted(model, JANUARY.assign(**{name: change(JANUARY[name])})) == {name}


def test_a_longer_file_is_allowed_less(model):
    week, month, quarter = (
        measure_drift(model, sales("2022-01-03", last, 4))
        for last in ("2022-01-09", "2022-01-31", "2022-03-31")
    )
    assert (week.period, month.period, quarter.period) == ("week", "month", "quarter")
    normal = [each.table.set_index("column")["normal_distance"] for each in (week, month, quarter)]
    assert normal[0]["price"] > normal[1]["price"] > normal[2]["price"] < normal[2]["celsius"]
    assert "from month to month" in next(iter(drift_sections(month)["Columns"]))


def test_a_time_column_of_fractions_is_free_to_move():
    def hours(rows):
        return (rows["day"] - pd.Timestamp("2020-01-01")).dt.days * 24.1

    assert not drifted(fitted("t", t=hours), JANUARY.assign(t=hours))


def test_a_tolerance_replaces_the_normal_distance(model):
    assert drifted(model, JANUARY, tolerance=0.3) == {"celsius", "cpi", "campaign"}
    table = sp.monitor(model, JANUARY.assign(price=0), tolerance=1)
    assert not table["drifted"].any() and (table["normal_distance"] == 1).all()
    for wrong in (-0.1, 25, np.nan, "0.2"):
        with pytest.raises(sp.InputError, match="from 0 to 1"):
            sp.monitor(model, JANUARY, tolerance=wrong)


def test_a_reference_of_one_day_keeps_what_was_normal(model):
    assert measure_drift(model, JANUARY, reference=JANUARY.assign(day=JANUARY["day"][0])).period == "month"
