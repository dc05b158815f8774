"""An export reads the table that its model was trained on, or names the column that it cannot read."""

import json
import warnings
from dataclasses import replace
from functools import cache

import duckdb
import numpy as np
import pandas as pd
import pytest

import shiftprune as sp
from shiftprune.encoding import Encoder
from shiftprune.model.calibration import Calibration
from shiftprune.pool.trees.members import TreeMembers
from shiftprune.pool.trees.packed import NODE, Trees
from shiftprune.targets import Binary
from tests.exporting.engines import (
    DATABASES,
    ENGINES,
    assert_agrees,
    fetched,
    in_duckdb,
    in_postgres,
    postgres,
    put_in_postgres,
    query_of,
)

pytestmark = pytest.mark.filterwarnings("error:The (query|graph):shiftprune.ShiftPruneWarning")

N_ROWS = 240
RANDOM = np.random.default_rng(0)
AMOUNTS = (RANDOM.choice([-1, 1, 1], N_ROWS) * 10 ** RANDOM.uniform(-1, 7, N_ROWS)).round(2)
MOMENTS = pd.Series(pd.Timestamp("1995-01-01") + pd.to_timedelta(RANDOM.integers(10**9, size=N_ROWS), "s"))
CONTINENTAL = str.maketrans(",.", ".,")


def cycled(*values):
    return RANDOM.permutation(np.resize(np.array(values, object), N_ROWS))


def with_some(values, *odd):
    return [*odd, *list(values)[len(odd) :]]


LEVELS = {
    "spaces": cycled(
        "New\xa0York", "new york", " Oslo ", "a  b", "a\tb", "c\nd", "Rome\r", "\t", " NA ", "Na"
    ),
    "accents": cycled(
        "Cafe\u0301", "CAFÉ", "\uff21\uff22", "\u200bx", "ΟΔΟΣ ΑΘΗΝΑΣ", "Нижний новГОРОД", "STRAẞE"
    ),
    "turkish": cycled("IZMIR", "İstanbul", "istanbul", "Iğd\u0131r", "Diyarbak\u0131r"),
    "bands": cycled("under 5%", "%s", "5% or more"),
}
NUMBERS = {
    "comma": [f"{each:.2f}".translate(CONTINENTAL) for each in AMOUNTS],
    "euros": [f"{each:,.2f}\xa0€".translate(CONTINENTAL) for each in AMOUNTS],
    "thousands": with_some((f"{each:,.0f}".translate(CONTINENTAL) for each in AMOUNTS), "1.234.567"),
    "dollars": [f"(${-each:,.2f})" if each < 0 else f"${each:,.2f}" for each in AMOUNTS],
    "ledger": [f"{abs(each):,.2f}" + "-" * int(each < 0) for each in AMOUNTS],
    "swiss": [f"{each:,.2f}".replace(",", "'") for each in AMOUNTS],
    "percent": with_some((f"{each}%" for each in AMOUNTS), "0.5", "-", "n/a\t"),
    "tabs": [f"\t{each}" for each in AMOUNTS],
    "power": with_some((f"{each} bhp" for each in AMOUNTS), "12", "7BHP", "null bhp", "1e3"),
    "area": [f"{each} m2" for each in AMOUNTS],
    "thirst": [f"{each} l/100km" for each in AMOUNTS],
    "strays": with_some(map(str, AMOUNTS), "ask Jo", "10-20"),
}
DATES = {
    **{
        f"date {at}": MOMENTS.dt.strftime(layout)
        for at, layout in enumerate(
            [
                "%Y-%m",
                "%d/%m/%Y",
                "%d.%m.%y %H:%M",
                "%b %d, %Y",
                "%A, %d %B %Y",
                "%d%b%Y:%H:%M:%S",
                "%b-%Y",
                "%Y/%m/%d",
                "%Y%m%d",
            ]
        )
    },
    "american": [f"{at.month}/{at.day}/{at.year} {at.hour % 12 or 12}:{at:%M %p}" for at in MOMENTS],
    "quarter": [f"{at.year}Q{at.quarter}" for at in MOMENTS],
    "offset": MOMENTS.dt.strftime("%Y-%m-%dT%H:%M:%S-03:30"),
    "whole": MOMENTS.dt.strftime("%Y%m%d").astype(int),
    "stray dates": with_some(MOMENTS.dt.strftime("%Y-%m-%d"), "soon", "2019"),
}
TABLES = {"levels": LEVELS, "numbers": NUMBERS, "dates": DATES}


