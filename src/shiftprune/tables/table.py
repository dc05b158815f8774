"""A table whose columns have been given their types."""

from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from shiftprune.runtime.errors import InputError
from shiftprune.runtime.progress import progress
from shiftprune.tables import limits
from shiftprune.tables.dates import from_days, plain_times
from shiftprune.tables.files import open_table_file, table_paths
from shiftprune.tables.frames import TableLike, as_frame
from shiftprune.tables.inference import parse_text
from shiftprune.tables.notes import Notes
from shiftprune.tables.numerals import COMMA, POINT
from shiftprune.tables.spellings import ParsedColumn, Resolver
from shiftprune.tables.values import (
    column_name,
    distinct,
    key_of,
    kind_of,
    listed,
    text_of,
    tidy,
)
from shiftprune.tables.written import written_forms

_BYTES_WORTH_A_PROGRESS_BAR = 50 * 10**6


class Notation(NamedTuple):
    """How a column was written, if not plainly."""

    spelling: str = ""
    unit: str = ""
    has_strays: bool = False
    written: tuple[str, ...] = ()


PLAIN = Notation()


@dataclass
class Table:
    """Columns are held apart, so that each can be freed as soon as it has been cut into splits."""

    columns: dict[str, pd.Series] = field(default_factory=dict)
    notations: dict[str, Notation] = field(default_factory=dict)
    notes: Notes = field(default_factory=Notes)

    @classmethod
    def infer(
        cls,
        columns: Iterable[tuple[object, pd.Series]],
        untyped: Iterable[object] = (),
        categorical: Iterable[object] = (),
        literal: Iterable[object] = (),
        mark: str = "",
        likely_mark: str | None = None,
    ) -> Self:
        """Type each column by its values, in the same way for files and frames.

        The `untyped` columns keep their values, whatever they are, and the `categorical` ones keep their
        text. The `literal` ones may have no unit and no stray. `mark` is the decimal mark of numbers that
        were already read from text, and `likely_mark` the one that the file's separator suggests.
        """
        table = cls()
        untyped_keys, categorical_keys = set(map(key_of, untyped)), set(map(key_of, categorical))
        literal_keys = set(map(key_of, literal))
        resolver = Resolver(likely_mark, {"": mark}, table.notes.warn)
        in_doubt: list[ParsedColumn] = []
        for position, (header, raw) in enumerate(columns):
            name = column_name(position, header)
            unnamed = name != tidy(header)
            if name in table.columns:
                raise InputError(f"The table has two columns named {name!r}. Rename or remove one.")
            raw = raw.reset_index(drop=True).rename(name)
            if key_of(name) in untyped_keys:
                table.columns[name] = raw
                continue
            if key_of(name) in categorical_keys:
                codes, values = distinct(raw)
                table._add(raw, _categories(name, codes, list(map(text_of, values))))
                continue
            if raw.dtype.kind == "f" and _has_fractions(raw):
                resolver.proved[name] = mark or POINT
                if mark == COMMA:
                    table.notations[name] = Notation(COMMA)
            typed = table._typed(plain_times(raw), resolver, in_doubt, key_of(name) in literal_keys)
            # After `pd.concat` an index repeats its numbers, so whole numbers need not be unique.
            is_index = position == 0 and unnamed and (typed.dtype.kind == "i" or typed.is_unique)
            if is_index or (unnamed and typed.isna().all()):
                table.notes.append(f"Ignored {name}, which has no name and is empty or numbers the rows.")
            else:
                table._add(raw, typed)
        for parsed in in_doubt:
            if parsed.name in table.columns:
                table._add(table.columns[parsed.name], table._read(parsed, resolver))
        commas = [name for name, each in table.notations.items() if each.spelling == COMMA]
        if commas and POINT in resolver.proved.values():
            table.notes.warn(
                f"A decimal comma was read in {listed(commas)}, but other columns have a decimal point. "
                "If the commas separate answers, as in '1,3', write them another way, such as '1+3'."
            )
        return table

    @classmethod
    def of_frame(
        cls,
        rows: TableLike,
        untyped: Iterable[object] = (),
        categorical: Iterable[object] = (),
        literal: Iterable[object] = (),
    ) -> Self:
        frame = as_frame(rows)
        limits.check_shape("The table", *frame.shape)
        return cls.infer(frame.items(), untyped, categorical, literal)

    @classmethod
    def of_file(
        cls,
        path: Path,
        untyped: Iterable[object] = (),
        categorical: Iterable[object] = (),
        literal: Iterable[object] = (),
    ) -> Self:
        with open_table_file(path, whole=True) as file:
            if keys := set(map(key_of, categorical)):
                file.keep_text(
                    {at: () for at, name in enumerate(column_names(file.names)) if key_of(name) in keys}
                )
            is_large = sum(each.stat().st_size for each in table_paths(path)) > _BYTES_WORTH_A_PROGRESS_BAR
            with progress(f"Reading {path.name}") if is_large else nullcontext():
                columns = zip(file.names, file.columns(), strict=True)
                table = cls.infer(columns, untyped, keys, literal, file.mark, file.likely_mark)
        table.notes[:0] = file.notes
        return table

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def _add(self, given: pd.Series, typed: pd.Series) -> None:
        name = str(given.name)
        self.columns[name], notation = typed, self.notations.get(name, PLAIN)
        if written := written_forms(given, typed, notation.unit):
            self.notations[name] = notation._replace(written=written)

    def _typed(
        self, raw: pd.Series, resolver: Resolver, in_doubt: list[ParsedColumn], literally: bool
    ) -> pd.Series:
        name = str(raw.name)
        if kind_of(raw) == "number":
            return _compact_dates(_without_mask(raw))
        if raw.dtype.kind in "bM" or isinstance(raw.dtype, pd.CategoricalDtype):
            return raw
        codes, values = distinct(raw)
        if {type(value) for value in values} - {type(None)} == {bool}:
            return raw.astype("boolean")
        texts = [text_of(value) for value in values]
        if not any(texts):
            return pd.Series(np.nan, raw.index, name=name)
        parsed = parse_text(raw, texts, np.bincount(codes), self.notes, literally=literally)
        if parsed is None:
            return _categories(name, codes, texts)
        if not parsed.doubtful:
            values = self._read(parsed, resolver)
            return values if parsed.unit else _compact_dates(values)
        # A later column may settle its spelling.
        in_doubt.append(parsed)
        return raw

    def _read(self, parsed: ParsedColumn, resolver: Resolver) -> pd.Series:
        spelling = resolver.settle(parsed)
        telling = [parsed.doubtful] if parsed.doubtful else parsed.texts * (len(parsed.spellings) == 1)
        # The decimal point goes without saying, unless commas group the thousands.
        is_told = telling and (spelling != POINT or any("," in text for text in telling))
        self.notations[parsed.name] = Notation(spelling if is_told else "", parsed.unit, bool(parsed.skipped))
        values = parsed.values(spelling)
        return pd.Series(from_days(values) if parsed.kind == "date" else values, name=parsed.name)


