"""Run an export on made-up rows before it is written, and say what it cannot read."""

import itertools
import logging
import sqlite3
import warnings
from collections.abc import Mapping, Sequence
from contextlib import closing
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd

from shiftprune.encoding import Column
from shiftprune.exporting.made_up_rows import around_thresholds, spelt_as_in_training
from shiftprune.exporting.raw_model import RawModel
from shiftprune.exporting.sql_query import statement
from shiftprune.exporting.sql_text import Step, identifier
from shiftprune.exporting.sql_variables import variable_names
from shiftprune.model import Model
from shiftprune.runtime.errors import InputError, ShiftPruneWarning
from shiftprune.tables.values import listed
from shiftprune.tables.written import DURATION

_TOLERANCE = 1e-6
_REMEDIES = {
    "number": "Store the column as numbers",
    "date": "Store the column as dates, or write them like 2024-01-31",
    "category": "Write its levels in lower case, with single spaces",
}


def check_query(model: Model, raw: RawModel, reading: list[Step], answering: list[Step]) -> None:
    """SQLite stands in for all engines, since it comes with Python."""
    columns, names = raw.used_columns, variable_names(raw)
    if durations := [column.name for column in columns.values() if DURATION in column.written]:
        _warn(
            f"The query reads the durations in {listed(durations)} from an INTERVAL or a number of seconds. "
            "SQLite has no INTERVAL, and pandas writes other units to it: store seconds there."
        )
    examples = {at: spelt_as_in_training(column) for at, column in columns.items()}
    rows = around_thresholds(raw)
    try:
        if columns:
            texts = {columns[at].name: each for at, (each, _) in examples.items()}
            read = _in_sqlite([*reading, {names[at]: names[at] for at in columns}], texts)
            for at, column in columns.items():
                own = read[names[at]]
                if (levels := raw.level_names(at)) is not None:
                    own = own.map({level: slot for slot, level in enumerate(levels)}).fillna(len(levels))
                _warn_of_misread("query", column, *examples[at], own.to_numpy(float))
        stored = {each.name: _for_sqlite(rows[each.name]) for each in columns.values() or raw.columns[:1]}
        answers = _in_sqlite([*reading, *answering], stored)
    except sqlite3.OperationalError as error:
        _warn(
            f"The query is not checked, since SQLite {sqlite3.sqlite_version} cannot run it: {error}. "
            "Compare its answers with those of predict."
        )
    else:
        _check_answers("query", model, rows, answers)


def check_graph(model: Model, raw: RawModel, graph: bytes) -> None:
    from shiftprune.exporting.onnx_graph import level_model

    for column in raw.used_columns.values():
        if column.kind != "category" and (column.written or column.spelling or column.unit):
            _warn(
                f"The graph takes {column.name!r} as doubles, not as it was in training. {_as_double(column)}"
            )
    if not find_spec("onnxruntime"):
        logging.getLogger(__name__).info("To have the graph checked against the model, install onnxruntime.")
        return
    for column in raw.used_columns.values():
        if column.kind == "category":
            texts, expected = spelt_as_in_training(column)
            (read,) = _in_onnx_runtime(level_model(column), {column.name: np.array(texts, object)})
            _warn_of_misread("graph", column, texts, expected, read)
    rows = around_thresholds(raw)
    inputs = {
        each.name: rows[each.name].to_numpy(object)
        if each.kind == "category"
        else each.values(rows[each.name])
        for each in raw.columns
    }
    _check_answers("graph", model, rows, pd.DataFrame(dict(enumerate(_in_onnx_runtime(graph, inputs)))))


def _as_double(column: Column) -> str:
    if column.kind == "date":
        return "Give days since 1970, such as 19753 for 2024-01-31."
    if DURATION in column.written:
        return "Give seconds."
    texts, numbers = spelt_as_in_training(column)
    pairs = [pair for pair in zip(texts, numbers.tolist(), strict=True) if np.isfinite(pair[1])]
    text, number = next((pair for pair in pairs if "%" in pair[0]), pairs[-1])
    return f"Give {number:.10g} for {text!r}."


def _warn_of_misread(
    export: str, column: Column, texts: list[str], wanted: np.ndarray, read: np.ndarray
) -> None:
    agrees = np.isclose(read[: len(texts)], wanted, rtol=1e-12, atol=0, equal_nan=True)
    if misread := list(itertools.compress(texts, ~agrees)):
        _warn(
            f"The {export} cannot read column {column.name!r} as the training table wrote it, with values "
            f"like {listed(misread, 3)}. {_REMEDIES[column.kind]}, or its answers will be wrong."
        )


def _check_answers(export: str, model: Model, rows: pd.DataFrame, answers: pd.DataFrame) -> None:
    with warnings.catch_warnings(action="ignore", category=ShiftPruneWarning):
        scores = model.scores(rows)
        # An answer that a rounding error changes, as between two classes that tie, is not judged.
        error = 1e-10 * np.random.default_rng(0).normal(size=scores.shape) * (1 + np.abs(scores))
        wanted, *nudged = (model._table(rows, scores + sign * error) for sign in (0, 1, -1))
    if model.encoder.exposure:
        answers = answers.astype(float).div(model.encoder.exposures(rows), axis=0)
    for (name, own), (_, given) in zip(wanted.items(), answers.items(), strict=True):
        is_steady = _agree(own, nudged[0][name]) & _agree(own, nudged[1][name])
        if n_wrong := np.count_nonzero(is_steady & ~_agree(own, given)):
            raise InputError(
                f"The {export} gives another {name!r} than the model on {n_wrong} of {len(rows)} made-up "
                "rows, so it was not written. Serve the model with MLflow or predict, and report this fault."
            )


def _agree(own: pd.Series, other: pd.Series) -> np.ndarray:
    if own.dtype.kind not in "biuf":
        return (own.astype(str) == other.astype(str)).to_numpy()
    wanted = own.to_numpy(float)
    scale = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
    return np.isclose(other.to_numpy(float), wanted, rtol=0, atol=_TOLERANCE * scale, equal_nan=True)


def _for_sqlite(values: pd.Series) -> list[Any]:
    return (values.astype(str) if values.dtype.kind == "M" else values).tolist()


def _in_sqlite(steps: Sequence[Step], columns: Mapping[str, list[Any]]) -> pd.DataFrame:
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE made_up ({', '.join(map(identifier, columns))})")
        insert = f"INSERT INTO made_up VALUES ({', '.join('?' * len(columns))})"
        database.executemany(insert, itertools.zip_longest(*columns.values()))
        return pd.DataFrame(database.execute(statement(steps, "made_up")).fetchall(), columns=list(steps[-1]))


def _in_onnx_runtime(graph: bytes, inputs: Mapping[str, np.ndarray]) -> list[np.ndarray]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    return session.run(None, {name: values.reshape(-1, 1) for name, values in inputs.items()})


def _warn(message: str) -> None:
    warnings.warn(message, ShiftPruneWarning, stacklevel=2)
