import re
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestClassifier

import shiftprune as sp
from shiftprune.encoding import Column, Encoder
from shiftprune.exporting.raw_model import RawModel, _double_bounds
from shiftprune.exporting.sql_dates import date_steps
from shiftprune.exporting.sql_query import statement
from shiftprune.exporting.sql_values import MISSING_LISTS
from shiftprune.finishing.building import build_model, fit_linear_model
from shiftprune.model.calibration import Calibration
from shiftprune.pool.trees.members import TreeMembers
from shiftprune.pool.trees.packed import NODE, Trees
from shiftprune.proxies import DEFAULT_SIZE
from shiftprune.targets import Binary
from tests.exporting.engines import (
    ENGINES,
    assert_agrees,
    fetched,
    in_onnx_runtime,
    on_thresholds,
    postgres,
    put_in_postgres,
    query_of,
)
from tests.exporting.models import KINDS, ROWS, SIGNAL, finished, grown, unusual_rows

pytestmark = pytest.mark.filterwarnings("ignore::shiftprune.ShiftPruneWarning")
each_engine = pytest.mark.parametrize("engine", ENGINES)


@pytest.mark.parametrize(
    ("kind", "finish"), [("binary", "weighted"), ("binary", "refine"), *((kind, "distill") for kind in KINDS)]
)
def test_every_engine_answers_as_the_model_does(kind, finish, tmp_path):
    model = finished(kind, finish)
    columns = model.encoder.columns
    assert any(column.cuts for column in columns) and any(column.rates for column in columns)
    rows = pd.concat([ROWS[:150], unusual_rows(), on_thresholds(model, ROWS[:150])], ignore_index=True)
    for engine in ENGINES:
        assert_agrees(engine(model, rows, tmp_path), model, rows)


def test_calendar_parts_turn_at_the_same_moment_everywhere(tmp_path):
    model = finished("regression", "distill")
    assert RawModel.of(model).used_variables > set(RawModel.of(model).cycles) != set()
    hours = pd.Series([*pd.date_range("1931", "2090", freq="13963h"), pd.NaT])
    moments = pd.concat([hours, hours - pd.Timedelta("1ms"), hours.dt.normalize()], ignore_index=True)
    rows = ROWS[: len(moments)].assign(seen=moments)
    for engine in ENGINES:
        assert_agrees(engine(model, rows, tmp_path), model, rows)


@each_engine
def test_a_model_without_trees_answers_for_any_number_of_rows(engine, tmp_path):
    model = fit_linear_model(grown("multiclass")[1])
    for rows in (ROWS.head(n_rows) for n_rows in (0, 1, 50)):
        assert_agrees(engine(model, rows, tmp_path), model, rows)


@each_engine
def test_a_model_of_the_first_release_is_exported(engine, tmp_path):
    folder = Path(__file__).parents[1] / "release" / "format_1"
    model, rows = sp.load_model(folder / "model"), pd.read_csv(folder / "table.csv")
    assert_agrees(engine(model, rows, tmp_path), model, rows)


def test_a_converted_forest_is_exported(tmp_path):
    rows, labels = ROWS[["age", "glucose", "low"]], SIGNAL.median() < SIGNAL
    forest = RandomForestClassifier(6, random_state=0).fit(rows[:300], labels[:300])
    model = sp.prune(forest, rows[300:], labels[300:], size=3, n_generations=1)
    rows = pd.concat([rows.head(100), on_thresholds(model, rows.head(100))])
    for engine in ENGINES:
        assert_agrees(engine(model, rows, tmp_path), model, rows)


