"""A model's linear part: one small table for each raw column and calendar part, whose look-ups add up."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import pandas as pd

from shiftprune.encoding import Column, Encoder
from shiftprune.encoding.compact import CompactRows
from shiftprune.runtime.kernel import borrowing_kernel
from shiftprune.runtime.threads import map_blocks

# A trend goes on for this many times the training range, to either side of it.
REACH = 1.0

_ROWS_PER_BLOCK = 4096
_index = np.uint64


@dataclass(frozen=True, eq=False)
class LinearPart:
    """No input, however wild, can give more than a table's own values.

    Attributes:
        knots: For each number or date column, ascending points. Between two the value is interpolated, and
            beyond the ends it stays flat. Empty for a category.
        values: For each column, a value for each knot and then one for missing; or a value for each level and
            then one for all other levels. With several classes, values and intercept are by class.
            Both follow the encoder's `term_columns`.
    """

    intercept: np.ndarray
    knots: Sequence[np.ndarray]
    values: Sequence[np.ndarray]

    def scores(self, frame: pd.DataFrame, encoder: Encoder) -> np.ndarray:
        total = np.full((len(frame), *np.shape(self.intercept)), self.intercept)
        tables = zip(encoder.term_columns, encoder.select_terms(frame), self.knots, self.values, strict=True)
        for column, raw, knots, values in tables:
            if column.kind == "category":
                total += values[column.all_levels.slots(raw)]
            else:
                numbers = column.values(raw)
                for output in np.ndindex(values.shape[1:]):
                    own = values.T[output]
                    total.T[output] += np.where(
                        np.isnan(numbers), own[-1], np.interp(numbers, knots, own[:-1])
                    )
        return total

    def compact_scores(self, rows: CompactRows, variable_of: np.ndarray) -> np.ndarray:
        """The same as `scores`, for compact rows and their reader's `term_variables`."""
        tables, sums = self._tables, np.empty((np.size(self.intercept), len(rows)))
        work = partial(_look_up, tables, variable_of, rows.variables, rows.numbers, sums)
        map_blocks(work, len(rows), _ROWS_PER_BLOCK)
        return sums.T if np.ndim(self.intercept) else sums[0]

    @cached_property
    def _tables(self) -> tuple[np.ndarray, ...]:
        """All tables end to end: the intercepts, where each table starts, knots, values and slopes."""
        starts = np.cumsum([0, *map(len, self.values)])
        values = np.concatenate([each.reshape(len(each), -1) for each in self.values], dtype=float)
        knots, slopes = np.zeros(len(values)), np.zeros_like(values)
        for start, own in zip(starts, self.knots, strict=False):
            knots[start : start + len(own)] = own
            rises = np.diff(values[start : start + len(own)], axis=0)
            slopes[start : start + len(rises)] = rises / np.diff(own)[:, None]
        return np.array(self.intercept, float, ndmin=1), starts, knots, values.T.copy(), slopes.T.copy()

    def to_dict(self) -> dict[str, Any]:
        return {
            "intercept": np.asarray(self.intercept).tolist(),
            "knots": [each.tolist() for each in self.knots],
            "values": [each.tolist() for each in self.values],
        }

    @classmethod
    def from_dict(cls, stored: dict[str, Any], encoder: Encoder) -> Self:
        knots, values = ([np.array(each, float) for each in stored[key]] for key in ("knots", "values"))
        intercept = np.array(stored["intercept"], float)
        if not np.isfinite(intercept).all() or not all(
            _is_sound(*table, intercept.shape)
            for table in zip(encoder.term_columns, knots, values, strict=True)
        ):
            raise ValueError("its linear part does not match its columns")
        return cls(intercept, knots, values)


@borrowing_kernel
def _look_up(
    tables: tuple,
    variable_of: np.ndarray,
    variables: np.ndarray,
    numbers: np.ndarray,
    sums: np.ndarray,
    start: int,
    stop: int,
) -> None:
    intercepts, starts, all_knots, all_values, all_slopes = tables
    for score in range(len(sums)):
        total = sums[score, start:stop]
        for row in range(len(total)):
            total[row] = intercepts[score]
        for column in range(len(variable_of)):
            variable, first, missing = variable_of[column], starts[column], starts[column + 1] - 1
            values, slopes, knots = (
                all_values[score, first:],
                all_slopes[score, first:],
                all_knots[first:missing],
            )
            if variable >= len(numbers):
                slots = variables[variable, start:]
                for row in range(len(total)):
                    total[row] += values[np.uint32(slots[row])]
                continue
            raw, low, high, if_missing = (
                numbers[variable, start:],
                knots[0],
                knots[-1],
                all_values[score, missing],
            )
            for row in range(len(total)):
                number = high if raw[row] > high else raw[row]
                number = number if number > low else low
                # A binary search without a branch, for the last knot that is not above the number.
                at, n_left = _index(0), _index(len(knots))
                while n_left > _index(1):
                    half = n_left >> _index(1)
                    at, n_left = at + half * _index(knots[at + half] <= number), n_left - half
                value = values[at] if number == knots[at] else slopes[at] * (number - knots[at]) + values[at]
                total[row] += if_missing if np.isnan(raw[row]) else value


def _is_sound(column: Column, knots: np.ndarray, values: np.ndarray, shape: tuple[int, ...]) -> bool:
    n_entries = len(column.all_levels.levels) if column.kind == "category" else max(1, len(knots))
    is_finite = np.isfinite(knots).all() and np.isfinite(values).all()
    return bool(is_finite and values.shape == (n_entries + 1, *shape) and (np.diff(knots) > 0).all())
