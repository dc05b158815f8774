"""The texts by which an export knows each level.

A model compares levels after Unicode case folding. An export can only put a value in lower case, which in
SQLite and ONNX Runtime changes just A to Z. So it lists each text that a level may then have.
"""

import itertools
import math
import re
import string
from collections.abc import Iterator

from shiftprune.encoding import Column
from shiftprune.tables.numerals import number_in

_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
# Pieces of a folded text, and what else folds to them besides their capitals.
_UNFOLDED = {
    "ss": "\N{LATIN SMALL LETTER SHARP S}",
    "i\N{COMBINING DOT ABOVE}": "\N{LATIN CAPITAL LETTER I WITH DOT ABOVE}",
    "\N{GREEK SMALL LETTER MU}": "\N{MICRO SIGN}",
    "\N{GREEK SMALL LETTER SIGMA}": "\N{GREEK SMALL LETTER FINAL SIGMA}",
}
_PIECE = re.compile("|".join([*_UNFOLDED, "."]), re.DOTALL)
_MOST_MIXTURES = 32


def level_texts(column: Column) -> dict[str, int]:
    """Lower-case texts with their positions in `all_levels`. The empty text stands for a missing value."""
    column = column.all_levels
    positions = {"": column.slot("")}
    for position, level in enumerate(column.levels):
        for text in _letter_cases(level):
            positions |= dict.fromkeys([text.translate(_ASCII_LOWER), text.lower()], position)
    for level in column.levels:
        for text in _as_typed(level):
            positions.setdefault(text, column.slot(text))
    return {text: position for text, position in positions.items() if position < len(column.levels)}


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
    forms = dict.fromkeys([piece, piece.upper().translate(_ASCII_LOWER), _UNFOLDED.get(piece, piece)])
    return [form for form in forms if form.casefold() == piece]


def _as_typed(level: str) -> list[str]:
    """What a level such as `7` or `true` reads as, once a database has stored it as a number or a truth."""
    if (number := number_in(level)) is None:
        return []
    whole = [str(int(number))] if number.is_integer() else []
    return [repr(number), *whole, *{0.0: ["false"], 1.0: ["true"]}.get(number, [])]
