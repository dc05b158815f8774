"""How many rows a header has: one as a rule, but none in many data sets and three in a survey's export."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from shiftprune.runtime.errors import ShiftPruneWarning
from shiftprune.tables.files.layout import Row, n_filled
from shiftprune.tables.values import NOT_A_VALUE, key_of, text_of

_ROWS_JUDGED = 60
_FEWEST_ROWS_TO_JUDGE = 5
_MOST_FURTHER_ROWS = 3
_FIGURES = re.compile(r"\W*(\d[\d\W]*([et][+-]?\d[\d\W]*z?)?|inf(inity)?)")
_QUALTRICS = '{"importid":'


@dataclass
class _ColumnSample:
    """The filled values of a column in the first rows."""

    cells: list[str]

    @cached_property
    def holds_figures(self) -> bool:
        n_figures = sum(bool(_FIGURES.fullmatch(value)) for value in self.cells)
        return n_figures >= max(_FEWEST_ROWS_TO_JUDGE, 0.9 * len(self.cells))

    @cached_property
    def holds_levels(self) -> bool:
        return not self.holds_figures and 0 < len(set(self.cells)) <= len(self.cells) / 2

    def is_near(self, value: str) -> bool:
        """Whether a figure is of the column's size. Dates and the like count as near."""
        try:
            number, numbers = float(value), [float(other) for other in self.cells]
        except ValueError:
            return True
        span = max(numbers) - min(numbers)
        return min(numbers) - span <= number <= max(numbers) + span


def read_header(rows: Sequence[Row], source: str, notes: list[str]) -> tuple[list[str] | None, int]:
    """Judge `rows`, of which the first spans the table, and tell of anything unusual.

    Returns:
        Names for the columns if the file has none, and how many of `rows` are not data.
    """
    keys = [[_key(value) for value in row] for row in rows[:_ROWS_JUDGED]]
    names, n_rows = None, 1 + _n_further_rows(keys)
    if n_rows > 1:
        notes.append(
            f"Skipped {n_rows - 1} more header row{'s' * (n_rows > 2)} of {source}, such as questions or "
            f"units, starting with {next((str(value)[:60] for value in rows[1] if n_filled([value])), '')!r}."
        )
    elif _is_data(keys):
        names, n_rows = numbered_names(len(rows[0])), 0
        notes.append(
            f"{source} has no header: its first row is data, so its columns are named {names[0]!r} to "
            f"{names[-1]!r}."
        )
    if n_rows != 1:
        warnings.warn(notes[-1], ShiftPruneWarning, stacklevel=2)
    return names, n_rows


def numbered_names(n_columns: int) -> list[str]:
    return [f"column {position + 1}" for position in range(n_columns)]


def headerless_hint(names: Sequence[object]) -> str:
    """What to add to a message that a column was not found."""
    if len(names) < 2 or list(names) != numbered_names(len(names)):
        return ""
    return f"The file has no header: add a row of names, or name a column by its place, as {names[-1]!r}."


def _key(value: object) -> str:
    key = key_of(text_of(value))
    return "" if key in NOT_A_VALUE else key


def _beside_columns(row: list[str], below: list[list[str]]) -> list[tuple[str, _ColumnSample]]:
    """Each filled value of `row`, with what its column holds further down."""
    others = [other for other in below if other != row]
    return [
        (value, _ColumnSample([other[at] for other in others if at < len(other) and other[at]]))
        for at, value in enumerate(row)
        if value
    ]


def _is_data(rows: list[list[str]]) -> bool:
    """Whether the first row has figures where its columns do, and levels that occur again below."""
    if len(rows) <= _FEWEST_ROWS_TO_JUDGE or len(rows[0]) < 2:
        return False
    pairs = _beside_columns(rows[0], rows[1:])
    figures = [(value, column) for value, column in pairs if column.holds_figures]
    if not all(_FIGURES.fullmatch(value) for value, _ in figures):
        return False
    if recurs := [value in column.cells for value, column in pairs if column.holds_levels]:
        return sum(recurs) > len(recurs) / 2 or (bool(figures) and sum(recurs) == len(recurs) / 2)
    # Names may be numbers too: positions, years or wavelengths.
    counts_up = [value for value, _ in figures] in (
        [str(first + step) for step in range(len(figures))] for first in (0, 1)
    )
    n_near = sum(column.is_near(value) for value, column in figures)
    return not counts_up and n_near > 0.8 * len(figures)


def _n_further_rows(rows: list[list[str]]) -> int:
    """How many rows under the names hold words where their columns hold figures, and nothing that recurs."""
    candidates = rows[1 : 1 + _MOST_FURTHER_ROWS]
    for count, row in enumerate(candidates, start=1):
        if any(row) and all(value.startswith(_QUALTRICS) for value in row if value):
            return count
    for count, row in enumerate(candidates):
        pairs = _beside_columns(row, rows[1 + _MOST_FURTHER_ROWS :])
        over_figures = [value for value, column in pairs if column.holds_figures]
        n_unusual = len(over_figures) + sum(column.holds_levels for _, column in pairs)
        # One word may be a slip in a row of data, unless it is alone there.
        is_telling = n_unusual >= 2 or (len(pairs) == 1 and len(row) > 2)
        like_data = any(map(_FIGURES.fullmatch, over_figures)) or any(
            value in column.cells for value, column in pairs
        )
        if row == rows[0] or like_data or not over_figures or not is_telling:
            return count
    return len(candidates)
