"""The pool's predictions on some rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shiftprune.pool.scales import Scale, to_probability
from shiftprune.proxies.engine.sums import CERTAIN, VOTE_SHIFT, sum_members


@dataclass(frozen=True, eq=False)
class View:
    predictions: np.ndarray  # uint8 (members, rows): the score times 255
    labels: np.ndarray  # uint8 (rows,); zeros where the rows are unlabelled
    positive_share: float  # of the training rows
    scale: Scale = "probability"  # what a score stands for
    weights: np.ndarray | None = None  # float64 (rows,), with mean 1
    unperturbed: np.ndarray | None = None  # of a perturbed view: the predictions on the rows as they were

    @property
    def n_rows(self) -> int:
        return len(self.labels)

    @property
    def effective_rows(self) -> float:
        """The effective sample size: how many unweighted rows would give a mean as precise."""
        if self.weights is None:
            return self.n_rows
        return float(self.weights.sum() ** 2 / np.square(self.weights).sum())

    @cached_property
    def rows_by_class(self) -> np.ndarray:
        return np.argsort(self.labels, kind="stable").astype(np.uint32)

    @cached_property
    def pool_probability(self) -> np.ndarray:
        return to_probability(self._pool_mean(0) / CERTAIN, self.scale)

    @cached_property
    def difficulty(self) -> np.ndarray:
        """The share of the pool that gets each row wrong."""
        return np.abs(self.labels - self._pool_mean(VOTE_SHIFT))

    def take(self, rows: np.ndarray) -> "View":
        """Some rows of a plain view."""
        return View(self.predictions.take(rows, axis=1), self.labels[rows], self.positive_share, self.scale)

    def _pool_mean(self, shift: int) -> np.ndarray:
        n_members = len(self.predictions)
        return sum_members(self.predictions, np.arange(n_members), shift, n_members) / n_members
