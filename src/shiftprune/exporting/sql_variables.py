"""The first steps of a query, from raw columns to the variables `v0`, `v1` and so on."""

from collections.abc import Collection

from shiftprune.encoding import Column
from shiftprune.exporting.level_texts import level_texts
from shiftprune.exporting.raw_model import RawModel
from shiftprune.exporting.sql_text import case, double, identifier, literal
from shiftprune.tables.values import MISSING, NOT_A_VALUE

# The expression for each column of one SELECT, by its name.
Step = dict[str, str]

_MISSING_LEVELS = ", ".join(map(literal, sorted(MISSING)))
# DuckDB writes some NaNs with a sign.
_MISSING_VALUES = ", ".join(map(literal, sorted({*NOT_A_VALUE, "-nan"})))
# Some engines drop its dot in lower case.
_DOTTED_I = "\N{LATIN CAPITAL LETTER I WITH DOT ABOVE}"
_DAYS_FROM_MARCH_OF_YEAR_0_TO_1970 = 719_468
_SECONDS_A_DAY = 86_400


def variable_steps(model: RawModel, used: Collection[int]) -> list[Step]:
    n_columns = len(model.columns)
    read = {at: model.columns[at] for at in sorted({variable % n_columns for variable in used})}
    steps = [
        {f"v{at}": _cell(column) for at, column in read.items()},
        {f"v{at}": _variable(f"v{at}", column) for at, column in read.items()},
    ]
    if rated := [at for at in read if n_columns + at in used]:
        steps.append({name: name for name in steps[-1]})
        for at in rated:
            *rates, other = map(literal, model.rates(at))
            steps[-1][f"v{n_columns + at}"] = double(case(enumerate(rates), other, f"v{at}"))
    return steps


def _cell(column: Column) -> str:
    """A number; the text of a date; or a level in lower case, which is empty for a missing value."""
    value = f"source.{identifier(column.name)}"
    text = f"TRIM(CAST({value} AS TEXT))"
    if column.kind == "category":
        is_missing, dotted = f"{value} IS NULL OR {text} IN ({_MISSING_LEVELS})", _DOTTED_I.casefold()
        if any(dotted in level for level in column.all_levels.levels):
            text = f"REPLACE({text}, {literal(_DOTTED_I)}, {literal(dotted)})"
        return case([(is_missing, "''")], f"LOWER({text})")
    in_utc = f"REPLACE(REPLACE(REPLACE({text}, '+00:00', ''), '+00', ''), 'Z', '')"
    is_missing = f"LOWER({text}) IN ({_MISSING_VALUES})"
    return case([(is_missing, "NULL")], double(value) if column.kind == "number" else in_utc)


def _variable(name: str, column: Column) -> str:
    if column.kind == "category":
        positions = ((literal(text), position) for text, position in level_texts(column).items())
        return case(positions, len(column.all_levels.levels), name)
    if column.kind == "date":
        return case([(f"{name} LIKE '____-__-__%'", _days(name))], double(name))
    return name


def _days(name: str) -> str:
    """Days since 1970 from text like 2024-01-31 10:30:00. The engines have no date function in common."""

    def field(start: int, length: int) -> str:
        return f"CAST(SUBSTR({name}, {start}, {length}) AS INTEGER)"

    def clock(start: int, length: int) -> str:
        text = f"NULLIF(SUBSTR({name}, {start}, {length}), '')"
        return f"COALESCE({double(text)}, 0)"

    def quotient(number: str, divisor: int) -> str:
        return f"({number} - {number} % {divisor}) / {divisor}"

    # Years that start in March have their leap day last.
    year, month = f"({field(1, 4)} - {case([(f'{field(6, 2)} < 3', 1)], 0)})", f"(({field(6, 2)} + 9) % 12)"
    leap_days = f"{quotient(year, 4)} - {quotient(year, 100)} + {quotient(year, 400)}"
    day_of_year = f"{quotient(f'(153 * {month} + 2)', 5)} + {field(9, 2)} - 1"
    days = double(f"365 * {year} + {leap_days} + {day_of_year} - {_DAYS_FROM_MARCH_OF_YEAR_0_TO_1970}")
    seconds = f"3600 * {clock(12, 2)} + 60 * {clock(15, 2)} + {clock(18, 12)}"
    return f"({days} * {_SECONDS_A_DAY} + {seconds}) / {_SECONDS_A_DAY}"
