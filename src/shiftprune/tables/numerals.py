"""Numbers as people write them: either decimal mark, grouped thousands, currencies and percentages."""

import re
from collections.abc import Sequence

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


def read_numbers(texts: list[str]) -> dict[str, np.ndarray]:
    """Read tidy texts with each decimal mark. What is not a number under a mark is NaN there."""
    written = values = pa.array(texts, pa.large_string())
    if _matches(values, r"[^\d.,eE+-]|\d-$").any():
        for pattern, replacement in _RESPELLINGS:
            values = pc.replace_substring_regex(values, pattern, replacement)
    scale = np.where(_matches(written, "%$"), 100, 1)
    return {POINT: _read(values, ".", ",") / scale, COMMA: _read(values, ",", ".") / scale}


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


def _read(values: pa.Array, decimal: str, thousands: str) -> np.ndarray:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{thousands}_]\d{{2,3}})*[{thousands}_]\d{{3}})"
    number = rf"(?i)^[+-]?(({whole}([{decimal}]\d*)?|[{decimal}]\d+)(e[+-]?\d+)?|inf|infinity)$"
    values = pc.if_else(pc.match_substring_regex(values, number), values, None)
    for old, new in ((thousands, ""), ("_", ""), ("+", ""), (decimal, ".")):
        values = pc.replace_substring(values, old, new)
    return values.cast(pa.float64()).to_numpy(zero_copy_only=False)


def _matches(values: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(values, pattern).fill_null(False).to_numpy(zero_copy_only=False)
