"""A table whose columns have been given their types."""

import re
import warnings
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

from shiftprune.runtime.errors import InputError, ShiftPruneWarning
from shiftprune.runtime.progress import progress
from shiftprune.tables import limits
from shiftprune.tables.dates import from_days, plain_times, read_dates
from shiftprune.tables.files import open_table_file
from shiftprune.tables.frames import TableLike, as_frame
from shiftprune.tables.numerals import COMMA, POINT, has_codes, is_lettered_code, read_numbers
from shiftprune.tables.spellings import ParsedColumn, Resolver
from shiftprune.tables.values import (
    NOT_A_VALUE,
    ColumnKind,
    column_name,
    distinct,
    key_of,
    kind_of,
    listed,
    text_of,
    tidy,
)

_BYTES_WORTH_A_PROGRESS_BAR = 50 * 10**6
_TEXTS_SAMPLED = 200
_FEWEST_VALUES_OF_A_MEASURE = 20
_LARGEST_SHARE_OF_SLIPS = 0.05
_FIRST_UNLIKELY_YEAR = "2040"
_FULL_YEAR = re.compile(r"\d{4}")


class Notes(list[str]):
    """What was inferred, dropped and warned of."""

    def warn(self, message: str) -> None:
        self.append(message)
        warnings.warn(message, ShiftPruneWarning, stacklevel=2)


