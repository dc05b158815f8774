"""The terms of a linear part. A number enters by its rank among the training rows, a category by level."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from shiftprune.encoding import Column, Encoder
from shiftprune.model.linear import REACH, LinearPart

_MOST_KNOTS = 33
# A column that is nearly constant has a tiny spread, which would blow up its few other values.
_MOST_DEVIATIONS = 5
_STEPS_BEYOND = REACH * np.array([1 / 8, 1 / 4, 1 / 2, 1])
# Beyond these, the slope between two knots could overflow.
_LARGEST_KNOT, _SMALLEST_STEP = 1e300, 1e-300


@dataclass(frozen=True, eq=False)
class ColumnScales:
    """For each number or date column, its knots and their standardised ranks. Empty for a category."""

    encoder: Encoder
    knots: Sequence[np.ndarray]
    ranks: Sequence[np.ndarray]

    @classmethod
    def fit(cls, encoder: Encoder, train: pd.DataFrame) -> Self:
        knots, ranks = zip(
            *map(_ranked_knots, encoder.term_columns, encoder.select_terms(train)), strict=True
        )
        return cls(encoder, knots, ranks)

    @classmethod
    def damped(cls, encoder: Encoder, train: pd.DataFrame) -> Self:
        """In place of its rank, a number's own value, damped far from its median and flat beyond `REACH`."""
        knots, ranks = zip(
            *map(_damped_knots, encoder.term_columns, encoder.select_terms(train)), strict=True
        )
        return cls(encoder, knots, ranks)

    def with_knots(self, knots: Sequence[np.ndarray]) -> Self:
        """The same curves, through knots that include the present ones."""
        curves = zip(knots, self.knots, self.ranks, strict=True)
        return replace(
            self, knots=knots, ranks=[np.interp(*each) if len(each[0]) else each[0] for each in curves]
        )

    @classmethod
    def at_knots(cls, encoder: Encoder, knots: Sequence[np.ndarray], rows: pd.DataFrame) -> Self:
        """Knots that are already fixed, ranked among other rows."""
        return cls(
            encoder, knots, list(map(_ranks_among, encoder.term_columns, encoder.select_terms(rows), knots))
        )

    @property
    def widths(self) -> list[int]:
        """A term for each level and one for the rest; for a number, a slope and a term for missing."""
        columns = self.encoder.term_columns
        return [len(each.all_levels.levels) + 1 if each.kind == "category" else 2 for each in columns]

    def linear_part(self, terms: np.ndarray) -> LinearPart:
        """The tables that give the same scores as `terms`, of which the first is the intercept."""
        by_column = np.split(terms[1:], np.cumsum(self.widths[:-1]))
        values = [
            np.concatenate([np.multiply.outer(ranks, own[0]), own[1:]]) if len(ranks) else own
            for own, ranks in zip(by_column, self.ranks, strict=True)
        ]
        return LinearPart(np.array(terms[0]), self.knots, values)


class ColumnTerms:
    """Each row touches the intercept, and exactly one term of each column."""

    def __init__(self, scales: ColumnScales, frame: pd.DataFrame) -> None:
        encoder, firsts = scales.encoder, np.cumsum([1, *scales.widths])
        shape = (len(frame), 1 + len(encoder.term_columns))
        touched, entries = np.zeros(shape, np.int32), np.ones(shape)
        pairs = zip(encoder.term_columns, encoder.select_terms(frame), strict=True)
        for at, (column, values) in enumerate(pairs):
            if column.kind == "category":
                touched[:, 1 + at] = firsts[at] + column.all_levels.slots(values)
            else:
                missing = np.isnan(numbers := column.values(values))
                touched[:, 1 + at] = firsts[at] + missing
                entries[:, 1 + at] = np.where(
                    missing, 1, np.interp(numbers, scales.knots[at], scales.ranks[at])
                )
        row_starts = np.arange(0, touched.size + 1, shape[1])
        self._matrix = sparse.csr_array(
            (entries.ravel(), touched.ravel(), row_starts), (shape[0], firsts[-1])
        )

    def __len__(self) -> int:
        return self._matrix.shape[1]

    def scores(self, terms: np.ndarray) -> np.ndarray:
        return self._matrix @ terms

    def sums(self, by_row: np.ndarray) -> np.ndarray:
        return self._matrix.T @ by_row

    def square_sums(self, by_row: np.ndarray) -> np.ndarray:
        return self._matrix.power(2).T @ by_row

    def gram(self) -> np.ndarray:
        """The matrix times its transpose."""
        return (self._matrix @ self._matrix.T).toarray()


def _ranks_among(column: Column, values: pd.Series, knots: np.ndarray) -> np.ndarray:
    """Scaled as if no values were tied, since a few rows say little about a column's spread."""
    numbers = column.values(values) if len(knots) else knots
    numbers = np.sort(numbers[~np.isnan(numbers)])
    if not len(numbers) or column.is_exposure:
        return np.zeros(len(knots))
    shares = (numbers.searchsorted(knots) + numbers.searchsorted(knots, "right")) / (2 * len(numbers))
    return np.sqrt(12) * (shares - np.interp(numbers, knots, shares).mean())


def _ranked_knots(column: Column, values: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    if column.kind == "category":
        return np.empty(0), np.empty(0)
    numbers = column.values(values)
    numbers = np.sort(numbers[np.isfinite(numbers)].clip(-_LARGEST_KNOT, _LARGEST_KNOT))
    if not len(numbers) or column.is_exposure:
        return np.zeros(1), np.zeros(1)
    knots = np.unique(numbers)
    if len(knots) > _MOST_KNOTS:
        knots = np.unique(np.quantile(numbers, np.linspace(0, 1, _MOST_KNOTS), method="nearest"))
    knots = knots[np.diff(knots, prepend=-np.inf) > _SMALLEST_STEP]
    # Tied values share the middle of their ranks.
    ranks = (numbers.searchsorted(knots) + numbers.searchsorted(knots, "right")) / 2
    of_rows = np.interp(numbers, knots, ranks)
    standard = (ranks - of_rows.mean()) / (of_rows.std() or 1)
    return knots, standard.clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)


def _damped_knots(column: Column, values: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    knots, ranks = _ranked_knots(column, values)
    if len(knots) < 2 or knots.tolist() == [0, 1]:
        return knots, ranks
    numbers = column.values(values)
    numbers = numbers[np.isfinite(numbers)].clip(knots[0], knots[-1])
    low, median, high = np.quantile(numbers, [0.1, 0.5, 0.9])
    span = knots[-1] - knots[0]
    knots = np.unique(
        np.concatenate([knots[0] - span * _STEPS_BEYOND, knots, knots[-1] + span * _STEPS_BEYOND])
    )
    damped = np.arcsinh((knots - median) / max(high - low or span, 1e-100 * span))
    of_rows = np.interp(numbers, knots, damped)
    return knots, (damped - of_rows.mean()) / max(of_rows.std(), np.ptp(of_rows) / (4 * _MOST_DEVIATIONS))
