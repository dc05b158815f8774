"""A table cut into splits, with its labels and encoder."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import pandas as pd

from shiftprune.encoding.encoder import Encoder
from shiftprune.runtime.errors import unknown
from shiftprune.tables.frames import TableLike
from shiftprune.tables.values import find_column, key_of
from shiftprune.targets import Label, LabelColumn, Target
from shiftprune.targets.checks import checked_loss
from shiftprune.task.assembly import assemble, table_of_frame
from shiftprune.task.digests import hash_of, hash_rows
from shiftprune.task.options import TableOptions, takes_table_options
from shiftprune.task.presplit import adopt_splits, with_times
from shiftprune.task.splitting import TEST_SPLITS, Split

Fit = TypeVar("Fit")


@dataclass(frozen=True, eq=False, repr=False)
class Task:
    """A prediction problem. Build one with `load_task`, `Task.from_frame` or `Task.from_splits`.

    Attributes:
        target: The name of the label's column.
        outcome: What is known of the label: its classes, link and loss.
        splits: `train`, `validation`, `id_test` and, if there is a shift, `ood_validation` and `ood_test`.
        encoder: Turns raw rows into features; fitted on `train` alone.
        unlabelled: Shifted rows without labels, if any were given.
        notes: What was inferred, dropped and warned of.
    """

    name: str
    target: str
    outcome: Target
    splits: Mapping[str, Split]
    encoder: Encoder
    unlabelled: pd.DataFrame | None = None
    notes: tuple[str, ...] = ()

    @property
    def classes(self) -> tuple[Label, ...]:
        """The labels as the table wrote them; of two, the negative one first. Regression has none."""
        return self.outcome.classes

    @classmethod
    @takes_table_options
    def from_frame(cls, frame: TableLike, *, target: str, name: str = "table", **options: Any) -> "Task":
        """Infer the columns' types, cut the rows into splits and fit the encoder.

        `frame` is a pandas, polars or Arrow table, a dict of columns or a list of records; further rows may
        also be files. `positive`, `ood`, `drop` and `categorical` take one value or several.

        >>> rows = pd.DataFrame({"year": range(1800, 2000), "dose": [1, 2.5] * 100})
        >>> rows["ill"] = ["no", "yes", "yes", "no"] * 50
        >>> Task.from_frame(rows, target="ill", domain="year", ood=">=1900").classes
        ('no', 'yes')
        """
        chosen = TableOptions(target=target, **options)
        return cls(name, *assemble(table_of_frame(frame, chosen), chosen))

    @classmethod
    def from_splits(
        cls,
        splits: Mapping[str, tuple[Any, Any]],
        *,
        classes: Sequence[Any] | None = None,
        task: str | None = None,
        weights: Mapping[str, Any] | None = None,
        domains: Mapping[str, Any] | None = None,
        time: str | None = None,
        loss: str | None = None,
        exposure: str | None = None,
        unlabelled: Any = None,
        parse_text: bool = True,
        target: str = "label",
        name: str = "table",
    ) -> "Task":
        """Take splits that are already cut, keeping their rows in order and every column.

        Args:
            splits: `(X, y)` for `train` and for any of the other splits; `X` is any table or an array.
            classes: The labels; of two, the negative one first. By default, those of `train`, sorted.
            task: "binary", "multiclass" or "regression". By default it is inferred from the labels.
            weights: Each row's weight, for any of the splits. Rows of weight 0 are left out.
            domains: Each row's domain, for any of the splits.
            time: The column of `X` that orders the rows: a date, a year or a counter.
            loss: For a number: "squared", "poisson" or "tweedie".
            exposure: The column of `X` that each prediction is in proportion to.
            unlabelled: Shifted rows without labels.
            parse_text: Whether text that spells numbers or dates is read as such. If not, no value changes.

        >>> Task.from_splits({"train": ([[1.0], [2.0]], ["no", "yes"])})
        Task('table', target='label', columns=1, train=2)
        """
        loss, task = checked_loss(loss, task, exposure)
        outcome, adopted, encoder, extra, notes = adopt_splits(
            splits, classes, task, domains or {}, weights or {}, unlabelled, parse_text, loss, exposure
        )
        column = LabelColumn(target)
        if time is not None:
            by_name = {each.name: each for each in encoder.columns}
            time_column = by_name[find_column(time, by_name, "`time`")]
            adopted, column = with_times(adopted, time_column), column.with_time(time_column)
        return cls(name, target, replace(outcome, column=column), adopted, encoder, extra, notes)

    @cached_property
    def digest(self) -> str:
        """Recognises the table in whatever form it was saved, so it ignores the last digits of numbers."""
        return hash_of([key_of(label) for label in self.classes], self.split_digest(*self._rows))

    def split_digest(self, *names: str) -> str:
        """Like `digest`, for the common levels and these splits alone. `unlabelled` counts as a split."""
        columns = [
            (key_of(column.name), column.kind, column.levels, column.has_other, column.lookalikes)
            for column in self.encoder.columns
        ]
        return hash_of(
            columns, [(name, self._hash(name, exact=False)) for name in names], *self.outcome.identity
        )

    def fingerprint(self, *names: str) -> str:
        """An exact hash of the raw rows and labels of these splits, or of the task. A key for caches."""
        if not names:
            return hash_of(self.digest, self.fingerprint(*self._rows))
        columns = [(key_of(column.name), column.kind) for column in self.encoder.columns]
        return hash_of(
            columns, [(name, self._hash(name, exact=True)) for name in names], *self.outcome.identity
        )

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

    def _once(self, key: Hashable, fit: Callable[["Task"], Fit]) -> Fit:
        """What `fit` makes of the task without its tests. All ensembles of the task share it."""
        fits = vars(self.without_tests()).setdefault("_fits", {})
        if key not in fits:
            fits[key] = fit(self.without_tests())
        return fits[key]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_fits"}

    @cached_property
    def _hashes(self) -> dict[tuple[str, bool], str]:
        return {}

    @property
    def _rows(self) -> dict[str, Split | pd.DataFrame]:
        unlabelled = {} if self.unlabelled is None else {"unlabelled": self.unlabelled}
        return {name: self.splits[name] for name in sorted(self.splits)} | unlabelled

    def _hash(self, name: str, exact: bool) -> str:
        if name not in self._rows:
            raise unknown("split", name, self.splits)
        if (name, exact) not in self._hashes:
            self._hashes[name, exact] = hash_of(*hash_rows(self._rows[name], self.encoder, exact=exact))
        return self._hashes[name, exact]
