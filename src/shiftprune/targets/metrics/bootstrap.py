"""A Poisson bootstrap whose resamples depend on the split alone.

Two methods scored on one split, on any machine, see the same resamples. The difference of their vectors is
therefore a paired bootstrap, and no method needs another's predictions.
"""

import zlib
from typing import NamedTuple

import numpy as np

from shiftprune.runtime.kernel import kernel

N_RESAMPLES = 1000
CONFIDENCE = 0.95
_FEWEST_DRAWS = 2**18
Plan = tuple[np.ndarray, np.ndarray]
# One for each row, with a mean of 1; or None if all rows count the same.
Weights = np.ndarray | None


class Estimate(NamedTuple):
    """A value and the ends of its 95% interval."""

    value: float
    low: float
    high: float

    def named(self, name: str) -> dict[str, float]:
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}


def estimate(value: float, resampled: np.ndarray) -> Estimate:
    """`value` with the percentile interval of `resampled`, leaving out resamples where it is undefined."""
    defined = resampled[~np.isnan(resampled)]
    if not len(defined):
        return Estimate(float(value), np.nan, np.nan)
    low, high = np.quantile(defined, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    return Estimate(float(value), float(low), float(high))


def resampling_plan(labels: np.ndarray, groups: np.ndarray | None = None) -> Plan:
    """Return `draws` and `offsets`: resample `b` counts row `i` `draws[offsets[i] + b]` times.

    Offsets are distinct, so the counts within a resample are independent, yet no rows-by-resamples matrix is
    drawn or stored. Seeding by the labels makes the resamples of different splits independent too.
    Rows of one of the `groups` share an offset, and so are drawn together.
    """
    random = np.random.default_rng(
        zlib.crc32(labels.astype("<f8" if labels.dtype.kind == "f" else "u1").tobytes())
    )
    n_offsets = max(len(labels), _FEWEST_DRAWS)
    draws = random.poisson(1.0, n_offsets + N_RESAMPLES).astype(np.uint8)
    offsets = random.choice(n_offsets, len(labels), replace=False)
    if groups is None:
        return draws, offsets
    _, first_rows, codes = np.unique(groups, return_index=True, return_inverse=True)
    return draws, offsets[first_rows][codes]


def bootstrap_aucs(
    labels: np.ndarray, probabilities: np.ndarray, weights: Weights = None, plan: Plan | None = None
) -> np.ndarray:
    """The AUC of each resample, NaN where it holds one class. Shape (N_RESAMPLES,)."""
    draws, offsets = plan or resampling_plan(labels)
    order = np.argsort(probabilities)
    ranked, weights = probabilities[order], np.ones(len(order)) if weights is None else weights[order]
    ends_tie = np.append(ranked[1:] != ranked[:-1], True)
    return _weighted_aucs(
        labels[order].astype(np.bool_), ends_tie, weights, draws, offsets[order], N_RESAMPLES
    )


def bootstrap_means(values: np.ndarray, weights: Weights, plan: Plan) -> np.ndarray:
    """The mean of each line of `values` (lines, rows) in each resample, shaped (lines, N_RESAMPLES)."""
    weights = np.ones(values.shape[1]) if weights is None else weights
    totals = np.array([_totals(line * weights, *plan, N_RESAMPLES) for line in (1.0, *values)])
    with np.errstate(invalid="ignore"):
        return totals[1:] / totals[0]


@kernel
def _totals(values: np.ndarray, draws: np.ndarray, offsets: np.ndarray, n_resamples: int) -> np.ndarray:
    totals = np.zeros(n_resamples)
    for row in range(len(values)):
        counts = draws[offsets[row] :]
        for b in range(n_resamples):
            totals[b] += values[row] * counts[b]
    return totals


@kernel
def _weighted_aucs(
    positive: np.ndarray,
    ends_tie: np.ndarray,
    weights: np.ndarray,
    draws: np.ndarray,
    offsets: np.ndarray,
    n_resamples: int,
) -> np.ndarray:
    # One pass up the ranking carries every resample along, so the inner loops vectorise.
    wins, positives, negatives = np.zeros(n_resamples), np.zeros(n_resamples), np.zeros(n_resamples)
    tied_positives, tied_negatives = np.zeros(n_resamples), np.zeros(n_resamples)
    for row in range(len(positive)):
        counts = draws[offsets[row] :]
        tied = tied_positives if positive[row] else tied_negatives
        for b in range(n_resamples):
            tied[b] += weights[row] * counts[b]
        if ends_tie[row]:
            for b in range(n_resamples):
                wins[b] += tied_positives[b] * (negatives[b] + 0.5 * tied_negatives[b])
            for b in range(n_resamples):
                positives[b] += tied_positives[b]
                tied_positives[b] = 0
            for b in range(n_resamples):
                negatives[b] += tied_negatives[b]
                tied_negatives[b] = 0
    for b in range(n_resamples):
        wins[b] /= positives[b] * negatives[b]
    return wins
