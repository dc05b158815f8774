"""A table cut into splits, with its labels and encoder."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from shiftprune.data.cells import key_of, levels_of
from shiftprune.data.column import Column, kind_of
from shiftprune.data.encoder import Encoder
from shiftprune.data.labels import Label
from shiftprune.data.splitting import TEST_SPLITS
from shiftprune.runtime.errors import unknown

Rows: TypeAlias = pd.DataFrame | str | PathLike[str]


@dataclass(frozen=True, eq=False, repr=False)
class Split:
    """Some rows of a task.

    Attributes:
        frame: The raw feature columns, indexed from 0.
        labels: uint8 of shape (rows,); 1 is the positive class.
        domains: Each row's value in the domain column, if there is one.
        positions: Each row's position in the table that it came from.
    """

    frame: pd.DataFrame
    labels: np.ndarray
    domains: np.ndarray | None
    positions: np.ndarray

    def __len__(self) -> int:
        return len(self.labels)

    def __repr__(self) -> str:
        return f"Split({len(self):,} rows, {int(self.labels.sum()):,} positive)"


@dataclass(frozen=True, eq=False, repr=False)
class Task:
    """A binary prediction problem. Build one with `load_task`, `Task.from_frame` or `Task.from_splits`.

    Attributes:
        classes: The negative and the positive label, as the table wrote them.
        splits: `train`, `validation`, `id_test` and, if there is a shift, `ood_validation` and `ood_test`.
        encoder: Turns raw rows into features; fitted on `train` alone.
        unlabelled: Shifted rows without labels, if any were given.
        notes: What was inferred, dropped and warned of.
    """

    name: str
    target: str
    classes: tuple[Label, Label]
    splits: Mapping[str, Split]
    encoder: Encoder
    unlabelled: pd.DataFrame | None = None
    notes: tuple[str, ...] = ()
    _digests: dict[str, str] = field(default_factory=dict, init=False)

    @classmethod
    def from_frame(
        cls,
        frame: pd.DataFrame,
        *,
        target: str,
        domain: str | None = None,
        ood: Any = None,
        positive: Any = None,
        drop: str | Sequence[str] = (),
        group: str | None = None,
        validation: Rows | None = None,
        ood_data: Rows | None = None,
        unlabelled: Rows | None = None,
        name: str = "table",
    ) -> "Task":
        """Infer the columns' types, cut the rows into splits and fit the encoder.

        Args:
            target: The column of labels. Rows without one are left out.
            domain: The column that tells shifted rows from source rows. It is never a feature.
            ood: One or more values of `domain`, thresholds (`">=2020"`, `"<2024-07-01"`) or exceptions
                (`"!=north"`). A row that matches any of them is shifted.
            positive: The label, or labels, of the positive class. Needed with more than two classes.
            drop: Columns that are not features.
            group: A column, such as a patient number, none of whose values may span two splits.
            validation: Labelled source rows to use as the `validation` split; a frame or a file.
            ood_data: Labelled shifted rows, in place of `ood`; a frame or a file.
            unlabelled: Shifted rows without labels; a frame or a file.

        Example:
            task = Task.from_frame(visits, target="readmitted", domain="year", ood=">=2023")
        """
        from shiftprune.data.assembly import assemble
        from shiftprune.data.table import Table, unused_columns

        return assemble(
            # The target is not typed, so that the label "1" does not come back as 1.
            Table.of_frame(frame, untyped=[target, *unused_columns(drop, domain, group)]),
            target=target,
            domain=domain,
            ood=ood,
            positive=positive,
            drop=drop,
            group=group,
            validation=validation,
            ood_data=ood_data,
            unlabelled=unlabelled,
            name=name,
        )

    @classmethod
    def from_splits(
        cls,
        splits: Mapping[str, tuple[Any, Any]],
        *,
        classes: Sequence[Any] | None = None,
        domains: Mapping[str, Any] | None = None,
        unlabelled: Any = None,
        parse_text: bool = True,
        target: str = "label",
        name: str = "table",
    ) -> "Task":
        """Take splits that are already cut, keeping their rows in order and every column.

        Args:
            splits: `(X, y)` for `train` and for any of the other splits; `X` is a frame or an array.
            classes: The negative and the positive label. By default, the labels of `train` in sorted order.
            domains: Each row's domain, for any of the splits.
            unlabelled: Shifted rows without labels.
            parse_text: Whether text that spells numbers or dates is read as such. If not, no cell changes.

        Example:
            task = Task.from_splits({"train": (X, y), "validation": (X_val, y_val)})
        """
        from shiftprune.data.presplit import adopt_splits

        return adopt_splits(splits, classes, domains or {}, unlabelled, parse_text, target, name)

    @cached_property
    def digest(self) -> str:
        """A fingerprint of all the rows, which does not depend on the form that the table was saved in."""
        names = [*sorted(self.splits), *["unlabelled"] * (self.unlabelled is not None)]
        return _hash([key_of(label) for label in self.classes], self.split_digest(*names))

    def split_digest(self, *names: str) -> str:
        """A fingerprint of the encoder and of these splits alone. `unlabelled` counts as a split here."""
        columns = [
            (key_of(column.name), column.kind, column.levels, column.has_other, column.lookalikes)
            for column in self.encoder.columns
        ]
        for name in names:
            if name not in self._digests:
                self._digests[name] = _hash(*self._content(name))
        return _hash(columns, [(name, self._digests[name]) for name in names])

    def without_tests(self) -> "Task":
        """The task as selection may see it: without `id_test` and `ood_test`."""
        return self._without_tests if any(name in self.splits for name in TEST_SPLITS) else self

    def __repr__(self) -> str:
        sizes = ", ".join(f"{name}={len(split):,}" for name, split in self.splits.items())
        return f"Task({self.name!r}, target={self.target!r}, columns={len(self.encoder.columns)}, {sizes})"

    @cached_property
    def _without_tests(self) -> "Task":
        return replace(
            self, splits={name: rows for name, rows in self.splits.items() if name not in TEST_SPLITS}
        )

    def _content(self, name: str) -> Iterator[str]:
        if name == "unlabelled" and self.unlabelled is not None:
            frame = self.unlabelled
        elif name in self.splits:
            split = self.splits[name]
            frame = split.frame
            yield _hash(np.asarray(split.labels, np.uint8))
            if split.domains is not None:
                domains = pd.Series(split.domains)
                yield _hash_cells(Column("domain", kind_of(domains)), domains)
        else:
            raise unknown("split", name, self.splits)
        yield from map(_hash_cells, self.encoder.columns, self.encoder.select(frame))


def _hash_cells(column: Column, cells: pd.Series) -> str:
    if column.kind == "category":
        return _hash(*levels_of(cells))
    # NaN has many bit patterns and zero has two.
    return _hash(np.nan_to_num(column.numbers(cells), nan=np.inf) + np.float32(0))


def _hash(*parts: Any) -> str:
    hasher = hashlib.sha256()
    for part in parts:
        hasher.update(part.tobytes() if isinstance(part, np.ndarray) else json.dumps(part).encode())
    return hasher.hexdigest()[:32]
