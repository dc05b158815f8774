"""The metrics of predicted numbers."""

import numpy as np

from shiftprune.targets.metrics.bootstrap import Plan, Weights, bootstrap_means, estimate, resampling_plan
from shiftprune.targets.metrics.evaluation import RECALLS, Answers, Evaluation

REGRESSION_METRICS = (
    *("r2", "r2_low", "r2_high", "rmse", "mae"),
    *("coverage", "interval_width", "n_rows", "predict_seconds"),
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
    metrics = estimate(r2_score(labels, answers.expected, weights), resampled).named("r2") | {
        "rmse": float(np.sqrt(np.average(errors**2, weights=weights))),
        "mae": float(np.average(errors, weights=weights)),
        "coverage": float(np.average(errors <= answers.margin, weights=weights)),
        "interval_width": 2 * answers.margin,
        "n_rows": len(labels),
        "predict_seconds": np.nan,
    }
    return Evaluation(
        metrics, resampled, np.quantile(errors, RECALLS, method="inverted_cdf", weights=weights)
    )


def error_details(labels: np.ndarray, answers: Answers, weights: Weights, plan: Plan) -> dict[str, float]:
    errors = answers.expected - labels
    (squares,) = bootstrap_means(errors[None] ** 2, weights, plan)
    rmse = estimate(np.sqrt(np.average(errors**2, weights=weights)), np.sqrt(squares))
    return rmse.named("rmse") | {"bias": np.average(errors, weights=weights)}
