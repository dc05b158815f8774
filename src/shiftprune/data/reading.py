"""Reading a table from a file."""

from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path

import pandas as pd

from shiftprune.data.column import Column
from shiftprune.data.encoder import Encoder
from shiftprune.data.presplit import conform
from shiftprune.data.table import Table
from shiftprune.data.task import Rows


def _raw(path: Path) -> pd.DataFrame:
    return (
        pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_csv(path, dtype=str, na_filter=False)
    )


def open_table(path: Path) -> Table:
    return Table.of_frame(_raw(path))


def read_table(path: str | PathLike[str]) -> pd.DataFrame:
    return open_table(Path(path)).frame()


def read_batches(path: str | PathLike[str], encoder: Encoder) -> Iterator[pd.DataFrame]:
    yield conform(_raw(Path(path)), encoder, str(path))


def read_like(rows: Rows, needed: Sequence[Column], optional: Sequence[Column], source: str) -> pd.DataFrame:
    frame = rows if isinstance(rows, pd.DataFrame) else _raw(Path(rows))
    return conform(frame.reset_index(drop=True), Encoder(tuple(needed)), source)
