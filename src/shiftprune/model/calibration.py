"""The map from an ensemble's raw score to a calibrated one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self, get_args

import numpy as np

from shiftprune.pool.scales import Scale
from shiftprune.targets import Target, Weights

# Keeps the log-odds of a unanimous vote finite without making any two scores equal.
MARGIN = 0.01


@dataclass(frozen=True)
class Calibration:
    """Platt scaling: `slope * x + intercept`, where x is the score, or a probability's logit.

    With several classes, each has its own intercept.
    """

    scale: Scale
    slope: float
    intercept: float | Sequence[float]

    def __post_init__(self) -> None:
        if self.scale not in get_args(Scale) or not np.isfinite(np.append(self.slope, self.intercept)).all():
            raise ValueError("the calibration is not valid")

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return self.slope * _unbounded(scores, self.scale) + np.asarray(self.intercept)

    @classmethod
    def fit(
        cls, target: Target, scores: np.ndarray, labels: np.ndarray, scale: Scale, weights: Weights = None
    ) -> Self:
        return cls(scale, *target.calibrate(_unbounded(scores, scale), labels, weights))


def _unbounded(scores: np.ndarray, scale: Scale) -> np.ndarray:
    return scores if scale != "probability" else np.log((scores + MARGIN) / (1 + MARGIN - scores))
