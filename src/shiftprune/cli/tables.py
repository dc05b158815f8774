"""Tables for the terminal."""

from collections.abc import Iterable, Sequence


def print_table(header: Iterable[object], rows: Iterable[Iterable[object]]) -> None:
    """Align plain text, so that no cell is cut short or read as markup."""
    lines = [[_printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    print("\n".join(_aligned(line, widths) for line in lines))


def _aligned(line: Sequence[str], widths: Sequence[int]) -> str:
    return "  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip()


def _printable(cell: object) -> str:
    text = f"{cell:.3f}" if isinstance(cell, float) else str(cell)
    return "".join(character if character.isprintable() else " " for character in text)
