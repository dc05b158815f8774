"""Which rows a domain column marks as shifted."""

import operator
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from shiftprune.runtime.errors import InputError, unknown
from shiftprune.tables.dates import months_named, to_days
from shiftprune.tables.spellings import ParsedColumn, Resolver
from shiftprune.tables.values import ColumnKind, kind_of, levels_of, listed, text_of
from shiftprune.targets.labels import matching_key

_CONDITION = re.compile(r"(>=|<=|!=|>|<)\s*(.+)")
_RANGE = re.compile(r"(.+?) ?\.\. ?(.+)")
_COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}


def shifted_rows(domains: pd.Series, ood: Sequence[Any], *, strict: bool = True) -> np.ndarray:
    """Mark the rows that match any of `ood`: values, or conditions like `>=2020`, `2001..2003` or `!=north`.

    A range includes both its ends. With `strict`, a value that no row has is an error.
    """
    codes, keys = levels_of(domains)
    shifted = np.zeros(len(domains), bool)
    excepted = []

    def rows_of(value: Any) -> np.ndarray:
        if text_of(value).casefold() not in keys and (ends := _RANGE.fullmatch(text_of(value))):
            return _beyond(domains, ">=", ends[1]) & _beyond(domains, "<=", ends[2])
        if kind_of(domains) == "date" and text_of(value):
            if (place := _place_in_span(domains, text_of(value))) is not None:
                return place == 0
            return _beyond(domains, ">=", text_of(value)) & _beyond(domains, "<=", text_of(value))
        if (key := matching_key(value, keys)) is not None:
            return codes == keys.index(key)
        if strict:
            remedy = "Give `ood` once for each value, or a threshold such as '>=2020'."
            values = sorted({text_of(level) for level in domains.unique()} - {""})
            raise unknown(f"`ood` value of column {domains.name!r}:", value, values, remedy)
        return np.zeros(len(domains), bool)

    for value in ood:
        # A level may itself be spelt ">50".
        condition = None if text_of(value).casefold() in keys else _CONDITION.fullmatch(text_of(value))
        if condition is None:
            shifted |= rows_of(value)
        elif condition[1] == "!=":
            excepted.append(rows_of(condition[2]))
        else:
            shifted |= _beyond(domains, condition[1], condition[2])
    if excepted:
        shifted |= ~np.any(excepted, axis=0) & domains.notna().to_numpy()
    if strict and (shifted.all() or not shifted.any()):
        held = (
            f"holds {listed(key for key in keys if key)}"
            if kind_of(domains) == "category"
            else f"runs from {text_of(domains.min())} to {text_of(domains.max())}"
        )
        raise InputError(
            f"`ood` {listed(ood)} marks {'every' if shifted.any() else 'no'} row as shifted; column "
            f"{domains.name!r} {held}. Choose values that leave rows on both sides."
        )
    return shifted


def _beyond(domains: pd.Series, comparison: str, text: str) -> np.ndarray:
    kind = kind_of(domains)
    if kind == "date":
        if (place := _place_in_span(domains, text)) is not None:
            return _COMPARISONS[comparison](place, 0)
        days = to_days(domains)
        return _COMPARISONS[comparison](days if ":" in text else np.floor(days), _bound(text, kind, domains))
    if kind == "number":
        # A Python float compares in the column's own precision, so 0.1 equals a float32 0.1.
        return _COMPARISONS[comparison](domains.to_numpy(), _bound(text, kind, domains))
    parsed = ParsedColumn(domains, "number")
    if not parsed.spellings:
        raise InputError(
            f"`ood` '{comparison}{text}' needs numbers or dates, but column {domains.name!r} holds "
            f"{listed(parsed.strays()[0], 3)}. Give `ood` once for each shifted value."
        )
    return _COMPARISONS[comparison](Resolver().read(parsed), _bound(text, "number", domains))


def _place_in_span(dates: pd.Series, text: str) -> np.ndarray | None:
    """If `text` is a year, quarter or month: negative for dates before it, 0 in it and positive after it."""
    span = (int(text), 1, 12) if re.fullmatch(r"\d{4}", text) else months_named(text)
    if span is None:
        return None
    year, month, n_months = span
    months_since = (dates.dt.year - year) * 12 + dates.dt.month - month
    return np.floor(months_since.to_numpy(np.float64) / n_months)


def _bound(text: str, kind: ColumnKind, domains: pd.Series) -> float:
    parsed = ParsedColumn(pd.Series([text], name=domains.name), kind)
    if not parsed.spellings or (parsed.doubtful and (kind == "date" or "," in text)):
        example = "2024-01-31" if kind == "date" else "2020.5"
        raise InputError(
            f"Column {domains.name!r} holds {kind}s, so write `ood` like '>={example}', not {text!r}."
        )
    return float(Resolver().read(parsed)[0])
