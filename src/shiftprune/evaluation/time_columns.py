"""Columns that grow with time, and so differ in any later file."""

import re

import numpy as np
import pandas as pd

from shiftprune.encoding import Column
from shiftprune.model.histograms import Histogram

# A counter has nearly all its values at or beyond the old top, and starts within a few old ranges of it.
_SHARE_AT_THE_TOP, _MOST_RANGES_AHEAD, _FEWEST_TICKS = 0.99, 3, 3
_YEARS = (1900, 2200)
_DISTINCT_SHARE = 0.8
# As in `week`, `sales_month`, `batch_no` or `orderId`, but not `days_late`, `per_week` or `paid`.
_COUNTER_NAME = re.compile(
    r"(^|(?<!\bper) )(day|week|month|quarter|year|date|timestamp|period|wave|batch|step|id)"
    r"( ?(no|nr|num|number|index))?$|^(time|index)$"
)


def is_time_column(column: Column, before: Histogram, raw: pd.Series) -> bool:
    """A date, or whole numbers that have moved on as a year or a running id does."""
    if column.kind != "number" or not len(before.marks):
        return column.kind == "date"
    values, (first, last) = column.values(raw), before.marks[[0, -1]]
    if not len(values := values[np.isfinite(values)]) or (values % 1).any() or (before.marks % 1).any():
        return False
    if all(_YEARS[0] <= value <= _YEARS[1] for value in (first, last, values.max())):
        return bool(np.mean(values >= last - 1) >= _SHARE_AT_THE_TOP)
    if first < 0 or len(before.marks) < _FEWEST_TICKS or np.mean(values >= last) < _SHARE_AT_THE_TOP:
        return False
    # An age can move past its old range just as a week does, so it takes the name or ever new values too.
    had_room = last - first + 1 > _DISTINCT_SHARE * before.counts[:-1].sum()
    is_serial = had_room and len(np.unique(values)) > _DISTINCT_SHARE * len(values)
    words = " ".join(re.findall("[A-Z]+(?![a-z])|[A-Z]?[a-z]+", column.name)).lower()
    if not (is_serial or _COUNTER_NAME.search(words)):
        return False
    # In another unit, both ends of the range grow by the same factor.
    low, high = values.min(), values.max()
    is_rescaled = high > 1.2 * last and abs(low / high - first / last) < 0.1
    # A counter fills its range evenly.
    below = np.cumsum(before.counts[:-1])[1::2] / before.counts[:-1].sum()
    is_even = np.abs(below - (before.marks - first) / (last - first)).max() < 0.1 + 1 / len(before.marks)
    return bool(is_even and not is_rescaled and low - last <= _MOST_RANGES_AHEAD * (last - first))
