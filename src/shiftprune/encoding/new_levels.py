"""Levels that training never saw. An export that says M and F for Male and Female would lose the column."""

import warnings

import numpy as np
import pandas as pd

from shiftprune.encoding.broken_columns import mark_reported
from shiftprune.encoding.column import Column
from shiftprune.runtime.errors import ShiftPruneWarning
from shiftprune.tables.values import distinct, listed, text_of

_FEWEST_ROWS_TO_JUDGE = 100


def warn_of_new_levels(column: Column, raw: pd.Series) -> bool:
    """Warn if these values of a category column hold new levels, and say whether they did."""
    column, (codes, values) = column.all_levels, distinct(raw)
    texts = np.array([text_of(value) for value in values], object)
    filled = texts != ""
    new = filled & (column.slots(pd.Series(values, dtype=object, name=raw.name)) == len(column.levels))
    # The rarest levels are not stored, so beside them only a column without any known level is surely wrong.
    if column.has_other and ((new != filled).any() or filled[codes].sum() < _FEWEST_ROWS_TO_JUDGE):
        return False
    if new.any():
        mark_reported(column.name)
        warnings.warn(
            f"Column {column.name!r} holds {listed(texts[new], 4)}, but the model knows "
            f"{listed(filter(None, column.levels), 4)}. If they mean the same, spell them as at training.",
            ShiftPruneWarning,
            stacklevel=2,
        )
    return bool(new.any())
