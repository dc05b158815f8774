import gzip
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import shiftprune as sp
from shiftprune.encoding import Column
from shiftprune.evaluation import measure_shift
from shiftprune.evaluation.time_columns import is_time_column
from shiftprune.finishing.building import build_model
from shiftprune.model.histograms import Histogram
from shiftprune.model.model import background_of, replace_parts
from tests.made_up import patients, stays


def visits(n_rows, seed, later=0):
    """Patients with awkward columns. With `later`, the dates and counters have moved on."""
    rows, random = patients(n_rows, seed).drop(columns="hospital"), np.random.default_rng(seed + 1000)
    return rows.assign(
        day=pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 700, n_rows) + 700 * later, "D"),
        year=random.integers(2020, 2022, n_rows) + 2 * later,
        ticket=random.integers(0, 50_000, n_rows) + 50_000 * later,
        refund=np.where(random.random(n_rows) < 0.96, 0, random.lognormal(5, 1, n_rows)),
        lactate=np.where(random.random(n_rows) < 0.96, np.nan, random.normal(2, 0.3, n_rows)),
        depth=-random.integers(25, 50, n_rows),
        insured=random.integers(0, 2, n_rows),
        share=random.integers(0, 4, n_rows) / 3,
        street=[f"street {at}" for at in random.integers(0, 900, n_rows)],
    )


@pytest.fixture(scope="module")
def model():
    task = sp.Task.from_frame(visits(4000, 0), target="readmitted")
    return build_model(sp.grow_pool(task, 10, cache=False), task, np.arange(10))


def drifted(model, rows, **options):
    table = sp.monitor(model, rows, **options)
    return dict(table.loc[table["drifted"], ["column", "finding"]].to_numpy())


def test_fresh_rows_rarely_raise_the_alarm(model):
    assert "street" in model.feature_names_in_
    alarms = [bool(drifted(model, visits(n, seed))) for seed in range(1, 8) for n in (40, 400, 4000)]
    assert sum(alarms) <= 1


@pytest.mark.parametrize(
    ("name", "change", "finding"),
    [
        ("age", lambda cells: np.nan, "gaps in 100% of rows, was 0%"),
        ("age", lambda cells: cells * 12, "outside"),
        ("age", lambda cells: cells + 10, "over"),
        ("age", lambda cells: cells.mask(cells.index < 80, 999), "outside"),
        ("pulse", lambda cells: cells * 3, "outside"),
        ("pulse", lambda cells: cells.mask(cells.index < 100), "gaps in 5.0% of rows, was 0%"),
        ("glucose", lambda cells: cells / 18, "100%"),
        ("refund", lambda cells: cells / 1000, ""),
        ("refund", lambda cells: cells * 100, ""),
        ("lactate", lambda cells: np.nan, "gaps"),
        ("insured", lambda cells: cells + 1, "outside 0 to 1"),
        ("ticket", lambda cells: cells * 1000, "outside"),
        ("depth", lambda cells: cells / 10, "outside"),
        ("day", lambda cells: pd.NaT, "gaps"),
        ("smoker", lambda cells: cells.str[0], "unknown levels in 100% of rows, was 0% ('n', 'y')"),
        ("smoker", lambda cells: cells.map({"no": "yes", "yes": "no"}), "was"),
        ("ward", lambda cells: cells.replace("renal", "kidney"), "'kidney'"),
        ("ward", lambda cells: None, "gaps"),
        ("street", lambda cells: cells.str.replace("street", "road"), "unknown levels"),
    ],
)
def test_a_broken_column_is_named(model, name, change, finding):
    rows = visits(2000, 20)
    found = drifted(model, rows.assign(**{name: change(rows[name])}))
    assert list(found) == [name] and finding in found[name]


def test_clocks_and_ignored_columns_raise_no_alarm(model):
    rows = visits(1000, 21, later=1).assign(pulse=0)
    table = sp.monitor(model, rows, ignore="Pulse").set_index("column")
    assert not table["drifted"].any() and (table["distance"][["day", "year", "ticket", "pulse"]] > 0.9).all()
    with pytest.raises(sp.InputError, match="Did you mean 'pulse'"):
        sp.monitor(model, rows, ignore="puls")


def test_an_age_that_has_moved_past_its_range_is_no_clock():
    before = Histogram.of_numbers(np.arange(1000) % 34 + 16.0)
    later = pd.Series(np.arange(500) % 45 + 50.0)
    assert not is_time_column(Column("age", "number"), before, later)
    assert is_time_column(Column("week", "number"), before, later)


@pytest.mark.parametrize("name", ["amount_paid", "days_late", "hours_per_week", "wait_time", "validity"])
@pytest.mark.parametrize("later", [np.arange(100.0, 130), np.full(30, 100.0)])
def test_a_measurement_is_no_counter_whatever_letters_its_name_has(name, later):
    before = Histogram.of_numbers(np.arange(1000) % 90 + 10.0)
    assert not is_time_column(Column(name, "number"), before, pd.Series(later))
    assert all(is_time_column(Column(each, "number"), before, pd.Series(later)) for each in ("weekNo", "ID"))


def test_fractions_are_no_counter():
    celsius = np.random.default_rng(0).uniform(5, 30, 1000)
    fahrenheit = pd.Series(celsius * 1.8 + 32)
    assert not is_time_column(Column("day", "number"), Histogram.of_numbers(celsius), fahrenheit)


@pytest.mark.parametrize("nudge", [-0.1, 0.02, 0.1])
@pytest.mark.parametrize("name", ["insured", "depth", "refund", "visits"])
def test_steps_that_move_by_a_part_of_a_step_have_not_drifted(model, name, nudge):
    rows = visits(2000, 29)
    assert not drifted(model, rows.assign(**{name: rows[name] + nudge}))


