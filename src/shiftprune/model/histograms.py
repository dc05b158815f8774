"""Counts of one column's values, or of a model's predictions, in groups that later rows can be put in too."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from shiftprune.encoding import Column
from shiftprune.tables.values import distinct, text_of

# A value this near to a mark, as a share of the way to the next, equals it: files round numbers differently.
_TOLERANCE = 0.01


@dataclass(frozen=True, eq=False)
class Histogram:
    """The last of the `counts` is that of the missing values.

    A number's other groups are: under the first of its `marks`, at it, between it and the next, and so on, to
    over the last. A category's are: each common level, all rare ones that the model knows, and all others.
    """

    marks: np.ndarray
    counts: np.ndarray

    @classmethod
    def of_numbers(cls, values: np.ndarray, marks: np.ndarray | None = None) -> Self:
        marks = _marks(values[np.isfinite(values)]) if marks is None else marks
        return cls(marks, np.bincount(number_groups(values, marks), minlength=2 * len(marks) + 2))

    @classmethod
    def of_column(cls, column: Column, values: pd.Series) -> Self:
        if column.kind != "category":
            return cls.of_numbers(column.values(values))
        return cls(np.empty(0), np.bincount(level_groups(column, values), minlength=len(column.levels) + 3))

    @property
    def shares(self) -> np.ndarray:
        return self.counts / self.counts.sum()


def distance(before: Histogram, now: Histogram) -> float:
    """Total variation: the share of rows that would have to change group. 0 is the same, 1 no overlap."""
    return min(1.0, float(np.abs(before.shares - now.shares).sum() / 2))


def number_groups(values: np.ndarray, marks: np.ndarray, tolerance: float = _TOLERANCE) -> np.ndarray:
    steps = np.diff(marks)
    nearest = np.minimum(np.append(steps, np.inf), np.append(np.inf, steps))
    slack = tolerance * nearest if len(steps) else 1e-7 * np.abs(marks)
    groups = np.searchsorted(marks - slack, values, "right") + np.searchsorted(marks + slack, values)
    return np.where(np.isnan(values), 2 * len(marks) + 1, groups)


def level_slots(column: Column, raw: pd.Series) -> np.ndarray:
    """Each value's position among all the known levels, after which come unknown and then missing."""
    (codes, values), known = distinct(raw), column.all_levels
    slots = known.slots(pd.Series(values, dtype=object, name=raw.name))
    slots[[text_of(value) == "" for value in values]] = len(known.levels) + 1
    return slots[codes]


def level_groups(column: Column, raw: pd.Series) -> np.ndarray:
    """The group of each value of a category."""
    slots, n_known, rare = level_slots(column, raw), len(column.all_levels.levels), len(column.levels)
    return np.where(slots < n_known, np.minimum(slots, rare), rare + 1 + slots - n_known)


def _marks(values: np.ndarray) -> np.ndarray:
    """The ends and the deciles. Where most values are the same, also the quartiles of the others."""
    if not len(values):
        return values
    marks = np.quantile(values, np.linspace(0, 1, 11), method="lower")
    others = values[values != marks[5]]
    if 0 < len(others) < len(values) / 2:
        marks = np.append(marks, np.quantile(others, [0.25, 0.5, 0.75], method="lower"))
    return np.unique(marks)
