"""The forms that tables are saved in. Each is told by its content, not by the file's name."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from shiftprune.runtime.errors import InputError
from shiftprune.tables.files.delimited import DelimitedFile
from shiftprune.tables.files.formats import BYTES_EXAMINED, load_known_format
from shiftprune.tables.files.joined import JoinedFiles, is_pattern, table_paths
from shiftprune.tables.files.packing import (
    check_declared_size,
    damage_errors,
    is_workbook,
    open_unpacked,
    reporting_memory,
)
from shiftprune.tables.files.parquet import ParquetFile, ParquetFolder
from shiftprune.tables.files.table_file import TableFile
from shiftprune.tables.files.workbook import Workbook

__all__ = ["TableFile", "is_pattern", "open_table_file", "table_paths"]


@contextmanager
def open_table_file(path: Path, *, whole: bool = False) -> Iterator[TableFile]:
    """Open a file, a folder or a pattern. A fault, met now or later in the block, becomes an `InputError`.

    With `whole`, all of it will be held in memory, so one that is too large is refused unread.
    """
    files = {}
    for each in table_paths(path):
        with _reporting_faults(each):
            files[each] = _open_file(each, whole)
    if not files:
        raise InputError(f"No file matches {path.absolute()}. Check the folder and the pattern.")
    with _reporting_faults(path):
        yield files[path] if path in files else JoinedFiles(path, files, _reporting_faults)


@contextmanager
def _reporting_faults(path: Path) -> Iterator[None]:
    try:
        with reporting_memory(path):
            yield
    except PermissionError:
        raise InputError(f"{path} cannot be read: permission denied. Close or unlock it.") from None
    except damage_errors() as error:
        raise InputError(f"{path} is cut off or damaged ({error}). Save or download it again.") from None


def _open_file(path: Path, whole: bool) -> TableFile:
    if path.is_dir():
        return ParquetFolder(path)
    if not path.is_file():
        fault = "is a pipe or a device" if path.exists() else "does not exist"
        raise InputError(f"{path} {fault}. Give a CSV, TSV, Parquet or Excel file.")
    if whole:
        check_declared_size(path)
    with open_unpacked(path) as stream:
        start, is_spreadsheet = stream.read(BYTES_EXAMINED), is_workbook(stream)
    if start.startswith(b"PAR1"):
        return ParquetFile(path)
    return Workbook(path) if is_spreadsheet else load_known_format(path, start) or DelimitedFile(path)
