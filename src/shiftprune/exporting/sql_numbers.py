"""The steps that read a column of numbers, stored as numbers or written as in training."""

import re

from shiftprune.encoding import Column
from shiftprune.exporting.level_texts import lower_cases
from shiftprune.exporting.sql_text import DIGITS, Step, case, contains, double, either, literal, replaced
from shiftprune.exporting.sql_values import as_text, is_filled, is_text, trimmed
from shiftprune.tables.numerals import COMMA, POINT
from shiftprune.tables.values import NOT_A_VALUE, key_of
from shiftprune.tables.written import DURATION

_MEANINGS = {"(": "-", "\N{MINUS SIGN}": "-", "true": "1", "false": "0"}
_ORNAMENT = re.compile(r"true|false|[^\d.,e+-]")
_UNIT = re.compile(r"(?:[^\W\d]|[°/]).*", re.DOTALL)
# EPOCH counts 365.25 days a year, but DuckDB stores 360 days of pandas as one.
_SURPLUS_SECONDS_A_YEAR = 453_600


def number_steps(name: str, value: str, column: Column) -> list[Step]:
    if DURATION in column.written:
        return _duration_steps(name, value)
    as_stored = case([(is_filled(f"LOWER(TRIM(CAST({name} AS TEXT)))"), double(name))])
    if column.is_plain_number and not column.written and not column.spelling:
        return [{name: value}, {name: as_stored}]

    shapes = [shape for shape in column.written if key_of(shape) not in NOT_A_VALUE]
    text, is_written, scale = f"{name}_text", f"{name}_is_text", f"{name}_scale"
    lower = trimmed(text, column)
    bare = f"TRIM({replaced(lower, _ornaments(shapes, column.unit))})"
    has_percent = any("%" in shape for shape in shapes)
    number = f"{double(text)} / {scale}" if has_percent else double(text)
    carried = {name: name} | ({scale: scale} if has_percent else {})
    steps = [
        {name: value, text: as_text(value), is_written: is_text(value)},
        {
            name: case([(f"NOT {is_written}", as_stored)]),
            text: case([(f"{is_written} AND {is_filled(lower)} AND {is_filled(bare)}", bare)]),
        }
        | ({scale: case([(contains(text, "%"), 100)], 1)} if has_percent else {}),
    ]
    if any(shape.strip().endswith("-") for shape in shapes):
        unsigned = f"RTRIM({text}, '-')"
        steps.append(carried | {text: case([(f"{unsigned} <> {text}", f"'-' || {unsigned}")], text)})
    if column.spelling:
        steps.append(carried | {text: _with_point(text, column.spelling, shapes)})
    if column.has_strays:
        number = case([(_is_number(text), number)])
    return [*steps, {name: f"COALESCE({name}, {number})"}]


def _ornaments(shapes: list[str], unit: str) -> list[tuple[str, str]]:
    """Each unit, currency, bracket or space that the numbers came with, and what to put in its place."""
    units = {
        found[0].strip() for shape in [*shapes, f"{unit}s", unit] if unit and (found := _UNIT.search(shape))
    }
    amounts = [_UNIT.sub("", shape) if unit else shape for shape in shapes]
    words = {lower for each in units for lower in lower_cases(each)}
    marks = {mark for amount in amounts for mark in _ORNAMENT.findall(amount.lower())}
    return [(old, _MEANINGS.get(old, "")) for old in sorted(words | marks, key=lambda old: (-len(old), old))]


def _with_point(text: str, spelling: str, shapes: list[str]) -> str:
    decimal, thousands = ",." if spelling == COMMA else ".,"
    is_grouped = contains(text, decimal)
    if spelling == POINT or any(f"1{thousands}111" in shape for shape in shapes):
        is_grouped += f" OR SUBSTR({text}, LENGTH({text}) - 3, 1) = {literal(thousands)}"
    ungrouped = replaced(text, [(thousands, "")])
    return case([(is_grouped, replaced(ungrouped, [(",", ".")]) if spelling == COMMA else ungrouped)], text)


def _is_number(text: str) -> str:
    after_whole = f"LTRIM(LTRIM({text}, '+-'), '{DIGITS}')"
    has_fraction = f"SUBSTR({after_whole}, 1, 1) = '.'"
    after_fraction = case([(has_fraction, f"LTRIM(SUBSTR({after_whole}, 2), '{DIGITS}')")], after_whole)
    ends_well = f"RTRIM({text}, '{DIGITS}') <> {text} OR {after_whole} = '.'"
    starts_well = f"LTRIM({text}, '+-.{DIGITS}') <> LTRIM({text}, '+-.')"
    exponent = f"RTRIM({after_fraction}, '{DIGITS}')"
    return f"{starts_well} AND ({ends_well}) AND {exponent} IN ('', 'e', 'e+', 'e-')"


def _duration_steps(name: str, value: str) -> list[Step]:
    span = f"CAST({name} AS INTERVAL)"
    seconds = double(f"EXTRACT(EPOCH FROM {span}) - {_SURPLUS_SECONDS_A_YEAR} * EXTRACT(YEAR FROM {span})")
    read = case([(f"LTRIM({name}, '+-.e{DIGITS}') = ''", double(name))], either("NULL", seconds))
    return [{name: f"TRIM(CAST({value} AS TEXT))"}, {name: case([(is_filled(f"LOWER({name})"), read)])}]
