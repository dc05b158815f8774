"""The hour, weekday and season of a date. Each is plain arithmetic on days since 1970, also in exports."""

import datetime
from typing import Literal, NamedTuple

import numpy as np

CycleName = Literal["hour", "weekday", "season"]

# A third of a millisecond, so that rounding cannot put 13:00 in the hour before.
_NUDGE = 4e-9
_YEAR, _SEASONS = 365.2425, 48
_LARGEST_STEP_OF_A_CYCLE = 0.6
_LARGEST_SHARE_OF_A_SLOT = 0.95


class Cycle(NamedTuple):
    """A date lies in the slot `floor((days + offset) * slots_a_day)`, modulo the number of `levels`.

    Attributes:
        levels: A name for each slot.
        shortest_span: The days that training must span, for the cycle to be told from a trend.
    """

    offset: float
    slots_a_day: float
    levels: tuple[str, ...]
    shortest_span: float

    def slots(self, days: np.ndarray) -> np.ndarray:
        """A missing date has one more slot, after all others."""
        slots = np.floor((days + self.offset) * self.slots_a_day) % len(self.levels)
        return np.where(np.isnan(slots), len(self.levels), slots).astype(np.intp)


def _middle_of_season(slot: int) -> str:
    day = datetime.date(1970, 1, 1) + datetime.timedelta(round(slot * _YEAR / _SEASONS))
    return f"{day.day} {day:%b}".casefold()


# Stored models depend on these figures.
CYCLES: dict[CycleName, Cycle] = {
    "hour": Cycle(_NUDGE, 24, tuple(f"{hour:02}:00" for hour in range(24)), 2),
    "weekday": Cycle(3 + _NUDGE, 1, ("mon", "tue", "wed", "thu", "fri", "sat", "sun"), 14),
    # Quarters of a month. The first of a month lies mid-slot, where leap years cannot move it out.
    "season": Cycle(
        _YEAR / _SEASONS / 2, _SEASONS / _YEAR, tuple(map(_middle_of_season, range(_SEASONS))), 350
    ),
}


def cycles_in(days: np.ndarray) -> tuple[CycleName, ...]:
    """The cycles that these training dates go round often enough, and in small enough steps, to show."""
    days = days[np.isfinite(days)]
    if len(distinct := np.unique(days)) < 2:
        return ()
    # Not the very ends, where one mistyped year would pass for a long history.
    span, step = np.ptp(np.quantile(days, [0.01, 0.99])), np.diff(distinct).min()
    return tuple(
        name
        for name, cycle in CYCLES.items()
        if span >= cycle.shortest_span
        and step * cycle.slots_a_day < _LARGEST_STEP_OF_A_CYCLE * len(cycle.levels)
        and np.bincount(cycle.slots(days)).max() < _LARGEST_SHARE_OF_A_SLOT * len(days)
    )
