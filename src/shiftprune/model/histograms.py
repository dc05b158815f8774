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
        steps = np.diff(marks)
        nearest = np.minimum(np.append(steps, np.inf), np.append(np.inf, steps))
        slack = _TOLERANCE * nearest if len(steps) else 1e-7 * np.abs(marks)
        groups = np.searchsorted(marks - slack, values, "right") + np.searchsorted(marks + slack, values)
        missing = 2 * len(marks) + 1
        return cls(marks, np.bincount(np.where(np.isnan(values), missing, groups), minlength=missing + 1))

    @classmethod
    def of_column(cls, column: Column, values: pd.Series, marks: np.ndarray | None = None) -> Self:
        if column.kind != "category":
            return cls.of_numbers(column.values(values), marks)
        return cls(np.empty(0), np.bincount(level_groups(column, values), minlength=len(column.levels) + 3))

    @property
    def shares(self) -> np.ndarray:
        return self.counts / self.counts.sum()


def level_groups(column: Column, raw: pd.Series) -> np.ndarray:
    """The group of each value of a category."""
    (codes, values), known, rare = distinct(raw), column.all_levels, len(column.levels)
    slots = known.slots(pd.Series(values, dtype=object, name=raw.name))
    groups = np.where(slots == len(known.levels), rare + 1, np.minimum(slots, rare))
    groups[[text_of(value) == "" for value in values]] = rare + 2
    return groups[codes]


def _marks(values: np.ndarray) -> np.ndarray:
    """The ends and the deciles. Where most values are the same, also the quartiles of the others."""
    if not len(values):
        return values
    marks = np.quantile(values, np.linspace(0, 1, 11), method="lower")
    others = values[values != marks[5]]
    if 0 < len(others) < len(values) / 2:
        marks = np.append(marks, np.quantile(others, [0.25, 0.5, 0.75], method="lower"))
    return np.unique(marks)
