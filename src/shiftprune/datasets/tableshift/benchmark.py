"""A task as TableShift hands it over: already encoded and already cut."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from shiftprune.runtime.errors import InputError
from shiftprune.tables.values import find_column
from shiftprune.task.task import Task


@dataclass
class Benchmark:
    name: str
    target: str = "label"
    splits: dict[str, tuple[pd.DataFrame, np.ndarray]] = field(default_factory=dict)
    domains: dict[str, np.ndarray] = field(default_factory=dict)

    def add(self, split: str, features: pd.DataFrame, labels: pd.Series, domains: pd.Series | None) -> None:
        # A dataset without a shift calls its only test split "test".
        split = "id_test" if split == "test" else split
        # The order of TableShift's columns changes from run to run.
        self.splits[split] = (features.sort_index(axis="columns"), labels.to_numpy(np.float64))
        if domains is not None:
            self.domains[split] = domains.to_numpy()

    def as_task(self, name: str | None, drop: list[str]) -> Task:
        if absent := {"train", "validation", "id_test"} - set(self.splits):
            raise InputError(
                f"The TableShift task {self.name} lacks the split {min(absent)}. Export it again."
            )
        columns = self.splits["train"][0].columns
        dropped = [find_column(column, columns, "`drop`") for column in drop]
        task = Task.from_splits(
            {split: (rows.drop(columns=dropped), labels) for split, (rows, labels) in self.splits.items()},
            classes=(0, 1),
            domains=self.domains,
            target=self.target,
            name=name or f"tableshift_{self.name}",
        )
        notes = [
            "The columns were encoded by TableShift, so rows to predict must be encoded in the same way."
        ]
        if "ood_test" not in task.splits:
            notes.append("The task has no shift, so all results are in-distribution only.")
        return replace(task, notes=(*task.notes, *notes))