def column_names(headers: Iterable[object]) -> list[str]:
    return [column_name(position, header) for position, header in enumerate(headers)]


def _categories(name: str, codes: np.ndarray, texts: list[str]) -> pd.Series:
    limits.check(f"Column {name!r}", len(texts), "different texts", limits.MOST_LEVELS, "Remove it")
    places, categories = pd.factorize(np.array([text or None for text in texts], object), sort=True)
    return pd.Series(pd.Categorical.from_codes(places[codes], categories), name=name)


def _has_fractions(raw: pd.Series) -> bool:
    values = raw.to_numpy(np.float64, na_value=np.nan)
    return bool((values > np.floor(values)).any())


def _without_mask(raw: pd.Series) -> pd.Series:
    if isinstance(raw.dtype, np.dtype):
        return raw
    whole = raw.dtype.kind in "iu" and not raw.hasnans
    values = raw.to_numpy(np.int64) if whole else raw.to_numpy(np.float64, na_value=np.nan)
    return pd.Series(values, name=raw.name)


def _compact_dates(values: pd.Series) -> pd.Series:
    """Turn numbers into dates if every one is a day such as 20240131."""
    if values.dtype.kind != "M" and len(values) and 19e6 < float(values.min()) <= float(values.max()) < 21e6:
        parsed = ParsedColumn(values, "date")
        if parsed.spellings:
            return pd.Series(from_days(Resolver().read(parsed)), name=values.name)
    return values
