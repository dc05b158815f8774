"""The texts by which an export knows each level.

A model compares levels after Unicode case folding. An export can only put a value in lower case, which in
most engines changes just A to Z. So it lists each text that a level may then have.
"""

import itertools
import math
import re
from collections.abc import Iterator

from shiftprune.encoding import Column
from shiftprune.tables.numerals import number_in
from shiftprune.tables.values import MISSING
from shiftprune.tables.written import ASCII_LOWER

# Pieces of a folded text, and what else folds to them besides their capitals.
_UNFOLDED = {
    "ss": "\N{LATIN SMALL LETTER SHARP S}",
    "i\N{COMBINING DOT ABOVE}": "\N{LATIN CAPITAL LETTER I WITH DOT ABOVE}",
    "\N{GREEK SMALL LETTER MU}": "\N{MICRO SIGN}",
    "\N{GREEK SMALL LETTER SIGMA}": "\N{GREEK SMALL LETTER FINAL SIGMA}",
}
_PIECE = re.compile("|".join([*_UNFOLDED, "."]), re.DOTALL)
_MOST_MIXTURES = 32
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d(t[\d:.+-]+)?")


def level_texts(column: Column, trimmed: str = "") -> dict[str, int]:
    """Lower-case texts with their positions in `all_levels`. The empty text stands for a missing value.

    `trimmed` is the characters that the export takes off both ends of a value.
    """
    written, column = column.written, column.all_levels
    positions = {"": column.slot("")}
    for position, level in enumerate(column.levels):
        for text in _letter_cases(level):
            positions |= dict.fromkeys(lower_cases(text), position)
    for text in written:
        if text.strip(trimmed) not in MISSING:
            for lower in lower_cases(text.strip(trimmed)):
                positions.setdefault(lower, column.slot(text))
    for level in column.levels:
        for text in _as_typed(level):
            positions.setdefault(text, column.slot(text))
    for position, level in enumerate(column.levels):
        if moment := _MOMENT.fullmatch(level):
            positions.setdefault(level.replace("t", " ") if moment[1] else f"{level} 00:00:00", position)
    return {text: position for text, position in positions.items() if position < len(column.levels)}


def decimal_texts(column: Column) -> dict[str, int]:
    """The levels that are numbers, as a DECIMAL column has them once their last zeros are taken off."""
    numbers = (number_in(level) for level in column.all_levels.levels if level not in ("true", "false"))
    texts = [repr(number) for number in numbers if number is not None and "e" not in repr(number)]
    # With more zeros, a number that two codes share, as `250.1` and `250.10` do, is neither of them.
    positions = {text.rstrip("0"): column.all_levels.slot(f"{text}000") for text in texts}
    return {text: at for text, at in positions.items() if at < len(column.all_levels.levels)}


def lower_cases(text: str) -> list[str]:
    """What engines make of a text: one knows only A to Z, and another goes letter by letter."""
    return list(dict.fromkeys([text.translate(ASCII_LOWER), "".join(map(str.lower, text))]))


def _letter_cases(level: str) -> Iterator[str]:
    """Every mixture of cases if there are few, and otherwise the usual ones."""
    choices = [_forms(piece) for piece in _PIECE.findall(level)]
    if math.prod(map(len, choices)) <= _MOST_MIXTURES:
        yield from map("".join, itertools.product(*choices))
        return
    # Going through capitals gives a Greek word its final sigma.
    for text in (level, level.upper().lower(), level.replace("ss", _UNFOLDED["ss"])):
        cases = (text, text.upper(), text.title(), text.capitalize())
        yield from (each for each in cases if each.casefold() == level)


def _forms(piece: str) -> list[str]:
    forms = dict.fromkeys([piece, piece.upper().translate(ASCII_LOWER), _UNFOLDED.get(piece, piece)])
    return [form for form in forms if form.casefold() == piece]


def _as_typed(level: str) -> list[str]:
    """What a level such as `7` or `true` reads as, once a database has stored it as a number or a truth."""
    if (number := number_in(level)) is None:
        return []
    whole = [str(int(number))] if number.is_integer() else []
    return [repr(number), *whole, *{0.0: ["false"], 1.0: ["true"]}.get(number, [])]