@each_engine
def test_a_very_deep_tree_is_exported(engine, tmp_path):
    nodes = [(0, 200.0, 1, 0.0)]
    for depth in range(1, 200):
        nodes += [(depth % 2, 200.0 - depth, 2 * depth + 1, 0.0), (0, np.inf, 2 * depth, depth / 200)]
    nodes += [(0, np.inf, len(nodes), 0.0), (0, np.inf, len(nodes) + 1, 1.0)]
    parts = TreeMembers(Encoder((Column("x", "number"),)), Trees.pack([np.array(nodes, NODE)], 1))
    model = sp.Model(parts, np.arange(1), np.ones(1), Calibration("probability", 1.0, 0.1), Binary((0, 1)))
    rows = pd.DataFrame({"x": [*range(203), np.nan]})
    assert_agrees(engine(model, rows, tmp_path), model, rows)


@each_engine
def test_the_threshold_is_exported(engine, tmp_path):
    model, rows = finished("binary").with_threshold(0.2), ROWS.head(100)
    assert (model.predict(rows) != finished("binary").predict(rows)).any()
    assert_agrees(engine(model, rows, tmp_path), model, rows)


def test_an_output_gives_way_to_an_input_of_its_name(tmp_path):
    assert list(in_onnx_runtime(finished("regression"), ROWS[:5], tmp_path)) == ["prediction", "low_", "high"]


def test_a_query_keeps_columns_and_reads_a_table_of_texts(tmp_path):
    model, rows = finished("binary", "distill"), ROWS.head(100)
    query = query_of(model, tmp_path, table="main.new rows", keep="the key")
    with closing(sqlite3.connect(":memory:")) as database:
        texts = " " + rows.astype(object).fillna("").astype(str)
        texts.to_sql("new rows", database, index_label="the key")
        answers = pd.read_sql(query, database)
        assert answers.pop("the key").tolist() == list(range(100))
        assert_agrees(answers, model, rows)
        database.execute('ALTER TABLE "new rows" DROP COLUMN age')
        with pytest.raises(sqlite3.OperationalError, match="no such column"):
            database.execute(query)


@given(st.floats(-(2.0**127), 2.0**127, width=32))
def test_a_bound_is_the_last_double_that_rounds_to_its_threshold(threshold):
    (bound,) = _double_bounds(np.array([threshold], np.float32))
    assert np.float32(bound) <= threshold < np.float32(np.nextafter(bound, np.inf))


@pytest.mark.parametrize("connect", [duckdb.connect, sqlite3.connect])
def test_sql_counts_days_as_the_model_does(connect):
    days = pd.date_range("1890-01-01", "2110-01-01", 150).strftime("%Y-%m-%d")
    texts = [*days, "2000-02-29", "2100-03-01 10:30", "2024-02-29T23:59:59.25Z", "1969-12-31 01:00:00+00"]
    texts += ["2024-01-31 10:30:00-03:30", "2024-01-31T10:30+0545"]
    column = Column("day", "date")
    first, *others = date_steps("v", "source.day", column)
    with closing(connect(":memory:")) as database:
        database.execute("CREATE TABLE days (day TEXT)")
        database.executemany("INSERT INTO days VALUES (?)", [[text] for text in texts])
        query = statement([first | MISSING_LISTS, *others], "days")
        counted = [days for (days,) in database.execute(query).fetchall()]
    assert counted == column.values(pd.Series(texts)).tolist()


def test_a_model_of_default_size_is_exported(tmp_path):
    task = grown("binary")[1]
    model = build_model(sp.grow_pool(task, n_trees=DEFAULT_SIZE), task, np.arange(DEFAULT_SIZE), distill=True)
    rows = pd.concat([ROWS[:50], on_thresholds(model, ROWS[:50])], ignore_index=True)
    for engine in ENGINES:
        assert_agrees(engine(model, rows, tmp_path), model, rows)


def test_hundreds_of_columns_need_no_join_and_little_memory(tmp_path):
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(10, 400))).add_prefix("x")
    stumps = [
        np.array([(2 * at, 0, 1, 0), (0, np.inf, 1, 0.2), (0, np.inf, 2, 0.7)], NODE) for at in range(400)
    ]
    parts = TreeMembers(Encoder.fit(rows), Trees.pack(stumps, 400))
    calibration = Calibration("probability", 1.0, 0.0)
    model = sp.Model(parts, np.arange(400), np.full(400, 1 / 400), calibration, Binary((0, 1)))
    with duckdb.connect(config={"threads": 1, "memory_limit": "200MB", "temp_directory": ""}) as database:
        database.register("input_rows", rows)
        assert_agrees(database.execute(query_of(model, tmp_path)).df(), model, rows)


