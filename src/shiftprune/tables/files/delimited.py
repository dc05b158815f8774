"""CSV, TSV and their kin."""

import csv
import io
import itertools
import re
import warnings
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from shiftprune.runtime.errors import InputError, ShiftPruneWarning
from shiftprune.tables import limits
from shiftprune.tables.files.header import read_header
from shiftprune.tables.files.layout import ROWS_SEARCHED, header_position, n_filled, n_footer_rows
from shiftprune.tables.files.packing import open_unpacked
from shiftprune.tables.files.text import blocks, encoding_of, pieces
from shiftprune.tables.numerals import COMMA, POINT, marks_shown, plain_numbers
from shiftprune.tables.values import tidy

# In order of preference: a comma may also be a decimal mark.
_SEPARATORS = "\t;|,"
_CHARACTERS_SEARCHED = 2**21
_MARKUP = re.compile(r'\s*(<[!?a-zA-Z][^,;\t]*>|\[?\s*\{\s*")')
_QUOTED_OR_DECIMAL = re.compile(r'"[^"\n]*"|(?<= )-?\d+,\d+(?= |$)|^-?\d+,\d+(?= )', re.MULTILINE)


class DelimitedFile:
    """Values are read as text and typed afterwards, so that `007` and `None` reach us as written."""

    def __init__(self, path: Path) -> None:
        with open_unpacked(path) as stream:
            self._path, self._encoding = path, encoding_of(stream)
        with closing(pieces(path, self._encoding, _CHARACTERS_SEARCHED)) as text:
            start = next(text, "")
        if not start.strip():
            raise InputError(f"{path} is empty. It needs a header and one row for each example.")
        if _MARKUP.match(start):
            raise InputError(f"{path} holds HTML, XML, or JSON that is not UTF-8. Save the table as CSV.")
        self._separator = _separator_of(start, path)
        numbered = _first_rows(start, self._separator)
        if not numbered:
            raise InputError(
                f"The first line of {path} is too long for a header, or its quotes are not closed."
            )
        rows = [row for _, row in numbered]
        # Arrow takes a quote that follows a space for a part of the value, and two spaces for an empty value.
        unspaced = (row for _, row in _first_rows(start, self._separator, skip_spaces=False))
        self._suits_arrow = self._separator != " " and not any(
            value.startswith(" ") and value.lstrip().startswith('"') for row in unspaced for value in row
        )
        self.notes: list[str] = []
        if not self._encoding.startswith("utf"):
            self.notes.append(f"{path.name} is not UTF-8, so it was read as Windows-1252.")
        if self._separator == " ":
            header = next(at for at, row in enumerate(rows) if n_filled(row) and not _is_remark(row))
            # R writes no name above its row names.
            rows[header][:0] = [""] * (len(_trimmed(rows[header + 1])) - len(_trimmed(rows[header])))
        elif _lacks_row_names_header(rows):
            header, rows[0] = 0, ["", *rows[0]]
            self.notes.append(
                f"The header of {path.name} is one name short, so its first column was taken for row names, "
                "as R writes them. If a name is missing or a value holds the separator, mend the file."
            )
            # Unlike a tab, a comma may also be a decimal mark that lacks its quotes.
            if self._separator == ",":
                warnings.warn(self.notes[-1], ShiftPruneWarning, stacklevel=2)
        else:
            header = header_position(rows)
        limits.check_shape(str(path), 0, len(rows[header]))
        made_up_names, n_header_rows = read_header(rows[header:], path.name, self.notes)
        self.names, first_row = made_up_names or rows[header], header + n_header_rows
        self._header_end, self._sample = numbered[first_row - 1][0] if first_row else 0, rows[first_row:]
        if any(map(n_filled, rows[:header])):
            role = "first row" if made_up_names else "header"
            self.notes.append(f"Took line {numbered[header][0]} of {path.name} as the {role}.")
        self.likely_mark = {",": POINT, " ": POINT, ";": COMMA}.get(self._separator, "")
        self.keep_text(())

    def keep_text(self, positions: Collection[int]) -> None:
        self._text = set(positions)
        # A code such as 1,3 says nothing of the decimal mark.
        others = [[value for at, value in enumerate(row) if at not in self._text] for row in self._sample]
        marks = marks_shown(others)
        self.mark = marks.pop() if len(marks) == 1 else ""

    def batches(self, positions: Sequence[int], as_numbers: Sequence[bool]) -> Iterator[list[pd.Series]]:
        """The values of some columns, as text; as numbers where that is allowed and leaves no doubt."""
        for table, _ in self._tables():
            batch = []
            for position, allowed in zip(positions, as_numbers, strict=True):
                numbers = self._numbers(table[position]) if allowed else None
                batch.append(table[position].to_pandas() if numbers is None else pd.Series(numbers))
            yield batch

    def columns(self) -> Iterator[pd.Series]:
        """Every column whole. Until then text is held as codes and numbers as numbers, to save memory."""
        parts: list[list[np.ndarray | pa.Array]] = [[] for _ in self.names]
        is_text = [at in self._text for at in range(len(self.names))]
        mixed = []
        n_rows = n_characters = 0
        for table, size in self._tables():
            n_rows, n_characters = n_rows + len(table), n_characters + size
            limits.check_shape(str(self._path), n_rows, len(self.names))
            limits.check_unpacked(str(self._path), n_characters)
            for at, values in enumerate(table.columns):
                numbers = None if is_text[at] else self._numbers(values)
                if numbers is None and not is_text[at]:
                    is_text[at] = True
                    mixed += [at] * bool(parts[at])
                # Adding 0 copies numbers to Arrow's memory, which the system gets back when it is freed.
                parts[at].append(_coded(values) if numbers is None else pc.add(numbers, 0))
        if mixed:
            # These columns began with numbers and turned out to be text, so they are read again as text.
            for at in mixed:
                parts[at] = []
            for table, _ in self._tables():
                for at in mixed:
                    parts[at].append(_coded(table[at]))
        for at in range(len(self.names)):
            whole, parts[at] = _joined(parts[at], is_text[at]), []
            pa.default_memory_pool().release_unused()
            yield whole

    def _numbers(self, values: pa.ChunkedArray) -> np.ndarray | None:
        return plain_numbers(
            values.combine_chunks(), self.mark or (POINT if self.likely_mark == POINT else "")
        )

    def _tables(self) -> Iterator[tuple[pa.Table, int]]:
        for line, text, last in blocks(self._path, self._encoding, self._separator, self._header_end):
            if last and len(self.names) > 1:
                text = self._without_footer(text)
            table = self._data_rows(self._parse(text, line))
            if len(table):
                yield table, len(text)

    def _without_footer(self, text: str) -> str:
        lines = text.rsplit("\n", ROWS_SEARCHED)
        rows = [line.replace('"', "").split(self._separator) for line in lines[1:]]
        kept = "\n".join(lines[: len(lines) - n_footer_rows(rows)])
        # What looked like a footer may be the end of a quoted text.
        if text.count('"', len(kept)) % 2:
            return text
        footer = tidy(text[len(kept) :].replace(self._separator, " "))
        if footer:
            self._note(f"Ignored the total or remark at the end of {self._path.name}: {footer[:60]!r}.")
        return kept + "\n"

    def _note(self, note: str) -> None:
        # A file may be read more than once.
        if note not in self.notes:
            self.notes.append(note)

    def _parse(self, text: str, first_line: int) -> pa.Table:
        names = [str(at) for at in range(len(self.names))]
        if self._suits_arrow:
            encoded = text.encode()
            with suppress(pa.ArrowInvalid):
                return pa.csv.read_csv(
                    pa.BufferReader(encoded),
                    pa.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(encoded) + 1),
                    pa.csv.ParseOptions(delimiter=self._separator, newlines_in_values=True),
                    pa.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
                )
        rows = list(self._mended_rows(text, first_line))
        return pa.table(
            {name: pa.array([row[at] for row in rows], pa.string()) for at, name in enumerate(names)}
        )

    def _mended_rows(self, text: str, first_line: int) -> Iterator[list[str]]:
        """Parse rows of uneven length. Empty values at the end are added or cut; other faults are refused."""
        width = len(self.names)
        named = max(at for at, name in enumerate(self.names, start=1) if name.strip() or at == 1)
        reader = csv.reader(io.StringIO(text), delimiter=self._separator, skipinitialspace=True)
        try:
            for row in filter(n_filled, reader):
                if len(row) < named or n_filled(row[width:]):
                    cause = "The file may be cut off" if len(row) < named else "A text may lack its quotes"
                    raise csv.Error(f"it has {len(row)} cells where the header has {width}. {cause}")
                yield row[:width] + [""] * (width - len(row))
        except csv.Error as error:
            line = first_line + reader.line_num - 1
            raise InputError(
                f"Line {line:,} of {self._path}: {error}. Mend that line or save the file again."
            ) from None

    def _data_rows(self, table: pa.Table) -> pa.Table:
        """Leave out rows of empty values, and the header where joined files repeat it."""
        if table.num_columns == 1:
            return table
        for spelling in ([""] * len(self.names), self.names):
            alike = np.ones(len(table), bool)
            for values, text in zip(table.columns, spelling, strict=True):
                alike &= pc.equal(pc.utf8_trim(values, " \t\xa0\ufeff"), text.strip()).to_numpy()
                if not alike.any():
                    break
            else:
                table = table.filter(~alike)
                self._note(f"Left out the rows of {self._path.name} that are empty or repeat the header.")
        return table


