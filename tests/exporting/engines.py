"""Run an export in the real engines, and compare its answers with the model's own."""

import os
import sqlite3
from contextlib import closing, contextmanager

import duckdb
import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest

import shiftprune as sp
from shiftprune.exporting.sql_text import identifier


def onnx_inputs(model, rows):
    def cells(column):
        given = rows[column.name]
        if column.kind == "category":
            return given.astype(object).fillna("").astype(str).to_numpy(object)
        if column.kind == "date":
            given = (given - pd.Timestamp(0)) / pd.Timedelta(days=1)
        return given.to_numpy(float)

    return {column.name: cells(column).reshape(-1, 1) for column in model.encoder.columns}


def in_onnx_runtime(model, rows, folder):
    sp.export(model, path := folder / "model.onnx")
    onnx.checker.check_model(path, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    names = [output.name for output in session.get_outputs()]
    return pd.DataFrame(dict(zip(names, session.run(None, onnx_inputs(model, rows)), strict=True)))


def query_of(model, folder, **options):
    sp.export(model, folder / "model.sql", **options)
    return (folder / "model.sql").read_bytes().decode()


def in_duckdb(model, rows, folder):
    with duckdb.connect(config={"threads": 1}) as database:
        database.register("input_rows", rows)
        return database.execute(query_of(model, folder)).df()


def in_sqlite(model, rows, folder):
    with closing(sqlite3.connect(":memory:")) as database:
        rows.to_sql("input_rows", database, index=False)
        return pd.read_sql(query_of(model, folder), database)


@contextmanager
def postgres():
    """A cursor whose work is rolled back."""
    if not (address := os.environ.get("SHIFTPRUNE_TEST_POSTGRES")):
        pytest.skip("needs a PostgreSQL server: run `.ci/postgres pytest`")
    import psycopg2

    with closing(psycopg2.connect(address)) as connection, connection.cursor() as cursor:
        cursor.execute("SET jit = off")
        yield cursor


def put_in_postgres(cursor, rows, types=None):
    from psycopg2.extras import execute_values

    by_kind = {"f": "float8", "i": "bigint", "b": "boolean", "M": "timestamp", "m": "interval"}
    types = {name: by_kind.get(dtype.kind, "text") for name, dtype in rows.dtypes.items()} | (types or {})
    columns = ", ".join(f"{identifier(name)} {each}" for name, each in types.items())
    cursor.execute(f"CREATE TEMPORARY TABLE input_rows ({columns})")
    values = rows.astype(object).where(rows.notna(), None).to_numpy().tolist()
    execute_values(cursor, "INSERT INTO input_rows VALUES %s", values)


def fetched(cursor, query):
    # With parameters, even none, as SQLAlchemy passes them, psycopg2 looks for placeholders.
    cursor.execute(query, {})
    return pd.DataFrame(cursor.fetchall(), columns=[each.name for each in cursor.description])


def in_postgres(model, rows, folder):
    with postgres() as cursor:
        put_in_postgres(cursor, rows)
        return fetched(cursor, query_of(model, folder).replace("%", "%%"))


DATABASES = [in_duckdb, in_sqlite, in_postgres]
# PostgreSQL comes last, since without it the rest of a test is skipped.
ENGINES = [in_onnx_runtime, *DATABASES]


def assert_agrees(answers, model, rows):
    expected = model.predict_table(rows)
    assert [name.rstrip("_") for name in answers.columns] == list(expected.columns)
    for (name, wanted), (_, given) in zip(expected.items(), answers.items(), strict=True):
        if name == "prediction" and len(model.classes_):
            assert given.tolist() == wanted.tolist()
        else:
            np.testing.assert_allclose(given.astype(float), wanted, rtol=1e-9, atol=1e-9)


def on_thresholds(model, rows, seed=0):
    """The rows, with numbers moved onto the trees' thresholds and to either side in both precisions."""
    rng, rows, nodes = np.random.default_rng(seed), rows.copy(), model._parts.trees.nodes
    nodes = nodes[np.abs(nodes["threshold"]) < 1e38]
    for at, column in enumerate(model.encoder.columns):
        points = nodes["threshold"][model.encoder.feature_columns[nodes["input"] >> 1] == at]
        if column.kind == "number" and len(points):
            above = np.nextafter(points, np.float32(np.inf)).astype(float)
            points = np.array(column.cuts) if column.cuts else np.r_[points, above, (points + above) / 2]
            near = np.r_[points, np.nextafter(points, np.inf), np.nextafter(points, -np.inf)]
            rows[column.name] = rng.choice(near, len(rows))
    return rows
