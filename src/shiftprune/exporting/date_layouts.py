"""Where the year, month and day stand in the dates of a training table."""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from shiftprune.encoding import Column
from shiftprune.tables.dates import DAY_FIRST, from_days, read_dates
from shiftprune.tables.values import tidy
from shiftprune.tables.written import COMPACT_DATE

# Earlier releases stored only the order of day and month.
_USUAL_SHAPES = ("11/11/1111", "11-11-1111", "11.11.1111")
_BEFORE_THE_CLOCK = re.compile(r"(?:t|[,\s]+(?:at\s+)?|:)(?=11?:11)")
_TOKEN = re.compile(r"1111|11?|q1|january|jan|monday|mon|th|.", re.DOTALL)
# Each token as one date has it, and as a later one does.
_SAMPLES = {"1111": ("2011", "2012"), "11": ("11", "12"), "1": ("1", "2"), "q1": ("q1", "q2")}
_SAMPLES |= {"jan": ("jan", "feb"), "january": ("january", "february")}
_ANY_WORD = ["_" * width for width in range(3, 10)]
_LOOKS = {"jan": ["___"], "mon": ["___"], "january": _ANY_WORD, "monday": _ANY_WORD, "th": ["__"]}


class Layout(NamedTuple):
    """`pattern` is for LIKE, on a text whose digits are all 1. It ends with the character after the date.

    `fields` has the start, counted from 1, and the width of "year", "day", and "month" or "month_name".
    """

    pattern: str
    fields: dict[str, tuple[int, int]]


def date_shapes(column: Column) -> tuple[str, ...]:
    return column.written or (_USUAL_SHAPES if column.spelling else ())


def date_layouts(column: Column) -> list[Layout]:
    """The layouts of training in all widths, as `1/2/2024` for `11/12/2024`. The most exact come first."""
    endings: dict[str, set[str]] = {}
    for shape in (shape.strip() for shape in date_shapes(column)):
        clock = _BEFORE_THE_CLOCK.search(shape)
        date = shape[: clock.start()] if clock else shape
        # A database may write the number 20240131 as 20240131.0.
        endings.setdefault(date, {" "}).add(clock[0][0] if clock else "." if date == COMPACT_DATE else " ")
    layouts = {
        pattern + ending: fields
        for date in endings
        for pattern, fields in _in_all_widths(date, column.spelling or DAY_FIRST)
        for ending in endings[date]
    }
    return [Layout(each, layouts[each]) for each in sorted(layouts, key=lambda each: (each.count("_"), each))]


def _in_all_widths(date: str, order: str) -> Iterator[Layout]:
    tokens = _TOKEN.findall(date) if date != COMPACT_DATE else ["1111", "11", "11"]
    roles = _roles(tokens, order)
    if "year" not in roles:
        return
    looks = [
        ["1", "11"] if role in ("day", "month") and date != COMPACT_DATE else _LOOKS.get(token, [token])
        for token, role in zip(tokens, roles, strict=True)
    ]
    for parts in itertools.product(*looks):
        starts = itertools.accumulate(map(len, parts), initial=1)
        fields = {role: (at, len(part)) for role, at, part in zip(roles, starts, parts, strict=False) if role}
        yield Layout("".join(parts), fields)


def _roles(tokens: list[str], order: str) -> list[str]:
    """Change each token in turn, and see what the model's own reader makes of that."""

    def sample(changed: int) -> str:
        return tidy(
            "".join(_SAMPLES.get(each, (each, each))[at == changed] for at, each in enumerate(tokens))
        )

    days = read_dates([sample(at) for at in range(-1, len(tokens))])[order]
    if np.isnan(days).any():
        return []
    first, *others = pd.DatetimeIndex(from_days(days))
    roles = []
    for token, other in zip(tokens, others, strict=True):
        role = next(
            (each for each in ("year", "month", "day") if getattr(other, each) != getattr(first, each)), ""
        )
        roles.append("month_name" if role == "month" and not token.isdigit() else role)
    return roles
