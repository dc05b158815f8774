"""Three classes or more. A row has a score for each, and their softmax gives the probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from shiftprune.targets.base import LEAST_SLOPE, Label
from shiftprune.targets.classification import LEAST_PROBABILITY, Classification
from shiftprune.targets.formulas import Formulas
from shiftprune.targets.metrics.bootstrap import Weights
from shiftprune.targets.metrics.classes import weighted_auc

# Time and memory grow in step with the classes.
MOST_CLASSES = 50
# Keeps the intercept of a class finite where the calibrating rows lack that class.
_INTERCEPT_PENALTY = 1.0


@dataclass(frozen=True)
class Multiclass(Classification):
    name = kind = "multiclass"
    usual_teacher: ClassVar = {"pruned": 0.2, "xgboost": 0.3, "linear": 0.2, "linear_trend": 0.3}
    objectives: ClassVar = {"xgboost": "multi:softprob", "catboost": "MultiClass", "lightgbm": "multiclass"}
    effect_unit = "class score"

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.classes),)

    def encode(self, labels: np.ndarray) -> np.ndarray:
        return (labels[:, None] == np.arange(len(self.classes))).astype(np.uint8)

    def link(self, means: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(means, 1e-7))

    def means(self, scores: np.ndarray) -> np.ndarray:
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)

    def losses(self, scores: np.ndarray, encoded: np.ndarray) -> np.ndarray:
        scores = scores - scores.max(axis=1, keepdims=True)
        return np.log(np.exp(scores).sum(axis=1)) - (encoded * scores).sum(axis=1)

    def headline_value(self, labels: np.ndarray, scores: np.ndarray, weights: Weights = None) -> float:
        """The mean AUC of each class that occurs against the rest."""
        means = self.means(scores)
        return float(np.mean([weighted_auc(labels == at, means[:, at], weights) for at in np.unique(labels)]))

    def calibrate(
        self, scores: np.ndarray, labels: np.ndarray, weights: Weights = None
    ) -> tuple[float, tuple[float, ...]]:
        """One slope for all classes, and an intercept for each."""
        from scipy.optimize import minimize

        n_rows, n_classes = scores.shape
        # One further row, shared among the classes, keeps the slope finite on separable rows.
        softened = (n_rows * self.encode(labels).astype(float) + 1 / n_classes) / (n_rows + 1)
        centred = scores - scores.mean(axis=1, keepdims=True)
        spread = centred.std() if np.ptp(centred) > 1e-9 else 1.0
        standard, factors = centred / spread, np.ones(n_rows) if weights is None else weights

        def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
            fitted, pull = line[0] * standard + line[1:], _INTERCEPT_PENALTY * line[1:]
            errors = factors[:, None] * self.gradients(fitted, softened)
            total = (factors * self.losses(fitted, softened)).sum() + (pull * line[1:]).sum() / 2
            return total / n_rows, np.append((errors * standard).sum(), errors.sum(axis=0) + pull) / n_rows

        bounds = [(LEAST_SLOPE, None)] + [(None, None)] * n_classes
        slope, *intercepts = minimize(loss, np.eye(1 + n_classes)[0], jac=True, bounds=bounds).x.tolist()
        return slope / float(spread), tuple(intercepts)

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return self.means(scores)

    def decisions(self, probabilities: np.ndarray) -> np.ndarray:
        return probabilities.argmax(axis=1)

    def member_outputs(self, classes: Sequence[Label]) -> dict[str, Any]:
        return {"positive": list(classes)}

    def objective(self, library: str) -> dict[str, Any]:
        return super().objective(library) | ({} if library == "catboost" else {"num_class": self.shape[0]})

    def scores_of(self, responses: np.ndarray) -> np.ndarray:
        return self.link(responses.clip(max=1 - LEAST_PROBABILITY))

    @property
    def output_names(self) -> list[str]:
        return [f"probability of {label}" for label in self.classes]

    def exported(self, formulas: Formulas, scores: Sequence[str]) -> list[str]:
        probabilities = formulas.softmax(scores)
        return [*formulas.likeliest(probabilities), *probabilities]

    def prediction_table(self, scores: np.ndarray) -> pd.DataFrame:
        means = self.means(scores)
        likeliest = pd.Series(self.class_array[means.argmax(axis=1)])
        by_class = {f"probability_{label}": means[:, at] for at, label in enumerate(self.classes)}
        return pd.DataFrame({"prediction": likeliest, "probability": means.max(axis=1), **by_class})
