"""Dates as people write them, read as days since 1970 in UTC."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa

DAY_FIRST, MONTH_FIRST = "day first", "month first"

_MICROSECONDS_A_DAY = 86_400 * 10**6
_MOST_YEARS_EXPECTED = 10
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {
    spelling: number
    for number, name in enumerate(_MONTH_NAMES.split(), start=1)
    for spelling in (name, name[:3], name[:4])
}
_TIME = re.compile(
    r"(?:t|,? (?:at )?|(?<=[a-z]\d{4}):)(\d{1,2}):(\d\d(?::\d\d(?:\.\d+)?)?) ?([ap]m)? ?"
    r"(z|utc|gmt|[+-][\d:]{2,5})?$"
)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ")
_YEAR_FIRST = re.compile(r"(\d{4})([-/.])(\d{1,2})\2(\d{1,2})|((?:19|20)\d\d)()(\d\d)(\d\d)")
_YEAR_LAST = re.compile(r"(\d{1,2})([-/.])(\d{1,2})\2(\d{4}|\d\d)")
_THREE_PAIRS = re.compile(r"(\d\d)[-/.]\d\d[-/.](\d\d)(?!\d)")
_DAY, _MONTH, _YEAR = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?", r"(?P<month>[a-z]{3,9})", r"(?P<year>\d{4}|\d\d)"
_WITH_MONTH_NAME = (
    re.compile(rf"{_DAY}[-/. ]*{_MONTH}[-/., ]*{_YEAR}"),
    re.compile(rf"{_MONTH}[-/. ]+{_DAY}[-/., ]+{_YEAR}"),
)
_FULL_YEAR = r"(?P<year>(?:19|20)\d\d)"
_MONTH_OR_QUARTER = (
    re.compile(rf"{_FULL_YEAR}(?:-(?=\d\d)|m)(?P<month>\d{{1,2}})"),
    re.compile(rf"(?P<month>\d{{1,2}})[-/]{_FULL_YEAR}"),
    re.compile(rf"(?P<month>[a-z]{{3,9}}|q[1-4])[-/., ]*{_FULL_YEAR}"),
    re.compile(rf"{_FULL_YEAR}[-/. ]*(?P<month>[a-z]{{3,9}}|q[1-4])"),
)
# Python and pandas read these alike.
_USUAL_ISO = re.compile(
    r"(19|20)\d\d-\d\d-\d\d(T([01]\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d{1,6})?)?([+-](0\d|1[0-4]):[0-5]\d)?)?",
    re.ASCII,
)
_START_OF_1970, _ONE_DAY = datetime(1970, 1, 1, tzinfo=UTC), timedelta(days=1)


def read_dates(texts: list[str]) -> dict[str, np.ndarray]:
    """Read tidy texts with each order of day and month. What is not a date in an order is NaN there."""
    pairs = [_iso_spellings(text.casefold()) for text in texts]
    day_first, month_first = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    days = _read_iso(day_first)
    return {DAY_FIRST: days, MONTH_FIRST: days if day_first == month_first else _read_iso(month_first)}


def read_date(text: str) -> dict[str, float]:
    """`read_dates` for one text, with only the orders that fit it. An unusual date is left unread."""
    spellings = _iso_spellings(text)
    if not all(each and _USUAL_ISO.fullmatch(each) for each in spellings):
        return {}
    by_order = {}
    for order, spelling in zip((DAY_FIRST, MONTH_FIRST), spellings, strict=True):
        with suppress(ValueError):
            by_order[order] = days_of(datetime.fromisoformat(str(spelling)))
    return by_order


def days_of(moment: datetime) -> float:
    """`to_days` for one moment."""
    return ((moment if moment.tzinfo else moment.replace(tzinfo=UTC)) - _START_OF_1970) / _ONE_DAY


def months_named(text: str) -> tuple[int, int, int] | None:
    """The year, first month and number of months of a span like `2018-03`, `Mar-2018` or `2018Q1`."""
    for pattern in _MONTH_OR_QUARTER:
        if found := pattern.fullmatch(text.casefold()):
            year, name = int(found["year"]), found["month"]
            if name[0] == "q" and name[1:].isdigit():
                return year, 3 * int(name[1]) - 2, 3
            month = int(name) if name.isdigit() else _MONTHS.get(name, 0)
            return (year, month, 1) if 1 <= month <= 12 else None
    return None


def seems_year_first(texts: list[str]) -> str | None:
    """Find a text like `24-01-31` in a column whose last two digits look more like days than years."""
    found = [match for match in map(_THREE_PAIRS.match, texts) if match]
    firsts, lasts = ({int(match[part]) for match in found} for part in (1, 2))
    like_days = (
        len(lasts) > max(len(firsts), _MOST_YEARS_EXPECTED) and min(lasts) >= 1 and 28 <= max(lasts) <= 31
    )
    return found[0].string if like_days else None


def plain_times(values: pd.Series) -> pd.Series:
    """Durations as seconds, and moments as NumPy's own in UTC. Other values stay as they are."""
    if values.dtype.kind == "m":
        return values.dt.total_seconds().astype(np.float64)
    if values.dtype.kind != "M":
        return values
    if isinstance(values.dtype, pd.ArrowDtype):
        moments = pa.array(values).cast(pa.timestamp("us"), safe=False)
        return pd.Series(moments.to_numpy(zero_copy_only=False), values.index, name=values.name)
    return values if values.dt.tz is None else values.dt.tz_convert(None)


def to_days(moments: pd.Series) -> np.ndarray:
    moments = plain_times(moments)
    return (moments.to_numpy("datetime64[us]", na_value=np.datetime64("NaT")) - np.datetime64(0, "us")) / (
        np.timedelta64(_MICROSECONDS_A_DAY, "us")
    )


def from_days(days: np.ndarray) -> np.ndarray:
    milliseconds = np.round(days * (_MICROSECONDS_A_DAY // 1000))
    return milliseconds.astype("datetime64[ms]").astype("datetime64[us]")


def _read_iso(texts: list[str | None]) -> np.ndarray:
    return to_days(
        pd.to_datetime(pd.Series(texts, dtype=object), format="ISO8601", errors="coerce", utc=True)
    )


def _iso_spellings(text: str) -> tuple[str | None, str | None]:
    """Respell as ISO 8601, taking the day first and then the month first."""
    clock = ""
    if time := _TIME.search(text):
        hour = int(time[1]) % 12 + 12 * (time[3] == "pm") if time[3] else int(time[1])
        offset = time[4] if time[4] and time[4][0] in "+-" else ""
        text, clock = text[: time.start()], f"T{hour:02}:{time[2]}{offset}"

    def iso(year: str, month: str | int, day: str) -> str:
        century = "" if len(year) == 4 else "20" if int(year) < 69 else "19"
        return f"{century}{year}-{int(month):02}-{int(day):02}{clock}"

    text = _WEEKDAY.sub("", text)
    spelling = None
    if found := _YEAR_FIRST.fullmatch(text):
        spelling = iso(found[1] or found[5], found[3] or found[7], found[4] or found[8])
    elif found := _YEAR_LAST.fullmatch(text):
        first, separator, second, year = found.groups()
        spelling = iso(year, second, first)
        # Those who put the month first do not write dates with dots.
        if separator != ".":
            return spelling, iso(year, first, second)
    elif span := months_named(text):
        spelling = iso(str(span[0]), span[1], "1")
    for pattern in _WITH_MONTH_NAME:
        if (found := pattern.fullmatch(text)) and found["month"] in _MONTHS:
            spelling = iso(found["year"], _MONTHS[found["month"]], found["day"])
    return spelling, spelling
