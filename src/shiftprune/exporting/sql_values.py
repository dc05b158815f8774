"""What reading a column of any kind needs: its value as text, and the texts that mean a missing value."""

from shiftprune.encoding import Column
from shiftprune.exporting.sql_text import either, literal
from shiftprune.tables.values import MISSING, NOT_A_VALUE, tidy

# Columns of the first step. As lists after IN, they would cost DuckDB a join for each column that is read.
MISSING_LISTS = {
    name: literal("|".join(["", *sorted(texts), ""]))
    # DuckDB writes some NaNs with a sign.
    for name, texts in (("missing_levels", MISSING), ("missing_values", {*NOT_A_VALUE, "-nan"}))
}
_QUOTE_MARKS = ", ".join(map(literal, "'\""))


def is_filled(text: str, missing: str = "missing_values") -> str:
    return f"REPLACE({missing}, '|' || {text} || '|', '') = {missing}"


def as_text(value: str) -> str:
    """Under its own collation a text could have another lower case, as I has in Turkish."""
    return f"CAST({value} AS TEXT) " + either("", 'COLLATE "C"')


def is_text(value: str) -> str:
    return f"SUBSTR(CAST({either('QUOTE', 'TO_JSON')}({value}) AS TEXT), 1, 1) IN ({_QUOTE_MARKS})"


def spaces(column: Column) -> str:
    """The space, and any other blank characters that the column had in training."""
    return "".join(sorted({" ", *(each for each in "".join(column.written) if not tidy(each))}))


def trimmed(text: str, column: Column) -> str:
    return f"LOWER(TRIM({text}, {literal(spaces(column))}))"
