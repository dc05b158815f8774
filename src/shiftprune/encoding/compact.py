"""Rows with one number for each category in place of its 0/1 features: the quick form for predicting.

`Encoder.transform` is the plain form of the same rows.
"""

import datetime
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from shiftprune.encoding.column import Column
from shiftprune.encoding.cycles import Cycle
from shiftprune.runtime.errors import InputError
from shiftprune.runtime.kernel import borrowing_kernel
from shiftprune.runtime.threads import map_blocks
from shiftprune.tables.dates import days_of
from shiftprune.tables.spellings import read_text
from shiftprune.tables.values import distinct

_LARGEST = float(np.finfo(np.float32).max)
_MANY_ROWS = 10_000
_MOST_TEXTS_REMEMBERED, _LONGEST_TEXT_REMEMBERED = 25_000, 200
# A frame would hand these back as they are, or as a Python value that is spelt the same.
_PLAIN_NUMBERS = frozenset({float, int, np.float64, np.int64})
_MISSING = frozenset({type(None), type(pd.NA), type(pd.NaT)})
_PLAIN_LEVELS = _PLAIN_NUMBERS | _MISSING | {str, bool}
_MOMENTS = frozenset({datetime.datetime, pd.Timestamp})
_ISO_DAY = re.compile(r"(19|20)\d\d-\d\d-\d\d", re.ASCII)


class Layout(NamedTuple):
    """For each feature, its variable. A 0/1 feature is 1 if that lies above `low` and not above `high`."""

    variable: np.ndarray
    is_level: np.ndarray
    low: np.ndarray
    high: np.ndarray


@dataclass(frozen=True, eq=False)
class CompactRows:
    """Made by `CompactReader`.

    Attributes:
        variables: float32 shaped (variables, rows): the feature of each number or date, then each category's
            position in `all_levels`, then each level rate, then each calendar part's slot.
        numbers: The values of those numbers and dates in double precision, in the same order.
    """

    layout: Layout
    variables: np.ndarray
    numbers: np.ndarray

    def __len__(self) -> int:
        return self.variables.shape[1]

    def features(self, start: int, stop: int) -> np.ndarray:
        """Some of the rows as `Encoder.transform` gives them."""
        variable, is_level, low, high = self.layout
        values = self.variables[:, start:stop].T.take(variable, axis=1)
        return np.where(is_level, (values > low) & (values <= high), values)


class CompactReader:
    """`variable_of` holds each column's variable, and `term_variables` that of each of the `term_columns`."""

    def __init__(self, columns: Sequence[Column]) -> None:
        self._columns = columns
        self._numeric = [column for column in columns if column.kind != "category"]
        self._levels = [_Levels(column) for column in columns if column.kind == "category"]
        ordered = [*self._numeric, *(levels.column for levels in self._levels)]
        places = {id(column): place for place, column in enumerate(ordered)}
        self.variable_of = np.array([places[id(column)] for column in columns])
        self._ranked = [(place, np.array(each.cuts)) for place, each in enumerate(self._numeric) if each.cuts]
        self._rated: list[tuple[int, np.ndarray]] = []
        self._cycles: list[tuple[int, Cycle]] = []
        first_part = len(columns) + sum(bool(column.rates) for column in columns)
        features: list[tuple[int, bool, float, float]] = []
        for column, place in zip(columns, self.variable_of.tolist(), strict=True):
            if column.kind != "category":
                features.append((place, False, 0, 0))
                for part in column.parts:
                    features.append((first_part + len(self._cycles), False, 0, 0))
                    self._cycles.append((place, part.cycle))
                continue
            features += [(place, True, level - 1, level) for level in range(len(column.levels))]
            features += [(place, True, len(column.levels) - 1, np.inf)] * column.has_other
            if column.rates:
                features.append((len(columns) + len(self._rated), False, 0, 0))
                self._rated.append((place, np.array(column.rates.values, np.float32)))
        self.term_variables = np.append(self.variable_of, first_part + np.arange(len(self._cycles)))
        variable, is_level, low, high = (np.array(each) for each in zip(*features, strict=True))
        self._layout = Layout(variable, is_level, low.astype(np.float32), high.astype(np.float32))

    def of_column(self, selected: Sequence[pd.Series]) -> CompactRows:
        """`selected` are the values of each column."""
        n_rows, n_numeric = len(selected[0]), len(self._numeric)
        variables = np.empty((len(self._columns) + len(self._rated) + len(self._cycles), n_rows), np.float32)
        numbers = np.empty((n_numeric, n_rows))
        rated = {place: (len(selected) + at, rates) for at, (place, rates) in enumerate(self._rated)}

        def read(first: int, stop: int) -> None:
            for at in range(first, stop):
                if (place := self.variable_of[at]) < n_numeric:
                    numbers[place] = self._columns[at].values(selected[at])
                    variables[place] = self._columns[at].feature_of(numbers[place])
                    continue
                codes, slots = self._levels[place - n_numeric].of_column(selected[at])
                _fill(slots.astype(np.float32), codes, variables[place])
                if place in rated:
                    _fill(rated[place][1][slots], codes, variables[rated[place][0]])

        map_blocks(read, len(selected), 1 if n_rows >= _MANY_ROWS else len(selected))
        for at, (place, cycle) in enumerate(self._cycles, start=-len(self._cycles)):
            variables[at] = cycle.slots(numbers[place])
        return CompactRows(self._layout, variables, numbers)

    def of_record(self, record: Any) -> CompactRows | None:
        """One dict with the exact names and plain values. None for anything else, which needs a frame."""
        if type(record) is not dict:
            return None
        try:
            values = [_plain_value(record[column.name], column) for column in self._numeric]
            slots = [levels.of_value(record[levels.name]) for levels in self._levels]
        except (KeyError, ValueError):
            return None
        variables = values + slots
        for place, cuts in self._ranked:
            if not math.isnan(values[place]):
                variables[place] = int(cuts.searchsorted(values[place]))
        variables += [rates[int(variables[place])] for place, rates in self._rated]
        variables += [int(cycle.slots(np.array(values[place]))) for place, cycle in self._cycles]
        return CompactRows(
            self._layout, np.array(variables, np.float32)[:, None], np.array(values, np.float64)[:, None]
        )

    def of_one_row(self, rows: Any) -> CompactRows | None:
        """`of_record`, also for a frame of one row, whose columns cost far more to take out than to read."""
        if not isinstance(rows, pd.DataFrame) or len(rows) != 1:
            return self.of_record(rows)
        record = dict(zip(map(str, rows.columns.tolist()), rows.to_numpy(object)[0].tolist(), strict=True))
        return self.of_record(record) if len(record) == rows.shape[1] else None


