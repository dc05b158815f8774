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
    """Platt scaling: `sigmoid(slope * log_odds + intercept)`. `scale` is that of the raw score."""

    scale: Scale
    slope: float = 1.0
    intercept: float = 0.0

    def __post_init__(self) -> None:
        if (
            self.scale not in ("probability", "log_odds")
            or not np.isfinite([self.slope, self.intercept]).all()
        ):
            raise ValueError("the calibration is not valid")

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return sigmoid(self.slope * _log_odds(scores, self.scale) + self.intercept)

    @classmethod
    def fit(cls, scores: np.ndarray, labels: np.ndarray, scale: Scale) -> "Calibration":
        from scipy.optimize import minimize

        # Platt's softened targets keep the slope finite on a few separable rows.
        n_positive = np.count_nonzero(labels)
        targets = np.where(labels, (n_positive + 1) / (n_positive + 2), 1 / (len(labels) - n_positive + 2))
        log_odds = _log_odds(scores, scale)
        centre, spread = log_odds.mean(), max(log_odds.std(), 1e-6)
        standard = (log_odds - centre) / spread

        def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
            fitted = line[0] * standard + line[1]
            errors = sigmoid(fitted) - targets
            gradient = np.array([(errors * standard).mean(), errors.mean()])
            return (np.logaddexp(0, fitted) - targets * fitted).mean(), gradient

        slope, intercept = minimize(loss, [1.0, 0.0], jac=True, bounds=[(_LEAST_SLOPE, None), (None, None)]).x
        return cls(scale, float(slope / spread), float(intercept - slope * centre / spread))


def _log_odds(scores: np.ndarray, scale: Scale) -> np.ndarray:
    return scores if scale == "log_odds" else np.log((scores + _MARGIN) / (1 + _MARGIN - scores))