def test_a_view_in_postgres_scores_only_the_row_asked_for(tmp_path):
    model, rows = finished("binary", "distill"), ROWS.head(100)
    with postgres() as cursor:
        put_in_postgres(cursor, rows.reset_index(names="id"))
        cursor.execute(f"CREATE TEMPORARY VIEW scores AS {query_of(model, tmp_path, keep='id')}")
        assert_agrees(
            fetched(cursor, "SELECT * FROM scores WHERE id = 5").drop(columns="id"), model, rows[5:6]
        )
        plan = fetched(cursor, "EXPLAIN (ANALYZE, TIMING OFF) SELECT * FROM scores WHERE id = 5").iloc[:, 0]
    assert set(re.findall(r"actual rows=(\d+)", " ".join(plan))) == {"1"}


def test_a_filter_on_the_answer_does_not_grow_the_plan(tmp_path):
    view = f"CREATE TEMPORARY VIEW scores AS {query_of(finished('binary'), tmp_path)}"
    plans = [f"SELECT * FROM scores{where}" for where in ("", " WHERE probability > 0.5")]
    with duckdb.connect() as database:
        database.register("input_rows", ROWS)
        database.execute(view)
        plain, filtered = (database.execute(f"EXPLAIN (FORMAT JSON) {each}").fetchone()[1] for each in plans)
        assert len(filtered) < 1.2 * len(plain)
    with postgres() as cursor:
        put_in_postgres(cursor, ROWS[:5])
        cursor.execute(view)
        plain, filtered = (fetched(cursor, f"EXPLAIN VERBOSE {each}").iloc[:, 0].str.len() for each in plans)
        assert filtered.sum() < 1.2 * plain.sum()


@pytest.mark.parametrize("name", ["model.sql", "model.onnx"])
def test_an_export_that_disagrees_with_its_model_is_not_written(name, monkeypatch, tmp_path):
    monkeypatch.setattr(
        "shiftprune.exporting.raw_model._double_bounds", lambda bounds: bounds.astype(float) + 1
    )
    with pytest.raises(sp.InputError, match="made-up rows"):
        sp.export(finished("binary"), tmp_path / name)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "options", "named"),
    [
        ("model.txt", {}, ".onnx or .sql"),
        ("model.txt", {"format": "pmml"}, "onnx"),
        ("model.sql", {"format": "onnx"}, "ends with .sql"),
        ("model.onnx", {"keep": ["id"]}, "only to SQL"),
        ("model.sql", {"keep": ["Prediction"]}, "two columns"),
        ("model.sql", {"table": ""}, "empty"),
        ("model.sql", {"table": "a\0"}, "NUL"),
        (".", {"format": "sql"}, "folder"),
    ],
)
def test_bad_input_writes_nothing(tmp_path, name, options, named):
    with pytest.raises(sp.InputError, match=named):
        sp.export(finished("binary"), tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


def test_what_is_not_made_of_our_trees_is_refused(task, tmp_path):
    others = build_model(sp.grow_pool(task, n_trees=2, member="LogisticRegression"), task, np.arange(2))
    for model, named in ((others, "made of trees"), ("model", "shiftprune Model")):
        with pytest.raises(sp.InputError, match=named):
            sp.export(model, tmp_path / "model.sql")


def test_without_onnx_the_message_names_the_extra(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "onnx", None)
    monkeypatch.delitem(sys.modules, "shiftprune.exporting.onnx_graph", raising=False)
    with pytest.raises(sp.InputError, match=r"shiftprune\[onnx\]"):
        sp.export(finished("binary"), tmp_path / "model.onnx")
