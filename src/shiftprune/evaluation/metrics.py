"""The metrics of one method on one split."""

import numpy as np
from sklearn.metrics import precision_recall_curve, roc_auc_score

from shiftprune.targets import Weights

_RECALL_LIMITS = {f"auprc_at_recall_{percent}": percent / 100 for percent in (10, 20, 30, 40)}
_CALIBRATION_BINS = 10
_SMALLEST_PROBABILITY = 1e-15

METRICS = (
    "auc",
    "auc_low",
    "auc_high",
    "average_precision",
    *_RECALL_LIMITS,
    "accuracy",
    "brier",
    "log_loss",
    "calibration_error",
    "n_rows",
    "predict_seconds",
)
REGRESSION_METRICS = ("r2", "r2_low", "r2_high", "rmse", "mae", "coverage", "interval_width", *METRICS[-2:])
# Every precision-recall curve is kept at these recalls, so curves are small and can be averaged.
RECALLS = np.arange(1, 201) / 200


def ranking_metrics(
    labels: np.ndarray, probabilities: np.ndarray, weights: Weights = None
) -> tuple[dict[str, float], np.ndarray]:
    """The metrics that depend on the order of rows alone, and the precision at each of `RECALLS`."""
    names = ("auc", "average_precision", *_RECALL_LIMITS)
    if labels.min() == labels.max():
        return dict.fromkeys(names, np.nan), np.full(len(RECALLS), np.nan)
    precision, recall, _ = precision_recall_curve(labels, probabilities, sample_weight=weights)
    precision, recall = precision[::-1], recall[::-1]
    areas = [
        np.sum(np.diff(np.minimum(recall, limit)) * precision[1:]) / limit
        for limit in (1.0, *_RECALL_LIMITS.values())
    ]
    values = map(float, (roc_auc_score(labels, probabilities, sample_weight=weights), *areas))
    return dict(zip(names, values, strict=True)), precision[
        np.searchsorted(recall, RECALLS.clip(max=recall[-1]))
    ]


def log_losses(labels: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """One for each row."""
    if probabilities.ndim == 1:
        of_true_class = np.where(labels, probabilities, 1 - probabilities)
    else:
        of_true_class = probabilities[np.arange(len(labels)), labels]
    return -np.log(np.maximum(of_true_class, _SMALLEST_PROBABILITY))


def probability_metrics(
    labels: np.ndarray, probabilities: np.ndarray, weights: Weights = None
) -> dict[str, float]:
    """The metrics that take the probabilities at face value: those of class 1, or a column for each class."""
    if probabilities.ndim == 1:
        errors, likeliest = (probabilities - labels)[None], probabilities > 0.5
    else:
        errors = probabilities.T - (labels == np.arange(probabilities.shape[1])[:, None])
        likeliest = probabilities.argmax(axis=1)
    bins = np.minimum(np.atleast_2d(probabilities.T) * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(
        np.intp
    )
    shares = np.full(len(labels), 1 / len(labels)) if weights is None else weights / weights.sum()
    differences = [np.abs(np.bincount(at, shares * own)).sum() for at, own in zip(bins, errors, strict=True)]
    return {
        "accuracy": float(np.average(likeliest == labels, weights=weights)),
        "brier": float(np.average((errors**2).sum(axis=0), weights=weights)),
        "log_loss": float(np.average(log_losses(labels, probabilities), weights=weights)),
        "calibration_error": float(np.mean(differences)),
    }


def error_metrics(
    labels: np.ndarray, predictions: np.ndarray, margin: float, weights: Weights = None
) -> dict[str, float]:
    """The metrics of predicted numbers, whose intervals reach `margin` to either side."""
    errors = np.abs(predictions - labels)
    squared = np.average(errors**2, weights=weights)
    variance = np.average((labels - np.average(labels, weights=weights)) ** 2, weights=weights)
    return {
        "r2": float(1 - squared / variance) if np.ptp(labels) else np.nan,
        "rmse": float(np.sqrt(squared)),
        "mae": float(np.average(errors, weights=weights)),
        "coverage": float(np.average(errors <= margin, weights=weights)),
        "interval_width": 2 * margin,
    }
