"""From raw columns to the matrix that members see."""

from collections.abc import Callable, Container, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from shiftprune.encoding.column import CalendarPart, Column
from shiftprune.encoding.compact import CompactReader, CompactRows
from shiftprune.encoding.stored import columns_from_dict, columns_to_dict
from shiftprune.runtime.errors import InputError
from shiftprune.tables import limits
from shiftprune.tables.frames import TableLike, as_frame
from shiftprune.tables.table import PLAIN, Notation
from shiftprune.tables.values import listed, locate

# Columns are written into row-major output a block at a time, so that the block stays in cache.
_VALUES_A_BLOCK = 2**18
_COMPACT_VALUES_AT_ONCE = 2**25


@dataclass(frozen=True)
class Encoder:
    """Keeps numbers unscaled or missing, turns dates into days and categories into 0/1 features.

    A task's encoder does no more, and knows nothing of the labels. A pool's may add ranks, level rates
    and the calendar parts of dates.
    """

    columns: tuple[Column, ...]

    def __getstate__(self) -> dict[str, Any]:
        # The reader remembers texts of rows that were predicted, which a pickle must not carry.
        return {"columns": self.columns}

    @classmethod
    def fit(cls, frame: pd.DataFrame, notations: Mapping[str, Notation] | None = None) -> Self:
        """Take each column's kind from its dtype, and a category's levels from its values."""
        notations = notations or {}
        encoder = cls(
            tuple(Column.fit(values, notations.get(str(name), PLAIN)) for name, values in frame.items())
        )
        limits.check_features(encoder.n_features)
        return encoder

    def with_cuts(self, train: pd.DataFrame) -> Self:
        pairs = zip(self.columns, self.select(train), strict=True)
        return type(self)(tuple(column.with_cuts(values) for column, values in pairs))

    def with_calendar(self, train: pd.DataFrame) -> Self:
        pairs = zip(self.columns, self.select(train), strict=True)
        return type(self)(tuple(column.with_calendar(values) for column, values in pairs))

    def with_rates(self, train: pd.DataFrame, encoded: np.ndarray, weights: np.ndarray | None = None) -> Self:
        pairs = zip(self.columns, self.select(train), strict=True)
        return type(self)(tuple(column.with_rates(values, encoded, weights) for column, values in pairs))

    def with_features_of(self, other: "Encoder") -> Self:
        """These columns' names and spellings, with the features that `other` has for the same table."""
        pairs = zip(self.columns, other.columns, strict=True)
        return type(self)(
            tuple(
                replace(own, cuts=each.cuts, rates=each.rates, calendar=each.calendar) for own, each in pairs
            )
        )

    def for_new_rows(self) -> Self:
        """Without what only the training rows need."""
        return type(self)(
            tuple(
                replace(column, rates=replace(column.rates, by_fold=())) if column.rates else column
                for column in self.columns
            )
        )

    @cached_property
    def parts(self) -> tuple[CalendarPart, ...]:
        return tuple(part for column in self.columns for part in column.parts)

    @property
    def term_columns(self) -> tuple[Column, ...]:
        """What a linear part has a table for: each column, and then each calendar part as a category."""
        return self.columns + self.parts

    @cached_property
    def exposure(self) -> Column | None:
        return next((column for column in self.columns if column.is_exposure), None)

    def exposures(self, rows: TableLike, source: str = "The table") -> np.ndarray | float:
        """What each row's rate is multiplied by."""
        if self.exposure is None:
            return 1.0
        at, row = self.columns.index(self.exposure), self.reader.of_one_row(rows)
        if row is None:
            values = self.exposure.values(self.select(rows, source)[at])
        else:
            values = row.numbers[self.reader.variable_of[at]]
        if n_faulty := np.count_nonzero(~((values > 0) & (values < np.inf))):
            raise InputError(
                f"{source}'s `exposure` {self.exposure.name!r} is zero, negative, infinite or missing in "
                f"{n_faulty:,} of {len(values):,} rows. Correct those rows, or leave them out."
            )
        return values

    def select_terms(self, frame: TableLike) -> list[pd.Series]:
        """The raw values for each of `term_columns`."""
        selected = self.select(frame)
        return selected + [
            raw for column, raw in zip(self.columns, selected, strict=True) for _ in column.parts
        ]

    @cached_property
    def n_features(self) -> int:
        return sum(column.width for column in self.columns)

    @property
    def feature_names(self) -> list[str]:
        return [name for column in self.columns for name in column.feature_names]

    @property
    def feature_columns(self) -> np.ndarray:
        """For each feature, the position in `columns` of the column that it comes from."""
        return np.repeat(np.arange(len(self.columns)), [column.width for column in self.columns])

    @property
    def first_features(self) -> list[int]:
        """For each column, the position of its first feature."""
        return np.cumsum([0, *(column.width for column in self.columns[:-1])]).tolist()

    def without_calendar(self, names: Container[str]) -> Self:
        return type(self)(
            tuple(replace(each, calendar=()) if each.name in names else each for each in self.columns)
        )

    @property
    def earlier_reading(self) -> str:
        """For messages on a pool or study that does not match: how an earlier release read this table."""
        if not (names := [column.name for column in self.columns if column.unit or column.has_strays]):
            return ""
        return (
            f" If it was made before release 0.3, {listed(names)} were categories then. Name them with "
            "`categorical` to go on with it; a new one will do better."
        )

    def as_frame(self, rows: TableLike, source: str = "The table") -> pd.DataFrame:
        """Any table as a pandas frame. One without names has `columns`, in order."""
        return as_frame(rows, [column.name for column in self.columns], source)

    def select(self, frame: TableLike, source: str = "The table") -> list[pd.Series]:
        """The values of each of `columns`, found by name."""
        frame = self.as_frame(frame, source)
        positions = locate([column.name for column in self.columns], frame.columns, source)
        values = [series for _, series in frame.items()]
        return [values[position] for position in positions]

    def transform(self, frame: TableLike, train_positions: np.ndarray | None = None) -> np.ndarray:
        """Encode rows as a C-ordered float32 array of shape (rows, n_features).

        Columns may come in any order and dtype, among others. A value that cannot be understood
        raises `InputError`; it never goes missing. For rows of the `train` split give their positions in it,
        so that no row's level rates count its own label.
        """
        frame = self.as_frame(frame)
        selected = self.select(frame)
        features = np.empty((len(frame), self.n_features), np.float32)
        # Text is read a whole column at once, since any one value may settle how the others are spelt.
        pairs = zip(self.columns, selected, strict=True)
        compact = [_compact(column, raw, train_positions) for column, raw in pairs]
        step = max(256, _VALUES_A_BLOCK // max(1, self.n_features))
        for start in range(0, len(frame), step):
            rows = slice(start, start + step)
            block = np.empty(features[rows].shape[::-1], np.float32)
            first = 0
            for column, (slots, values) in zip(self.columns, compact, strict=True):
                if slots is not None:
                    block[first : first + column.width] = slots[rows] == np.arange(column.width)[:, None]
                first += column.width
                for at, each in enumerate(values, start=first - len(values)):
                    block[at] = each[rows]
            features[rows] = block.T
        return features

    def training_features(self, train: pd.DataFrame) -> Callable[[int], Iterator[np.ndarray]]:
        """A function from a column's position to each of its features in turn, as `transform` has them."""
        selected, positions = self.select(train), np.arange(len(train))

        def features(at: int) -> Iterator[np.ndarray]:
            slots, values = _compact(self.columns[at], selected[at], positions)
            if slots is not None:
                n_levels = self.columns[at].width - len(values)
                yield from ((slots == level).astype(np.float32) for level in range(n_levels))
            yield from values

        return features

    @cached_property
    def reader(self) -> CompactReader:
        return CompactReader(self.columns)

    @property
    def batch_rows(self) -> int:
        return max(1, _COMPACT_VALUES_AT_ONCE // len(self.columns))

    def compact(self, frame: pd.DataFrame) -> Iterator[CompactRows]:
        """New rows in compact form, in one or more batches of `batch_rows`."""
        if (row := self.reader.of_one_row(frame)) is not None:
            yield row
            return
        step = self.batch_rows
        for start in range(0, max(1, len(frame)), step):
            batch = frame if len(frame) <= step else frame.iloc[start : start + step]
            yield self.reader.of_column(self.select(batch))

    def to_dict(self) -> dict[str, Any]:
        return columns_to_dict(self.columns)

    @classmethod
    def from_dict(cls, stored: Any) -> Self:
        return cls(columns_from_dict(stored))


def _compact(
    column: Column, values: pd.Series, train_positions: np.ndarray | None
) -> tuple[np.ndarray | None, list[np.ndarray]]:
    """Which of the column's 0/1 features is 1, if it has such, and its last features, which are numbers."""
    if column.kind != "category":
        return None, column.features(values)
    slots, other = column.all_levels.slots(values), len(column.levels)
    rates = [column.rates.of(slots, train_positions)] if column.rates else []
    return np.minimum(slots, other).astype(np.min_scalar_type(other)), rates
