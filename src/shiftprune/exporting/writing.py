"""Choose the format of an export, and write its file."""

import warnings
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from shiftprune.exporting.checks import check_graph, check_query
from shiftprune.exporting.raw_model import RawModel
from shiftprune.exporting.sql_query import query_steps, statement
from shiftprune.model import Model
from shiftprune.runtime.atomic import atomic_file
from shiftprune.runtime.errors import InputError, ShiftPruneWarning, unknown
from shiftprune.runtime.output_folder import check_writable
from shiftprune.tables.values import as_list, listed

_FORMATS = ("onnx", "sql")
_DEFAULT_TABLE = "input_rows"


def export(
    model: Model,
    path: str | PathLike[str],
    *,
    format: str | None = None,
    table: str | None = None,
    keep: str | Sequence[str] = (),
) -> None:
    """Write a model of trees as one file that gives the columns of `predict_table`, without shiftprune.

    The file is first run on made-up rows. A warning names each column that it cannot read as training did.

    Args:
        model: The model.
        path: The file to write or replace.
        format: "onnx" or "sql". By default, the ending of `path`.
        table: The table or view that a query reads. By default, `input_rows`.
        keep: Columns of that table which a query returns before the answer, such as a key.

    Raises:
        InputError: If the format is unknown, or the model's members are not trees.
    """
    path = Path(path).expanduser()
    format, kept = _format_of(path, format), [str(name) for name in as_list(keep)]
    if format != "sql" and (kept or table is not None):
        raise InputError("`table` and `keep` apply only to SQL. Leave them out.")
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file, such as model.{format}.")
    check_writable(path.parent)
    model = getattr(model, "model_", model)
    raw = RawModel.of(model)
    table = _DEFAULT_TABLE if table is None else str(table)
    content = _sql_file(model, raw, table, kept) if format == "sql" else _onnx_file(model, raw)
    with atomic_file(path) as scratch:
        scratch.write_bytes(content)


def _format_of(path: Path, asked: str | None) -> str:
    ending = path.suffix.lower().removeprefix(".")
    if asked is None and ending not in _FORMATS:
        raise InputError(f"Cannot tell the format of {path}. End it with .onnx or .sql, or give `format`.")
    chosen = ending if asked is None else str(asked).lower()
    if chosen not in _FORMATS:
        raise unknown("format", asked, _FORMATS)
    if ending in _FORMATS and ending != chosen:
        raise InputError(f"`format` is {chosen}, but the file ends with .{ending}. Change one of them.")
    return chosen


def _sql_file(model: Model, raw: RawModel, table: str, keep: list[str]) -> bytes:
    reading, answering = query_steps(raw)
    query = statement([*reading, *answering], table, keep)
    check_query(model, raw, reading, answering)
    names = [table, *keep, *(column.name for column in raw.used_columns.values()), *raw.answer_names]
    if with_percent := [name for name in names if "%" in name]:
        warnings.warn(
            f"The query has a percent sign in the names {listed(with_percent)}, which psycopg can take for a "
            "placeholder. If it does, run query.replace('%', '%%'), or make a view of the query.",
            ShiftPruneWarning,
            stacklevel=3,
        )
    return query.encode()


def _onnx_file(model: Model, raw: RawModel) -> bytes:
    try:
        from shiftprune.exporting.onnx_graph import onnx_model
    except ModuleNotFoundError as error:
        if error.name != "onnx":
            raise
        raise InputError("Writing ONNX needs the onnx package: pip install 'shiftprune[onnx]'.") from None
    graph = onnx_model(raw)
    check_graph(model, raw, graph)
    return graph
