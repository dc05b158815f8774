"""From bytes in any common encoding to blocks of whole records."""

import io
import re
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import IO

from shiftprune.runtime.errors import InputError
from shiftprune.tables import limits
from shiftprune.tables.files.packing import open_unpacked

CHARACTERS_A_BLOCK = 2**23

_BYTES_EXAMINED = 2**24
_WIDE_ENCODINGS = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]


def encoding_of(stream: IO[bytes]) -> str:
    from charset_normalizer import from_bytes

    start = stream.read(_BYTES_EXAMINED)
    is_wide = b"\0" in start
    # ASCII fits every encoding, so it says nothing.
    while start.isascii() and not is_wide and (later := stream.read(_BYTES_EXAMINED)):
        start = later
    # The threshold is out of reach, since a table of codes looks as messy as misread prose.
    fitting = from_bytes(
        start if is_wide else start + stream.readline(_BYTES_EXAMINED),
        cp_isolation=["utf_8", *(_WIDE_ENCODINGS if is_wide else ["cp1252"])],
        threshold=100,
        preemptive_behaviour=False,
    )
    stream.seek(0)
    # For that reason too, Windows-1252 may be ranked above valid UTF-8.
    best = min((each.encoding for each in fitting), key="cp1252".__eq__, default="latin_1")
    return "utf_8_sig" if best == "utf_8" else best


def pieces(path: Path, encoding: str, size: int) -> Generator[str, None, None]:
    """The text in pieces of `size` characters, with every kind of line ending as a line feed."""
    with open_unpacked(path) as stream, io.TextIOWrapper(stream, encoding) as text:
        try:
            while piece := text.read(size):
                if "\0" in piece:
                    raise InputError(
                        f"{path} is cut off or damaged, or is not a table: it holds binary data. "
                        "Give a CSV, TSV, Parquet or Excel file."
                    )
                yield piece
        except UnicodeError as error:
            raise InputError(
                f"{path} is cut off or damaged, or changes its encoding ({error}). Save it again, as UTF-8."
            ) from None


def blocks(path: Path, encoding: str, separator: str, skip: int) -> Iterator[tuple[int, str, bool]]:
    """After `skip` lines, yield each block's first line number, its text and whether it is the last."""
    inside = f"[^{re.escape(separator)}\\n]"
    # A quote opens a field only at the field's start; elsewhere it is a character, as in 5'10".
    records = re.compile(rf'(?:(?:[^"\n]++|(?<!{inside})"(?:[^"]++|"")*+"|(?<={inside})")*+\n)*+')
    line, text = 1, ""
    for piece in pieces(path, encoding, CHARACTERS_A_BLOCK):
        if line > skip:
            end = _whole_records(text, records)
            if end:
                yield line, text[:end], False
                line, text = line + text.count("\n", 0, end), text[end:]
        remedy = "Check it for a quote that is never closed"
        limits.check(f"Line {line:,} of {path}", len(text), "characters", limits.MOST_ROW_CHARACTERS, remedy)
        text += piece
        if line <= skip:
            *above, text = text.split("\n", skip - line + 1)
            line += len(above)
    if line <= skip:
        return
    # Ctrl-Z ends the files of some old Windows programs.
    text = text.removesuffix("\x1a") + "\n"
    if (end := _whole_records(text, records)) < len(text):
        line += text.count("\n", 0, end)
        raise InputError(
            f"Line {line:,} of {path} opens a quote that is never closed. Close it, or if the file is cut "
            "off, save or download it again."
        )
    yield line, text, True


def _whole_records(text: str, records: re.Pattern[str]) -> int:
    found = records.match(text) if '"' in text else None
    return found.end() if found else text.rfind("\n") + 1
