"""Tables for the terminal."""

import sys
from collections.abc import Iterable
from shutil import get_terminal_size
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from shiftprune.report.parts.verdict import Verdict


def print_table(header: Iterable[object], rows: Iterable[Iterable[object]]) -> None:
    """Align plain text, so that no cell is cut short or read as markup."""
    lines = [[_printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())


def print_lines(lines: Iterable[str]) -> None:
    """Print sentences that quote the user's cells, which may hold control characters."""
    for line in lines:
        print(_printable(line))


def print_answer(verdict: "Verdict") -> None:
    """Only a terminal gets wrapped lines, so that a program finds each sentence whole."""
    print_lines(verdict.lines(max(60, get_terminal_size().columns) if sys.stdout.isatty() else None))
    print_lines(["", *verdict.details] if verdict.details else [])


def _printable(cell: object) -> str:
    text = f"{cell:.3f}" if isinstance(cell, float) else str(cell)
    return "".join(character if character.isprintable() else " " for character in text)
