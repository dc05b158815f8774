"""Rows that lie so far beyond the training rows that no trend goes on there."""

import warnings

import numpy as np
import pandas as pd

from shiftprune.encoding import Encoder
from shiftprune.encoding.compact import CompactRows
from shiftprune.model.background import Background
from shiftprune.model.linear import REACH
from shiftprune.runtime.errors import ShiftPruneWarning
from shiftprune.tables.values import listed

# Fewer are the tail that any fresh sample has.
_LEAST_SHARE = 0.02


def warn_of_far_rows(
    encoder: Encoder,
    background: Background,
    frame: pd.DataFrame,
    rows: CompactRows | None,
    reported: set[str],
) -> None:
    """`rows` are the same rows, if they have been read already. The columns join those `reported`."""
    far, names = np.zeros(len(frame), bool), []
    for at, (column, own) in enumerate(zip(encoder.columns, background.columns, strict=True)):
        marks = own.histogram.marks
        if len(marks) < 2 or column.name in reported or column.is_exposure:
            continue
        values = (
            column.values(encoder.select(frame)[at])
            if rows is None
            else rows.numbers[encoder.reader.variable_of[at]]
        )
        reach = REACH * (float(marks[-1]) - float(marks[0]))
        is_far = (values < marks[0] - reach) | (values > marks[-1] + reach)
        if np.count_nonzero(is_far) > _LEAST_SHARE * len(frame):
            far |= is_far
            names.append(column.name)
    if names:
        reported.update(names)
        warnings.warn(
            f"{far.sum():,} of {len(frame):,} rows lie far beyond the training range of {listed(names, 20)}, "
            "by more than that range is wide. The model is flat out there, so check those values, or train "
            "on rows like them.",
            ShiftPruneWarning,
            stacklevel=4,
        )
