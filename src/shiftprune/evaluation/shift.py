"""How far the unlabelled rows are from the training rows, and in which columns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from shiftprune.evaluation.changes import group_names
from shiftprune.evaluation.time_columns import is_time_column
from shiftprune.model.background import ColumnBackground, sample_of
from shiftprune.model.grouping import Grouping
from shiftprune.model.histograms import distance
from shiftprune.runtime.autologging import without_autologging
from shiftprune.targets.metrics.bootstrap import Estimate
from shiftprune.targets.metrics.classes import evaluate
from shiftprune.task.task import Task

_FEWEST_ROWS_TO_CLASSIFY = 20
_FOLDS = 2
_CHANCE_DRAWS = 200


class ColumnShift(NamedTuple):
    """One column's change.

    `distance` is the one that `monitor` gives. Sampling alone stays under `chance` 19 times in 20.
    `group` is the level or range whose share moved most.
    """

    column: str
    distance: float
    chance: float
    group: str
    source_share: float
    unlabelled_share: float


@dataclass(frozen=True)
class Shift:
    """`domain_auc` is how well a classifier tells the populations apart: None if rows are too few.

    The classifier is not given the `clocks`: columns that grow with time, and so mark any later file.
    """

    n_source: int
    n_unlabelled: int
    domain_auc: Estimate | None
    columns: tuple[ColumnShift, ...]
    clocks: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {
            "domain_auc": self.domain_auc and self.domain_auc._asdict(),
            "columns": [column._asdict() for column in self.columns],
        }

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Shift:
        auc = Estimate(**stored["domain_auc"]) if stored["domain_auc"] else None
        columns = tuple(ColumnShift(**column) for column in stored["columns"])
        return cls(stored["n_source"], stored["n_unlabelled"], auc, columns, tuple(stored.get("clocks", ())))


def measure_shift(task: Task) -> Shift | None:
    """Compare `train` with the task's unlabelled rows, if it has any. The columns come most shifted first."""
    if task.unlabelled is None or not len(task.unlabelled):
        return None
    encoder, train = task.encoder, task.splits["train"]
    source, held_out, unlabelled = (
        sample_of(frame, encoder)
        for frame in (train.frame, task.splits.get("validation", train).frame, task.unlabelled)
    )
    rated = encoder.with_rates(train.frame, task.outcome.member_labels(train.labels), train.weights)
    shifts, stopped = [], {}
    for column, values, fresh, later in zip(
        rated.columns, *map(encoder.select, (source, held_out, unlabelled)), strict=True
    ):
        grouping = ColumnBackground.of(column, values, fresh, np.empty(0)).grouping(column)
        shifts.append(_column_shift(grouping, later))
        # A time column is stopped at one of its training values.
        if values.notna().any() and is_time_column(column, grouping.before, later):
            stopped[column.name] = values.dropna().iloc[0]
    return Shift(
        len(source),
        len(unlabelled),
        _domain_auc(*(encoder.transform(_with(frame, stopped)) for frame in (source, unlabelled))),
        tuple(sorted(shifts, key=lambda column: -column.distance)),
        tuple(stopped),
    )


def _with(frame: pd.DataFrame, constants: dict[str, Any]) -> pd.DataFrame:
    frame = frame.copy(deep=False)
    for name, value in constants.items():
        frame[name] = value
    return frame


def _domain_auc(source: np.ndarray, unlabelled: np.ndarray) -> Estimate | None:
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.model_selection import StratifiedKFold, cross_val_predict

    if min(len(source), len(unlabelled)) < _FEWEST_ROWS_TO_CLASSIFY:
        return None
    # Missing values become the lowest value, since a column that is empty within one fold cannot be binned.
    features = np.vstack([source, unlabelled])
    features[np.isnan(features)] = np.finfo(np.float32).min
    is_unlabelled = np.repeat([0, 1], [len(source), len(unlabelled)])
    classifier = HistGradientBoostingClassifier(
        max_iter=50, max_depth=4, min_samples_leaf=5, early_stopping=False, random_state=0
    )
    # The rows keep the order of their files, which may be sorted.
    folds = StratifiedKFold(_FOLDS, shuffle=True, random_state=0)
    with threadpool_limits(1), without_autologging():
        held_out = cross_val_predict(classifier, features, is_unlabelled, cv=folds, method="predict_proba")
    metrics = evaluate(is_unlabelled, held_out[:, 1]).metrics
    return Estimate(metrics["auc"], metrics["auc_low"], metrics["auc_high"])


def _column_shift(grouping: Grouping, unlabelled: pd.Series) -> ColumnShift:
    before, now = grouping.before, grouping.count(grouping.groups(unlabelled))
    random, sizes = np.random.default_rng(0), (before.counts.sum(), len(unlabelled))
    pooled = (before.counts + now.counts) / sum(sizes)
    first, second = (random.multinomial(size, pooled, _CHANCE_DRAWS) / size for size in sizes)
    chance = np.quantile(np.abs(first - second).sum(axis=1) / 2, 0.95)
    # Between two groups that moved equally, name the one that grew.
    steps = now.shares - before.shares
    at = np.lexsort((steps, np.abs(steps).round(9)))[-1]
    moved = group_names(grouping)[at], float(before.shares[at]), float(now.shares[at])
    return ColumnShift(grouping.column.name, distance(before, now), float(chance), *moved)
