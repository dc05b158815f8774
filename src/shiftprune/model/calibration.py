"""The map from an ensemble's raw score to a calibrated one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self, get_args

import numpy as np

from shiftprune.pool.scales import Scale
from shiftprune.targets import Target, Weights

# Keeps the log-odds of a unanimous vote finite without making any two scores equal.
MARGIN = 0.01
_CURVES: dict[Scale, Callable[[np.ndarray], np.ndarray]] = {
    "probability": lambda scores: np.log((scores + MARGIN) / (1 + MARGIN - scores)),
    "log": lambda scores: np.log(np.maximum(scores, 0) + MARGIN),
}


@dataclass(frozen=True)
class Calibration:
    """Platt scaling: `slope * x + intercept`, where x is the score, a probability's logit, or a logarithm.

    With several classes, each has its own intercept.
    """

    scale: Scale
    slope: float
    intercept: float | Sequence[float]

    def __post_init__(self) -> None:
        if self.scale not in get_args(Scale) or not np.isfinite(np.append(self.slope, self.intercept)).all():
            raise ValueError("the calibration is not valid")

    @property
    def is_straight(self) -> bool:
        return self.scale not in _CURVES

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return self.slope * _unbounded(scores, self.scale) + np.asarray(self.intercept)

    @classmethod
    def fit(
        cls, target: Target, scores: np.ndarray, labels: np.ndarray, scale: Scale, weights: Weights = None
    ) -> Self:
        return cls(scale, *target.calibrate(_unbounded(scores, scale), labels, weights))


def _unbounded(scores: np.ndarray, scale: Scale) -> np.ndarray:
    return _CURVES[scale](scores) if scale in _CURVES else scores
