"""The numbers and dates that a person would write."""

import math
from collections.abc import Iterator

import numpy as np

from shiftprune.tables.values import ColumnKind

LARGEST = 1e300
_DATE_UNITS = ("Y", "M", "D", "h", "m", "s")
_SECONDS_A_DAY = 86_400
_MOST_DIGITS = 17
# The relative error of single precision, with room to spare.
_ROUNDING = 2e-7


def roundest(low: float, high: float, kind: ColumnKind) -> float:
    """The plainest value from `low` up to, but without, `high`. Dates are in days."""
    low, high = float(low), float(high)
    if not low < high:
        return low
    choices = _dates_below(high) if kind == "date" else _numbers_near(low / 2 + high / 2, max(-low, high))
    return next((each + 0.0 for each in choices if low <= each < high), low)


def round_threshold(below: float, above: float, kind: ColumnKind) -> float:
    """One that parts these two values, even if they later arrive in another precision."""
    low = below if float(below).is_integer() else below + _ROUNDING * abs(below)
    high = above - _ROUNDING * abs(above)
    return roundest(low, high, kind) if kind == "number" and low < high else roundest(below, above, kind)


def _numbers_near(middle: float, size: float) -> Iterator[float]:
    """The multiples on both sides of `middle` of ever smaller steps: 10, 5, 1, 0.5 and so on."""
    first = math.ceil(math.log10(size))
    for exponent in range(first, max(first - _MOST_DIGITS, -300), -1):
        for step in (10, 5):
            steps = middle / (step * 10.0 ** (exponent - 1))
            for count in sorted({math.floor(steps), math.ceil(steps)}, key=lambda each: abs(each - steps)):
                yield float(f"{count * step}e{exponent - 1}")


def _dates_below(high: float) -> list[float]:
    last = np.datetime64(math.ceil(high * _SECONDS_A_DAY - 1e-3) - 1, "s")
    starts = [last.astype(f"datetime64[{unit}]").astype("datetime64[s]") for unit in _DATE_UNITS]
    return [int(start.astype(np.int64)) / _SECONDS_A_DAY for start in starts]