@dataclass
class Table:
    """Columns are held apart, so that each can be freed as soon as it has been cut into splits."""

    columns: dict[str, pd.Series] = field(default_factory=dict)
    spellings: dict[str, str] = field(default_factory=dict)
    notes: Notes = field(default_factory=Notes)

    @classmethod
    def infer(
        cls,
        columns: Iterable[tuple[object, pd.Series]],
        untyped: Iterable[object] = (),
        categorical: Iterable[object] = (),
        mark: str = "",
        likely_mark: str | None = None,
    ) -> Self:
        """Type each column by its values, in the same way for files and frames.

        The `untyped` columns keep their values, whatever they are, and the `categorical` ones keep their
        text. `mark` is the decimal mark of numbers that were already read from text, and `likely_mark` the
        one that the file's separator suggests.
        """
        table = cls()
        untyped_keys, categorical_keys = set(map(key_of, untyped)), set(map(key_of, categorical))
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
                table.columns[name] = _categories(name, codes, list(map(text_of, values)))
                continue
            if raw.dtype.kind == "f" and _has_fractions(raw):
                resolver.proved[name] = mark or POINT
                if mark == COMMA:
                    table.spellings[name] = COMMA
            raw = table._typed(plain_times(raw), resolver, in_doubt)
            # After `pd.concat` an index repeats its numbers, so whole numbers need not be unique.
            is_index = position == 0 and unnamed and (raw.dtype.kind == "i" or raw.is_unique)
            if is_index or (unnamed and raw.isna().all()):
                table.notes.append(f"Ignored {name}, which has no name and is empty or numbers the rows.")
            else:
                table.columns[name] = raw
        for parsed in in_doubt:
            if parsed.name in table.columns:
                table.columns[parsed.name] = table._read(parsed, resolver)
        commas = [name for name, spelling in table.spellings.items() if spelling == COMMA]
        if commas and POINT in resolver.proved.values():
            table.notes.warn(
                f"A decimal comma was read in {listed(commas)}, but other columns have a decimal point. "
                "If the commas separate answers, as in '1,3', write them another way, such as '1+3'."
            )
        return table

    @classmethod
    def of_frame(
        cls, rows: TableLike, untyped: Iterable[object] = (), categorical: Iterable[object] = ()
    ) -> Self:
        frame = as_frame(rows)
        limits.check_shape("The table", *frame.shape)
        return cls.infer(frame.items(), untyped, categorical)

    @classmethod
    def of_file(cls, path: Path, untyped: Iterable[object] = (), categorical: Iterable[object] = ()) -> Self:
        with open_table_file(path, whole=True) as file:
            if keys := set(map(key_of, categorical)):
                file.keep_text(
                    [at for at, name in enumerate(column_names(file.names)) if key_of(name) in keys]
                )
            is_large = path.stat().st_size > _BYTES_WORTH_A_PROGRESS_BAR
            with progress(f"Reading {path.name}") if is_large else nullcontext():
                columns = zip(file.names, file.columns(), strict=True)
                table = cls.infer(columns, untyped, keys, file.mark, file.likely_mark)
        table.notes[:0] = file.notes
        return table

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def _typed(self, raw: pd.Series, resolver: Resolver, in_doubt: list[ParsedColumn]) -> pd.Series:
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
        if (kind := _apparent_kind(texts)) != "category":
            parsed = ParsedColumn(raw, kind)
            if parsed.spellings:
                self._report_doubts(parsed)
                if not parsed.doubtful:
                    return _compact_dates(self._read(parsed, resolver))
                # A later column may settle its spelling.
                in_doubt.append(parsed)
                return raw
            self._report_strays(parsed)
        return _categories(name, codes, texts)

    def _read(self, parsed: ParsedColumn, resolver: Resolver) -> pd.Series:
        spelling = resolver.settle(parsed)
        telling = [parsed.doubtful] if parsed.doubtful else parsed.texts * (len(parsed.spellings) == 1)
        # The decimal point goes without saying, unless commas group the thousands.
        if telling and (spelling != POINT or any("," in text for text in telling)):
            self.spellings[parsed.name] = spelling
        values = parsed.values(spelling)
        return pd.Series(from_days(values) if parsed.kind == "date" else values, name=parsed.name)

    def _report_doubts(self, parsed: ParsedColumn) -> None:
        name, texts = parsed.name, parsed.texts
        if parsed.kind == "date":
            short = [text for text in texts if not _FULL_YEAR.search(text)]
            moments = from_days(read_dates(short)[parsed.spellings[0]])
            if len(late := np.flatnonzero(moments >= np.datetime64(_FIRST_UNLIKELY_YEAR))):
                self.notes.warn(
                    f"Column {name!r} holds {short[late[0]]!r}, which was read as a day of "
                    f"{moments[late[0]].astype('datetime64[Y]')}. If it is a century earlier, "
                    "write years in full."
                )
        elif any(text.endswith("%") for text in texts):
            bare = [text for text in texts if text[-1:].isdigit()]
            if bare and (np.fmin(*read_numbers(bare).values()) > 1).any():
                self.notes.warn(
                    f"Column {name!r} has numbers with and without a percent sign: 12% was read as 0.12, "
                    "and 12 as 12. If they mean the same, write them alike."
                )

    def _report_strays(self, parsed: ParsedColumn) -> None:
        name, kind, (strays, share) = parsed.name, parsed.kind, parsed.strays()
        is_measure = len(parsed.texts) >= _FEWEST_VALUES_OF_A_MEASURE
        reread = read_numbers(strays) if kind == "number" else read_dates(strays)
        if is_measure and any(np.isfinite(read).all() for read in reread.values()):
            raise parsed.refusal(strays[0])
        # Among a few values, a common one with a digit in it is a level, as in 0, 1, 2 and 3+.
        are_levels = share > _LARGEST_SHARE_OF_SLIPS and all(re.search(r"\d", text) for text in strays)
        if share >= 0.5 or (are_levels and not is_measure):
            return
        if kind == "number" and sum(map(is_lettered_code, strays)) > len(strays) / 2:
            self.notes.warn(
                f"Column {name!r} holds codes such as {listed(strays, 3)} among numbers, so it is read as "
                "categories. Name it with `categorical` to say so."
            )
        else:
            self.notes.warn(
                f"Column {name!r} holds {kind}s but also {listed(strays)}, so it is read as categories. "
                f"Correct or empty those cells to have it read as {kind}s, or name it with `categorical`."
            )


def column_names(headers: Iterable[object]) -> list[str]:
    return [column_name(position, header) for position, header in enumerate(headers)]


def _categories(name: str, codes: np.ndarray, texts: list[str]) -> pd.Series:
    limits.check(f"Column {name!r}", len(texts), "different texts", limits.MOST_LEVELS, "Remove it")
    places, categories = pd.factorize(np.array([text or None for text in texts], object), sort=True)
    return pd.Series(pd.Categorical.from_codes(places[codes], categories), name=name)


def _apparent_kind(texts: list[str]) -> ColumnKind:
    """What most of a column's different texts look like. Reading them all then confirms it or not."""
    filled = [text for text in texts if text.casefold() not in NOT_A_VALUE]
    sample = filled[:: len(filled) // _TEXTS_SAMPLED + 1]

    def mostly(by_spelling: dict[str, np.ndarray]) -> bool:
        return bool(np.mean(~np.isnan(np.fmax(*by_spelling.values()))) > 0.5)

    if sample and mostly(read_numbers(sample)):
        return "category" if has_codes(pa.array(filled, pa.large_string())) else "number"
    return "date" if sample and mostly(read_dates(sample)) else "category"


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
