"""Weka's ARFF files. The library reads fewer declarations than Weka does, so they are respelt for it."""

import io
import re
from contextlib import suppress
from typing import IO

import pandas as pd

from shiftprune.runtime.errors import InputError
from shiftprune.tables.files.loaded import Contents
from shiftprune.tables.files.text import encoding_of
from shiftprune.tables.frames import as_frame

_DATA = re.compile(r"(?im)^\s*@data\b")
_RELATION = re.compile(r"(?im)^[ \t]*@relation\s.*")
_ATTRIBUTE = re.compile(
    r"""(?im)^[ \t]*@attribute\s+('(?:[^'\\\n]|\\.)*'|"[^"\n]*"|[^\s{]+)[ \t]*(\w*)(.*)"""
)
# The library would cut the fractions off an integer, and has no dates.
_TYPES = {"integer": "numeric", "real": "numeric", "numeric": "numeric", "date": "string", "string": "string"}
_JAVA_FIELD = re.compile(r"'([^']*)'|([A-Za-z])\2*")
_FIELDS = {"yyyy": "%Y", "yy": "%y", "M": "%m", "MM": "%m", "MMM": "%b", "MMMM": "%B", "d": "%d", "dd": "%d"}
_FIELDS |= {"H": "%H", "HH": "%H", "h": "%I", "hh": "%I", "mm": "%M", "ss": "%S", "SSS": "%f", "a": "%p"}
_FIELDS |= {"EEE": "%a", "EEEE": "%A", "Z": "%z", "X": "%z", "XXX": "%z"}


def read_arff(stream: IO[bytes]) -> Contents:
    import arff

    header, *rows = _DATA.split(io.TextIOWrapper(stream, encoding_of(stream)).read(), maxsplit=1)
    declared = _ATTRIBUTE.findall(header)
    for name, kind, _ in declared:
        if kind and kind.casefold() not in _TYPES:
            raise InputError(f"Its attribute {name} is of the type {kind!r}. Save it as a flat table.")
    header = _ATTRIBUTE.sub(
        lambda found: f"@attribute {found[1]} {_TYPES.get(found[2].casefold(), found[3])}",
        _RELATION.sub("@relation table", header),
    )
    found = arff.loads("\n@data".join([header, *rows]))
    frame = as_frame(found["data"], [name for name, _ in found["attributes"]])
    for (name, levels), (_, kind, pattern) in zip(found["attributes"], declared, strict=True):
        if isinstance(levels, list):
            frame[name] = frame[name].astype("category")
        elif kind.casefold() == "date" and "M" in pattern:
            # Dates that their pattern does not describe are typed as any other text is.
            with suppress(KeyError, ValueError):
                frame[name] = pd.to_datetime(frame[name], format=_python_format(pattern), utc=True)
    return Contents(frame)


def _python_format(pattern: str) -> str:
    """Of a pattern for Java's SimpleDateFormat, perhaps in quotes."""
    pattern = pattern.strip()
    pattern = pattern[1:-1].replace("\\'", "'") if pattern[0] in "'\"" else pattern
    return _JAVA_FIELD.sub(lambda field: _FIELDS[field[0]] if field[2] else field[1], pattern)