@pytest.mark.parametrize(("n_codes", "n_rows"), [(400, 1000), (50, 150)])
def test_many_levels_drift_when_those_with_low_labels_vanish(n_codes, n_rows, tmp_path):
    random = np.random.default_rng(0)

    def houses(n, first=0):
        codes = random.integers(first, n_codes, n)
        prices = codes / n_codes + random.normal(size=n) / 10
        return pd.DataFrame({"postcode": [f"P{code * 37 % 401}X" for code in codes], "price": prices})

    later = houses(n_rows, n_codes // 2)
    task = sp.Task.from_frame(houses(5000), target="price", unlabelled=later)
    build_model(sp.grow_pool(task, 3, cache=False), task, np.arange(3)).save(tmp_path / "model")
    model = sp.load_model(tmp_path / "model")
    background = background_of(model)
    as_in_0_2_0 = replace(background, columns=[replace(background.columns[0], level_counts=None)])
    for each in (model, replace_parts(model, background=as_in_0_2_0)):
        assert list(drifted(each, later)) == ["postcode"] and not drifted(each, houses(5000))
    assert measure_shift(task).columns[0].distance == sp.monitor(model, later)["distance"][0] > 0.4


def test_importance_is_that_of_explain(model):
    rows = visits(300, 30).assign(age=lambda rows: rows["age"] + 30)
    sizes = model.explain(rows).drop(columns="(base)").abs().mean()
    found = sp.monitor(model, rows).set_index("column")["importance"]
    np.testing.assert_allclose(found[sizes.index], sizes / sizes.sum())


def test_fresh_names_are_not_unlike_the_training_rows(recwarn):
    random = np.random.default_rng(0)
    names = random.permutation(np.r_[np.arange(3000), np.repeat(np.arange(3000, 3400), 3)])
    rows = pd.DataFrame({"app": [f"app {each}" for each in names], "size": random.normal(size=4200)})
    task = sp.Task.from_frame(rows[:3200].assign(y=random.normal(size=3200)), target="y")
    model = build_model(sp.grow_pool(task, 3, cache=False), task, np.arange(3))
    model.predict(rows[3200:])
    assert "app" in model.feature_names_in_ and not any("unlike" in str(each.message) for each in recwarn)


def test_rounding_letter_case_and_column_order_are_not_drift(model):
    rows = visits(2000, 22)
    assert not drifted(
        model, rows.assign(share=rows["share"].round(4), ward=rows["ward"].str.upper()).iloc[:, ::-1]
    )


def test_drifted_columns_come_first_by_use_even_when_empty(model):
    table = sp.monitor(model, visits(500, 23).assign(age=np.nan, insured=np.nan))
    assert table["column"][:2].tolist() == ["age", "insured"] and table["importance"].sum() == pytest.approx(
        1
    )
    assert table["importance"][2:].is_monotonic_decreasing and table["gaps"][0] == 1


def test_the_shift_in_predictions_is_measured_until_the_model_changes(model):
    rows = visits(2000, 24).assign(age=95)
    (shift,) = sp.monitor(model, rows).attrs["predictions"]
    assert shift["mean"] == pytest.approx(model.predict_proba(rows)[:, 1].mean())
    assert shift["mean"] > shift["mean_before"] + 0.1 and shift["output"] == "probability of Yes"
    assert sp.monitor(model.with_threshold(0.2), rows).attrs["predictions"] == [shift]
    changed = replace_parts(model, weights=model.weights / 2)
    assert list(drifted(changed, rows)) == ["age"] and not sp.monitor(changed, rows).attrs["predictions"]


def test_a_reference_replaces_the_training_rows(model):
    first, second = (visits(1000, seed).assign(age=lambda rows: rows["age"] + 20) for seed in (25, 26))
    assert list(drifted(model, second)) == ["age"] and not drifted(model, second, reference=first)


@pytest.mark.parametrize(("kind", "n_outputs"), [("multiclass", 3), ("regression", 1)])
def test_other_kinds_of_target(kind, n_outputs):
    task = sp.Task.from_frame(stays(kind, 600), target="stay")
    model = build_model(sp.grow_pool(task, 5, cache=False), task, np.arange(5))
    table = sp.monitor(model, stays(kind, 300, seed=5).assign(visits=40))
    assert table["column"][table["drifted"]].tolist() == ["visits"]
    assert len(table.attrs["predictions"]) == n_outputs


def test_other_members_are_monitored_but_not_explained(task):
    pool = sp.grow_pool(task, 3, member=LogisticRegression(), cache=False)
    model, rows = build_model(pool, task, np.arange(3)), task.splits["validation"].frame
    assert list(drifted(model, rows.assign(age=200))) == ["age"]
    with pytest.raises(sp.InputError, match="Only a model of trees"):
        model.explain(rows)


def test_few_rows_and_none(model):
    with pytest.warns(sp.ShiftPruneWarning, match="With 3 rows"):
        assert not drifted(model, visits(3, 27))
    with pytest.raises(sp.InputError, match="no rows"):
        sp.monitor(model, visits(3, 27).head(0))


def test_the_summaries_do_not_grow_with_the_rows(model, tmp_path):
    sizes = []
    for n_rows in (2000, 20_000):
        background_of(model.with_reference(visits(n_rows, 28))).save(tmp_path)
        sizes.append(gzip.decompress((tmp_path / "background.json.gz").read_bytes()).count(b","))
    assert sizes[1] == pytest.approx(sizes[0], rel=0.02)