def _separator_of(start: str, path: Path) -> str:
    """Spaces separate only if they cut every row alike, and no other separator is in use."""
    spaced = [_trimmed(row) for _, row in _first_rows(start, " ") if n_filled(row) and not _is_remark(row)]
    # The last row may be cut off, and R's header is one name short.
    widths = [len(row) for row in (spaced[:-1] or spaced)]
    if len(spaced) > 1 and len(set(widths[1:])) <= 1 and widths[-1] - widths[0] in (0, 1):
        lines = _QUOTED_OR_DECIMAL.sub("", "\n".join(start.split("\n", ROWS_SEARCHED)[:ROWS_SEARCHED]))
        separated = any(set(_SEPARATORS) & set(line) for line in lines.split("\n") if line[:1] != "#")
        # Two words on every line of a .csv file are more likely one column, as of dates with times.
        if widths[0] > 1 + (".csv" in path.suffixes) and not separated:
            return " "
    return max(_SEPARATORS, key=lambda separator: _longest_run(_first_rows(start, separator)))


def _lacks_row_names_header(rows: list[list[str]]) -> bool:
    """Whether every row has one value more than the header, and a name of its own before the others."""
    header, *body = rows
    # The last row may be cut off.
    body = list(filter(n_filled, body[:-1]))
    return (
        n_filled(header) == len(header) > 1
        and all(len(row) == len(header) + 1 for row in body)
        and any(row[-1].strip() for row in body)
        and len({row[0] for row in body}) == len(body) > 1
        # Below a title stands the header, whose names differ from the numbers under them.
        and header_position(rows) == 0
    )


