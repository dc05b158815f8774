"""Parquet files, and folders of Parquet parts."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from shiftprune.runtime.errors import InputError
from shiftprune.tables import limits
from shiftprune.tables.files.packing import open_unpacked
from shiftprune.tables.frames import data_columns, series_of_arrow

VALUES_A_BATCH = 2**22
# Spark's timestamps would otherwise be read as nanoseconds, which wrap round after the year 2262.
_INT96: dict[str, Any] = {"coerce_int96_timestamp_unit": "us"}


class ParquetFile:
    mark = likely_mark = ""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.notes: list[str] = []
        with self._open() as file:
            self.names = data_columns(file.schema_arrow)

    def keep_text(self, positions: Collection[int]) -> None:
        """Values come with their types, so text stays text anyway."""

    def batches(self, positions: Sequence[int], as_numbers: Sequence[bool]) -> Iterator[list[pd.Series]]:
        names = [self.names[position] for position in positions]
        with self._open() as file:
            for batch in file.iter_batches(
                VALUES_A_BATCH // max(16, len(names)), columns=list(dict.fromkeys(names)), use_threads=False
            ):
                yield [series_of_arrow(batch[name]) for name in names]

    def columns(self) -> Iterator[pd.Series]:
        with self._open() as file:
            about = file.metadata
            limits.check_shape(str(self._path), about.num_rows, len(self.names))
            stored = sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
            limits.check_unpacked(str(self._path), max(stored, about.num_rows * len(self.names)))
            for name in self.names:
                yield series_of_arrow(file.read([name], use_threads=False)[0]).copy()

    @contextmanager
    def _open(self) -> Iterator[pq.ParquetFile]:
        with open_unpacked(self._path) as stream:
            yield pq.ParquetFile(
                stream, pre_buffer=False, buffer_size=2**16, page_checksum_verification=True, **_INT96
            )


class ParquetFolder:
    """The parts that Spark, Dask or Arrow write. Folders named like `year=2024` become columns."""

    mark = likely_mark = ""

    def __init__(self, folder: Path) -> None:
        import pyarrow.dataset as ds

        if (folder / "_delta_log").exists() or any(folder.glob("metadata/*.metadata.json")):
            raise InputError(
                f"{folder} is a Delta Lake or Iceberg table, whose files may hold deleted rows. "
                "Export it as Parquet."
            )
        if not (parts := parquet_parts(folder)):
            raise InputError(f"{folder} is a folder without Parquet files. Give the table's own file.")
        form = ds.ParquetFileFormat(**_INT96)
        schemas = [ds.dataset(part, format=form).schema for part in parts]
        for part, schema in zip(parts, schemas, strict=True):
            if set(data_columns(schema)) != set(data_columns(schemas[0])):
                raise InputError(f"{parts[0]} and {part} have different columns. Give one table at a time.")
        try:
            schema = pa.unify_schemas(schemas, promote_options="permissive")
        except pa.ArrowTypeError as error:
            raise InputError(
                f"The parts of {folder} disagree on a type ({error}). Write them again."
            ) from None
        folders = (name for part in parts for name in part.relative_to(folder).parent.parts)
        keys = dict.fromkeys(name.partition("=")[0] for name in folders if "=" in name)
        # As text, since Arrow would take the partition 007 for the number 7.
        partitions = pa.schema([(key, pa.string()) for key in keys if key not in schema.names])
        self._dataset = ds.dataset(
            list(map(str, parts)),
            pa.schema([*schema, *partitions]),
            format=form,
            partitioning=ds.partitioning(partitions, flavor="hive"),
            partition_base_dir=str(folder),
        )
        self._folder, self.names = folder, data_columns(self._dataset.schema)
        self.notes = [f"Read {len(parts):,} Parquet files in {folder.name} as one table, in order of name."]

    def keep_text(self, positions: Collection[int]) -> None:
        """Values come with their types, so text stays text anyway."""

    def batches(self, positions: Sequence[int], as_numbers: Sequence[bool]) -> Iterator[list[pd.Series]]:
        names = [self.names[position] for position in positions]
        for part in self._dataset.get_fragments():
            size, once = VALUES_A_BATCH // max(16, len(names)), list(dict.fromkeys(names))
            for batch in part.to_batches(self._dataset.schema, once, batch_size=size, use_threads=False):
                if len(batch):
                    yield [series_of_arrow(batch[name]) for name in names]

    def columns(self) -> Iterator[pd.Series]:
        n_rows = self._dataset.count_rows()
        limits.check_shape(str(self._folder), n_rows, len(self.names))
        limits.check_unpacked(str(self._folder), n_rows * len(self.names))
        for name in self.names:
            yield series_of_arrow(self._dataset.to_table([name], use_threads=False)[0]).copy()


def parquet_parts(folder: Path) -> list[Path]:
    """The Parquet files below a folder, without the markers and checksums that writers leave there."""

    def is_part(path: Path) -> bool:
        names = path.relative_to(folder).parts
        if not path.is_file() or any(name[0] in "._" and "=" not in name for name in names):
            return False
        with path.open("rb") as stream:
            return path.suffix == ".parquet" or stream.read(4) == b"PAR1"

    return sorted(filter(is_part, folder.rglob("*")), key=natural_order)


def natural_order(path: Path) -> str:
    """A sort key that puts part 2 before part 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), path.as_posix())
