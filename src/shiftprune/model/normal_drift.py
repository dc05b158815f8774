"""How far each column moved from period to period in training. Drift of that size is no news."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from shiftprune.model.grouping import Grouping
from shiftprune.model.histograms import distance
from shiftprune.task.periods import divide_into_periods

_FEWEST_PERIODS, _MOST_PERIODS, _FEWEST_ROWS = 3, 400, 30
# A later period may go a little further than any before it.
_MARGIN = 1.25
# Where periods bring more than this share of new values, one may well bring nothing else.
_MOSTLY_NEW = 0.5
# Rows that span most of a month are judged as a month.
_SPAN_FACTOR = 1.3


class Normal(NamedTuple):
    """A column's largest normal distance, and change in its shares of missing and of unseen values."""

    distance: float
    missing: float
    unseen: float


@dataclass(frozen=True)
class NormalDrift:
    """For periods of one `unit`, whose times typically lie `span` apart at most."""

    unit: str
    span: float
    columns: Sequence[Normal]


def measure_normal_drift(
    times: np.ndarray, are_dates: bool, groupings: Sequence[Grouping], selected: Sequence[pd.Series]
) -> list[NormalDrift]:
    """For each length of period that the rows allow, longest first. A week moves more than a year does."""
    if not (divisions := list(_divisions(times, are_dates))):
        return []
    by_column = [
        _normals(grouping, raw, [periods for _, periods in divisions])
        for grouping, raw in zip(groupings, selected, strict=True)
    ]
    return [
        NormalDrift(unit, float(np.median([np.ptp(times[rows]) for rows in periods])), columns)
        for (unit, periods), columns in zip(divisions, zip(*by_column, strict=True), strict=True)
    ]


def normal_for(normals: Sequence[NormalDrift], times: np.ndarray) -> NormalDrift:
    """That of the longest periods which these times cover, or else of the shortest."""
    times = times[np.isfinite(times)]
    span = np.ptp(np.quantile(times, [0.01, 0.99])) if len(times) else 0
    return next((each for each in normals if each.span <= _SPAN_FACTOR * span), normals[-1])


def _divisions(times: np.ndarray, are_dates: bool) -> Iterator[tuple[str, list[np.ndarray]]]:
    """Each unit, with the positions of the rows in each of its periods that has enough."""
    known, fewest = np.flatnonzero(np.isfinite(times)), _FEWEST_PERIODS
    while len(known) >= fewest * _FEWEST_ROWS:
        periods = divide_into_periods(times[known], are_dates, fewest)
        if not fewest <= len(periods) <= _MOST_PERIODS:
            return
        own = periods.of(times[known])
        large = [known[own == at] for at in np.flatnonzero(np.bincount(own) >= _FEWEST_ROWS)]
        if len(large) >= _FEWEST_PERIODS and sum(map(len, large)) > len(known) / 2:
            yield periods.unit, large
        fewest = len(periods) * 3 if periods.unit == "period" else len(periods) + 1


def _normals(grouping: Grouping, raw: pd.Series, divisions: list[list[np.ndarray]]) -> Iterator[Normal]:
    before, groups = grouping.before, grouping.groups(raw)
    is_category, is_filled = grouping.column.kind == "category", groups < len(before.counts) - 1
    values = grouping.column.all_levels.slots(raw) if is_category else grouping.column.values(raw)
    was_unseen = before.counts[-2] / max(1, before.counts[:-1].sum())
    # It carries over to shorter periods, since the first week of a month brings all that the month does.
    largest = np.zeros(3)
    for periods in divisions:
        is_earlier = np.zeros(len(groups), bool)
        for at, rows in enumerate(periods):
            now, filled = grouping.count(groups[rows]), rows[is_filled[rows]]
            is_unseen = groups[filled] == len(before.counts) - 2
            # Nearly anything is new at the start, so only the latest periods show how much is new as a rule.
            if at >= len(periods) * 2 // 3:
                is_unseen |= _is_new(values[filled], values[is_earlier & is_filled], is_category)
            is_earlier[rows] = True
            unseen = abs(is_unseen.mean() - was_unseen) if len(filled) else 0
            # A later period is no part of the training rows, so each is set against the others alone.
            others = 1 - len(rows) / len(groups)
            far = max(distance(before, now) / others, unseen * len(filled) / len(rows))
            largest = np.clip([far, abs(now.shares[-1] - before.shares[-1]) / others, unseen], largest, 1)
        if largest[2] > _MOSTLY_NEW:
            largest[[0, 2]] = 1
        # The margin leaves room for a broken column, unless there was none to begin with.
        yield Normal(*np.minimum(_MARGIN * largest, (1 + largest) / 2).round(4).tolist())


def _is_new(values: np.ndarray, earlier: np.ndarray, is_category: bool) -> np.ndarray:
    if is_category:
        return ~np.isin(values, earlier)
    return (values < earlier.min(initial=np.inf)) | (values > earlier.max(initial=-np.inf))
