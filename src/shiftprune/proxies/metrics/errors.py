"""How far the ensemble's prediction of a number is from the label, in the label's own units."""

from functools import partial

import numpy as np

from shiftprune.proxies.engine.batch import Batch, both_classes
from shiftprune.proxies.metrics.accuracy import SMALLEST_VARIANCE
from shiftprune.proxies.metrics.metric import METRICS, Metric, member_mean_of
from shiftprune.runtime.kernel import kernel


def mse(batch: Batch) -> np.ndarray:
    _, product, square = batch.moments()
    mean, variance = _label_moments(batch)
    return np.maximum(square - 2 * product + variance + mean**2, 0) * batch.view.unit**2


def rmse(batch: Batch) -> np.ndarray:
    return np.sqrt(mse(batch))


def r2(batch: Batch) -> np.ndarray:
    variance = _label_moments(batch)[1]
    return np.where(variance > SMALLEST_VARIANCE, 1 - mse(batch) / (variance * batch.view.unit**2), np.nan)


def calibrated_mse(batch: Batch) -> np.ndarray:
    (mean, product, square), (label_mean, label_variance) = batch.moments(), _label_moments(batch)
    variance, covariance = square - mean**2, np.maximum(product - mean * label_mean, 0)
    explained = np.where(variance > SMALLEST_VARIANCE, covariance**2 / variance, 0)
    return (label_variance - explained) * batch.view.unit**2


def bias(batch: Batch) -> np.ndarray:
    return np.abs(batch.moments()[0] - _label_moments(batch)[0]) * batch.view.unit


def mae(batch: Batch) -> np.ndarray:
    return _robust_errors(batch)[..., 0] * batch.view.unit


def huber(batch: Batch) -> np.ndarray:
    return _robust_errors(batch)[..., 1] * batch.view.unit**2


def _label_moments(batch: Batch) -> tuple[np.ndarray, np.ndarray]:
    """The mean and variance of each group's labels."""

    def compute() -> tuple[np.ndarray, np.ndarray]:
        groups = batch.groups
        mean, square = (
            both_classes(groups.class_totals(groups.encoded**n)) / groups.total_weights for n in (1, 2)
        )
        return mean, square - mean**2

    return batch.grouped.once("label moments", compute)


def _robust_errors(batch: Batch) -> np.ndarray:
    def compute() -> np.ndarray:
        groups = batch.groups
        bend = batch.grouped.once("bend", lambda: float(groups.encoded.std()) / 2)
        totals = np.zeros((len(batch.sums), groups.count + 1, 2))
        _total_errors(batch.sums, 1 / batch.full, groups.encoded, groups.weights, groups.of_row, bend, totals)
        return totals[:, :-1] / groups.total_weights[:, None]

    return batch.once("robust errors", compute)


@kernel
def _total_errors(
    sums: np.ndarray,
    to_score: float,
    encoded: np.ndarray,
    weights: np.ndarray,
    of_row: np.ndarray,
    bend: float,
    totals: np.ndarray,
) -> None:
    """Total the absolute error and Huber's loss, into (ensembles, groups, 2)."""
    for index in range(len(sums)):
        for row in range(len(encoded)):
            error = abs(sums[index, row] * to_score - encoded[row])
            inner = min(error, bend)
            for column in range(of_row.shape[1]):
                totals[index, of_row[row, column], 0] += weights[row] * error
                totals[index, of_row[row, column], 1] += weights[row] * inner * (error - inner / 2)


_for_numbers = partial(Metric, kinds=("regression",))
METRICS.add(
    _for_numbers("mse", mse, "minimize", "Mean squared error"),
    _for_numbers("rmse", rmse, "minimize", "Root mean squared error"),
    _for_numbers("r2", r2, "maximize", "Share of the label's variance that is explained"),
    _for_numbers(
        "calibrated_mse", calibrated_mse, "minimize", "Mean squared error after the best rising line"
    ),
    _for_numbers("bias", bias, "minimize", "Distance of the mean prediction from the mean label"),
    _for_numbers("mae", mae, "minimize", "Mean absolute error"),
    _for_numbers(
        "huber", huber, "minimize", "Huber loss, which bends at half the label's standard deviation"
    ),
    _for_numbers("member_mse", member_mean_of(mse), "minimize", "Members' mean squared error"),
)
