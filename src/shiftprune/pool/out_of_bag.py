"""Predictions on training rows that reveal nothing of a row's own label."""

from collections.abc import Callable

import numpy as np

from shiftprune.runtime.kernel import kernel
from shiftprune.runtime.threads import map_blocks

_MEMBERS_PER_BLOCK = 256
# Stretching further would add more noise than it removes bias.
_LARGEST_SHARE_MADE_UP = 0.5


def hide_fitted_rows(
    predictions: np.ndarray, in_bag: Callable[[int], np.ndarray], shares: np.ndarray
) -> None:
    """Replace, in place, each member's predictions on its own rows with the other members' mean.

    That alone would make every ensemble look closer to the whole pool than it is, and a search would
    overshoot. So a member's other deviations from the mean are divided by `1 - shares[member]`.
    """
    n_members, n_rows = predictions.shape

    def tally(start: int, stop: int) -> np.ndarray:
        sums = np.zeros((2, n_rows), np.uint32)
        for member in range(start, stop):
            _add_outside(predictions[member], in_bag(member), sums[0], sums[1])
        return sums

    total, count = np.sum(map_blocks(tally, n_members, max(_MEMBERS_PER_BLOCK, n_members // 16)), axis=0)
    # A row in every bag gets the overall mean.
    overall = total.sum() / count.sum() if count.any() else 128
    mean = np.rint(np.where(count > 0, total / np.maximum(count, 1), overall)).astype(np.float32)
    stretches = (1 / (1 - np.minimum(shares, _LARGEST_SHARE_MADE_UP))).astype(np.float32)

    def replace(start: int, stop: int) -> None:
        for member in range(start, stop):
            _replace_inside(predictions[member], in_bag(member), mean, stretches[member])

    map_blocks(replace, n_members, _MEMBERS_PER_BLOCK)


@kernel
def _add_outside(predictions: np.ndarray, in_bag: np.ndarray, total: np.ndarray, count: np.ndarray) -> None:
    for row in range(len(predictions)):
        outside = np.uint32(not in_bag[row])
        total[row] += outside * predictions[row]
        count[row] += outside


@kernel
def _replace_inside(
    predictions: np.ndarray, in_bag: np.ndarray, mean: np.ndarray, stretch: np.float32
) -> None:
    for row in range(len(predictions)):
        factor = np.float32(0) if in_bag[row] else stretch
        value = np.int32(mean[row] + factor * (np.float32(predictions[row]) - mean[row]) + np.float32(0.5))
        predictions[row] = min(max(value, np.int32(0)), np.int32(255))
