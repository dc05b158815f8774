"""Further rows, from a frame or a file of any size, named and typed as at training."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path

import pandas as pd

from shiftprune.encoding.column import Column, warn_of_strays
from shiftprune.encoding.encoder import Encoder
from shiftprune.encoding.new_levels import warn_of_new_levels
from shiftprune.runtime.errors import InputError
from shiftprune.tables.dates import from_days, plain_times
from shiftprune.tables.files import TableFile, open_table_file
from shiftprune.tables.files.header import headerless_hint
from shiftprune.tables.frames import TableLike, as_frame
from shiftprune.tables.spellings import Resolver
from shiftprune.tables.table import column_names
from shiftprune.tables.values import find_column, key_of, kind_of, locate


def conform(frame: pd.DataFrame, encoder: Encoder, source: str) -> pd.DataFrame:
    """The encoder's columns of `frame`, named, ordered and typed as at training."""
    pairs = zip(encoder.columns, encoder.select(frame, source), strict=True)
    return pd.DataFrame({column.name: column.typed(values) for column, values in pairs}, copy=False)


def read_batches(path: str | PathLike[str], encoder: Encoder) -> Iterator[pd.DataFrame]:
    """Stream the encoder's columns of a file of any size, typed as they were at training."""
    return (rows for rows, _ in read_batches_keeping(path, encoder, ()) if len(rows))


def read_batches_keeping(
    path: str | PathLike[str], encoder: Encoder, keep: Sequence[str]
) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """Like `read_batches`, and beside each batch the columns to `keep`, with their values as in the file.

    A file without rows gives one empty batch.
    """
    with open_table_file(Path(path).expanduser()) as file:
        header = column_names(file.names)
        kept = {name: header.index(name) for name in (find_column(each, header, "`keep`") for each in keep)}
        batches = _typed_batches(file, encoder.columns, str(path), kept)
        names = [column.name for column in encoder.columns]
        yield next(batches, (pd.DataFrame(columns=names), pd.DataFrame(columns=list(kept))))
        yield from batches
    for note in file.notes:
        logging.getLogger(__name__).info(note)


def read_like(
    rows: TableLike | str | PathLike[str],
    needed: Sequence[Column],
    optional: Sequence[Column],
    names: Sequence[str],
    source: str,
) -> pd.DataFrame:
    """Read a further table whole, typing its columns as those of the main one. An array's are `names`."""

    def wanted(names: Sequence[object]) -> tuple[Column, ...]:
        keys = set(map(key_of, column_names(names)))
        present = [column for column in optional if key_of(column.name) in keys]
        return tuple({column.name: column for column in [*needed, *present]}.values())

    if isinstance(rows, str | PathLike):
        with open_table_file(path := Path(rows).expanduser(), whole=True) as file:
            batches = [batch for batch, _ in _typed_batches(file, wanted(file.names), f"{source} {path}", {})]
    else:
        frame = as_frame(rows, names, source).reset_index(drop=True)
        batches = [conform(frame, Encoder(wanted(frame.columns)), source)]
    if not sum(map(len, batches)):
        raise InputError(f"{source} has no rows. Give some, or leave the option out.")
    return pd.concat(batches, ignore_index=True)


def _typed_batches(
    file: TableFile, columns: Sequence[Column], source: str, kept: Mapping[str, int]
) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    names = [column.name for column in columns]
    positions = dict(zip(names, locate(names, file.names, source, headerless_hint(file.names)), strict=True))
    file.keep_text(
        {positions[each.name]: each.all_levels.levels for each in columns if each.kind == "category"}
    )
    resolver, searched = Resolver(file.likely_mark, {"": file.mark}), set[str]()
    with_strays = set[str]()

    def search_file(doubtful: Column) -> None:
        """Show the resolver all columns of this kind, until the doubtful one proves its spelling."""
        searched.add(doubtful.name)
        kin = [column for column in columns if column.kind == doubtful.kind]
        for batch in file.batches([positions[column.name] for column in kin], [False] * len(kin)):
            for column, raw in zip(kin, batch, strict=True):
                if kind_of(raw) == "category" and column.name not in resolver.proved:
                    resolver.observe(column.parse(raw.rename(column.name)))
            if doubtful.name in resolver.proved:
                return

    def typed(column: Column, raw: pd.Series) -> pd.Series:
        if column.kind == "category" or kind_of(raw := plain_times(raw)) == column.kind:
            return raw
        parsed = column.parse(raw)
        if column.name not in with_strays and warn_of_strays(parsed):
            with_strays.add(column.name)
        if parsed.doubtful and column.name not in {*searched, *resolver.proved}:
            search_file(column)
        values = resolver.read(parsed, column.spelling)
        return pd.Series(from_days(values) if column.kind == "date" else values)

    unwarned = [column for column in columns if any(column.levels)]
    as_numbers = [column.kind == "number" for column in columns] + [False] * len(kept)
    for batch in file.batches([*positions.values(), *kept.values()], as_numbers):
        pairs = zip(columns, batch, strict=False)
        rows = {column.name: typed(column, raw.rename(column.name)) for column, raw in pairs}
        unwarned = [column for column in unwarned if not warn_of_new_levels(column, rows[column.name])]
        yield (
            pd.DataFrame(rows, copy=False),
            pd.DataFrame(dict(zip(kept, batch[len(columns) :], strict=True))),
        )
