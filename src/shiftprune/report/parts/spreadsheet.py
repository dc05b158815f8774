"""CSV files that are safe to open as spreadsheets."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from shiftprune.runtime.atomic import atomic_file

_FORMULA = r"[\t\r]|\s*[=+\-@]"
_NUMBER = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?|[+-]"


def write_csv(table: pd.DataFrame | Iterable[pd.DataFrame], path: Path) -> int:
    """Write a table, or a stream of its batches, atomically and without its index. Return the rows written.

    Text that a spreadsheet would run as a formula gets a leading apostrophe. Numbers, even as text like
    "-1", and a lone sign are written as they are.
    """
    n_rows = 0
    with atomic_file(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        for number, batch in enumerate([table] if isinstance(table, pd.DataFrame) else table):
            file.write(_csv_text(batch, with_header=number == 0))
            n_rows += len(batch)
    return n_rows


def csv_bytes(table: pd.DataFrame) -> bytes:
    return _csv_text(table, with_header=True).encode()


def _csv_text(table: pd.DataFrame, with_header: bool) -> str:
    safe = table.copy(deep=False)
    for position, dtype in enumerate(table.dtypes):
        if dtype.kind in "OU":
            safe.isetitem(position, _as_text(table.iloc[:, position]))
    header = list(_as_text(pd.Series(table.columns))) if with_header else False
    # With this ending a cell that holds either of its characters is quoted, so it cannot start a row.
    return safe.to_csv(index=False, header=header, lineterminator="\r\n")


def _as_text(cells: pd.Series) -> pd.Series:
    text = cells.astype("string")
    risky = (text.str.match(_FORMULA) & ~text.str.fullmatch(_NUMBER)).fillna(False)
    return text.mask(risky, "'" + text[risky]) if risky.any() else text
