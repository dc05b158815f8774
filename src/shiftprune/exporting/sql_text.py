"""Pieces of SQL. Users' text enters a query only through `identifier` and `literal`."""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction

import numpy as np

from shiftprune.runtime.errors import InputError

# Engines limit the depth of an expression, and each plus sign adds a level.
_TERMS_IN_A_GROUP = 30
# In units of the last bit, the most by which 17 digits can miss a double.
_SAFE_ERROR = 0.45
DIGITS = "0123456789"
EITHER_EXPLAINED = "-- /*/**/a--*/b is a in SQLite, and b in DuckDB and PostgreSQL, whose comments nest."

# The expression for each column of one SELECT, by its name.
Step = dict[str, str]


def identifier(name: str) -> str:
    if not name:
        raise InputError("A name in SQL cannot be empty. Check `table` and `keep`.")
    return _quoted(name, '"')


def literal(value: object) -> str:
    if isinstance(value, bool | np.bool_):
        return "TRUE" if value else "FALSE"
    if isinstance(value, int | np.integer):
        return str(value)
    if isinstance(value, float | np.floating):
        # Without an exponent, DuckDB reads a decimal of fixed precision.
        text = repr(float(value))
        return text if "e" in text else f"{text}e0"
    # Python's drivers for PostgreSQL take a percent sign for a placeholder, even in quotes.
    parts = [_quoted(part, "'") for part in str(value).split("%")]
    return f" || {either('CHAR', 'CHR')}(37) || ".join(parts)


def either(in_sqlite: str, elsewhere: str) -> str:
    """SQL that differs by engine. Both parts lie in comments, so neither may hold a user's text."""
    return f"/*/**/{in_sqlite}--*/{elsewhere}\n    "


def replaced(text: str, replacements: Iterable[tuple[str, str]]) -> str:
    for old, new in replacements:
        text = f"REPLACE({text}, {literal(old)}, {literal(new)})"
    return text


def contains(text: str, part: str) -> str:
    return f"{replaced(text, [(part, '')])} <> {text}"


def double(expression: str) -> str:
    return f"CAST({expression} AS DOUBLE PRECISION)"


def case(
    branches: Iterable[tuple[object, object]], otherwise: object = "NULL", subject: str = "", gap: str = " "
) -> str:
    whens = [f"WHEN {test} THEN {result}" for test, result in branches]
    end = "END" if otherwise == "NULL" else f"ELSE {otherwise} END"
    return gap.join([f"CASE {subject}" if subject else "CASE", *whens, end]) if whens else str(otherwise)


def comparison(name: str, bound: float, is_above: bool, holds_if_missing: bool) -> str:
    if np.isinf(bound):
        tests = [f"{name} IS NOT NULL"] * bool((bound < 0) == is_above)
    else:
        tests = [f"{name} {'>' if is_above else '<='} {_exactly(float(bound))}"]
    return " OR ".join(tests + [f"{name} IS NULL"] * bool(holds_if_missing)) or "1 = 0"


def _exactly(number: float) -> str:
    """SQLite can misread the last bit of a number whose fewest digits lie midway between two doubles."""
    digits = repr(number).removesuffix(".0")
    if abs(Fraction(digits) - Fraction(number)) > _SAFE_ERROR * math.ulp(math.nextafter(number, 0)):
        digits = f"{number:.17g}"
    return digits if "e" in digits else f"{digits}e0"


def interpolation(name: str, knots: np.ndarray, values: np.ndarray, gap: str = " ") -> str:
    """As `np.interp`. If there is one more value than knots, that is for NULL."""
    branches = [(f"{name} IS NULL", literal(value)) for value in values[len(knots) :]]
    branches.append((f"{name} <= {literal(knots[0])}", literal(values[0])))
    for low, high, start, end in zip(knots, knots[1:], values, values[1:], strict=False):
        line = f"{literal(start)} + ({name} - {literal(low)}) * {literal((end - start) / (high - low))}"
        branches.append((f"{name} < {literal(high)}", line))
    return case(branches, literal(values[len(knots) - 1]), gap=gap)


def total(terms: Sequence[str]) -> str:
    if len(terms) <= _TERMS_IN_A_GROUP:
        return "\n    + ".join(terms)
    starts = range(0, len(terms), _TERMS_IN_A_GROUP)
    return total([f"({total(terms[start : start + _TERMS_IN_A_GROUP])})" for start in starts])


def _quoted(text: str, mark: str) -> str:
    if "\0" in text:
        raise InputError(f"SQL cannot hold the NUL character in {text[:60]!r}. Remove it, or export ONNX.")
    return mark + text.replace(mark, 2 * mark) + mark
