"""Whether a column of text is numbers or dates, despite a shared unit or a few stray values."""

import re

import numpy as np
import pandas as pd

from shiftprune.tables.dates import from_days, read_dates
from shiftprune.tables.notes import Notes
from shiftprune.tables.numerals import codes_among, is_lettered_code, read_numbers
from shiftprune.tables.spellings import ParsedColumn
from shiftprune.tables.units import count_units, without_unit
from shiftprune.tables.values import NOT_A_VALUE, ColumnKind, listed

_TEXTS_SAMPLED = 200
_FEWEST_VALUES_OF_A_MEASURE = 20
# Fewer whole numbers than this lose nothing as categories, as with "36 months" and "60 months".
_FEWEST_VALUES_WITH_A_UNIT = 10
_MOST_MIXED_UNITS = 4
_LARGEST_SHARE_OF_SLIPS = 0.05
# Among a few values, a word that is commoner than this is a level.
_LARGEST_SHARE_AMONG_LEVELS = 0.01
_FIRST_UNLIKELY_YEAR = "2040"
_FULL_YEAR = re.compile(r"\d{4}")
_CURRENCY = re.compile("[$€£¥₹]")


def parse_text(
    raw: pd.Series, texts: list[str], n_rows: np.ndarray, notes: Notes, *, literally: bool
) -> ParsedColumn | None:
    """The column as numbers or dates, or None if it is categories.

    `texts` are its different texts, and `n_rows` their rows. `literally` allows no unit and no stray.
    """
    filled = [at for at, text in enumerate(texts) if text.casefold() not in NOT_A_VALUE]
    texts, n_rows = [texts[at] for at in filled], n_rows[filled]
    kind, unit = _apparent_kind(texts), ""
    if kind == "category" and not literally and (unit := _shared_unit(str(raw.name), texts, n_rows, notes)):
        kind = _apparent_kind([without_unit(text, unit) for text in texts])
    if kind == "category":
        return None
    strict = ParsedColumn(raw, kind, unit)
    parsed = strict if strict.spellings else _despite_strays(raw, strict, notes, literally)
    if parsed:
        _report_doubts(parsed, notes)
    return parsed


def has_few_strays(parsed: ParsedColumn) -> bool:
    is_measure = len(parsed.texts) >= _FEWEST_VALUES_OF_A_MEASURE
    largest_share = _LARGEST_SHARE_OF_SLIPS if is_measure else _LARGEST_SHARE_AMONG_LEVELS
    return parsed.n_skipped <= max(1, largest_share * parsed.n_filled)


