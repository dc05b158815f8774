"""The matrix that another library is fitted on."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from shiftprune.encoding import Column, Encoder
from shiftprune.tables.values import levels_of

_MOST_KNOTS = 4096
# scikit-learn's trees take values that are closer than this for equal.
_SMALLEST_STEP = 2e-7
_LARGEST = float(np.finfo(np.float32).max)


@dataclass(frozen=True)
class Features:
    """One float32 feature for each raw column: a number, a date in days, or the code of a level.

    The calendar parts of the dates follow, each as the number of its slot.

    Attributes:
        encoder: Finds and parses the columns. It has every level of the training rows.
        knots: Sorted training values of each column that single precision would flatten. Such a column is
            replaced by its rank among them, which trees split in the same way.
        encoded: Whether to give the encoder's own output instead, with a 0/1 feature for each level.
    """

    encoder: Encoder
    knots: dict[str, list[float]]
    encoded: bool = False

    @classmethod
    def fit(cls, encoder: Encoder, train: pd.DataFrame, *, calendar: bool = True) -> Self:
        """Take only the names, kinds and notations from `encoder`."""
        columns, knots = [], {}
        for column, raw in zip(encoder.columns, encoder.select(train), strict=True):
            levels = tuple(levels_of(raw)[1]) if column.kind == "category" else ()
            columns.append(
                Column(
                    column.name,
                    column.kind,
                    levels,
                    is_exposure=column.is_exposure,
                    **column.notation._asdict(),
                )
            )
            if column.kind != "category" and _is_flattened(values := _knots(column.values(raw))):
                knots[column.name] = values.tolist()
        own = Encoder(tuple(columns))
        return cls(own.with_calendar(train) if calendar else own, knots)

    @property
    def categories(self) -> list[int]:
        """The positions of the features that are codes of levels."""
        kinds = [] if self.encoded else [column.kind for column in self.encoder.columns]
        return [position for position, kind in enumerate(kinds) if kind == "category"]

    def signs(self, directions: Mapping[str, int]) -> list[int]:
        """Each feature's monotone constraint, given those of the columns."""
        by_column = [directions.get(column.name, 0) for column in self.encoder.term_columns]
        return [by_column[at] for at in self.encoder.feature_columns] if self.encoded else by_column

    def transform(self, frame: pd.DataFrame) -> np.ndarray:
        """NaN stands for a missing number, and for a level that training never saw."""
        if self.encoded:
            return self.encoder.transform(frame)
        selected = self.encoder.select_terms(frame)
        matrix = np.empty((len(frame), len(selected)), np.float32)
        for position, (column, values) in enumerate(zip(self.encoder.term_columns, selected, strict=True)):
            matrix[:, position] = self._feature(column, values)
        return matrix

    def to_dict(self) -> dict[str, Any]:
        return {"encoder": self.encoder.to_dict(), "knots": self.knots, "encoded": self.encoded}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        return cls(Encoder.from_dict(stored["encoder"]), stored["knots"], stored["encoded"])

    def _feature(self, column: Column, values: pd.Series) -> np.ndarray:
        if column.kind == "category":
            slots = column.slots(values)
            return np.where(slots < len(column.levels), slots, np.nan)
        if column.is_exposure:
            return np.zeros(len(values))
        if knots := self.knots.get(column.name):
            return np.interp(column.values(values), knots, np.arange(len(knots)))
        return _single(column.values(values))


def _knots(values: np.ndarray) -> np.ndarray:
    finite = values[np.isfinite(values)]
    if len(distinct := np.unique(finite)) <= _MOST_KNOTS:
        return distinct
    return np.unique(np.quantile(finite, np.linspace(0, 1, _MOST_KNOTS), method="lower"))


def _is_flattened(knots: np.ndarray) -> bool:
    return bool((np.diff(_single(knots).astype(np.float64)) < _SMALLEST_STEP).any())


def _single(values: np.ndarray) -> np.ndarray:
    return np.clip(values, -_LARGEST, _LARGEST).astype(np.float32)
