"""Files that a library reads whole."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from shiftprune.tables import limits
from shiftprune.tables.files.parquet import VALUES_A_BATCH
from shiftprune.tables.values import distinct, kind_of, listed, text_of


@dataclass(frozen=True)
class Contents:
    """A file's table, and for some columns the words that their codes stand for."""

    frame: pd.DataFrame
    value_labels: Mapping[str, Mapping[Any, str]] = field(default_factory=dict)


class LoadedFile:
    """A column whose values all have labels is categories. One with only some labelled stays numbers."""

    mark = likely_mark = ""

    def __init__(self, path: Path, contents: Contents) -> None:
        limits.check_shape(str(path), *contents.frame.shape)
        self._frame = contents.frame.reset_index(drop=True)
        self._known: Mapping[int, Collection[str]] = {}
        self.names = [str(name) for name in self._frame.columns]
        self._labels = [contents.value_labels.get(name, {}) for name in self.names]
        self.notes: list[str] = []

    def keep_text(self, positions: Mapping[int, Collection[str]]) -> None:
        self._known = positions

    def batches(self, positions: Sequence[int], as_numbers: Sequence[bool]) -> Iterator[list[pd.Series]]:
        columns = [
            self._labelled(at) if not as_number and self._is_words(at) else self._frame.iloc[:, at]
            for at, as_number in zip(positions, as_numbers, strict=True)
        ]
        step = VALUES_A_BATCH // max(16, len(columns))
        for start in range(0, len(self._frame), step):
            yield [values.iloc[start : start + step].reset_index(drop=True) for values in columns]

    def columns(self) -> Iterator[pd.Series]:
        for at, labels in enumerate(self._labels):
            values = self._frame.iloc[:, at]
            if self._is_words(at):
                yield self._labelled(at)
                continue
            present = set(values.dropna()) if labels and kind_of(values) == "number" else ()
            if used := [f"{text_of(code)} = {labels[code]}" for code in labels if code in present]:
                self.notes.append(
                    f"Column {self.names[at]!r} stays numbers, as only some have labels: {listed(used, 4)}. "
                    "If they are codes, name it with `categorical`."
                )
            yield values

    def _is_words(self, position: int) -> bool:
        """Whether to give labels in place of codes. Later files follow training, whichever rows they hold."""
        values, labels = self._frame.iloc[:, position], self._labels[position]
        if not labels:
            return False
        known = set(self._known.get(position, ()))
        n_codes, n_words = (
            len(known & {text_of(each).casefold() for each in side}) for side in (labels, labels.values())
        )
        if n_codes != n_words:
            return n_words > n_codes
        if position in self._known or values.dtype.kind == "O":
            return True
        return values.dtype.kind != "m" and bool(values.dropna().isin(labels).all())

    def _labelled(self, position: int) -> pd.Series:
        raw, labels = self._frame.iloc[:, position], self._labels[position]
        codes, values = distinct(raw)
        return pd.Series(
            pd.Categorical([text_of(labels.get(value, value)) or None for value in values])[codes]
        )
