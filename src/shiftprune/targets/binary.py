"""Two classes, the negative one first. Labels are 0 and 1, and a score is the log-odds of a 1."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from shiftprune.runtime.errors import InputError
from shiftprune.targets.base import LEAST_SLOPE, Target, Weights


def sigmoid(log_odds: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-np.maximum(log_odds, -80)))


def weighted_auc(labels: np.ndarray, scores: np.ndarray, weights: Weights = None) -> float:
    """The AUC for 0/1 `labels`; NaN if only one of them occurs."""
    ranks, factors = np.unique(scores, return_inverse=True)[1], 1.0 if weights is None else weights
    positives, negatives = (np.bincount(ranks, factors * (labels == label)) for label in (1, 0))
    n_pairs = positives.sum() * negatives.sum()
    return float((positives * (negatives.cumsum() - negatives / 2)).sum() / n_pairs) if n_pairs else np.nan


@dataclass(frozen=True)
class Binary(Target):
    """A row is positive if its probability reaches `threshold`; without one, if it is above a half."""

    threshold: float | None = None

    kind = "binary"

    def with_threshold(self, threshold: float | None) -> Self:
        if threshold is not None and not (isinstance(threshold, Real) and 0 <= threshold <= 1):
            raise InputError(f"A threshold is a probability from 0 to 1, not {threshold!r}.")
        return replace(self, threshold=None if threshold is None else float(threshold))

    def flags(self, probabilities: np.ndarray) -> np.ndarray:
        """Whether each row is predicted to be positive."""
        return probabilities > 0.5 if self.threshold is None else probabilities >= self.threshold

    def link(self, means: np.ndarray) -> np.ndarray:
        means = np.clip(means, 1e-7, 1 - 1e-7)
        return np.log(means / (1 - means))

    def means(self, scores: np.ndarray) -> np.ndarray:
        return sigmoid(scores)

    def losses(self, scores: np.ndarray, encoded: np.ndarray) -> np.ndarray:
        return np.logaddexp(0, scores) - encoded * scores

    def headline_value(self, labels: np.ndarray, scores: np.ndarray, weights: Weights = None) -> float:
        return weighted_auc(labels, scores, weights)

    def calibrate(
        self, scores: np.ndarray, labels: np.ndarray, weights: Weights = None
    ) -> tuple[float, float]:
        from scipy.optimize import minimize

        # Platt's softened labels keep the slope finite on a few separable rows.
        n_positive = np.count_nonzero(labels)
        softened = np.where(labels, (n_positive + 1) / (n_positive + 2), 1 / (len(labels) - n_positive + 2))
        centre, spread = scores.mean(), scores.std() if np.ptp(scores) > 1e-9 else 1.0
        standard, factors = (scores - centre) / spread, 1.0 if weights is None else weights

        def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
            fitted = line[0] * standard + line[1]
            errors = factors * (sigmoid(fitted) - softened)
            gradient = np.array([(errors * standard).mean(), errors.mean()])
            return (factors * self.losses(fitted, softened)).mean(), gradient

        bounds = [(LEAST_SLOPE, None), (None, None)]
        slope, intercept = minimize(loss, [1.0, 0.0], jac=True, bounds=bounds).x
        return float(slope / spread), float(intercept - slope * centre / spread)

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        positive = sigmoid(scores)
        return np.column_stack([1 - positive, positive])

    def predictions(self, scores: np.ndarray) -> np.ndarray:
        return self.class_array[self.flags(sigmoid(scores)).astype(int)]

    def prediction_table(self, scores: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(
            {"prediction": pd.Series(self.predictions(scores)), "probability": sigmoid(scores)}
        )

    def to_dict(self) -> dict[str, Any]:
        # A reader of version 1 would pass over the threshold, and so predict otherwise.
        return super().to_dict() | (
            {"format_version": 1} if self.threshold is None else {"threshold": self.threshold}
        )