def sensitive_model(rows, change=lambda column: column):
    """A stump at many values of each feature, so that any misread value changes the answer."""
    with warnings.catch_warnings(action="ignore"):
        task = sp.Task.from_frame(rows.assign(y=np.arange(len(rows)) % 2), target="y")
    stored = json.loads(json.dumps(task.encoder.to_dict()))
    encoder = Encoder(tuple(map(change, Encoder.from_dict(stored).columns)))
    assert [column.name for column in encoder.columns] == list(rows), task.notes
    stumps = [
        np.array([(2 * at, point, 1, 0), (0, np.inf, 1, 0.1), (0, np.inf, 2, RANDOM.random())], NODE)
        for at, values in enumerate(encoder.transform(task.splits["train"].frame).T)
        for point in np.unique(np.nanquantile(values, np.linspace(0, 1, 12), method="lower"))
    ]
    parts, size = TreeMembers(encoder, Trees.pack(stumps, encoder.n_features)), len(stumps)
    calibration = Calibration("probability", 1.0, 0.01)
    return sp.Model(parts, np.arange(size), np.full(size, 1 / size), calibration, Binary((0, 1)))


@cache
def trained(name):
    rows = pd.DataFrame(TABLES[name])
    return sensitive_model(rows), rows


def assert_quietly_agrees(answers, model, rows):
    with warnings.catch_warnings(action="ignore"):
        assert_agrees(answers, model, rows)


@pytest.mark.parametrize("engine", ENGINES)
def test_levels_are_read_as_training_spelt_them(engine, tmp_path):
    model, rows = trained("levels")
    assert_quietly_agrees(engine(model, rows, tmp_path), model, rows)


@pytest.mark.parametrize("engine", DATABASES)
@pytest.mark.parametrize("kind", ["number", "date"])
def test_numbers_and_dates_are_read_as_training_spelt_them_and_also_typed(kind, engine, tmp_path):
    model, rows = trained(f"{kind}s")
    assert {column.kind for column in model.encoder.columns} == {kind}
    assert_quietly_agrees(engine(model, rows, tmp_path), model, rows)
    with warnings.catch_warnings(action="ignore"):
        typed = pd.DataFrame({each.name: each.typed(rows[each.name]) for each in model.encoder.columns})
    typed = typed / 8 if kind == "number" else typed
    assert_quietly_agrees(engine(model, typed, tmp_path), model, typed)


def test_a_model_keeps_shapes_and_no_value():
    written = {
        each.name: each.written for name in ("numbers", "dates") for each in trained(name)[0].encoder.columns
    }
    assert written["date 3"] == ("jan 11, 1111",) and not written["strays"] and not written["offset"]
    rows = pd.DataFrame({"name": with_some(cycled("A  B", "c"), "Jo  Smith")})
    assert Encoder.fit(rows).columns[0].written == ("A  B",)


def test_an_older_model_reads_its_decimal_comma_and_its_order_of_day_and_month(tmp_path):
    rows = pd.DataFrame({"comma": NUMBERS["comma"], "day": DATES["date 1"]})
    model = sensitive_model(rows, lambda column: replace(column, written=()))
    assert_quietly_agrees(in_duckdb(model, rows, tmp_path), model, rows)


def test_a_spelling_that_the_query_cannot_read_is_named(tmp_path):
    wide = {ord("0") + digit: 0xFF10 + digit for digit in range(10)}
    rows = pd.DataFrame({"price": [str(each).translate(wide) for each in AMOUNTS], "plain": AMOUNTS})
    with pytest.warns(sp.ShiftPruneWarning, match="cannot read column 'price'.*Store the column as numbers"):
        sp.export(sensitive_model(rows), tmp_path / "model.sql")


