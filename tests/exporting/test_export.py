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
from shiftprune.exporting.raw_model import _double_bounds
from shiftprune.exporting.sql_variables import _cell, _variable
from shiftprune.finishing.building import build_model, fit_linear_model
from shiftprune.model.calibration import Calibration
from shiftprune.pool.trees.members import TreeMembers
from shiftprune.pool.trees.packed import NODE, Trees
from shiftprune.targets import Binary
from tests.exporting.engines import ENGINES, assert_agrees, in_onnx_runtime, on_thresholds, query_of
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
    column = Column("day", "date")
    query = f"SELECT {_variable('v', column)} FROM (SELECT {_cell(column)} AS v FROM days AS source)"
    with closing(connect(":memory:")) as database:
        database.execute("CREATE TABLE days (day TEXT)")
        database.executemany("INSERT INTO days VALUES (?)", [[text] for text in texts])
        counted = [days for (days,) in database.execute(query).fetchall()]
    assert counted == column.values(pd.Series(texts)).tolist()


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
