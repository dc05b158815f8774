"""How a column's values were written, which an export must know to read the same table."""

import string
from collections.abc import Iterable
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from shiftprune.tables.values import NOT_A_VALUE, key_of, kind_of

DURATION = "1 day 11:11:11"
COMPACT_DATE = "11111111"
ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)

_MOST_SHAPES = 200
_AMOUNT_AND_UNIT = r"(?s)^(?P<amount>[^\pL°²³/]*)(?P<unit>.*)$"
_PLAIN_NUMBER = r"(?i)^ *[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)? *$|^ *[+-]?inf(inity)? *$"
_PLAIN_DATE = r"(?i)^ *\d{4}-\d\d-\d\d([t ]\d\d:\d\d(:\d\d(\.\d+)?)?(z|[+-]\d\d(:?\d\d)?)?)? *$"
_DIGITS = ((r"\d", "1"), (r"[^\P{Nd}1]", "\N{FULLWIDTH DIGIT ONE}"))
_DATE_WORDS = (
    (r"(mon|tue|wed|thu|fri|sat|sun)([a-z]?)[a-z]*", r"mon\2"),
    (r"mon[a-z]", "monday"),
    (r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)([a-z]?)[a-z]*", r"jan\2"),
    (r"jan[a-z]", "january"),
    (r"1(st|nd|rd)", "1th"),
    (r"(:11\.)1+", r"\11"),
)


def written_forms(given: pd.Series, typed: pd.Series, unit: str = "") -> tuple[str, ...]:
    """What typing a column lost: the odd spellings of its levels, or the shapes of its numbers or dates.

    A shape is no value of the table: its digits are all 1, its month is January and its day Monday.
    """
    kind = kind_of(typed)
    if given.dtype.kind == "m":
        return (DURATION,)
    if kind_of(given) != "category":
        return (COMPACT_DATE,) * (kind != kind_of(given))
    if kind == "category":
        return () if typed is given else odd_spellings(given.unique())
    missing = odd_spellings(given[typed.isna()].unique())
    blanks = [text for text in missing if key_of(text) in NOT_A_VALUE and text.strip(" ") != text.strip()]
    texts = pa.array([each for each in given[typed.notna()].unique() if isinstance(each, str)], pa.string())
    is_plain = pc.match_substring_regex(texts, _PLAIN_DATE if kind == "date" else _PLAIN_NUMBER)
    texts = texts.filter(pc.invert(is_plain))
    if kind == "date":
        shapes = _replaced(pc.utf8_lower(_replaced(texts, _DIGITS)), _DATE_WORDS)
    elif unit:
        amounts, units = pc.extract_regex(texts, _AMOUNT_AND_UNIT).flatten()
        shapes = pc.binary_join_element_wise(_number_shapes(amounts), units, "")
    else:
        shapes = _number_shapes(texts)
    commonest = shapes.to_pandas().value_counts().index[:_MOST_SHAPES]
    return tuple(sorted({*commonest, *blanks}))


def odd_spellings(values: Iterable[object]) -> tuple[str, ...]:
    """The texts that differ from their key by more than the capitals A to Z."""
    texts = (str(value) for value in values if isinstance(value, str | Decimal))
    return tuple(sorted(text for text in texts if text.translate(ASCII_LOWER) != key_of(text)))


def _number_shapes(texts: pa.Array) -> pa.Array:
    return _replaced(texts, (*_DIGITS, ("1{5,}", "1111")))


def _replaced(texts: pa.Array, replacements: Iterable[tuple[str, str]]) -> pa.Array:
    for pattern, replacement in replacements:
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    return texts
