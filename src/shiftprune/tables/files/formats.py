"""The formats that are told by their first bytes. To read one more, add a line to `_READ`."""

import io
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO

from shiftprune.runtime.errors import InputError
from shiftprune.tables import limits
from shiftprune.tables.files import readers
from shiftprune.tables.files.loaded import Contents, LoadedFile
from shiftprune.tables.files.packing import is_out_of_memory, open_unpacked
from shiftprune.tables.files.r_data import read_r
from shiftprune.tables.files.weka import read_arff

BYTES_EXAMINED = 2**16

_TEXT = rb"(?:\xef\xbb\xbf)?\s*"
_READ: tuple[tuple[str, bytes, Callable[[IO[bytes]], Contents]], ...] = (
    ("Stata", rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01", readers.read_stata),
    ("SPSS", rb"\$FL[23]@", partial(readers.read_with_readstat, "read_sav")),
    ("SPSS portable", rb".{40}ASCII SPSS PORT FILE", partial(readers.read_with_readstat, "read_por")),
    ("SAS", rb"\x00{12}\xc2\xea\x81\x60", partial(readers.read_with_readstat, "read_sas7bdat")),
    ("SAS transport", rb"HEADER RECORD\*{7}LIB", readers.read_sas_transport),
    ("Feather", rb"ARROW1\x00|FEA1.{0,64}\x00", readers.read_feather),
    ("Arrow", rb"\xff{4}...\x00", readers.read_arrow_stream),
    ("R data", rb"RD[AX][23]\r?\n[AX]\r?\n|X\n\x00{3}[\x02\x03]|A\n[23]\n\d{6}\n\d{6}\n", read_r),
    ("ARFF", _TEXT + rb"(?:%[^\n]*+\s*+)*+(?i:@relation)\s", read_arff),
    ("JSON lines", _TEXT + rb'\{ *"[^\n]*\}\s*(?:\n\s*\{|\Z)', readers.read_json_lines),
    ("JSON", _TEXT + rb'(?:\[\s*)?\{\s*"', readers.read_json),
)
_REFUSED = {
    "an SQLite database": rb"SQLite format 3\x00",
    "a DuckDB database": rb".{8}DUCK.\x00",
    "an Access database": rb"\x00\x01\x00\x00Standard (?:Jet|ACE) DB",
    "an HDF5 file": rb"\x89HDF\r\n",
    "a netCDF file": rb"CDF[\x01\x02\x05]",
    "a MATLAB file": rb"MATLAB \d\.\d MAT-file",
    "a NumPy array, without column names": rb"\x93NUMPY",
    "a pickle, which could run any code if opened": rb"\x80[\x02-\x05]",
    "an Avro file": rb"Obj\x01",
    "an ORC file": rb"ORC.{0,8}[\x00-\x08\x11]",
    "a dBase file": rb"[\x03\x30\x83\x8b].[\x01-\x0c][\x01-\x1f].{8}\x00\x00",
    "a SAS catalog of formats, without rows": rb"\x00{12}\xc2\xea\x81\x63",
    "a SAS CPORT file": rb"\*\*COMPRESSED\*\*",
    "a 7-Zip archive": rb"7z\xbc\xaf",
    "a RAR archive": rb"Rar!\x1a",
    "a PDF document": rb"%PDF",
    "a LIBSVM file, without column names": rb"[+-]?[\d.]+(?: (?:qid|\d+):[\d.eE+-]+){2,} ?\r?\n",
    "a Git LFS pointer, not the file that it stands for": rb"version https://git-lfs",
}
# These have no published first bytes.
_REFUSED_ENDINGS = {".jmp": "JMP", ".mtw": "Minitab", ".mpx": "Minitab", ".mwx": "Minitab", ".wf1": "EViews"}
_REFUSED_ENDINGS |= {".sta": "Statistica", ".syd": "SYSTAT", ".fst": "R fst", ".qs": "R qs"}
_REMEDY = "Save the table as CSV or Parquet."


def load_known_format(path: Path, start: bytes) -> LoadedFile | None:
    """Read or refuse a file whose unpacked bytes begin with `start`. None leaves it to be read as text."""
    for name, pattern, read in _READ:
        if re.match(pattern, start, re.DOTALL):
            return LoadedFile(path, _contents(path, name, read))
    for description, pattern in _REFUSED.items():
        if re.match(pattern, start, re.DOTALL):
            raise InputError(f"{path} is {description}, so it is not read. {_REMEDY}")
    if (program := _REFUSED_ENDINGS.get(path.suffix.lower())) and b"\0" in start:
        raise InputError(f"{path} is in the {program} format, which is not read. {_REMEDY}")
    return None


def _contents(path: Path, name: str, read: Callable[[IO[bytes]], Contents]) -> Contents:
    # The libraries seek back and forth, which in a compressed stream means starting again each time.
    with open_unpacked(path) as stream, io.BytesIO() as content:
        while block := stream.read(2**24):
            content.write(block)
            limits.check_unpacked(str(path), content.tell())
        content.seek(0)
        try:
            return read(content)
        except InputError as error:
            raise InputError(f"{path} cannot be read as a table of {name}. {error}") from None
        except Exception as error:  # Each library has errors of its own for a damaged file.
            if is_out_of_memory(error):
                raise
            raise InputError(
                f"{path} is cut off or damaged, or is a kind of {name} file that cannot be read "
                f"({str(error)[:200]}). Save it again, or as CSV."
            ) from None