def _is_remark(row: list[str]) -> bool:
    return row[0].startswith("#")


def _trimmed(row: list[str]) -> list[str]:
    """Without the empty value that spaces at the end of a line make."""
    return row[:-1] if row and not row[-1] else row


def _first_rows(start: str, separator: str, *, skip_spaces: bool = True) -> list[tuple[int, list[str]]]:
    """Rows with the line on which each ends."""
    reader = csv.reader(io.StringIO(start), delimiter=separator, skipinitialspace=skip_spaces)
    rows = []
    try:
        for row in itertools.islice(reader, ROWS_SEARCHED):
            rows.append((reader.line_num, row))
    except csv.Error:
        pass  # A field ran on: this is not the separator, or the reading proper will name the line.
    return rows


def _longest_run(rows: list[tuple[int, list[str]]]) -> int:
    """How many consecutive rows a separator splits. Decimal commas lose, as the header has none of them."""
    runs = itertools.groupby(len(row) > 1 for _, row in rows if n_filled(row))
    return max((len(list(run)) for is_cut, run in runs if is_cut), default=0)


def _coded(values: pa.ChunkedArray) -> pa.Array:
    return values.combine_chunks().dictionary_encode()


def _joined(parts: list[pa.Array], is_text: bool) -> pd.Series:
    if not parts:
        return pd.Series([], dtype=float)
    if not is_text:
        return pd.Series(np.concatenate([part.to_numpy() for part in parts]), copy=False)
    coded = pa.chunked_array(parts).unify_dictionaries().combine_chunks()
    return pd.Series(np.array(coded.dictionary.to_pylist(), object)[coded.indices.to_numpy()], dtype=object)
