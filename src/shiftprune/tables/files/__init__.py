"""The forms that tables are saved in. Each is told by its content, not by the file's name."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

import pandas as pd

from shiftprune.runtime.errors import InputError
from shiftprune.tables.files.delimited import DelimitedFile
from shiftprune.tables.files.formats import BYTES_EXAMINED, load_known_format
from shiftprune.tables.files.packing import (
    check_declared_size,
    damage_errors,
    is_workbook,
    open_unpacked,
    reporting_memory,
)
from shiftprune.tables.files.parquet import ParquetFile, ParquetFolder
from shiftprune.tables.files.workbook import Workbook


class TableFile(Protocol):
    """An open table.

    Attributes:
        mark: The decimal mark that the first rows of a text file prove, if they prove one.
        likely_mark: The decimal mark that usually goes with its separator.
        notes: What was skipped or assumed.
    """

    names: list[str]
    mark: str
    likely_mark: str
    notes: list[str]

    def keep_text(self, positions: Mapping[int, Collection[str]]) -> None:
        """Say, before reading, which columns are categories whatever they look like, and their levels."""

    def batches(self, positions: Sequence[int], as_numbers: Sequence[bool]) -> Iterator[list[pd.Series]]:
        """Some columns, a batch of rows at a time. Text becomes numbers only where `as_numbers` allows."""

    def columns(self) -> Iterator[pd.Series]:
        """Every column, whole."""


@contextmanager
def open_table_file(path: Path, *, whole: bool = False) -> Iterator[TableFile]:
    """Open a table. A fault of the file, met now or later in the block, becomes an `InputError`.

    With `whole`, all of it will be held in memory, so one that is too large is refused unread.
    """
    if not (path.is_file() or path.is_dir()):
        fault = "is a pipe or a device" if path.exists() else "does not exist"
        raise InputError(f"{path} {fault}. Give a CSV, TSV, Parquet or Excel file.")
    try:
        with reporting_memory(path):
            yield ParquetFolder(path) if path.is_dir() else _open_file(path, whole)
    except PermissionError:
        raise InputError(f"{path} cannot be read: permission denied. Close or unlock it.") from None
    except damage_errors() as error:
        raise InputError(f"{path} is cut off or damaged ({error}). Save or download it again.") from None


def _open_file(path: Path, whole: bool) -> TableFile:
    if whole:
        check_declared_size(path)
    with open_unpacked(path) as stream:
        start, is_spreadsheet = stream.read(BYTES_EXAMINED), is_workbook(stream)
    if start.startswith(b"PAR1"):
        return ParquetFile(path)
    return Workbook(path) if is_spreadsheet else load_known_format(path, start) or DelimitedFile(path)
