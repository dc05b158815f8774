"""Numbers that are written with their unit, such as `103.5 bhp`."""

import re
from collections import Counter
from collections.abc import Sequence

from shiftprune.tables.values import NOT_A_VALUE

_WORD = r"(?:[^\W\d_]|[°²³])(?:[^\W\d_]|[°²³./-]|/100|[23]\b)*"
_AMOUNT = r"[$€£¥₹+\N{MINUS SIGN}-]{0,2}\.?\d(?:[\d.,']| \d{3})*|(?i:null|nan?|n/a|none|[-?])(?= )"
_WITH_UNIT = re.compile(rf"({_AMOUNT})( ?)(/?{_WORD}(?: {_WORD}){{0,2}})")
_ORDINAL = re.compile(r"(?i)(st|nd|rd|th)( |$)")
# Letters right after digits may be a code's, as in 12A or 1011AB, so only these count as a unit there.
_ATTACHED = re.compile(
    r"[gmshltkxy]|(?i:[kmcµμnd][gml]|[kmgt](b|w|wh|hz|bps)|(lb|hr|min|sec|yr|year|month|week|day|hour|pt)s?"
    r"|oz|ft|in|mi|yd|cc|hp|bhp|ps|rpm|bpm|mph|kph|kmh|mpg|kmpl|psi|bar|[kh]pa|mmhg|hz|ms|px|mp|mah|k?cal|db|ppm"
    r"|sq.*|[ck]?m[23]|eur|usd|gbp|kr)\.?|.*[°²³/].*"
)
_MILLI_OR_MEGA = re.compile(r"[mM](W|Wh|V|J|Pa)")


def count_units(texts: Sequence[str], n_rows: Sequence[int]) -> Counter[str]:
    """How many rows have each unit, under its commonest spelling. `n_rows` has those of each text."""
    spellings = Counter[str]()
    for text, count in zip(texts, n_rows, strict=True):
        found = _WITH_UNIT.fullmatch(text)
        if found and (found[2] or _ATTACHED.fullmatch(found[3])) and not _ORDINAL.match(found[3]):
            spellings[found[3]] += int(count)
    commonest: dict[str, str] = {}
    units = Counter[str]()
    for spelling, count in spellings.most_common():
        units[commonest.setdefault(_key(spelling), spelling)] += count
    return units


def without_unit(text: str, unit: str) -> str:
    """What a tidy text says before `unit`. Any other text, also one in another unit, stays as it is."""
    found = _WITH_UNIT.fullmatch(text)
    if found and _key(found[3]) == _key(unit):
        return "" if found[1].casefold() in NOT_A_VALUE else found[1]
    return "" if _key(text) == _key(unit) else text


def _key(unit: str) -> str:
    """Letter case, spaces, dots and a plural make no other unit."""
    if _MILLI_OR_MEGA.fullmatch(unit):
        return unit
    key = unit.casefold().replace(".", "").replace(" ", "")
    return key.removesuffix("s") if len(key) > 2 else key
