"""The pool's predictions on some rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from shiftprune.pool.scales import Scale, to_probability
from shiftprune.proxies.engine.sums import CERTAIN, VOTE_SHIFT, sum_members
from shiftprune.targets import Binary, Target
from shiftprune.task.splitting import ORIGINS

_TWO_CLASSES = Binary((0, 1))


@dataclass(frozen=True, eq=False)
class View:
    """With several classes, `predictions` and `positive_share` have a first axis for the class.

    Metrics never see that: a metric of several classes is its mean over `parts`.
    """

    predictions: np.ndarray  # uint8 (members, rows): the score times 255
    labels: np.ndarray  # (rows,): a class's position, or a number on the scores' scale; zeros if unlabelled
    positive_share: Any  # of the training rows
    scale: Scale = "probability"  # what a score stands for
    weights: np.ndarray | None = None  # float64 (rows,), with mean 1
    unperturbed: np.ndarray | None = None  # of a perturbed view: the predictions on the rows as they were
    target: Target = _TWO_CLASSES
    domains: np.ndarray | None = None  # (rows,), as a `Split` has them
    times: np.ndarray | None = None

    @classmethod
    def of(
        cls,
        target: Target,
        predictions: np.ndarray,
        labels: np.ndarray,
        shares: ArrayLike,
        scale: Scale,
        weights: np.ndarray | None = None,
    ) -> "View":
        """From labels as a task has them."""
        return cls(predictions, target.view_labels(labels), shares, scale, weights, None, target)

    @cached_property
    def parts(self) -> list["View"]:
        """Each of several classes against the rest, or else this view alone."""
        return [
            View(
                self.predictions[at],
                (self.labels == at).astype(np.uint8),
                self.positive_share[at],
                self.scale,
                self.weights,
                None if self.unperturbed is None else self.unperturbed[at],
                domains=self.domains,
                times=self.times,
            )
            for at in range(len(self.predictions) if self.target.shape else 0)
        ] or [replace(self)]

    @property
    def unit(self) -> float:
        """How much of the label a step from score 0 to score 1 is."""
        return float(np.ptp(self.target.in_units(np.arange(2))))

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

    def member_predictions(
        self, members: np.ndarray | None = None, rows: np.ndarray | None = None
    ) -> np.ndarray:
        """In the user's units, as float32 shaped (members, rows) or (members, rows, classes)."""
        scores = self.predictions if members is None else self.predictions[..., members, :]
        scores = scores if rows is None else scores[..., rows]
        meanings = self.target.in_units(to_probability(np.arange(CERTAIN + 1) / CERTAIN, self.scale))
        return meanings.astype(np.float32)[np.moveaxis(scores, (-2, -1), (0, 1))]

    def take(self, rows: np.ndarray) -> "View":
        """Some rows of a plain view."""
        weights = None if self.weights is None else self.weights[rows] / self.weights[rows].mean()
        predictions = self.predictions.take(rows, axis=-1)
        origins = {name: own[rows] for name in ORIGINS if (own := getattr(self, name)) is not None}
        return replace(self, predictions=predictions, labels=self.labels[rows], weights=weights, **origins)

    def _pool_mean(self, shift: int) -> np.ndarray:
        n_members = len(self.predictions)
        return sum_members(self.predictions, np.arange(n_members), shift, n_members) / n_members
