"""Choose the format of an export, and write its file."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from shiftprune.exporting.raw_model import RawModel
from shiftprune.exporting.sql_query import sql_query
from shiftprune.model import Model
from shiftprune.runtime.atomic import atomic_file
from shiftprune.runtime.errors import InputError, unknown
from shiftprune.runtime.output_folder import check_writable
from shiftprune.tables.values import as_list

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

    Args:
        model: The model.
        path: The file to write or replace.
        format: "onnx" or "sql". By default, the ending of `path`.
        table: The table or view that a query reads. By default, `input_rows`.
        keep: Columns of that table which a query returns before the answer, such as a key.
    """
    path = Path(path).expanduser()
    format, kept = _format_of(path, format), [str(name) for name in as_list(keep)]
    if format != "sql" and (kept or table is not None):
        raise InputError("`table` and `keep` apply only to SQL. Leave them out.")
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file, such as model.{format}.")
    check_writable(path.parent)
    raw = RawModel.of(getattr(model, "model_", model))
    table = _DEFAULT_TABLE if table is None else str(table)
    content = sql_query(raw, table, kept).encode() if format == "sql" else _onnx_file(raw)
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


def _onnx_file(model: RawModel) -> bytes:
    try:
        from shiftprune.exporting.onnx_graph import onnx_model
    except ModuleNotFoundError as error:
        if error.name != "onnx":
            raise
        raise InputError("Writing ONNX needs the onnx package: pip install 'shiftprune[onnx]'.") from None
    return onnx_model(model).SerializeToString()
