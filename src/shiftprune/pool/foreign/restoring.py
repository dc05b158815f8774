"""Turn one column, in whatever form it arrives, back into the values and dtype that a classifier knows."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Literal

import numpy as np
import pandas as pd

from shiftprune.encoding import Column
from shiftprune.tables.dates import plain_times
from shiftprune.tables.numerals import number_in
from shiftprune.tables.values import distinct, text_of, tidy

# How a column marked its missing values, or "absent" if it had none. Encoders tell None from NaN.
MissingMarker = Literal["absent", "nan", "None", "<NA>"]
ORDERED = "ordered category"

_LARGEST_EXACT_FLOAT = 2**53
_MARKERS = {"None": None, "<NA>": pd.NA}


def holds_long_integers(values: pd.Series) -> bool:
    """Whether reading these values as floats, as a number column does, would lose their last digits."""
    return values.dtype.kind in "iu" and bool((values.abs() > _LARGEST_EXACT_FLOAT).any())


def dtype_name(values: pd.Series) -> str:
    return ORDERED if getattr(values.dtype, "ordered", False) else str(values.dtype)


def missing_marker_of(values: pd.Series) -> MissingMarker:
    missing = values[values.isna()]
    if missing.empty:
        return "absent"
    return "None" if missing.iloc[0] is None else "<NA>" if missing.iloc[0] is pd.NA else "nan"


def restore(
    column: Column, values: pd.Series, dtype: str, levels: Sequence[Any], missing_marker: MissingMarker
) -> pd.Series:
    values = values.reset_index(drop=True)
    if column.kind == "date":
        return _moments(column.typed(values), dtype)
    if column.kind == "number":
        return _numbers(column.typed(values), dtype)
    restored = _levels(values, levels, missing_marker)
    if dtype in ("category", ORDERED):
        return restored.where(restored.isin(levels)).astype(pd.CategoricalDtype(levels, dtype == ORDERED))
    # Casting to NumPy's bool would turn a missing value or a stray word into True.
    if dtype != "bool" or restored.isin([False, True]).all():
        with suppress(TypeError, ValueError, OverflowError):
            return restored.astype(dtype)
    return restored.infer_objects()


def _moments(values: pd.Series, dtype: str) -> pd.Series:
    if dtype in (str(values.dtype), "object"):
        return values.astype(object) if dtype == "object" else values
    # A zone follows a comma, as in datetime64[us, UTC].
    return (plain_times(values).dt.tz_localize("UTC") if "," in dtype else plain_times(values)).astype(dtype)


def _numbers(values: pd.Series, dtype: str) -> pd.Series:
    """Floats stand in where the dtype would lose a missing value, a fraction or a large value."""
    if str(values.dtype) == dtype:
        return values
    floats = values.astype(float)
    with suppress(TypeError, ValueError, OverflowError):
        cast = values.astype(dtype)
        if cast.dtype.kind == "f" or cast.astype(float).equals(floats):
            return cast
    return floats


def _levels(raw: pd.Series, levels: Sequence[Any], missing_marker: MissingMarker) -> pd.Series:
    """A level stays as it is, even "NA". Another spelling of one, as a file may give, becomes that level."""
    exact = {level: level for level in levels}
    by_text = {_spelling(level): level for level in levels}
    by_folded_text = {text.casefold(): level for text, level in by_text.items()}
    numbers = ((number_in(text), level) for text, level in by_text.items())
    by_number: dict[float | None, Any] = {
        number: level
        for number, level in numbers
        if number is not None and abs(number) < _LARGEST_EXACT_FLOAT
    }
    holds_text = bool(levels) and all(isinstance(level, str) for level in levels)
    marker = _MARKERS.get(missing_marker, np.nan)

    def original(value: Any) -> Any:
        if value is None:
            return marker
        if value in exact:
            return exact[value]
        if (text := _spelling(value)) in by_text:
            return by_text[text]
        if not text_of(value):
            # Where training had no missing values, "NA" is more likely a level that it happened to lack.
            return value if text and holds_text and missing_marker == "absent" else marker
        if text.casefold() in by_folded_text:
            return by_folded_text[text.casefold()]
        # The text 007 is not the text 7, but either may be the number 7.
        if holds_text and isinstance(value, str):
            return value
        return by_number.get(number_in(text), text if holds_text else value)

    codes, values = distinct(raw)
    return pd.Series([original(value) for value in values], dtype=object).take(codes).reset_index(drop=True)


def _spelling(value: Any) -> str:
    return tidy(value) if isinstance(value, str) else text_of(value)
