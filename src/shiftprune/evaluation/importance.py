"""A table's explanations in brief: how much each column moves the predictions, and which way."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from shiftprune.encoding import Column
from shiftprune.model import Model
from shiftprune.model.background import sample_of
from shiftprune.model.model import explainer_of
from shiftprune.runtime.progress import progress

# Rows times classes. More would not change the ranking or the plots.
_MOST_EXPLANATIONS = 10_000
_MADE_UP_ROWS = 1000


@dataclass(frozen=True)
class Effects:
    """`values` are shaped (outputs, rows, columns). Only several classes have `labels`, one an output."""

    columns: Sequence[Column]
    cells: Sequence[pd.Series]
    values: np.ndarray
    bases: np.ndarray
    labels: Sequence[str]
    unit: str
    n_rows_given: int

    @classmethod
    def of(cls, model: Model, frame: pd.DataFrame) -> Self:
        explainer, target = explainer_of(model), model.target
        rows = sample_of(frame, model.encoder, max(500, _MOST_EXPLANATIONS // explainer.n_outputs))
        with progress("Explaining", len(rows) * explainer.n_outputs) as advance:
            found = explainer.by_output(rows, advance)
        labels = [str(label) for label in target.classes] * len(target.shape)
        columns, values = model.encoder.columns, model.encoder.select(rows)
        return cls(columns, values, found[..., :-1], found[:, 0, -1], labels, target.effect_unit, len(frame))

    @classmethod
    def usual(cls, model: Model) -> Self | None:
        """On made-up rows whose columns are each spread as in training. None if it cannot be explained."""
        if (background := model._background) is None or background.leaf_rows is None:
            return None
        return cls.of(model, background.made_up_rows(model.encoder, _MADE_UP_ROWS))

    @property
    def shares(self) -> pd.Series:
        return self.table.set_index("column")["share"]

    @cached_property
    def table(self) -> pd.DataFrame:
        """Most important first. The index is the position in `columns`."""
        sizes = np.abs(self.values).mean(axis=1)
        overall = sizes.mean(axis=0)
        by_class = {f"importance_{label}": size for label, size in zip(self.labels, sizes, strict=False)}
        table = pd.DataFrame(
            {
                "column": [column.name for column in self.columns],
                "importance": overall,
                "share": overall / (overall.sum() or 1),
                **(by_class or {"mean_effect": self.values[0].mean(axis=0)}),
            }
        )
        return table.sort_values("importance", ascending=False, kind="stable")
