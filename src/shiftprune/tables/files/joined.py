"""Several files with the same columns as one table, named by a pattern such as `months/*.csv`."""

import glob
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

import pandas as pd

from shiftprune.runtime.errors import InputError
from shiftprune.tables import limits
from shiftprune.tables.dates import plain_times
from shiftprune.tables.files.parquet import natural_order
from shiftprune.tables.files.table_file import TableFile
from shiftprune.tables.values import column_name, key_of, kind_of, listed, locate

WILDCARD = re.compile(r"[*?]+|\[.+?\]")


def is_pattern(path: Path) -> bool:
    return bool(WILDCARD.search(str(path))) and not path.exists()


def table_paths(path: Path) -> list[Path]:
    """The files that a pattern matches, in order of name. Any other path stands for itself."""
    if not is_pattern(path):
        return [path]
    found = map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207  # It leaves out hidden files.
    # Excel keeps a lock file beside each open workbook.
    return sorted((each for each in found if each.is_file() and each.name[:2] != "~$"), key=natural_order)


class JoinedFiles:
    """Columns are matched by name. `reporting` turns a fault met in its block into an error about a file."""

    def __init__(
        self,
        pattern: Path,
        files: Mapping[Path, TableFile],
        reporting: Callable[[Path], AbstractContextManager[None]],
    ) -> None:
        self._pattern, self._files, self._reporting = pattern, files, reporting
        first, *_ = files
        self.names, wanted = files[first].names, _names(files[first])
        for path, file in files.items():
            _check_same_columns(path, _names(file), first, wanted)
        self._places = {path: locate(wanted, _names(file), str(path)) for path, file in files.items()}
        self.likely_mark = _only({file.likely_mark for file in files.values()})
        self.keep_text({})

    @property
    def notes(self) -> list[str]:
        names = listed((path.name for path in self._files), 3)
        joined = f"Read {len(self._files):,} files as one table, in order of name: {names}."
        return [joined, *(note for file in self._files.values() for note in file.notes)]

    def keep_text(self, positions: Mapping[int, Collection[str]]) -> None:
        self._text = positions
        for path, file in self._files.items():
            file.keep_text({self._places[path][at]: levels for at, levels in positions.items()})
        self.mark = _only({file.mark for file in self._files.values()})

    def batches(self, positions: Sequence[int], as_numbers: Sequence[bool]) -> Iterator[list[pd.Series]]:
        for path, file in self._files.items():
            with self._reporting(path):
                yield from file.batches([self._places[path][at] for at in positions], as_numbers)

    def columns(self) -> Iterator[pd.Series]:
        parts = self._parts()
        # As a number, the code 1.10 of one file would not be the text 1.10 of another.
        if mixed := [at for at, own in enumerate(parts) if {"number", "category"} <= set(map(kind_of, own))]:
            self.keep_text({**dict.fromkeys(mixed, ()), **self._text})
            parts = self._parts()
        while parts:
            yield _joined(parts.pop(0))

    def _parts(self) -> list[list[pd.Series]]:
        """For each column, its values in each file."""
        parts: list[list[pd.Series]] = [[] for _ in self.names]
        for path, file in self._files.items():
            with self._reporting(path):
                columns = list(file.columns())
            for own, place in zip(parts, self._places[path], strict=True):
                own.append(plain_times(columns[place]))
            limits.check_shape(str(self._pattern), sum(map(len, parts[0])), len(parts))
        return [[values for values in own if len(values)] or own for own in parts]


def _names(file: TableFile) -> list[str]:
    return [column_name(at, name) for at, name in enumerate(file.names)]


def _check_same_columns(path: Path, names: list[str], first: Path, wanted: list[str]) -> None:
    def only_in(these: list[str], those: list[str]) -> list[str]:
        keys = set(map(key_of, those))
        return [name for name in these if key_of(name) not in keys]

    differences = {"lacks": only_in(wanted, names), "also has": only_in(names, wanted)}
    if said := " and ".join(f"{verb} {listed(found)}" for verb, found in differences.items() if found):
        raise InputError(
            f"{path} has other columns than {first}: it {said}. Give every file the same columns, or a "
            "pattern that leaves it out."
        )


def _only(marks: set[str]) -> str:
    return min(marks - {""}) if len(marks - {""}) == 1 else ""


def _joined(parts: list[pd.Series]) -> pd.Series:
    whole = pd.concat(parts, ignore_index=True)
    return whole.astype("category") if all(values.dtype == "category" for values in parts) else whole
