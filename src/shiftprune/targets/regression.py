"""A number under the squared loss. A score is a prediction in standard deviations from the mean."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from shiftprune.targets.base import LEAST_SLOPE
from shiftprune.targets.formulas import Formulas
from shiftprune.targets.metrics.bootstrap import Weights
from shiftprune.targets.numeric import Numeric


@dataclass(frozen=True, kw_only=True)
class Regression(Numeric):
    name = "regression"
    objectives: ClassVar = {"xgboost": "reg:squarederror", "catboost": "RMSE", "lightgbm": "regression"}
    effect_unit = "prediction"

    def link(self, means: np.ndarray) -> np.ndarray:
        return means

    def means(self, scores: np.ndarray) -> np.ndarray:
        return scores

    def losses(self, scores: np.ndarray, encoded: np.ndarray) -> np.ndarray:
        return (scores - encoded) ** 2 / 2

    def curvatures(self, scores: np.ndarray) -> np.ndarray:
        return np.ones_like(scores)

    def explained(self, scores: np.ndarray) -> np.ndarray:
        return self.centre + self.spread * scores

    def exported_means(self, formulas: Formulas, score: str) -> str:
        return score

    def calibrate(
        self, scores: np.ndarray, labels: np.ndarray, weights: Weights = None
    ) -> tuple[float, float]:
        """Least squares. A label far beyond both the usual range and the predictions is drawn in to them."""
        encoded, ends = self.encode(labels), self.encode(np.array([self.low, self.high]))
        slope, intercept = _line(scores, encoded.clip(*ends), weights)
        for _ in range(3):
            fitted = slope * scores + intercept
            reach = min(ends[0], 2 * fitted.min()), max(ends[1], 2 * fitted.max())
            slope, intercept = _line(scores, encoded.clip(*reach), weights)
        return slope, intercept


def _line(scores: np.ndarray, encoded: np.ndarray, weights: Weights) -> tuple[float, float]:
    centre, mean = np.average(scores, weights=weights), np.average(encoded, weights=weights)
    spread = np.sqrt(np.average((scores - centre) ** 2, weights=weights)) if np.ptp(scores) > 1e-9 else 1.0
    slope = max(np.average((scores - centre) / spread * encoded, weights=weights), LEAST_SLOPE) / spread
    return float(slope), float(mean - slope * centre)
