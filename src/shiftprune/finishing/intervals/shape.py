"""Where errors are large: a curve in the prediction, times a factor for each of the few columns that matter.

It is a gamma regression of the absolute errors, fitted one table at a time. Columns enter greedily.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from shiftprune.encoding import Column, Encoder
from shiftprune.model.interval import Interval
from shiftprune.model.linear import LinearPart
from shiftprune.targets.metrics.evaluation import USUAL_LEVEL
from shiftprune.task.splitting import Split

_MOST_COLUMNS = 5
# In log likelihood a row, after a toll for each value of the table.
_LEAST_GAIN, _TOLL = 0.002, 0.7
# A column's factor is drawn toward 1 as if by this many rows, and a side's share toward the overall one.
_PRIOR_ROWS, _PRIOR_ROWS_OF_A_SIDE = 40, 300
# The curve is drawn toward the mean error by few rows, since large predictions are few and their errors vast.
_PRIOR_ROWS_OF_THE_CURVE = 2
# One wild label counts as no more than this many usual errors.
_LARGEST_RATIO = 8
_LEAST_FACTOR, _LEAST_SIDE = 0.02, 0.2
_ROOM_BELOW_ZERO = 2
_COLUMN_KNOTS = np.linspace(0.02, 0.98, 5)
_CURVE_KNOTS = np.array([0.01, 0.05, 0.2, 0.4, 0.6, 0.8, 0.9, 0.97, 0.99, 0.997])
_FEWEST_ROWS_BEYOND_A_KNOT = 20
_LARGEST_KNOT = 1e300
# The curve goes on rising for this many times its own range.
_REACH = 10
_FIRST_STEPS = 6


@dataclass(frozen=True)
class _Table:
    """`shares` are each row's share in each of the `values`. Without a `column`, this is the curve."""

    column: Column | None
    knots: np.ndarray
    shares: sparse.csr_array
    values: np.ndarray

    @classmethod
    def of_numbers(cls, column: Column | None, numbers: np.ndarray, quantiles: np.ndarray) -> Self:
        usual = numbers[np.abs(numbers) < _LARGEST_KNOT]
        knots = np.unique(np.quantile(usual, quantiles, method="nearest")) if len(usual) else np.zeros(1)
        knots = knots[np.diff(knots, prepend=-np.inf) > max(1e-9 * np.ptp(knots), 1 / _LARGEST_KNOT)]
        places = np.interp(numbers, knots, np.arange(len(knots)))
        return cls._at(column, knots, np.where(np.isnan(numbers), len(knots), places), len(knots) + 1)

    @classmethod
    def of_column(cls, column: Column, raw: pd.Series) -> Self:
        if column.kind == "category":
            return cls._at(column, np.empty(0), column.slots(raw), len(column.levels) + 1)
        return cls.of_numbers(column, column.values(raw), _COLUMN_KNOTS)

    @classmethod
    def _at(cls, column: Column | None, knots: np.ndarray, places: np.ndarray, n_values: int) -> Self:
        lower = places.astype(int)
        entries = np.column_stack([lower, np.minimum(lower + 1, n_values - 1)]).ravel()
        shares = np.column_stack([1 - (places - lower), places - lower]).ravel()
        matrix = sparse.csr_array((shares, entries, 2 * np.arange(len(places) + 1)), (len(places), n_values))
        return cls(column, knots, matrix, np.ones(n_values))

    @property
    def factors(self) -> np.ndarray:
        return np.exp(self.shares @ np.log(self.values)) if self.column else self.shares @ self.values

    def stepped(self, ratios: np.ndarray, weights: np.ndarray) -> Self:
        """Each value times the mean, over its rows, of their errors' `ratios` to the present fit."""
        prior = _PRIOR_ROWS if self.column else _PRIOR_ROWS_OF_THE_CURVE
        sums = self.shares.T @ (weights * np.minimum(ratios, _LARGEST_RATIO))
        values = (self.values * sums + prior) / (self.shares.T @ weights + prior)
        return replace(self, values=np.maximum(values, _LEAST_FACTOR))

    def gain(self, ratios: np.ndarray, weights: np.ndarray) -> float:
        factors, counts = self.factors, self.shares.T @ weights
        gained = weights @ (ratios - ratios / factors - np.log(factors))
        return (gained - _TOLL * (counts / (counts + _PRIOR_ROWS)).sum()) / len(ratios)