def _sample(texts: list[str]) -> list[str]:
    return texts[:: len(texts) // _TEXTS_SAMPLED + 1]


def _apparent_kind(texts: list[str]) -> ColumnKind:
    """What most of a column's different texts look like. Reading them all then confirms it or not."""

    def mostly(by_spelling: dict[str, np.ndarray]) -> bool:
        return bool(np.mean(~np.isnan(np.fmax(*by_spelling.values()))) > 0.5)

    if texts and mostly(read_numbers(_sample(texts))):
        # A stray such as 01-Feb, which a spreadsheet made of 1.2, is no sign of codes.
        padded = codes_among(texts)
        return "category" if any(map(is_lettered_code, padded)) or _has_numbers(padded) else "number"
    return "date" if texts and mostly(read_dates(_sample(texts))) else "category"


def _has_numbers(texts: list[str]) -> bool:
    return bool(np.isfinite(np.fmax(*read_numbers(texts).values())).any())


def _shared_unit(name: str, texts: list[str], n_rows: np.ndarray, notes: Notes) -> str:
    """The unit of most rows. Without one, a mix of a few units is warned of."""
    sample = _sample(texts)
    if count_units(sample, [1] * len(sample)).total() <= len(sample) / 2:
        return ""
    units = count_units(texts, n_rows.tolist()).most_common(_MOST_MIXED_UNITS)
    (unit, n_with_it), n_with_any = units[0], sum(count for _, count in units)
    n_slips = _LARGEST_SHARE_OF_SLIPS * n_rows.sum()
    if n_with_any - n_with_it <= max(1, n_slips) and n_with_it > n_rows.sum() / 2:
        has_fractions = any(re.search(r"\d[.,]\d", text) for text in sample)
        is_varied = len(texts) >= min(_FEWEST_VALUES_WITH_A_UNIT, n_rows.sum() / 2)
        return unit if is_varied or has_fractions else ""
    if len(texts) >= _FEWEST_VALUES_OF_A_MEASURE and len(units) > 1 and n_with_any >= 0.9 * n_rows.sum():
        notes.warn(
            f"Column {name!r} holds numbers in different units, {listed(dict(units))}, so it is read as "
            "categories. Convert them to one unit to have it read as numbers, or name it with `categorical`."
        )
    return ""


def _despite_strays(
    raw: pd.Series, parsed: ParsedColumn, notes: Notes, literally: bool
) -> ParsedColumn | None:
    """The column with its strays as missing values, if they are few and no codes. Says what it does."""
    name, kind, (strays, share) = parsed.name, parsed.kind, parsed.strays()
    is_measure = len(parsed.texts) >= _FEWEST_VALUES_OF_A_MEASURE
    lenient = ParsedColumn(raw, kind, parsed.unit, skip_strays=True)
    if is_measure and not lenient.skipped:
        raise parsed.refusal(strays[0])
    # Among a few values, a common one with a digit in it is a level, as in 0, 1, 2 and 3+.
    are_levels = share > _LARGEST_SHARE_OF_SLIPS and all(re.search(r"\d", text) for text in strays)
    if (share >= 0.5 and not parsed.unit) or (are_levels and not is_measure):
        return None
    if kind == "number" and _are_codes(strays, parsed):
        notes.warn(
            f"Column {name!r} holds codes such as {listed(strays, 3)} among numbers, so it is read as "
            "categories. Name it with `categorical` to say so."
        )
        return None
    if has_few_strays(lenient) and lenient.spellings and not literally:
        notes.warn(f"{lenient.skipping} If it is categories, name it with `categorical`.")
        return lenient
    notes.warn(
        f"Column {name!r} holds {kind}s but also {listed(strays)}, so it is read as categories. "
        f"Correct or empty those cells to have it read as {kind}s, or name it with `categorical`."
    )
    return None


def _are_codes(strays: list[str], parsed: ParsedColumn) -> bool:
    """A single lettered value among fractions is a slip; among whole numbers it may be the rule."""
    has_fractions = any("." in text or "," in text for text in parsed.texts)
    is_alone = len(strays) == 1 and (has_fractions or bool(parsed.unit))
    return not is_alone and sum(map(is_lettered_code, strays)) > len(strays) / 2


def _report_doubts(parsed: ParsedColumn, notes: Notes) -> None:
    name, texts = parsed.name, parsed.texts
    if parsed.kind == "date":
        short = [text for text in texts if not _FULL_YEAR.search(text)]
        moments = from_days(read_dates(short)[parsed.spellings[0]])
        if len(late := np.flatnonzero(moments >= np.datetime64(_FIRST_UNLIKELY_YEAR))):
            notes.warn(
                f"Column {name!r} holds {short[late[0]]!r}, which was read as a day of "
                f"{moments[late[0]].astype('datetime64[Y]')}. If it is a century earlier, "
                "write years in full."
            )
        return
    bare = [text for text in texts if text[-1:].isdigit()]
    if any(text.endswith("%") for text in texts) and (np.fmin(*read_numbers(bare).values()) > 1).any():
        notes.warn(
            f"Column {name!r} has numbers with and without a percent sign: 12% was read as 0.12, "
            "and 12 as 12. If they mean the same, write them alike."
        )
    if len(currencies := sorted(set(_CURRENCY.findall("".join(texts))))) > 1:
        notes.warn(
            f"Column {name!r} has amounts in {listed(currencies)}, which were read as if they were one "
            "currency. Convert them to one."
        )
    if parsed.unit:
        notes.append(
            f"Column {name!r} is read as numbers in {parsed.unit!r}, also where a number has no unit. "
            "If it is categories, name it with `categorical`."
        )
