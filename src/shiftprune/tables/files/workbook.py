"""Excel and OpenDocument workbooks."""

import io
import warnings
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from shiftprune.runtime.errors import InputError, ShiftPruneWarning
from shiftprune.tables import limits
from shiftprune.tables.files.header import read_header
from shiftprune.tables.files.layout import header_position, n_filled, n_footer_rows
from shiftprune.tables.files.packing import declared_size, open_unpacked


class Workbook:
    """The largest visible sheet. A workbook is read whole; a sheet has at most about a million rows."""

    mark = likely_mark = ""

    def __init__(self, path: Path) -> None:
        self.notes: list[str] = []
        rows = self._largest_sheet(path)
        header = header_position(rows)
        made_up_names, n_header_rows = read_header(rows[header:], path.name, self.notes)
        self.names = made_up_names or [
            str(int(value) if _is_whole(value) else value) for value in rows[header]
        ]
        limits.check_shape(str(path), len(rows), len(self.names))
        footer = n_footer_rows(rows) if len(self.names) > 1 else 0
        body = rows[header + n_header_rows : len(rows) - footer]
        self._rows = [row for row in body if n_filled(row) and (made_up_names or row != rows[header])]
        if n_remarks := sum(bool(n_filled(row)) for row in rows[:header] + rows[len(rows) - footer :]):
            self.notes.append(f"Ignored {n_remarks} rows of titles, totals or remarks in {path.name}.")

    def keep_text(self, positions: Collection[int]) -> None:
        """Values come with their types, so text stays text anyway."""

    def batches(self, positions: Sequence[int], as_numbers: Sequence[bool]) -> Iterator[list[pd.Series]]:
        if self._rows:
            yield [self._column(position) for position in positions]

    def columns(self) -> Iterator[pd.Series]:
        return map(self._column, range(len(self.names)))

    def _column(self, position: int) -> pd.Series:
        values = (row[position] for row in self._rows)
        return pd.Series([None if value == "" else value for value in values], dtype=object).infer_objects()

    def _largest_sheet(self, path: Path) -> list[list[Any]]:
        from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

        with open_unpacked(path) as stream:
            content = stream.read(limits.MOST_WORKBOOK_BYTES + 1)
        size = declared_size(io.BytesIO(content)) if content.startswith(b"PK") else len(content)
        limits.check_unpacked(str(path), size, limits.MOST_WORKBOOK_BYTES)
        try:
            book = CalamineWorkbook.from_filelike(io.BytesIO(content))
            sheets = [
                book.get_sheet_by_name(about.name)
                for about in book.sheets_metadata
                if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible
            ]
        except CalamineError as error:
            raise InputError(
                f"{path} is damaged, has a password or is not a workbook ({error}). Save it again, or as CSV."
            ) from None
        sheets = [sheet for sheet in sheets if sheet.height]
        if not sheets:
            raise InputError(f"{path} is empty. It needs a header and one row for each example.")
        sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
        if len(sheets) > 1:
            self.notes.append(
                f"{path.name} has {len(sheets)} sheets; only the largest, {sheet.name!r}, was read. "
                "To use another, save it as a file of its own."
            )
            warnings.warn(self.notes[-1], ShiftPruneWarning, stacklevel=2)
        return sheet.to_python()


def _is_whole(value: object) -> bool:
    return isinstance(value, float) and value.is_integer()
