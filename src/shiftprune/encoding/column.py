"""One raw column of a task, and how its values are understood whatever type they arrive in."""

import warnings
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from shiftprune.encoding.cuts import cuts_for_ranks
from shiftprune.encoding.cycles import CYCLES, Cycle, CycleName, cycles_in
from shiftprune.encoding.level_rates import LevelRates
from shiftprune.encoding.summary import Summary, magnitudes_of
from shiftprune.runtime.errors import InputError, ShiftPruneWarning
from shiftprune.tables.dates import from_days, plain_times, to_days
from shiftprune.tables.numerals import number_in
from shiftprune.tables.spellings import ParsedColumn, Resolver
from shiftprune.tables.table import PLAIN, Notation
from shiftprune.tables.values import ColumnKind, distinct, kind_of, levels_of, listed, text_of
from shiftprune.tables.written import odd_spellings

_RARE_SHARE = 0.01
_MOST_LEVELS_KEPT = 100
_FEWEST_ROWS_OF_A_LEVEL = 3
_FEWEST_LEVELS_RATED, _MOST_LEVELS_RATED = 12, 20_000
_LARGEST = float(np.finfo(np.float32).max)


@dataclass(frozen=True)
class Column:
    """A number or a date is one feature. A category is one feature a level, and one for all other levels.

    Attributes:
        levels: Keys of the levels that have a feature. The empty key stands for missing.
        has_other: Whether rare levels were merged into a last feature, which unseen levels then share.
        lookalikes: Rare levels that must not be taken for a kept one, as `07` might be for `7`.
        spelling: The decimal mark or date order of the training table, for texts that could be either.
        cuts: If any, the feature is the number of these that the value exceeds, and not the value itself.
        rates: If any, a category has one more feature, its last: the rate of the value's level.
        summary: What the training values were like. Models of release 0.1.0 have none.
        unit: What followed the numbers in training, such as "bhp". A number may come with it or without.
        has_strays: Whether training had a few unreadable texts. Any such text then counts as missing.
        calendar: The cycles of a date that are further features, each as the number of its slot.
        written: For exports, what `written_forms` found. Models of releases before 0.3 have none.
        is_exposure: Whether the number multiplies the prediction. Its feature is then always 0.
    """

    name: str
    kind: ColumnKind
    levels: tuple[str, ...] = ()
    has_other: bool = False
    lookalikes: tuple[str, ...] = ()
    spelling: str = ""
    cuts: tuple[float, ...] = ()
    rates: LevelRates | None = None
    summary: Summary | None = None
    unit: str = ""
    has_strays: bool = False
    calendar: tuple[CycleName, ...] = ()
    written: tuple[str, ...] = field(default=(), compare=False)
    is_exposure: bool = False

    @classmethod
    def fit(cls, values: pd.Series, notation: Notation = PLAIN) -> Self:
        name, kind = str(values.name), kind_of(values)
        if kind != "category":
            magnitudes = magnitudes_of(cls(name, kind).values(values)) if kind == "number" else ()
            summary = Summary(_share(values.count(), len(values)), magnitudes=magnitudes)
            return cls(name, kind, summary=summary, **notation._asdict())
        codes, keys = levels_of(values)
        counts = np.bincount(codes, minlength=len(keys))
        kept = _levels_to_keep(counts)
        levels = tuple(keys[at] for at in np.flatnonzero(kept))
        rare = [keys[at] for at in np.flatnonzero(~kept)]
        numbers = {number_in(level) for level in levels} - {None}
        lookalikes = tuple(key for key in rare if not key or (numbers and number_in(key) in numbers))
        filled = counts * np.array([key != "" for key in keys], bool)
        summary = Summary(_share(filled.sum(), len(values)), _share(filled[kept].sum(), filled.sum()))
        # A level too rare for a feature or a rate is not stored, in any spelling.
        known = {"", *levels, *_levels_to_rate(keys, counts)}
        spellings = {*notation.written, *odd_spellings(values.unique())}
        written = tuple(sorted(text for text in spellings if text_of(text).casefold() in known))
        return cls(name, kind, levels, bool(rare), lookalikes, summary=summary, written=written)

    def with_cuts(self, values: pd.Series) -> Self:
        """This column as ranks, if single precision cannot tell these training values apart."""
        return self if self.kind == "category" else replace(self, cuts=cuts_for_ranks(self.values(values)))

    def with_calendar(self, values: pd.Series) -> Self:
        """This column with the hour, weekday and season that these training values show, if it is a date."""
        return replace(self, calendar=cycles_in(self.values(values))) if self.kind == "date" else self

    def with_rates(self, values: pd.Series, encoded: np.ndarray, weights: np.ndarray | None = None) -> Self:
        """This column with its levels' rates in these training rows, if 0/1 features do not serve them."""
        if self.kind != "category" or not (self.has_other or len(self.levels) >= _FEWEST_LEVELS_RATED):
            return self
        codes, keys = levels_of(values)
        counts, common = np.bincount(codes, minlength=len(keys)), set(self.levels)
        rare = tuple(key for key in _levels_to_rate(keys, counts) if key not in common)
        places = {key: place for place, key in enumerate(self.levels + rare)}
        if len(rare) < 2 and len(places) < _FEWEST_LEVELS_RATED:
            return self
        slots = np.array([places.get(key, len(places)) for key in keys])
        filled = counts * np.array([key != "" for key in keys], bool)
        known_share = _share(filled[slots < len(places)].sum(), filled.sum())
        rates = LevelRates.fit(rare, known_share, slots[codes], encoded, len(places) + 1, weights)
        return replace(self, rates=rates)

    @property
    def notation(self) -> Notation:
        return Notation(self.spelling, self.unit, self.has_strays)

    @property
    def is_plain_number(self) -> bool:
        """Whether every value is a number as it stands, and none has to arrive as text."""
        return self.kind == "number" and not (self.unit or self.has_strays)

    @property
    def width(self) -> int:
        return (
            len(self.levels) + self.has_other + bool(self.rates)
            if self.kind == "category"
            else 1 + len(self.calendar)
        )

    @property
    def feature_names(self) -> list[str]:
        if self.kind != "category":
            parts = (f"{self.name} ({cycle})" for cycle in self.calendar)
            return [f"{self.name} (rank)" if self.cuts else self.name, *parts]
        levels = [level or "(missing)" for level in self.levels] + ["(other)"] * self.has_other
        return [f"{self.name}={level}" for level in levels] + [f"{self.name} (rate)"] * bool(self.rates)

    @cached_property
    def all_levels(self) -> "Column":
        """A category in which every level that has a rate counts among the `levels`."""
        if not self.rates:
            return self
        return Column(self.name, self.kind, self.levels + self.rates.rare_levels, True, self.lookalikes)

    @cached_property
    def parts(self) -> "tuple[CalendarPart, ...]":
        notation = self.notation._asdict()
        return tuple(
            CalendarPart(self.name, "category", CYCLES[cycle].levels, cycle=CYCLES[cycle], **notation)
            for cycle in self.calendar
        )

    def features(self, raw: pd.Series) -> list[np.ndarray]:
        """The features of a number or date column."""
        values = self.values(raw)
        return [
            self.feature_of(values),
            *(part.cycle.slots(values).astype(np.float32) for part in self.parts),
        ]

    def level_features(self, offset: int) -> np.ndarray:
        """One of a category's features for each of `all_levels` and any other; or a calendar part's slots."""
        if self.kind != "category":
            return np.arange(len(self.parts[offset - 1].levels) + 1, dtype=np.float32)
        if self.rates and offset == self.width - 1:
            return np.array(self.rates.values, np.float32)
        slots = np.arange(len(self.all_levels.levels) + 1)
        return (np.minimum(slots, len(self.levels)) == offset).astype(np.float32)

    def feature_of(self, values: np.ndarray) -> np.ndarray:
        """The first feature: `values` in single precision, or their ranks among the `cuts`."""
        if self.is_exposure:
            return np.zeros(len(values), np.float32)
        if not self.cuts:
            return values.clip(-_LARGEST, _LARGEST).astype(np.float32)
        return np.where(np.isnan(values), np.nan, np.searchsorted(self.cuts, values)).astype(np.float32)

    def values(self, raw: pd.Series) -> np.ndarray:
        """A number or date column in double precision, with dates as days since 1970 and NaN if missing."""
        raw = plain_times(raw)
        if kind_of(raw) == self.kind:
            return to_days(raw) if self.kind == "date" else raw.to_numpy(np.float64, na_value=np.nan)
        parsed = self.parse(raw)
        warn_of_strays(parsed)
        return Resolver().read(parsed, self.spelling)

    def parse(self, raw: pd.Series) -> ParsedColumn:
        return ParsedColumn(raw, self.kind, self.unit, skip_strays=self.has_strays)

    def numbers(self, values: pd.Series) -> np.ndarray:
        """`values` in single precision, finite or NaN."""
        return np.clip(self.values(values), -_LARGEST, _LARGEST).astype(np.float32)

    def slots(self, raw: pd.Series) -> np.ndarray:
        """For each value of a category column, the position of its level; `len(levels)` for any other."""
        codes, values = distinct(raw)
        return np.array([self.slot(value) for value in values], np.intp)[codes]

    def typed(self, raw: pd.Series) -> pd.Series:
        """The values with a numeric dtype for a number and a datetime one for a date."""
        if self.kind in ("category", kind_of(raw)):
            return raw
        values = self.values(raw)
        return pd.Series(from_days(values) if self.kind == "date" else values, raw.index, name=raw.name)

    def slot(self, value: object) -> int:
        """`slots` for one value."""
        key, other = text_of(value).casefold(), len(self.levels)
        if not key:
            # pandas reads the word None as missing, so where training lacked no value, that word is meant.
            return self._slots.get("", self._slots.get("none", other))
        if isinstance(value, str) and key in self._slots:
            return self._slots[key]
        alike = self._levels_by_number.get(number_in(key), [])
        if len(alike) > 1 and not isinstance(value, str):
            raise InputError(
                f"Column {self.name!r} holds the number {key}, which could be any of the codes "
                f"{listed(alike)}. Pass this column as text."
            )
        return self._slots.get(alike[0] if len(alike) == 1 else key, other)

    @cached_property
    def _slots(self) -> dict[str, int]:
        rare = dict.fromkeys(self.lookalikes, len(self.levels))
        return rare | {level: slot for slot, level in enumerate(self.levels)}

    @cached_property
    def _levels_by_number(self) -> dict[float | None, list[str]]:
        groups: dict[float | None, list[str]] = {}
        for level in self._slots:
            if (number := number_in(level)) is not None:
                groups.setdefault(number, []).append(level)
        return groups


