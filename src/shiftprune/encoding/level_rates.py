"""One feature for a category with many levels: each level's mean label in training.

A tree can then part hundreds of levels in one split. A training row must not be told its own label this way,
so the rows are dealt into folds, and each gets the rates of the other folds.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

N_FOLDS = 5
# A level's rate is drawn toward the overall one, as if it had this many more rows at that rate.
_PRIOR_ROWS = 10


@dataclass(frozen=True)
class LevelRates:
    """The rates of a column's own `levels`, then of `rare_levels`, then one for every other level.

    Attributes:
        rare_levels: Keys of the levels that have a rate but no 0/1 feature.
        known_share: The share of the filled training values whose level has a rate of its own.
        values: The rates for new rows.
        by_fold: The rates for the training rows of each fold. Pools keep them; models do not.
    """

    rare_levels: tuple[str, ...]
    known_share: float
    values: tuple[float, ...]
    by_fold: tuple[tuple[float, ...], ...] = ()

    @classmethod
    def fit(
        cls,
        rare_levels: tuple[str, ...],
        known_share: float,
        slots: np.ndarray,
        labels: np.ndarray,
        n_slots: int,
        weights: np.ndarray | None = None,
    ) -> Self:
        """`slots` holds each training row's place in `values`."""
        labels = labels if labels.ndim == 1 else most_telling_mix(slots, labels)
        raw = folds_of(np.arange(len(slots))) * n_slots + slots
        counts, sums = (
            np.bincount(raw, amounts, N_FOLDS * n_slots).reshape(N_FOLDS, n_slots)
            for amounts in (weights, labels if weights is None else weights * labels)
        )
        # The first line leaves out no rows, and each of the others one fold.
        counts, sums = (each.sum(axis=0) - np.vstack([np.zeros(n_slots), each]) for each in (counts, sums))
        rates = (sums + _PRIOR_ROWS * np.average(labels, weights=weights)) / (counts + _PRIOR_ROWS)
        values, *by_fold = map(tuple, rates.round(7).tolist())
        return cls(rare_levels, known_share, values, tuple(by_fold))

    def of(self, slots: np.ndarray, train_positions: np.ndarray | None) -> np.ndarray:
        if train_positions is None:
            return np.array(self.values, np.float32)[slots]
        return np.array(self.by_fold, np.float32)[folds_of(train_positions), slots]


def most_telling_mix(slots: np.ndarray, one_hot: np.ndarray) -> np.ndarray:
    """One number for each row's class, chosen so that the levels differ most in its mean.

    That is the first principal component of the levels' class shares (Coppersmith, Hong and Hosking 1999).
    """
    counts = np.bincount(slots)
    surpluses = np.array([np.bincount(slots, column - column.mean()) for column in one_hot.T])
    scatter = np.einsum("il,jl->ij", surpluses / (counts + _PRIOR_ROWS), surpluses)
    direction = np.linalg.eigh(scatter)[1][:, -1].round(6)
    return (direction * np.sign(direction[np.abs(direction).argmax()]))[one_hot.argmax(axis=1)]


def folds_of(positions: np.ndarray) -> np.ndarray:
    """Each training row's fold: scrambled, since levels may come in cycles. Stored pools depend on this."""
    mixed = positions.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    return (mixed >> np.uint64(33)).astype(np.intp) % N_FOLDS
