"""Compressed files and archives that hold one table."""

import errno
import fnmatch
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path, PurePosixPath
from typing import IO, Any

import pyarrow as pa

from shiftprune.runtime.errors import InputError
from shiftprune.tables import limits
from shiftprune.tables.values import key_of, listed

_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
# By their first bytes, the modules that open compressed files.
_DECOMPRESSORS = {b"\x1f\x8b": "gzip", b"BZh": "bz2", b"\xfd7zXZ": "lzma", b"\x28\xb5\x2f\xfd": "pyzstd"}
_TABLE_ENDINGS = {".csv", ".tsv", ".tab", ".parquet", ".xlsx", ".xls", ".ods"}
_OTHER_TABLE_ENDINGS = {".arff", ".arrow", ".data", ".dta", ".feather", ".jsonl", ".rda", ".rdata", ".rds"}
_OTHER_TABLE_ENDINGS |= {".sas7bdat", ".sav", ".xpt"}
_DEFLATE64 = 9
# Arrow and zlib report some failed allocations as ordinary errors.
_NO_MEMORY = re.compile(r"(?i)out of memory|alloc of size|bad_alloc|allocat(e|ion)|worker thread|Error -4 ")


class CannotUnpack(InputError):
    """A sound archive that Python cannot open."""


def is_out_of_memory(error: Exception) -> bool:
    if isinstance(error, OSError) and error.errno:
        return error.errno == errno.ENOMEM
    said_in_words = isinstance(error, OSError | pa.ArrowException | zlib.error) and _NO_MEMORY.search(
        str(error)
    )
    return isinstance(error, MemoryError) or bool(said_in_words)


@contextmanager
def reporting_memory(path: Path) -> Iterator[None]:
    """Keep a lack of memory inside the block from being taken for damage to the file."""
    try:
        yield
    except Exception as error:
        if not is_out_of_memory(error):
            raise
        raise InputError(
            f"There is not enough memory to read {path}. Raise the limit of the process or its container, "
            "or use fewer rows or columns."
        ) from None


def damage_errors() -> tuple[type[Exception], ...]:
    """What reading a cut-off or damaged file raises."""
    from pyzstd import ZstdError

    packing = (lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile, zlib.error, ZstdError)
    return (EOFError, OSError, pa.ArrowException, *packing)


@contextmanager
def open_unpacked(path: Path, member: str | None = None) -> Iterator[IO[bytes]]:
    """The bytes of the table in `path`, unpacked as they are read. `member` is a pattern for its name."""
    with ExitStack() as stack:
        stream: Any = stack.enter_context(path.open("rb"))
        start = _peek(stream)
        for magic, module in _DECOMPRESSORS.items():
            if start.startswith(magic):
                stream = stack.enter_context(import_module(module).open(stream))
        if start.startswith(_ZIP) and not is_workbook(stream):
            archive = stack.enter_context(zipfile.ZipFile(stream))
            name = _only_table(path, [name for name in archive.namelist() if name[-1] != "/"], member)
            try:
                stream = stack.enter_context(archive.open(name))
            except (RuntimeError, NotImplementedError):
                is_deflate64 = archive.getinfo(name).compress_type == _DEFLATE64
                how = "packed with Deflate64" if is_deflate64 else "encrypted or packed in a rare way"
                raise CannotUnpack(f"{path} is {how}. Unpack it first, with 7-Zip or unzip.") from None
        elif _peek(stream)[257:262] == b"ustar":
            tar = stack.enter_context(tarfile.TarFile(fileobj=stream))
            stream = tar.extractfile(_only_table(path, [info.name for info in tar if info.isfile()], member))
        yield stream


def check_declared_size(path: Path) -> None:
    """Refuse a file that says itself that it is too large, before any of it is unpacked."""
    limits.check_unpacked(str(path), path.stat().st_size)
    with path.open("rb") as stream:
        if _peek(stream).startswith(_ZIP):
            limits.check_unpacked(str(path), declared_size(stream))


def declared_size(stream: IO[bytes]) -> int:
    with zipfile.ZipFile(stream) as archive:
        return sum(info.file_size for info in archive.infolist())


def is_workbook(stream: IO[bytes]) -> bool:
    start = _peek(stream)
    if not start.startswith(_ZIP):
        return start.startswith(_OLD_EXCEL)
    with zipfile.ZipFile(stream) as archive:
        return not {"[Content_Types].xml", "content.xml"}.isdisjoint(archive.namelist())


def _peek(stream: IO[bytes]) -> bytes:
    stream.seek(0)
    start = stream.read(512)
    stream.seek(0)
    return start


def _only_table(path: Path, members: list[str], wanted: str | None) -> str:
    if wanted:
        # The names in the CDC's archives end in a space.
        by_key = {key_of(PurePosixPath(name).name): name for name in members}
        return by_key[max(fnmatch.filter(by_key, key_of(wanted)), default=wanted)]
    members = [name for name in members if not PurePosixPath(name).name.startswith(".")]
    tables = members
    for endings in (_OTHER_TABLE_ENDINGS, _TABLE_ENDINGS):
        tables = [name for name in members if PurePosixPath(name).suffix.lower() in endings] or tables
    if len(tables) != 1:
        raise InputError(
            f"{path} holds {listed(tables) or 'no file'}, not one table. Unpack it and give one."
        )
    return tables[0]
