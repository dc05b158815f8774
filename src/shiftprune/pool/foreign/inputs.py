"""Raw rows in the form that a classifier was fitted on."""

import base64
import json
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, fields
from importlib import import_module
from typing import Any, ClassVar, Literal, Self, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from shiftprune.encoding import Encoder
from shiftprune.pool.foreign.restoring import ORDERED, MissingMarker, dtype_name, missing_marker_of, restore
from shiftprune.runtime.errors import InputError
from shiftprune.tables.values import locate

# A pandas, polars or pyarrow table, an array or a sparse matrix.
MemberInput: TypeAlias = Any
Container = Literal["pandas", "polars", "pyarrow", "sparse"]


@dataclass(frozen=True)
class EncodedInputs:
    """The encoder's features, standardised, with the training mean in every missing value."""

    centre: list[float]
    spread: list[float]
    format_version: ClassVar[int] = 1

    @classmethod
    def fit(cls, features: np.ndarray) -> "EncodedInputs":
        table = pd.DataFrame(features, dtype=float)
        return cls(table.mean().fillna(0).tolist(), table.std().fillna(0).replace(0, 1).tolist())

    def of(self, frame: pd.DataFrame, encoder: Encoder) -> np.ndarray:
        return np.nan_to_num((encoder.transform(frame) - np.array(self.centre)) / np.array(self.spread))

    def to_dict(self) -> dict[str, Any]:
        return {"kind": "encoded", **asdict(self)}


@dataclass(frozen=True)
class OriginalInputs:
    """The user's own columns, with the names, dtypes and spellings that their classifiers know.

    Attributes:
        names: The original column labels; None if the classifiers take an array.
        dtypes: The original dtype of each column.
        levels: The values seen in each category column.
        gaps: How each column marked a missing value; None if all that matter used NaN. The name is stored.
        container: What held the columns.
        schema: For polars and pyarrow, the columns' exact types as an Arrow schema in base 64.
    """

    names: list[Any] | None
    dtypes: list[str]
    levels: list[list[Any]]
    gaps: list[MissingMarker] | None = None
    container: Container = "pandas"
    schema: str = ""

    @classmethod
    def fit(cls, given: MemberInput, frame: pd.DataFrame, encoder: Encoder, *, named: bool) -> Self:
        """`given` is the rows as the user holds them, and `frame` their fitted columns in pandas."""
        dtypes, levels, markers = [], [], []
        container, schema = _container_of(given, frame.columns.tolist() if named else None)
        for column, (_, values) in zip(encoder.columns, frame.items(), strict=True):
            is_category = column.kind == "category" and values.dtype.kind not in "iu"
            # Arrow's types come from the schema, and its dictionaries take levels that the sample lacks.
            dtypes.append("object" if schema and is_category else dtype_name(values))
            levels.append(values.astype("category").cat.categories.tolist() if is_category else [])
            markers.append(missing_marker_of(values) if is_category else "nan")
        names = frame.columns.tolist() if named else None
        return cls(names, dtypes, levels, None if set(markers) == {"nan"} else markers, container, schema)

    def of(self, frame: pd.DataFrame, encoder: Encoder) -> MemberInput:
        markers: list[MissingMarker] = self.gaps or ["nan"] * len(self.dtypes)
        columns = list(
            map(restore, encoder.columns, encoder.select(frame), self.dtypes, self.levels, markers)
        )
        if self.schema:
            table = _arrow_table(columns, self.schema)
            return import_module("polars").from_arrow(table) if self.container == "polars" else table
        restored = pd.concat(columns, axis=1)
        if self.container == "sparse":
            from scipy.sparse import csr_matrix

            return csr_matrix(restored.to_numpy())
        return restored.to_numpy() if self.names is None else restored.set_axis(self.names, axis=1)

    def to_dict(self) -> dict[str, Any]:
        try:
            json.dumps([self.names, self.levels])
        except TypeError as error:
            raise InputError(
                f"Column names and categories must be text or numbers to be saved ({error}). "
                "Convert them with astype(str), and fit the classifiers again."
            ) from error
        # Fields at their defaults are left out, because readers of format 1 do not know them.
        stored = asdict(self)
        said = {each.name: stored[each.name] for each in fields(self) if stored[each.name] != each.default}
        return {"kind": "original", **said}

    @property
    def format_version(self) -> int:
        is_new = self.gaps or self.container != "pandas" or ORDERED in self.dtypes
        return 2 if is_new else 1


def load_inputs(stored: dict[str, Any]) -> EncodedInputs | OriginalInputs:
    values = {name: value for name, value in stored.items() if name != "kind"}
    return EncodedInputs(**values) if stored["kind"] == "encoded" else OriginalInputs(**values)


def respelt(names: Iterable[Any], columns: Collection[Any]) -> list[Any]:
    """An estimator's names as a table with these columns has them: LightGBM writes `_` for a space."""
    originals = {column.replace(" ", "_"): column for column in columns if isinstance(column, str)}
    originals |= {column: column for column in columns}
    return [originals.get(name, name) for name in names]


def own_names(estimator: Any, columns: Collection[Any]) -> list[Any]:
    return respelt(getattr(estimator, "feature_names_in_", ()), columns)


def take_columns(rows: MemberInput, positions: list[int]) -> MemberInput:
    if isinstance(rows, pa.Table):
        return rows.select(positions)
    return rows.iloc[:, positions] if isinstance(rows, pd.DataFrame) else rows[:, positions]


def _container_of(given: MemberInput, names: list[Any] | None) -> tuple[Container, str]:
    import narwhals as nw

    if hasattr(given, "toarray"):
        return "sparse", ""
    table = nw.from_native(given, pass_through=True)
    if not (names and isinstance(table, nw.DataFrame | nw.LazyFrame)):
        return "pandas", ""
    if table.implementation.is_pandas_like():
        return "pandas", ""
    schema = table.lazy().head(0).collect().to_arrow().schema
    positions = locate(names, schema.names)
    own = pa.schema(schema.field(at).with_name(name) for name, at in zip(names, positions, strict=True))
    container: Container = "polars" if table.implementation.is_polars() else "pyarrow"
    return container, base64.b64encode(own.serialize()).decode()


def _arrow_table(columns: list[pd.Series], encoded_schema: str) -> pa.Table:
    schema = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(encoded_schema)))
    arrays = list(map(_arrow_array, columns, schema))
    typed = pa.schema(field.with_type(array.type) for field, array in zip(schema, arrays, strict=True))
    return pa.Table.from_arrays(arrays, schema=typed)


def _arrow_array(raw: pd.Series, field: pa.Field) -> pa.Array:
    try:
        values = pa.array(raw, from_pandas=True)
    except pa.ArrowException as error:
        raise InputError(
            f"The members were fitted with {field.type} in column {field.name!r}, which cannot hold these "
            f"cells: {error}. Correct or empty them."
        ) from error
    if pa.types.is_dictionary(field.type):
        values = values.cast(field.type.value_type).dictionary_encode()
    # As in pandas, a fraction stays a fraction where the members were fitted on integers.
    with suppress(pa.ArrowInvalid):
        return values.cast(field.type)
    return values
