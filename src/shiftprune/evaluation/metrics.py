"""The metrics of one method on one split."""

import numpy as np
from sklearn.metrics import precision_recall_curve, roc_auc_score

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
# Every precision-recall curve is kept at these recalls, so curves are small and can be averaged.
RECALLS = np.arange(1, 201) / 200


def ranking_metrics(labels: np.ndarray, probabilities: np.ndarray) -> tuple[dict[str, float], np.ndarray]:
    """The metrics that depend on the order of rows alone, and the precision at each of `RECALLS`."""
    names = ("auc", "average_precision", *_RECALL_LIMITS)
    if labels.min() == labels.max():
        return dict.fromkeys(names, np.nan), np.full(len(RECALLS), np.nan)
    precision, recall, _ = precision_recall_curve(labels, probabilities)
    precision, recall = precision[::-1], recall[::-1]
    areas = [
        np.sum(np.diff(np.minimum(recall, limit)) * precision[1:]) / limit
        for limit in (1.0, *_RECALL_LIMITS.values())
    ]
    values = map(float, (roc_auc_score(labels, probabilities), *areas))
    return dict(zip(names, values, strict=True)), precision[np.searchsorted(recall, RECALLS)]


def probability_metrics(labels: np.ndarray, probabilities: np.ndarray) -> dict[str, float]:
    """The metrics that take the probabilities at face value."""
    errors = probabilities - labels
    of_true_class = np.where(labels, probabilities, 1 - probabilities)
    bins = np.minimum(probabilities * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(np.intp)
    return {
        "accuracy": float(np.mean((probabilities > 0.5) == labels)),
        "brier": float(np.mean(errors**2)),
        "log_loss": float(-np.mean(np.log(np.maximum(of_true_class, _SMALLEST_PROBABILITY)))),
        "calibration_error": float(np.abs(np.bincount(bins, weights=errors)).sum() / len(labels)),
    }
