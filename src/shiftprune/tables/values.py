"""When two spellings are the same value, level or column name, and which values are missing."""

import datetime
import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any, Literal

import numpy as np
import pandas as pd

from shiftprune.runtime.errors import InputError, unknown

ColumnKind = Literal["number", "date", "category"]

# "None" is absent on purpose: it is often a real level. So are "Na" and "Nan", hence no case folding.
MISSING = frozenset({"", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "\\N"})
# Among numbers or dates these cannot be a level, so there they are missing too, in any letter case.
NOT_A_VALUE = frozenset(
    {text.casefold() for text in MISSING}
    | {"none", "unknown", "missing", "n.a.", ".", "-", "--", "\N{EN DASH}", "\N{EM DASH}"}
    | {"#value!", "#div/0!", "#num!", "#ref!", "#null!", "0000-00-00", "0000-00-00 00:00:00"}
)
# Full-width letters and digits become ordinary ones; byte-order marks and zero-width spaces go.
_PLAIN = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {0xFEFF: None, 0x200B: None}
_NO_NAME = re.compile(r"(Unnamed: \d+)?")


def kind_of(values: pd.Series) -> ColumnKind:
    if values.dtype.kind == "c":
        raise InputError(f"Complex data not supported: split column {values.name!r} into two real ones.")
    return "number" if values.dtype.kind in "iuf" else "date" if values.dtype.kind == "M" else "category"


def tidy(text: object) -> str:
    """Drop outer spaces and the invisible differences between equal texts."""
    text = str(text)
    return " ".join(
        (text if text.isascii() else unicodedata.normalize("NFC", text).translate(_PLAIN)).split()
    )


def key_of(text: object) -> str:
    """What names, levels and labels are compared by."""
    return tidy(text).casefold()


def column_name(position: int, header: object) -> str:
    """The tidy header. A column without one, which pandas calls `Unnamed: 2`, is named by its place."""
    return f"column {position + 1}" if _NO_NAME.fullmatch(tidy(header)) else tidy(header)


def text_of(value: Any) -> str:
    """Spell one value as a tidy file would, whatever type it arrived in. Missing is the empty text."""
    if type(value) is float:
        return "" if value != value else str(int(value)) if value.is_integer() else repr(value)
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    if isinstance(value, str):
        text = tidy(value)
        return "" if text in MISSING else text
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    if isinstance(value, float | np.floating | Decimal):
        return "" if math.isnan(value) else str(int(value) if float(value).is_integer() else value)
    if isinstance(value, datetime.datetime):
        return value.isoformat().removesuffix("T00:00:00")
    return str(value)


def distinct(raw: pd.Series) -> tuple[np.ndarray, list[Any]]:
    """Return `codes, values` such that `values[codes[i]]` is value `i`, so that work is done once a value."""
    try:
        codes, found = pd.factorize(raw)
    except (TypeError, NotImplementedError):
        raise InputError(
            f"Column {raw.name!r} holds lists or records. Give one number, date or text in each cell."
        ) from None
    values = found.tolist()
    if (missing := codes < 0).any():
        codes[missing] = len(values)
        values.append(None)
    return codes, values


def levels_of(raw: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Like `distinct`, but by key and in sorted order. Missing values have the empty key."""
    codes, values = distinct(raw)
    keys = [text_of(value).casefold() for value in values]
    places = {key: place for place, key in enumerate(sorted(set(keys)))}
    return np.array([places[key] for key in keys], np.int32)[codes], list(places)


def locate(
    wanted: Sequence[str], names: Iterable[object], source: str = "The table", hint: str = ""
) -> list[int]:
    """Find the position of each wanted column among `names`: spelt exactly, or else with the same key."""
    present = [str(name) for name in names]
    if present == list(wanted):
        return list(range(len(present)))
    by_key: dict[str, list[int]] = {}
    for position, name in enumerate(present):
        for key in {key_of(name), column_name(position, name).casefold()}:
            by_key.setdefault(key, []).append(position)
    taken = set(wanted)
    positions, absent = [], []
    for name in wanted:
        alike = by_key.get(key_of(name), [])
        found = [at for at in alike if present[at] == name] or [
            at for at in alike if present[at] not in taken
        ]
        if len(found) > 1:
            raise InputError(
                f"{source} has {len(found)} columns named {name!r}. Rename or remove all but one."
            )
        positions.extend(found)
        if not found:
            absent.append(name)
    if absent:
        spare = [column_name(at, name) for at, name in enumerate(present) if at not in positions]
        raise InputError(
            f"{source} lacks the column{'s' * (len(absent) > 1)} {listed(absent)}. "
            + (f"Its other columns are {listed(spare)}. " if spare else "")
            + (hint or "Add or rename what is missing; cells may be empty.")
        )
    return positions


def find_column(name: object, names: Iterable[str], option: str, hint: str = "") -> str:
    """The column that the user meant by `name`, as the table spells it."""
    names = list(names)
    if str(name) in names:
        return str(name)
    alike = [other for other in names if key_of(other) == key_of(name)]
    if len(alike) != 1:
        raise unknown(f"{option} column", name, names, hint)
    return alike[0]


def listed(values: Iterable[object], most: int = 8) -> str:
    """Quote the first few values for a message."""
    values = list(values)
    quoted = ", ".join(repr(value[:60] if isinstance(value, str) else value) for value in values[:most])
    return f"{quoted} and {len(values) - most:,} more" if len(values) > most else quoted


def as_list(option: Any) -> list[Any]:
    """Let an option be nothing, one value or several."""
    if option is None:
        return []
    return list(option) if pd.api.types.is_list_like(option) else [option]
