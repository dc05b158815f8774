"""Natural periods of a time column, for the default shift, backtests, drift and intervals."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from shiftprune.tables.dates import from_days
from shiftprune.tables.values import text_of

# With pandas' code for each. A week starts on Monday.
_CALENDAR_UNITS = {"year": "Y", "quarter": "Q", "month": "M", "week": "W", "day": "D"}
_MOST_VALUES_AS_PERIODS = 60
_YEARS = (1800, 2100)
_SHIFTED_SHARE, _NEAR = 0.2, 0.03


@dataclass(frozen=True, eq=False)
class Periods:
    """The periods that hold some of the times, earliest first.

    Attributes:
        unit: "year", "quarter", "month", "week", "day", or "period" for a value or a run of values.
        starts: The earliest time that was seen in each.
        names: Such as `2016`, `2016Q3`, `2016-07` or `1..250`. Each is also a value for `ood`.
    """

    unit: str
    starts: np.ndarray
    names: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.starts)

    def of(self, times: np.ndarray) -> np.ndarray:
        """The position of each time's period, for the times that were divided or any part of them."""
        return np.maximum(np.searchsorted(self.starts, times, side="right") - 1, 0)


def divide_into_periods(times: np.ndarray, are_dates: bool, fewest: int = 8) -> Periods:
    """The longest natural periods of which there are at least `fewest`, or as many as the times allow.

    Dates go by the calendar. Years and counters with few values have a period for each value. Any other
    times are cut into runs of about as many rows each. Equal times always share a period.

    >>> divide_into_periods(np.arange(16_801.0, 17_167), are_dates=True, fewest=4).names
    ('2016Q1', '2016Q2', '2016Q3', '2016Q4')
    >>> divide_into_periods(np.arange(1.0, 301), are_dates=False, fewest=3).names
    ('1..100', '101..200', '201..300')
    """
    values, counts = np.unique(times, return_counts=True)
    for periods in _by_calendar(values) if are_dates else ():
        if len(periods) >= min(fewest, len(values)):
            return periods
    is_yearly = not are_dates and are_years(values)
    firsts = np.arange(len(values))
    if not is_yearly and len(values) > max(fewest, _MOST_VALUES_AS_PERIODS):
        run = (np.cumsum(counts) - counts) * fewest // len(times)
        firsts = np.flatnonzero(np.diff(run, prepend=-1))
    spans = zip(values[firsts], values[np.append(firsts[1:], len(values)) - 1], strict=True)
    names = ("..".join(spell_time(end, are_dates) for end in dict.fromkeys(span)) for span in spans)
    return Periods("year" if is_yearly else "period", values[firsts], tuple(names))


def start_of_latest_fifth(times: np.ndarray, are_dates: bool) -> float:
    """The first time of the latest fifth of the rows, or of a calendar period that starts near there."""
    values, counts = np.unique(times, return_counts=True)
    share_from = np.cumsum(counts[::-1])[::-1] / len(times)

    def nearest(firsts: np.ndarray) -> int:
        # By ratio, or a last time with a handful of rows would beat one with half of them.
        return int(firsts[np.abs(np.log(share_from[firsts] / _SHIFTED_SHARE)).argmin()])

    for periods in _by_calendar(values) if are_dates else ():
        first = nearest(np.searchsorted(values, periods.starts))
        if abs(share_from[first] - _SHIFTED_SHARE) <= _NEAR:
            return float(values[first])
    return float(values[nearest(np.arange(1, len(values)))])


def spell_time(time: float, is_date: bool) -> str:
    return text_of(pd.Timestamp(from_days(np.array([time]))[0]) if is_date else time)


def are_years(values: np.ndarray) -> bool:
    return bool(_YEARS[0] <= values.min() and values.max() <= _YEARS[1] and not (values % 1).any())


def _by_calendar(values: np.ndarray) -> Iterator[Periods]:
    """Ascending, distinct dates in each unit of the calendar, the longest first."""
    days, first_of_day = np.unique(np.floor(values), return_index=True)
    for unit, code in _CALENDAR_UNITS.items():
        periods = pd.DatetimeIndex(from_days(days)).to_period(code)
        is_first = ~periods.duplicated()
        names = tuple(name.replace("/", "..") for name in periods[is_first].astype(str))
        yield Periods(unit, values[first_of_day[is_first]], names)
