"""Score one fitted method, and compare two from their scores alone."""

from __future__ import annotations

import time
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from shiftprune.encoding.broken_columns import each_column_once
from shiftprune.evaluation.bootstrap import (
    Estimate,
    Plan,
    bootstrap_aucs,
    bootstrap_means,
    estimate,
    resampling_plan,
)
from shiftprune.evaluation.metrics import (
    METRICS,
    RECALLS,
    REGRESSION_METRICS,
    error_metrics,
    probability_metrics,
    ranking_metrics,
)
from shiftprune.model.predictor import Predictor
from shiftprune.proxies.engine.batch import mean_over_classes
from shiftprune.targets import Regression, Target, Weights
from shiftprune.task.task import Task

EVALUATED_SPLITS = ("validation", "id_test", "ood_validation", "ood_test")
_WARM_UP_ROWS = 2000


@dataclass(frozen=True, eq=False)
class Evaluation:
    """One method on one split.

    Attributes:
        metrics: A value for each of `METRICS`, or of `REGRESSION_METRICS`.
        bootstrap_scores: The headline metric in each resample, which in regression is R².
        precisions: The precision at each of `RECALLS`. In regression, the absolute error at those quantiles.
        scores: What the method gave each row, if `evaluate_splits` made this. They are not stored.
    """

    metrics: dict[str, float]
    bootstrap_scores: np.ndarray
    precisions: np.ndarray
    scores: np.ndarray | None = None

    @property
    def headline(self) -> str:
        return Target.headline if Target.headline in self.metrics else Regression.headline

    def to_dict(self) -> dict[str, Any]:
        """Strict JSON, with null for what is undefined."""
        return {
            "metrics": dict(zip(self.metrics, _nullable(list(self.metrics.values())), strict=True)),
            "bootstrap_aucs": _nullable(self.bootstrap_scores),
            "precisions": _nullable(self.precisions),
        }

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Evaluation:
        return cls(
            {name: np.nan if value is None else value for name, value in stored["metrics"].items()},
            np.array(stored["bootstrap_aucs"], dtype=float),
            np.array(stored["precisions"], dtype=float),
        )


def evaluate(
    labels: np.ndarray,
    probabilities: np.ndarray,
    predict_seconds: float = np.nan,
    weights: Weights = None,
    plan: Plan | None = None,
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
    with np.errstate(invalid="ignore"):
        resampled = mean_over_classes([bootstrap_aucs(y, p, weights, plan) for y, p in parts])
    _, low, high = estimate(values["auc"], resampled)
    values |= probability_metrics(labels, probabilities, weights)
    values |= {"auc_low": low, "auc_high": high, "n_rows": len(labels), "predict_seconds": predict_seconds}
    return Evaluation({name: values[name] for name in METRICS}, resampled, np.mean(precisions, axis=0))


def evaluate_numbers(
    labels: np.ndarray,
    predictions: np.ndarray,
    margin: float = np.nan,
    predict_seconds: float = np.nan,
    weights: Weights = None,
    plan: Plan | None = None,
) -> Evaluation:
    """Score predicted numbers, whose intervals reach `margin` to either side."""
    values, centred = error_metrics(labels, predictions, margin, weights), labels - labels.mean()
    by_row = np.array([(predictions - labels) ** 2, centred, centred**2])
    error, mean, square = bootstrap_means(by_row, weights, plan or resampling_plan(labels))
    variance = square - mean**2
    resampled = 1 - error / np.where(variance > 1e-12 * square, variance, np.nan)
    _, low, high = estimate(values["r2"], resampled)
    values |= {"r2_low": low, "r2_high": high, "n_rows": len(labels), "predict_seconds": predict_seconds}
    errors = np.quantile(np.abs(predictions - labels), RECALLS, method="inverted_cdf", weights=weights)
    return Evaluation({name: values[name] for name in REGRESSION_METRICS}, resampled, errors)


def evaluate_scores(
    target: Target,
    labels: np.ndarray,
    scores: np.ndarray,
    predict_seconds: float = np.nan,
    weights: Weights = None,
    plan: Plan | None = None,
) -> Evaluation:
    """Score what a `Predictor` with this `target` gave."""
    if isinstance(target, Regression):
        return evaluate_numbers(
            labels, target.expected(scores), target.margin, predict_seconds, weights, plan
        )
    return evaluate(labels, target.expected(scores), predict_seconds, weights, plan)


def is_held_out(split: str, sees: str) -> bool:
    """False for `ood_validation` if its labels selected the method: a score there would flatter it."""
    return (split, sees) != ("ood_validation", "target_labels")


def evaluate_splits(predictor: Predictor, task: Task, sees: str = "source") -> dict[str, Evaluation]:
    """Predict and score each of `EVALUATED_SPLITS` that the task has and that `is_held_out`."""
    # The task's own splits may be as shifted as they like, and the report says how.
    with each_column_once(except_for=task.encoder.columns):
        # Warm up both the code for few rows and that for many, so that compiling is not timed.
        for n_rows in (1, _WARM_UP_ROWS):
            predictor.scores(task.splits["train"].frame.head(n_rows))
        evaluations = {}
        for name in EVALUATED_SPLITS:
            if name in task.splits and is_held_out(name, sees):
                split, started = task.splits[name], time.perf_counter()
                scores = predictor.scores(split.frame)
                seconds = time.perf_counter() - started
                evaluation = evaluate_scores(
                    predictor.target,
                    split.labels,
                    scores,
                    seconds,
                    split.weights,
                    resampling_plan(split.labels, split.groups),
                )
                evaluations[name] = replace(evaluation, scores=scores)
    return evaluations


def paired_difference(first: Evaluation, second: Evaluation) -> Estimate:
    """The headline metric of `first` minus that of `second`, which must be of the same split."""
    difference = first.metrics[first.headline] - second.metrics[first.headline]
    return estimate(difference, first.bootstrap_scores - second.bootstrap_scores)


def _nullable(values: np.ndarray | list[float]) -> list[float | None]:
    return [None if np.isnan(value) else float(value) for value in values]
