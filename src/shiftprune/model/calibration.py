"""The map from an ensemble's raw score to a probability."""

from dataclasses import dataclass

import numpy as np

from shiftprune.pool.scales import Scale, sigmoid

# Keeps the log-odds of a unanimous vote finite without making any two scores equal.
_MARGIN = 0.01
# An ensemble that does no better than chance keeps its ranking rather than having it reversed.
_LEAST_SLOPE = 1e-3


@dataclass(frozen=True)
class Calibration:
    """Platt scaling: `sigmoid(slope * x + intercept)`, where x is the score, or a probability's logit."""

    scale: Scale
    slope: float
    intercept: float

    def __post_init__(self) -> None:
        if (
            self.scale not in ("probability", "log_odds")
            or not np.isfinite([self.slope, self.intercept]).all()
        ):
            raise ValueError("the calibration is not valid")

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return sigmoid(self.slope * _unbounded(scores, self.scale) + self.intercept)

    @classmethod
    def fit(cls, scores: np.ndarray, labels: np.ndarray, scale: Scale) -> "Calibration":
        return cls(scale, *fit_sigmoid(_unbounded(scores, scale), labels, np.ones(len(labels))))


def fit_sigmoid(scores: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """The slope, which is positive, and the intercept of a logistic regression of `labels` on `scores`."""
    from scipy.optimize import minimize

    # Platt's softened targets keep the slope finite on a few separable rows.
    n_positive = np.count_nonzero(labels)
    targets = np.where(labels, (n_positive + 1) / (n_positive + 2), 1 / (len(labels) - n_positive + 2))
    centre, spread = scores.mean(), scores.std() if np.ptp(scores) > 1e-9 else 1.0
    standard = (scores - centre) / spread

    def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
        fitted = line[0] * standard + line[1]
        errors = weights * (sigmoid(fitted) - targets)
        gradient = np.array([(errors * standard).mean(), errors.mean()])
        return (weights * (np.logaddexp(0, fitted) - targets * fitted)).mean(), gradient

    slope, intercept = minimize(loss, [1.0, 0.0], jac=True, bounds=[(_LEAST_SLOPE, None), (None, None)]).x
    return float(slope / spread), float(intercept - slope * centre / spread)


def _unbounded(scores: np.ndarray, scale: Scale) -> np.ndarray:
    return scores if scale == "log_odds" else np.log((scores + _MARGIN) / (1 + _MARGIN - scores))
