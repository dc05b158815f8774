"""The metrics by which methods are compared: one for classes, and one for numbers. Higher is better."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from shiftprune.evaluation import METRICS, REGRESSION_METRICS

ALL_DATASETS = "(mean)"


class Headline(NamedTuple):
    """`key` is a `Target.headline`, and `others` head those of `metrics` to show beside it, if present."""

    key: str
    name: str
    curves: str
    metrics: tuple[str, ...]
    others: Mapping[str, str]
    chance: float


AUC = Headline(
    "auc",
    "AUC",
    "Precision and recall",
    METRICS,
    {
        "average_precision": "Average precision",
        "auprc_at_recall_20": "AUPRC to recall 0.2",
        "accuracy": "Accuracy",
        "brier": "Brier",
        "log_loss": "Log loss",
        "calibration_error": "Calibration error",
    },
    chance=0.5,
)
R2 = Headline(
    "r2",
    "R²",
    "Errors",
    (*REGRESSION_METRICS, "d2", "deviance"),
    {
        "d2": "D²",
        "deviance": "Deviance",
        "rmse": "RMSE",
        "mae": "MAE",
        "coverage": "Interval covers",
        "interval_width": "Its mean width",
    },
    chance=0.0,
)


def headline_of(*metrics: str) -> Headline:
    """The headline of a result that has these metrics."""
    return R2 if R2.key in metrics else AUC


def by_headline(results: pd.DataFrame) -> list[pd.DataFrame]:
    """The results in parts that can be compared, in their order."""
    keys = np.array([evaluation.headline for evaluation in results["evaluation"]])
    return [results[keys == key] for key in dict.fromkeys(keys)]


def headline_in(results: pd.DataFrame) -> Headline:
    """The headline of one part of `by_headline`."""
    return headline_of(results["evaluation"].iloc[0].headline) if len(results) else AUC