def test_a_graph_says_which_doubles_it_takes(tmp_path):
    rows = pd.DataFrame({"share": NUMBERS["percent"], "day": DATES["whole"], "wait": MOMENTS.diff()})
    with pytest.warns(sp.ShiftPruneWarning) as said:
        sp.export(sensitive_model(rows), tmp_path / "model.onnx")
    share, day, wait = (str(each.message) for each in said)
    assert "'share'" in share and "%" in share and "days since 1970" in day and "Give seconds" in wait


@pytest.mark.parametrize("engine", [in_duckdb, in_postgres])
def test_durations_are_read_as_intervals_or_seconds(engine, tmp_path):
    rows = pd.DataFrame({"wait": pd.to_timedelta((AMOUNTS * 10).round(), "s").where(AMOUNTS[0] != AMOUNTS)})
    model = sensitive_model(rows)
    for given in (rows, rows.assign(wait=rows["wait"].dt.total_seconds())):
        with pytest.warns(sp.ShiftPruneWarning, match="'wait'.*store seconds"):
            assert_quietly_agrees(engine(model, given, tmp_path), model, rows)


def test_codes_are_read_from_a_decimal_column(tmp_path):
    rows = pd.DataFrame({"code": pd.Categorical(cycled(0, 1, 7, 10, 70, 100, -3, 2.5))})
    model, numbers = sensitive_model(rows), rows.astype(float)
    query = query_of(model, tmp_path)
    with duckdb.connect() as database:
        database.register("numbers", numbers)
        database.execute("CREATE TABLE input_rows AS SELECT CAST(code AS DECIMAL(9, 3)) AS code FROM numbers")
        assert_agrees(database.execute(query).df(), model, rows)
    with postgres() as cursor:
        put_in_postgres(cursor, numbers, {"code": "DECIMAL(9, 2)"})
        assert_agrees(fetched(cursor, query), model, rows)


def test_a_turkish_collation_changes_nothing(tmp_path):
    model, rows = trained("levels")
    with postgres() as cursor:
        put_in_postgres(cursor, rows, dict.fromkeys(rows, 'text COLLATE "tr-x-icu"'))
        assert_quietly_agrees(fetched(cursor, query_of(model, tmp_path)), model, rows)


def test_the_time_zone_and_date_style_of_a_session_change_nothing(tmp_path):
    texts = pd.DataFrame({"zoned": MOMENTS, "plain": MOMENTS, "day": DATES["date 1"]})
    rows = texts.assign(zoned=MOMENTS.dt.tz_localize("UTC"), day=MOMENTS.dt.normalize())
    model = sensitive_model(texts)
    query = query_of(model, tmp_path)
    with duckdb.connect() as database:
        database.register("input_rows", rows)
        database.execute("SET TimeZone = 'America/St_Johns'")
        assert_agrees(database.execute(query).df(), model, rows)
    with postgres() as cursor:
        put_in_postgres(cursor, rows, {"zoned": "timestamptz", "day": "date"})
        for zone, style in (
            ("Asia/Kolkata", "SQL, MDY"),
            ("America/St_Johns", "German"),
            ("UTC", "Postgres"),
        ):
            cursor.execute("SET TimeZone = %s; SET DateStyle = %s", (zone, style))
            cursor.execute(f"CREATE TEMPORARY TABLE answers AS {query}; SET DateStyle = ISO")
            assert_agrees(fetched(cursor, "SELECT * FROM answers"), model, rows)
            cursor.execute("DROP TABLE answers")


def test_a_percent_sign_is_only_in_a_query_whose_names_have_one(tmp_path):
    assert not any("%" in query_of(trained(name)[0], tmp_path) for name in TABLES)
    with pytest.warns(sp.ShiftPruneWarning, match="'growth %'.*psycopg"):
        sp.export(sensitive_model(pd.DataFrame({"growth %": AMOUNTS})), tmp_path / "model.sql")
