"""The metrics of predicted classes."""

from typing import Any

import numpy as np

from shiftprune.targets.metrics.bootstrap import (
    Plan,
    Weights,
    bootstrap_aucs,
    bootstrap_means,
    estimate,
    resampling_plan,
)
from shiftprune.targets.metrics.evaluation import RECALLS, Evaluation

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


def evaluate(
    labels: np.ndarray, probabilities: np.ndarray, weights: Weights = None, plan: Plan | None = None
) -> Evaluation:
    """Score the positive class's `probabilities` (rows,), or those of each of several (rows, classes).

    A ranking metric of several classes is the mean over those that occur, each against the rest.
    """
    labels, probabilities = np.asarray(labels, dtype=np.uint8), np.asarray(probabilities, dtype=np.float64)
    plan = plan or resampling_plan(labels)
    parts = (
        [(labels, probabilities)]
        if probabilities.ndim == 1
        else [(labels == at, probabilities[:, at]) for at in np.unique(labels)]
    )
    rankings, precisions = zip(*(ranking_metrics(y, p, weights) for y, p in parts), strict=True)
    values = {name: float(np.mean([each[name] for each in rankings])) for name in rankings[0]}
    by_class = np.ma.masked_invalid([bootstrap_aucs(y, p, weights, plan) for y, p in parts])
    resampled = by_class.mean(axis=0).filled(np.nan)
    values |= estimate(values["auc"], resampled).named("auc")
    values |= probability_metrics(labels, probabilities, weights)
    values |= {"n_rows": len(labels), "predict_seconds": np.nan}
    return Evaluation({name: values[name] for name in METRICS}, resampled, np.mean(precisions, axis=0))


def weighted_auc(labels: np.ndarray, scores: np.ndarray, weights: Weights = None) -> float:
    """The AUC for 0/1 `labels`; NaN if only one of them occurs."""
    ranks, factors = np.unique(scores, return_inverse=True)[1], 1.0 if weights is None else weights
    positives, negatives = (np.bincount(ranks, factors * (labels == label)) for label in (1, 0))
    n_pairs = positives.sum() * negatives.sum()
    return float((positives * (negatives.cumsum() - negatives / 2)).sum() / n_pairs) if n_pairs else np.nan


def ranking_metrics(
    labels: np.ndarray, probabilities: np.ndarray, weights: Weights = None
) -> tuple[dict[str, float], np.ndarray]:
    """The metrics that depend on the order of rows alone, and the precision at each of `RECALLS`."""
    names = ("auc", "average_precision", *_RECALL_LIMITS)
    if labels.min() == labels.max():
        return dict.fromkeys(names, np.nan), np.full(len(RECALLS), np.nan)
    precision, recall = _precision_by_recall(labels, probabilities, weights)
    areas = [
        np.sum(np.diff(np.minimum(recall, limit)) * precision[1:]) / limit
        for limit in (1.0, *_RECALL_LIMITS.values())
    ]
    values = map(float, (weighted_auc(labels, probabilities, weights), *areas))
    return dict(zip(names, values, strict=True)), precision[
        np.searchsorted(recall, RECALLS.clip(max=recall[-1]))
    ]


def _precision_by_recall(labels: np.ndarray, scores: np.ndarray, weights: Weights) -> tuple[np.ndarray, ...]:
    """From the highest threshold down. Loading scikit-learn for this would take a fifth of `evaluate`."""
    ranks, factors = np.unique(-scores, return_inverse=True)[1], 1.0 if weights is None else weights
    positives, negatives = (np.bincount(ranks, factors * (labels == label)) for label in (1, 0))
    weighs = positives + negatives > 0
    hits, misses = positives[weighs].cumsum(), negatives[weighs].cumsum()
    return np.append(1, hits / (hits + misses)), np.append(0, hits / hits[-1])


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
    errors_by_bin = [
        np.abs(np.bincount(at, shares * own)).sum() for at, own in zip(bins, errors, strict=True)
    ]
    return {
        "accuracy": float(np.average(likeliest == labels, weights=weights)),
        "brier": float(np.average((errors**2).sum(axis=0), weights=weights)),
        "log_loss": float(np.average(log_losses(labels, probabilities), weights=weights)),
        "calibration_error": float(np.mean(errors_by_bin)),
    }


def decision_metrics(
    positive: np.ndarray, flagged: np.ndarray, weights: Weights, plan: Plan
) -> dict[str, Any]:
    """What flagging these rows achieves. The rates are weighted, and the counts are of rows."""
    lines = np.array([positive & flagged, positive, flagged], float)
    point, resampled = np.average(lines, axis=1, weights=weights), bootstrap_means(lines, weights, plan)
    metrics = {"n_positive": int(positive.sum()), "positive_rate": point[1]}
    with np.errstate(invalid="ignore"):
        rates = {
            "recall": (point[0] / point[1], resampled[0] / resampled[1]),
            "precision": (point[0] / point[2], resampled[0] / resampled[2]),
            "alert_rate": (point[2], resampled[2]),
        }
    for name, rate in rates.items():
        metrics |= estimate(*rate).named(name)
    counts = np.bincount(2 * positive + flagged, minlength=4).tolist()
    names = ("true_negatives", "false_positives", "false_negatives", "true_positives")
    return metrics | dict(zip(names, counts, strict=True))