class _Levels:
    """A category's positions in `all_levels`. It remembers them for the texts that it has met."""

    def __init__(self, column: Column) -> None:
        self.column, self.name, self._slot = column, column.name, column.all_levels.slot
        self._if_missing = self._slot(None)
        self._of_text: dict[str, int] = {}

    def of_value(self, value: Any) -> int:
        if type(value) is str:
            slot = self._of_text.get(value)
            return self._of_value(value) if slot is None else slot
        if type(value) not in _PLAIN_LEVELS:
            raise ValueError
        return self._if_missing if type(value) in _MISSING or value != value else self._slot(value)

    def of_column(self, raw: pd.Series) -> tuple[np.ndarray, np.ndarray]:
        """Each value's code, and each code's position."""
        given = raw.array
        if isinstance(given, pd.Categorical) and len(given.categories) <= len(given):
            # A category that no value holds must not be refused, so a refusal is left to `distinct`.
            with suppress(InputError):
                return given.codes, self._of_values([*given.categories.tolist(), None])
        codes, values = distinct(raw)
        return codes, self._of_values(values)

    def _of_values(self, values: list[Any]) -> np.ndarray:
        known = self._of_text
        slots = [
            known[each] if type(each) is str and each in known else self._of_value(each) for each in values
        ]
        return np.array(slots, np.intp)

    def _of_value(self, value: Any) -> int:
        slot, has_room = self._slot(value), len(self._of_text) < _MOST_TEXTS_REMEMBERED
        if has_room and type(value) is str and len(value) <= _LONGEST_TEXT_REMEMBERED:
            self._of_text[value] = slot
        return slot


def _fill(table: np.ndarray, codes: np.ndarray, out: np.ndarray) -> None:
    """`out[:] = table[codes]`, where the code -1 is the last entry. NumPy would first widen the codes."""
    if len(codes) < _MANY_ROWS or codes.itemsize > 2:
        out[:] = table[codes]
    else:
        _look_up(np.append(table[-1], table), codes.astype(np.int16), out)


@borrowing_kernel
def _look_up(shifted_table: np.ndarray, codes: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(codes)):
        out[row] = shifted_table[np.uint32(codes[row] + 1)]


def _plain_value(value: Any, column: Column) -> float:
    """A number, or a date in days. Raises ValueError for a value that is not plainly one."""
    kind = type(value)
    if column.kind == "number":
        if kind is str:
            kind, value = float, read_text(value, "number", column.unit, column.spelling)
        if kind in _PLAIN_NUMBERS and not abs(value) > _LARGEST:
            return float(value)
    if kind in _MISSING or (kind is float and value != value):
        return math.nan
    if column.kind == "number":
        raise ValueError
    if kind is datetime.date or (kind is str and _ISO_DAY.fullmatch(value)):
        value = datetime.datetime.fromisoformat(str(value))
    elif kind is str:
        return read_text(value, "date", column.unit, column.spelling)
    if type(value) in _MOMENTS and value.tzinfo is None and 1900 <= value.year < 2100:
        return days_of(datetime.datetime.combine(value.date(), value.time(), datetime.UTC))
    raise ValueError
