"""Numbers as people write them: either decimal mark, grouped thousands, currencies and percentages."""

import re
from collections.abc import Sequence
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shiftprune.tables.values import MISSING, NOT_A_VALUE

POINT, COMMA = "decimal point", "decimal comma"

# Leading zeros mark a code, and so do more digits than a float can hold.
_CODE = r"^(0\d+|\d{16,}$)"
_LETTERED_CODE = re.compile(r"[A-Za-z]{1,3}-?\d[\dA-Za-z.-]*|\d{3,}[A-Z]|\d+[A-NP-Za-f]")
_MISSING_TEXTS = pa.array(sorted(MISSING))
# Accountants' negatives get a minus sign, currencies go, and spaces between thousands become "_".
_RESPELLINGS = (
    (r"^\((.*)\)$", r"-\1"),
    ("\N{MINUS SIGN}", "-"),
    (r"^([+-]?)[$€£¥₹] ?| ?[$€£¥₹%]$", r"\1"),
    (r"^([\d.,]+)-$", r"-\1"),
    ("(\\d)[ '\N{RIGHT SINGLE QUOTATION MARK}](\\d{3})\\b", r"\1_\2"),
    ("(_\\d{3})[ '\N{RIGHT SINGLE QUOTATION MARK}](\\d{3})\\b", r"\1_\2"),
)
_NEEDS_RESPELLING = r"[^\d.,eE+-]|\d-$"
_DECIMAL_AND_THOUSANDS = {POINT: (".", ","), COMMA: (",", ".")}


def read_numbers(texts: list[str]) -> dict[str, np.ndarray]:
    """Read tidy texts with each decimal mark. What is not a number under a mark is NaN there."""
    written = values = pa.array(texts, pa.large_string())
    if _matches(values, _NEEDS_RESPELLING).any():
        for pattern, replacement in _RESPELLINGS:
            values = pc.replace_substring_regex(values, pattern, replacement)
    scale = np.where(_matches(written, "%$"), 100, 1)
    return {mark: _read(values, mark) / scale for mark in (POINT, COMMA)}


def read_number(text: str) -> dict[str, float]:
    """`read_numbers` for one text, with only the marks that fit it."""
    scale, by_mark = 100 if text.endswith("%") else 1, {}
    if _compiled(_NEEDS_RESPELLING).search(text):
        for pattern, replacement in _RESPELLINGS:
            if _compiled(pattern).search(text):
                text = _compiled(pattern).sub(replacement, text)
    for mark in (POINT, COMMA):
        pattern, replacements = _grammar(mark)
        if _compiled(pattern).search(bare := text):
            for old, new in replacements:
                bare = bare.replace(old, new)
            by_mark[mark] = float(bare) / scale
    return by_mark


def plain_numbers(values: pa.Array, mark: str) -> np.ndarray | None:
    """Quickly read values that are all bare numbers or missing values, else None. Fractions need a `mark`."""
    missing = pc.is_in(values, _MISSING_TEXTS)
    if missing.true_count:
        values = pc.if_else(missing, None, values)
    if mark != POINT and pc.any(pc.match_substring(values, ".")).as_py():
        return None
    if mark == COMMA:
        values = pc.replace_substring(values, ",", ".")
    try:
        numbers = values.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None
    padded = pc.and_not(pc.starts_with(values, "0"), pc.starts_with(values, "0."))
    suspects = pc.or_kleene(
        pc.and_(padded, pc.greater(pc.binary_length(values), 1)), pa.array(numbers >= 1e15)
    )
    if suspects.true_count and has_codes(values.filter(suspects)):
        return None
    whole = (np.abs(numbers) < 2**53).all() and (numbers == np.trunc(numbers)).all()
    return numbers.astype(np.int64) if whole else numbers


def marks_shown(rows: Sequence[Sequence[str]]) -> set[str]:
    """The decimal marks that some column proves, by being all numbers under that mark alone.

    Whole columns are judged because one value can mislead: 192.168.100.200 looks like grouped thousands.
    """
    values = [(at, value.strip()) for row in rows for at, value in enumerate(row)]
    values = [(at, text) for at, text in values if text.casefold() not in NOT_A_VALUE]
    columns = np.array([at for at, _ in values], int)
    by_mark = read_numbers([text for _, text in values])
    unread = {mark: set(columns[np.isnan(numbers)].tolist()) for mark, numbers in by_mark.items()}
    return {mark for mark, other in ((POINT, COMMA), (COMMA, POINT)) if unread[other] - unread[mark]}


def has_codes(texts: pa.Array) -> bool:
    """Whether some texts would lose something by being read as numbers, as `007` would."""
    return bool(_matches(texts, _CODE).any())


def codes_among(texts: list[str]) -> list[str]:
    values = pa.array(texts, pa.large_string())
    return values.filter(_matches(values, _CODE)).to_pylist()


def is_lettered_code(text: str) -> bool:
    """Whether a text is like the diagnosis `V57` or the flat `12A`, rather than a mistyped number."""
    return bool(_LETTERED_CODE.fullmatch(text))


def number_in(text: str) -> float | None:
    """The number that a level turns into when software types it: `007` is 7 and `true` is 1."""
    if text in ("true", "false"):
        return float(text == "true")
    try:
        number = float(text)
    except ValueError:
        return None
    return number if abs(number) < 2**53 and "_" not in text else None


@cache
def _grammar(mark: str) -> tuple[str, tuple[tuple[str, str], ...]]:
    """The pattern of a number with this decimal mark, and the replacements that make it a bare one."""
    decimal, thousands = _DECIMAL_AND_THOUSANDS[mark]
    whole = rf"(\d+|[1-9]\d{{0,2}}([{thousands}_]\d{{2,3}})*[{thousands}_]\d{{3}})"
    number = rf"(?i)^[+-]?(({whole}([{decimal}]\d*)?|[{decimal}]\d+)(e[+-]?\d+)?|inf|infinity)$"
    return number, ((thousands, ""), ("_", ""), ("+", ""), (decimal, "."))


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """With digits and word ends as Arrow understands them."""
    return re.compile(pattern, re.ASCII)


def _read(values: pa.Array, mark: str) -> np.ndarray:
    pattern, replacements = _grammar(mark)
    values = pc.if_else(pc.match_substring_regex(values, pattern), values, None)
    for old, new in replacements:
        values = pc.replace_substring(values, old, new)
    return values.cast(pa.float64()).to_numpy(zero_copy_only=False)


def _matches(values: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(values, pattern).fill_null(False).to_numpy(zero_copy_only=False)