def flat_shape() -> Interval:
    return Interval(USUAL_LEVEL, np.zeros(1), np.ones(1), np.ones(1))


def fit_shape(columns: Sequence[Column], rows: Split, predictions: np.ndarray) -> Interval:
    """An interval that holds about `USUAL_LEVEL` of the errors of these out-of-fold predictions."""
    errors, weights = rows.labels - predictions, rows.row_weights
    if not (unit := np.average(np.abs(errors), weights=weights)):
        return flat_shape()
    sizes, n_rows = np.abs(errors) / unit, len(rows)
    inner = _CURVE_KNOTS[np.minimum(_CURVE_KNOTS, 1 - _CURVE_KNOTS) * n_rows >= _FEWEST_ROWS_BEYOND_A_KNOT]
    tables = [_Table.of_numbers(None, predictions, np.append(inner, [5 / n_rows, 1 - 5 / n_rows]))]

    def factors() -> np.ndarray:
        return np.prod([each.factors for each in tables], axis=0)

    def refit() -> None:
        for at, each in enumerate(tables):
            tables[at] = each.stepped(sizes / factors(), weights)

    for _ in range(_FIRST_STEPS):
        refit()
    unused = list(map(_Table.of_column, columns, Encoder(tuple(columns)).select(rows.frame)))
    for _ in range(min(_MOST_COLUMNS, len(unused))):
        ratios = np.minimum(sizes / factors(), _LARGEST_RATIO)
        ratios /= np.average(ratios, weights=weights)
        gains = [each.stepped(ratios, weights).gain(ratios, weights) for each in unused]
        if max(gains) < _LEAST_GAIN:
            break
        tables.append(unused.pop(np.argmax(gains)).stepped(ratios, weights))
        refit()
    curve, *chosen = tables
    sides = unit * curve.values[:-1] * _sides(curve, errors / unit / factors(), weights)
    if rows.labels.min() == 0:
        sides[0] = np.maximum(sides[0], _down_to_zero(curve, rows.labels == 0, factors() / curve.factors))
    knots, (below, above) = _carried_on(curve.knots, sides)
    part = LinearPart(
        np.array(0.0), [each.knots for each in chosen], [np.log(each.values) for each in chosen]
    )
    return Interval(
        USUAL_LEVEL, knots, below, above, tuple(each.column for each in chosen if each.column), part
    )


def _sides(curve: _Table, scaled_errors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """How far the scaled errors near each knot reach down and up. Shaped (2, knots)."""

    def tails(shares: np.ndarray) -> np.ndarray:
        levels = [(1 - USUAL_LEVEL) / 2, (1 + USUAL_LEVEL) / 2]
        return np.quantile(scaled_errors, levels, method="inverted_cdf", weights=shares) * [-1, 1]

    near = curve.shares.toarray().T[:-1] * weights
    trust = near.sum(axis=1) / (near.sum(axis=1) + _PRIOR_ROWS_OF_A_SIDE)
    sides = trust * np.transpose(list(map(tails, near))) + (1 - trust) * tails(weights)[:, None]
    return np.maximum(sides, _LEAST_SIDE)


def _down_to_zero(curve: _Table, is_zero: np.ndarray, column_factors: np.ndarray) -> np.ndarray:
    """Where most labels are 0, a lower end just above it would miss them all. One below it is floored."""
    near = curve.shares.toarray().T[:-1]
    least_factors = np.where(near > 0, column_factors, np.inf).min(axis=1)
    return (near @ is_zero > near @ ~is_zero) * _ROOM_BELOW_ZERO * curve.knots / least_factors


def _carried_on(knots: np.ndarray, sides: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Errors that grew with the prediction go on growing, where a trend takes it further."""
    if len(knots) < 2:
        return knots, sides
    far = sides[:, -1] + _REACH * np.maximum(sides[:, -1] - sides[:, 0], 0)
    return np.append(knots, knots[-1] + _REACH * np.ptp(knots)), np.column_stack([sides, far])
