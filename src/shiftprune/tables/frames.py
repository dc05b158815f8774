"""The one way in for a table held in memory, whichever library or layout holds it."""

import dataclasses
import re
from collections.abc import Iterator, Mapping, Sequence
from os import PathLike
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from shiftprune.runtime.errors import InputError

# Whatever `as_frame` takes. Its libraries share no base class.
TableLike: TypeAlias = Any

_PANDAS_INDEX = re.compile(r"__index_level_\d+__")
_LARGEST_EXACT_FLOAT = 2**53
_NULLABLE = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}


def as_frame(rows: TableLike, names: Sequence[str] | None = None, source: str = "The table") -> pd.DataFrame:
    """Any table as a pandas frame. A pandas frame is returned as it is, and no text is ever changed.

    Args:
        rows: A dataframe of pandas, polars, Arrow or another library that narwhals knows; a dict of columns;
            one record, as a dict or a Series; a list of records; a structured array; or a plain array or list
            of rows, in which None is a missing value.
        names: The columns of a table that has no names of its own, in order. By default they are numbered.
        source: What error messages call the table.

    >>> as_frame({"age": 61, "ward": "b"}).to_dict("list")
    {'age': [61], 'ward': ['b']}
    >>> as_frame([[61, "b"], [None, "a"]], ["age", "ward"]).to_dict("list")
    {'age': [61.0, nan], 'ward': ['b', 'a']}
    """
    if isinstance(rows, pd.DataFrame):
        return rows
    if isinstance(rows, pd.Series) and names is not None and rows.index.equals(pd.RangeIndex(len(names))):
        rows = [rows.tolist()]
    if isinstance(rows, Iterator):
        rows = list(rows)
    if (frame := _with_own_names(rows, names, source)) is None:
        return _by_position(rows, names, source)
    # What was fitted on a plain array has no names to look for.
    numbered = [str(position) for position in range(frame.shape[1])]
    if names is not None and list(names) == numbered and set(map(str, frame.columns)).isdisjoint(numbered):
        return frame.set_axis(numbered, axis="columns")
    return frame


def data_columns(schema: pa.Schema) -> list[str]:
    """An Arrow table's columns, without the one in which pandas stores an unnamed index."""
    return [name for name in schema.names if not _PANDAS_INDEX.fullmatch(name)]


def series_of_arrow(values: pa.Array | pa.ChunkedArray) -> pd.Series:
    # Long integers with missing values would otherwise become floats, and lose their last digits.
    return values.to_pandas(date_as_object=False, types_mapper=_NULLABLE.get if values.null_count else None)


def frame_of_arrow(table: pa.Table) -> pd.DataFrame:
    kept = set(data_columns(table.schema))
    positions = [at for at, name in enumerate(table.column_names) if name in kept]
    frame = pd.DataFrame({at: series_of_arrow(table[at]) for at in positions}, copy=False)
    return frame.set_axis([table.column_names[at] for at in positions], axis="columns")


def _with_own_names(rows: TableLike, names: Sequence[str] | None, source: str) -> pd.DataFrame | None:
    if isinstance(rows, Mapping) and _holds_columns(rows, names):
        return _of_columns(rows, source)
    if (record := _as_record(rows)) is not None:
        return _of_records([record])
    if isinstance(rows, np.ndarray) and rows.dtype.names:
        return pd.DataFrame(rows.ravel())
    if isinstance(rows, list | tuple) or (isinstance(rows, np.ndarray) and rows.ndim == 1):
        if not len(rows) or _as_record(rows[0]) is None:
            return None
        records = [record for record in map(_as_record, rows) if record is not None]
        if len(records) < len(rows):
            raise InputError(f"{source} has rows with names and rows without. Give every row as a dict.")
        return _of_records(records)
    return None if isinstance(rows, np.ndarray) else _of_other_library(rows)


def _holds_columns(rows: Mapping[Any, Any], names: Sequence[str] | None) -> bool:
    """A record may carry a list in a field that nobody asked for."""
    wanted = [rows[name] for name in names or () if name in rows] or rows.values()
    return any(map(pd.api.types.is_list_like, wanted))


def _as_record(row: Any) -> dict[Any, Any] | None:
    if isinstance(row, Mapping | pd.Series):
        return {name: value[()] if isinstance(value, np.ndarray) else value for name, value in row.items()}
    if isinstance(row, np.void) and row.dtype.names:
        return {name: row[name] for name in row.dtype.names}
    if dataclasses.is_dataclass(row) and not isinstance(row, type):
        return dataclasses.asdict(row)
    # A named tuple has "_1" for a name that is no Python identifier, and then only its order can be trusted.
    if isinstance(row, tuple) and not any(name.startswith("_") for name in getattr(row, "_fields", "_")):
        return dict(zip(row._fields, row, strict=True))  # type: ignore[attr-defined]
    return None


def _of_records(records: list[dict[Any, Any]]) -> pd.DataFrame:
    return _typed(pd.DataFrame(records, dtype=object))


def _of_columns(columns: Mapping[Any, Any], source: str) -> pd.DataFrame:
    given = {
        name: np.fromiter(values, object) if isinstance(values, list | tuple) else values
        for name, values in columns.items()
    }
    try:
        return _typed(pd.DataFrame(given))
    except (TypeError, ValueError) as error:
        raise InputError(f"{source} needs a flat list of the same length for each column: {error}.") from None


def _of_other_library(rows: TableLike) -> pd.DataFrame | None:
    import narwhals

    table = narwhals.from_native(rows, pass_through=True)
    if isinstance(table, narwhals.LazyFrame):
        table = table.collect()
    if isinstance(table, narwhals.DataFrame):
        return frame_of_arrow(table.to_arrow())
    if isinstance(rows, pa.RecordBatch | pa.RecordBatchReader):
        return frame_of_arrow(pa.table(rows))
    # An array would be taken by position, which is never right for a table that has names.
    if hasattr(rows, "columns"):
        raise InputError(
            f"A {type(rows).__name__} cannot be read. Convert it to a pandas or polars DataFrame."
        )
    return None


def _by_position(rows: TableLike, names: Sequence[str] | None, source: str) -> pd.DataFrame:
    if hasattr(rows, "toarray"):
        rows = rows.toarray()
    values = rows if isinstance(rows, np.ndarray) else np.array(rows, object)
    if values.shape == (0,) and names is not None:
        values = values.reshape(0, len(names))
    if values.ndim != 2 or (names is not None and values.shape[1] != len(names)):
        width = "columns" if names is None else len(names)
        given = f"shaped {values.shape}" if values.ndim else f"a {type(rows).__name__}"
        remedy = " Read the file first, for example with pandas." * isinstance(rows, str | PathLike)
        raise InputError(
            f"{source} must be a DataFrame, records, or an array shaped (rows, {width}), not {given}.{remedy}"
        )
    return _typed(pd.DataFrame(values, columns=names, copy=False))


def _typed(frame: pd.DataFrame) -> pd.DataFrame:
    """Give Python objects their dtypes, except where floats would round long integers."""
    typed = frame.infer_objects()
    for at, (before, after) in enumerate(zip(frame.dtypes, typed.dtypes, strict=True)):
        if before.kind == "O" and after.kind == "f":
            long = frame.iloc[:, at][typed.iloc[:, at].abs() >= _LARGEST_EXACT_FLOAT]
            if any(isinstance(value, int | np.integer) for value in long):
                typed.isetitem(at, frame.iloc[:, at])
    return typed
