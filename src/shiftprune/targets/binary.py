"""Two classes, the negative one first. Labels are 0 and 1, and a score is the log-odds of a 1."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from shiftprune.runtime.errors import InputError
from shiftprune.targets.base import Label
from shiftprune.targets.classification import Classification
from shiftprune.targets.formulas import Formulas
from shiftprune.targets.metrics.bootstrap import Plan, Weights
from shiftprune.targets.metrics.classes import decision_metrics, weighted_auc
from shiftprune.targets.metrics.evaluation import Answers


def sigmoid(log_odds: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-np.maximum(log_odds, -80)))


@dataclass(frozen=True)
class Binary(Classification):
    """A row is positive if its probability reaches `threshold`; without one, if it is above a half."""

    threshold: float | None = None

    name = kind = "binary"
    usual_teacher: ClassVar = {"pruned": 0.25, "xgboost": 0.25, "linear": 0.25, "trend": 0.25}
    objectives: ClassVar = {"xgboost": "binary:logistic", "catboost": "Logloss", "lightgbm": "binary"}

    def with_threshold(self, threshold: float | None) -> Self:
        if threshold is not None and not (isinstance(threshold, Real) and 0 <= threshold <= 1):
            raise InputError(f"A threshold is a probability from 0 to 1, not {threshold!r}.")
        return replace(self, threshold=None if threshold is None else float(threshold))

    @property
    def least_flagged(self) -> float:
        return float(np.nextafter(0.5, 1)) if self.threshold is None else self.threshold

    def decisions(self, probabilities: np.ndarray) -> np.ndarray:
        return (probabilities >= self.least_flagged).astype(int)

    def link(self, means: np.ndarray) -> np.ndarray:
        means = np.clip(means, 1e-7, 1 - 1e-7)
        return np.log(means / (1 - means))

    def means(self, scores: np.ndarray) -> np.ndarray:
        return sigmoid(scores)

    def losses(self, scores: np.ndarray, encoded: np.ndarray) -> np.ndarray:
        return np.logaddexp(0, scores) - encoded * scores

    def headline_value(self, labels: np.ndarray, scores: np.ndarray, weights: Weights = None) -> float:
        return weighted_auc(labels, scores, weights)

    def _softened(self, labels: np.ndarray) -> np.ndarray:
        """Platt's labels, which keep the slope finite on a few separable rows."""
        n_positive = np.count_nonzero(labels)
        return np.where(labels, (n_positive + 1) / (n_positive + 2), 1 / (len(labels) - n_positive + 2))

    def member_outputs(self, classes: Sequence[Label]) -> dict[str, Any]:
        return {"positive": classes[1]}

    def scores_of(self, responses: np.ndarray) -> np.ndarray:
        return self.link(responses[:, 1])

    @property
    def effect_unit(self) -> str:
        return f"log-odds of {self.classes[1]}"

    @property
    def output_names(self) -> list[str]:
        return [f"probability of {self.classes[1]}"]

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        positive = sigmoid(scores)
        return np.column_stack([1 - positive, positive])

    def prediction_table(self, scores: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(
            {"prediction": pd.Series(self.predictions(scores)), "probability": sigmoid(scores)}
        )

    def exported(self, formulas: Formulas, scores: Sequence[str]) -> list[str]:
        probability = formulas.sigmoid(scores[0])
        return [formulas.flagged(probability, self.least_flagged), probability]

    def detailed_metrics(self, labels: np.ndarray, answers: Answers, weights: Weights, plan: Plan) -> dict:
        mean = {"mean_probability": np.average(answers.expected, weights=weights)}
        decisions = decision_metrics(labels == 1, np.asarray(answers.predicted, bool), weights, plan)
        return super().detailed_metrics(labels, answers, weights, plan) | mean | decisions

    def to_dict(self) -> dict[str, Any]:
        if self.threshold is not None:
            return super().to_dict() | {"threshold": self.threshold}
        return super().to_dict() | ({} if self.identity else {"format_version": 1})
