"""A task's time column: its checks, and the shift that it defines."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from shiftprune.encoding.column import Column
from shiftprune.runtime.errors import InputError
from shiftprune.tables.notes import Notes
from shiftprune.tables.values import kind_of, listed
from shiftprune.task.periods import are_years, spell_time, start_of_latest_fifth
from shiftprune.task.shift import shifted_rows

_NAME_OF_A_TIME = re.compile(r"(?i)(^|[\W_])(year|quarter|month|week|day|date|time|period|wave)$")


def checked_times(values: pd.Series, used: np.ndarray, source: str) -> np.ndarray:
    """Each row's time, with dates as days since 1970. Every row that is `used` must have one."""
    if kind_of(values) == "category":
        raise InputError(
            f"The `time` column {values.name!r} holds categories, such as "
            f"{listed(values.dropna().unique()[:3].tolist())}, which have no order. Give a column of dates "
            "such as 2024-01-31, of years, or of numbers that count up."
        )
    times = _as_floats(values)
    if len(lacking := np.flatnonzero(used & ~np.isfinite(times))):
        raise InputError(
            f"{source} has no time in the `time` column {values.name!r} for {len(lacking):,} of its labelled "
            f"rows, first in row {lacking[0] + 1:,}. Fill them in, or remove those rows."
        )
    return times


def check_times_vary(column: Column, times: np.ndarray) -> None:
    if times.min() == times.max():
        raise InputError(
            f"The `time` column {column.name!r} is {_spelt(times[0], column)} in every row, so it cannot "
            "order them. Give rows of several times, or leave `time` out."
        )


def cut_in_time(
    values: pd.Series, used: np.ndarray, ood: Sequence[Any], notes: Notes
) -> tuple[np.ndarray, float]:
    """Which rows are shifted, and their first time. Only the rows before that may be learnt from."""
    column, times = Column(str(values.name), kind_of(values)), _as_floats(values)
    if not ood:
        start = start_of_latest_fifth(times[used], column.kind == "date")
        shifted = used & (times >= start)
        notes.append(
            f"The latest {shifted.sum() / used.sum():.0%} of the rows are the shifted ones: those from "
            f"{column.name!r} {_spelt(start, column)} on. Choose others with `ood`."
        )
        return shifted, start
    shifted = used & shifted_rows(values, ood)
    if not shifted.any():
        raise InputError(f"None of the rows that `ood` {listed(ood)} marks has a label. Choose other times.")
    start = times[shifted].min()
    if start == times[used].min():
        raise InputError(
            f"`ood` {listed(ood)} starts with the earliest rows, of {column.name!r} {_spelt(start, column)}, "
            "so none is left to learn from: with `time`, a model learns only from earlier rows. Choose later "
            f"times, or name {column.name!r} as `domain` instead, to train on the future."
        )
    if n_later := np.count_nonzero(used & ~shifted & (times >= start)):
        notes.append(
            f"Left out {n_later:,} rows that are later than the first shifted ones, of {column.name!r} "
            f"{_spelt(start, column)}, so that no model learns from the future."
        )
    return shifted, float(start)


def warn_unless_later(column: Column, source: np.ndarray, shifted: np.ndarray, notes: Notes) -> None:
    if n_later := np.count_nonzero(source > shifted.min(initial=np.inf)):
        notes.warn(
            f"The `ood_data` table starts at {column.name!r} {_spelt(shifted.min(), column)}, and "
            f"{n_later:,} source rows are later. Models will learn from them, so the shifted scores do not "
            "tell how well they predict the future."
        )


def point_to_time(domains: pd.Series, source: np.ndarray, shifted: np.ndarray, notes: Notes) -> None:
    """Where the domain looks like time, say what `time` would do better. The two masks mark rows."""
    if kind_of(domains) == "category" or not np.isfinite(times := _as_floats(domains))[shifted].any():
        return
    name, is_date = str(domains.name), kind_of(domains) == "date"
    if not (is_date or _NAME_OF_A_TIME.search(name) or are_years(times[np.isfinite(times)])):
        return
    if n_later := np.count_nonzero(times[source] > np.nanmin(times[shifted])):
        notes.warn(
            f"The domain {name!r} looks like time, and {n_later:,} source rows are later than the first "
            "shifted ones. Models will learn from the future, which flatters their shifted scores. Name it "
            "with `time` instead of `domain` to learn from earlier rows alone."
        )
    else:
        notes.append(
            f"The domain {name!r} looks like time, and a domain is never a feature. Name it with `time` "
            "instead of `domain` to let models follow its trend."
        )


def _as_floats(values: pd.Series) -> np.ndarray:
    return Column(str(values.name), kind_of(values)).values(values)


def _spelt(time: float, column: Column) -> str:
    return spell_time(time, column.kind == "date")
