"""A study's pool of predictions that were made elsewhere: a folder with a table for each split."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from pydantic import Field

from shiftprune.evaluation import EVALUATED_SPLITS
from shiftprune.pool import Pool, adopt_pool
from shiftprune.runtime.errors import InputError
from shiftprune.runtime.settings import Settings
from shiftprune.tables.table import Table
from shiftprune.tables.values import kind_of, listed
from shiftprune.task.digests import hash_of
from shiftprune.task.options import LENT_SPLIT
from shiftprune.task.splitting import TEST_SPLITS
from shiftprune.task.task import Task

_POSITION = "position"


class StoredSettings(Settings):
    """`predictions` may hold {dataset} and {seed}. `columns` are names or patterns, between commas."""

    predictions: str
    columns: str = "*"

    member: ClassVar[str] = "stored predictions"

    def folder(self, dataset: str, seed: int) -> Path:
        return Path(self.predictions.replace("{dataset}", dataset).replace("{seed}", str(seed))).expanduser()


@dataclass(frozen=True, eq=False)
class Predictions:
    """By split, arrays shaped (rows, members) or (rows, members, classes)."""

    names: list[str]
    by_split: dict[str, np.ndarray]
    digest: str


class LoadedSettings(StoredSettings):
    """With the predictions themselves, so that a job takes them to its worker."""

    found: Any = Field(exclude=True, repr=False)

    @property
    def n_trees(self) -> int:
        return len(self.found.names)

    def adopted(self, task: Task) -> Pool:
        by_split = self.found.by_split
        pool = adopt_pool({name: each for name, each in by_split.items() if name not in TEST_SPLITS}, task)
        pool._names = self.found.names
        pool._unrounded = {name: each for name, each in by_split.items() if name in EVALUATED_SPLITS}
        return pool


def load_predictions(settings: StoredSettings, folder: Path, task: Task) -> LoadedSettings:
    if not folder.is_dir():
        raise InputError(f"The predictions for {task.name} are to be in {folder}, which is not a folder.")
    rows = {name: split.positions for name, split in task.splits.items()}
    rows |= {} if task.unlabelled is None else {"unlabelled": np.arange(len(task.unlabelled))}
    files = {name: file for name in rows if (file := _file_of(folder, name))}
    tables = {name: _in_order(file, rows[name]) for name, file in files.items()}
    # Several classes take a column each.
    endings = [f":{label}" for label in task.classes] if task.outcome.shape else [""]
    names = _members(tables["validation"], endings[0], settings.columns, files["validation"])
    by_split = {name: _matrix(table, names, endings, task, files[name]) for name, table in tables.items()}
    if LENT_SPLIT in task.splits and task.unlabelled is task.splits[LENT_SPLIT].frame:
        by_split["unlabelled"] = by_split[LENT_SPLIT]
    found = Predictions(names, by_split, hash_of(names, list(by_split), *by_split.values()))
    return LoadedSettings(**settings.model_dump(), found=found)


def _file_of(folder: Path, split: str) -> Path | None:
    files = sorted(folder.glob(f"{split}.*"))
    if len(files) > 1:
        raise InputError(f"{folder} has several tables for {split}: {listed(each.name for each in files)}.")
    if not files and split in EVALUATED_SPLITS:
        raise InputError(f"{folder} has no predictions for {split}. Add {split}.csv or {split}.parquet.")
    return next(iter(files), None)


def _in_order(file: Path, positions: np.ndarray) -> pd.DataFrame:
    table = pd.DataFrame(Table.of_file(file).columns)
    if len(table) != len(positions):
        raise InputError(f"{file} has {len(table):,} rows, and its split has {len(positions):,}.")
    if _POSITION not in table:
        return table
    table = table.set_index(_POSITION)
    if not np.isin(positions, table.index).all():
        raise InputError(
            f"The column {_POSITION!r} of {file} names other rows than the split's. Predict the splits that "
            "load_task gives with this dataset's options."
        )
    return table.loc[positions]


def _members(table: pd.DataFrame, ending: str, patterns: str, file: Path) -> list[str]:
    names = [column.removesuffix(ending) for column in table if column.endswith(ending)]
    if not names:
        raise InputError(f"{file} has no member. Name each one's columns as in 'forest{ending}'.")
    wanted = [pattern.strip() for pattern in patterns.split(",")]
    for pattern in wanted:
        if not any(_matches(name, pattern) for name in names):
            raise InputError(f"No member of {file} fits {pattern!r}. They are {listed(names)}.")
    return [name for name in names if any(_matches(name, pattern) for pattern in wanted)]


def _matches(name: str, pattern: str) -> bool:
    return name == pattern or fnmatchcase(name, pattern)


def _matrix(
    table: pd.DataFrame, names: Sequence[str], endings: list[str], task: Task, file: Path
) -> np.ndarray:
    columns = [name + ending for name in names for ending in endings]
    for column in columns:
        if column not in table:
            raise InputError(f"{file} has no column {column!r}. Give the same members for every split.")
        is_number = kind_of(table[column]) == "number"
        values = table[column].to_numpy(float, na_value=np.nan) if is_number else None
        if wanted := "numbers" if values is None else task.outcome.fault_in(values):
            raise InputError(f"The column {column!r} of {file} must be {wanted}, with none missing.")
    return table[columns].to_numpy(float).reshape(len(table), len(names), *task.outcome.shape)
