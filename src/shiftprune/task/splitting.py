"""Splits, and TableShift's recipe for cutting rows into them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from shiftprune.targets import Label, Weights
from shiftprune.task.stratifying import stratified_cut

SPLITS = ("train", "validation", "id_test", "ood_validation", "ood_test")
SOURCE, SHIFTED = SPLITS[:3], SPLITS[3:]
TEST_SPLITS = ("id_test", "ood_test")
HELD_OUT_SHARE = 0.1
# What a split knows of where and when each row is from, and the option that names its column.
ORIGINS = {"domains": "domain", "times": "time"}

_TABLESHIFT_SEED = 264738


@dataclass(frozen=True, eq=False, repr=False)
class Split:
    """Some rows of a task.

    Attributes:
        frame: The raw feature columns, indexed from 0.
        labels: Each row's position in the task's classes as uint8, so 1 is the positive one of two; or for
            regression its number as float64.
        domains: Each row's value in the domain column, if there is one.
        positions: Each row's position in the table that it came from.
        weights: Each row's weight, scaled to a mean of 1; or None if all rows count the same.
        groups: A number for each row's group, if rows come in groups.
        by: Further columns, by which results are broken down.
        times: Each row's time as float64, with dates as days since 1970; or None without a time column.
    """

    frame: pd.DataFrame
    labels: np.ndarray
    domains: np.ndarray | None
    positions: np.ndarray
    weights: Weights = None
    groups: np.ndarray | None = None
    by: Mapping[str, pd.Series] = field(default_factory=dict)
    times: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def row_weights(self) -> np.ndarray:
        return np.ones(len(self)) if self.weights is None else self.weights

    def take(self, rows: np.ndarray) -> "Split":
        """The rows at these positions, or under this mask."""
        return Split(
            self.frame.iloc[rows].reset_index(drop=True),
            self.labels[rows],
            None if self.domains is None else self.domains[rows],
            self.positions[rows],
            None if self.weights is None else self.weights[rows] / self.weights[rows].mean(),
            None if self.groups is None else self.groups[rows],
            {name: values.iloc[rows].reset_index(drop=True) for name, values in self.by.items()},
            None if self.times is None else self.times[rows],
        )

    def __repr__(self) -> str:
        is_binary = self.labels.dtype == np.uint8 and self.labels.max(initial=0) <= 1
        return f"Split({len(self):,} rows{f', {int(self.labels.sum()):,} positive' if is_binary else ''})"


def missing_origin(rows: object, names: Sequence[str]) -> str | None:
    """Which of these `ORIGINS` a split or a view lacks, with the remedy."""
    name = next((name for name in names if getattr(rows, name, None) is None), None)
    return name and f"the rows' {name}. Name their column with `{ORIGINS[name]}`"


def cut_rows(
    names: tuple[str, ...],
    positions: np.ndarray,
    labels: np.ndarray,
    groups: np.ndarray | None,
    classes: Sequence[Label],
    share: float = HELD_OUT_SHARE,
    seed: int = 0,
) -> tuple[dict[str, np.ndarray], bool]:
    """Cut `positions` into the splits `names`, and say whether that took a stratified cut.

    TableShift's cut is kept wherever it gives every split each class that these rows have.
    """
    rest, held_out = _cut(positions, share * (len(names) - 1), groups, seed)
    parts = [held_out, rest] if names == SHIFTED else [rest, held_out]
    if len(names) == 3:
        parts[1:] = _cut(held_out, 0.5, groups, seed)
    n_wanted = 2 if len(classes) == 2 else len(np.unique(labels[positions]))
    if not classes or all(len(np.unique(labels[part])) == n_wanted for part in parts):
        return dict(zip(names, parts, strict=True)), False
    shares = {name: 1.1 - 0.1 * len(names) if name in ("train", "ood_test") else 0.1 for name in names}
    own_groups, rng = None if groups is None else groups[positions], _generator(seed)
    cuts = stratified_cut(labels[positions], own_groups, shares, classes, rng)
    return {name: positions[rows] for name, rows in cuts.items()}, True


def _generator(seed: int) -> np.random.RandomState:
    return np.random.RandomState((_TABLESHIFT_SEED + seed) % 2**32)


def _cut(
    positions: np.ndarray, share: float, groups: np.ndarray | None, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Cut as scikit-learn's `train_test_split` does, which is not worth a second of import time here."""
    units = positions if groups is None else np.unique(groups[positions])
    shuffled = units[_generator(seed).permutation(len(units))]
    n_second = int(np.ceil(share * len(units)))
    if groups is None:
        return shuffled[n_second:], shuffled[:n_second]
    rows = _generator(seed).permutation(positions)
    in_second = np.isin(groups[rows], shuffled[:n_second])
    return rows[~in_second], rows[in_second]
