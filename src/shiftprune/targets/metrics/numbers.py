"""The metrics of predicted numbers."""

import numpy as np

from shiftprune.targets.metrics.bootstrap import Plan, Weights, bootstrap_means, estimate, resampling_plan
from shiftprune.targets.metrics.evaluation import RECALLS, Answers, Evaluation

REGRESSION_METRICS = (
    *("r2", "r2_low", "r2_high", "rmse", "mae"),
    *("coverage", "interval_width", "n_rows", "predict_seconds"),
    *("interval_level", "interval_score", "bias"),
)


def r2_score(labels: np.ndarray, predictions: np.ndarray, weights: Weights = None) -> float:
    variance = np.average((labels - np.average(labels, weights=weights)) ** 2, weights=weights)
    squared = np.average((predictions - labels) ** 2, weights=weights)
    return float(1 - squared / variance) if np.ptp(labels) else np.nan


def evaluate_numbers(
    labels: np.ndarray, answers: Answers, weights: Weights = None, plan: Plan | None = None
) -> Evaluation:
    errors, centred = np.abs(answers.expected - labels), labels - labels.mean()
    by_row = np.array([errors**2, centred, centred**2])
    error, mean, square = bootstrap_means(by_row, weights, plan or resampling_plan(labels))
    variance = square - mean**2
    resampled = 1 - error / np.where(variance > 1e-12 * square, variance, np.nan)
    of_interval = interval_metrics(labels, answers, weights)
    metrics = estimate(r2_score(labels, answers.expected, weights), resampled).named("r2") | {
        "rmse": float(np.sqrt(np.average(errors**2, weights=weights))),
        "mae": float(np.average(errors, weights=weights)),
        "coverage": of_interval.pop("coverage"),
        "interval_width": of_interval.pop("interval_width"),
        "n_rows": len(labels),
        "predict_seconds": np.nan,
        **of_interval,
    }
    return Evaluation(
        metrics, resampled, np.quantile(errors, RECALLS, method="inverted_cdf", weights=weights)
    )


def interval_metrics(labels: np.ndarray, answers: Answers, weights: Weights) -> dict[str, float]:
    """The interval score is the width, plus 2 / (1 - level) times the distance of a label that is outside."""
    low, high = np.full((2, len(labels)), np.nan) if answers.ends is None else answers.ends
    outside = np.maximum(np.maximum(low - labels, labels - high), 0)
    by_row = {
        "coverage": 1 - np.sign(outside),
        "interval_width": high - low,
        "interval_score": high - low + 2 / (1 - answers.level) * outside,
        "bias": answers.expected - labels,
    }
    means = {name: float(np.average(values, weights=weights)) for name, values in by_row.items()}
    return {"interval_level": answers.level, **means}


def error_details(labels: np.ndarray, answers: Answers, weights: Weights, plan: Plan) -> dict[str, float]:
    errors = answers.expected - labels
    (squares,) = bootstrap_means(errors[None] ** 2, weights, plan)
    rmse = estimate(np.sqrt(np.average(errors**2, weights=weights)), np.sqrt(squares))
    return rmse.named("rmse")