@dataclass(frozen=True, kw_only=True)
class CalendarPart(Column):
    """A cycle of the date column of the same name, as a category. Its "other" level is a missing date."""

    cycle: Cycle

    def slots(self, raw: pd.Series) -> np.ndarray:
        return self.cycle.slots(replace(self, kind="date").values(raw))


def warn_of_strays(parsed: ParsedColumn) -> bool:
    if parsed.skipped:
        warnings.warn(f"{parsed.skipping} Correct them if they matter.", ShiftPruneWarning, stacklevel=3)
    return bool(parsed.skipped)


def _share(part: int, whole: int) -> float:
    return round(float(part / max(1, whole)), 4)


def _levels_to_rate(keys: list[str], counts: np.ndarray) -> list[str]:
    commonest = np.argsort(-counts, kind="stable")[:_MOST_LEVELS_RATED]
    return sorted(keys[at] for at in commonest if counts[at] >= _FEWEST_ROWS_OF_A_LEVEL)


def _levels_to_keep(counts: np.ndarray) -> np.ndarray:
    """Which levels get a 0/1 feature. `Task.digest` covers them, so this rule must not change."""
    kept = counts >= _RARE_SHARE * counts.sum()
    if counts[kept].sum() < counts.sum() / 4 or kept.sum() == 1:
        # Merging every rare level would leave next to nothing of this column.
        commonest = np.argsort(-counts, kind="stable")[:_MOST_LEVELS_KEPT]
        enough = max(_FEWEST_ROWS_OF_A_LEVEL, counts.sum() * _RARE_SHARE / 10 * (kept.sum() == 1))
        kept[commonest] |= counts[commonest] >= enough
    return kept
