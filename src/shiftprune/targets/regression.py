"""A number. Labels are floats, and a score is a prediction in standard deviations from the mean."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from shiftprune.runtime.errors import InputError
from shiftprune.targets.base import LEAST_SLOPE, Target, Weights

COVERAGE = 0.9
_TAIL_SHARE = 0.005
_TRUST_EXPONENT = 3


@dataclass(frozen=True, kw_only=True)
class Regression(Target):
    """Made by `fit`.

    Attributes:
        centre, spread: The mean and standard deviation of the training labels, within `low` to `high`.
        low, high: What a member's scores 0 and 1 stand for. Members are stored as bytes while they are
            selected, so a few extreme labels must not stretch this range.
        margin: Half the width of the conformal interval.
    """

    centre: float
    spread: float
    low: float
    high: float
    margin: float = 0.0

    kind = "regression"
    headline = "r2"
    usual_proxy = "oob/calibrated_mse"
    # Against shuffled labels, plain R² rewards flat ensembles, and so every measure of spread would "win".
    usual_truth = "calibrated_mse"
    score_scale = "value"
    estimator_type = "regressor"

    def __post_init__(self) -> None:
        is_finite = np.isfinite([self.centre, self.spread, self.low, self.high, self.margin]).all()
        if not (is_finite and self.spread > 0 and self.low < self.high and self.margin >= 0):
            raise ValueError("the scale of its target is not valid")

    @classmethod
    def fit(cls, labels: np.ndarray) -> Self:
        """`low` and `high` lie at most the width of the central 99% of the labels beyond those."""
        ordered, n_cut = np.sort(labels), min(int(np.ceil(_TAIL_SHARE * len(labels))), len(labels) // 20)
        first, last = ordered[n_cut], ordered[-1 - n_cut]
        reach = last - first or np.inf
        low, high = float(max(ordered[0], first - reach)), float(min(ordered[-1], last + reach))
        unit = (labels.clip(low, high) - low) / (high - low)
        centre, spread = low + unit.mean() * (high - low), unit.std() * (high - low)
        return cls(centre=float(centre), spread=float(spread), low=low, high=high)

    def encode(self, labels: np.ndarray) -> np.ndarray:
        return (labels - self.centre) / self.spread

    def member_labels(self, labels: np.ndarray) -> np.ndarray:
        return self.member_scores(labels).clip(0, 1)

    def member_scores(self, predictions: np.ndarray) -> np.ndarray:
        return (predictions - self.low) / (self.high - self.low)

    def link(self, means: np.ndarray) -> np.ndarray:
        return means

    def means(self, scores: np.ndarray) -> np.ndarray:
        return scores

    def losses(self, scores: np.ndarray, encoded: np.ndarray) -> np.ndarray:
        return (scores - encoded) ** 2 / 2

    def curvatures(self, scores: np.ndarray) -> np.ndarray:
        return np.ones_like(scores)

    def expected(self, scores: np.ndarray) -> np.ndarray:
        return self.centre + self.spread * np.asarray(scores, np.float64)

    def headline_value(self, labels: np.ndarray, scores: np.ndarray, weights: Weights = None) -> float:
        encoded = self.encode(labels)
        variance = np.average((encoded - np.average(encoded, weights=weights)) ** 2, weights=weights)
        return (
            float(1 - np.average((encoded - scores) ** 2, weights=weights) / variance) if variance else np.nan
        )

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

    def teacher_weights(self, losses: np.ndarray) -> np.ndarray:
        """Squared errors can differ many times over, and then the weaker model only does harm."""
        return ((losses.min() + 1e-12) / (losses + 1e-12)) ** _TRUST_EXPONENT

    def noise(self, misfit: float) -> float:
        return max(misfit, 1e-12)

    def clip_outliers(self, labels: np.ndarray) -> np.ndarray:
        n_cut = int(np.ceil(_TAIL_SHARE * len(labels)))
        first, last = np.sort(labels)[[n_cut, -1 - n_cut]]
        return labels.clip(min(self.low, 2 * first - last), max(self.high, 2 * last - first))

    def fit_interval(self, scores: np.ndarray, labels: np.ndarray, weights: Weights = None) -> Self:
        """Split conformal prediction. Fewer than nine rows cannot promise 90%, and give their worst error."""
        errors, level = np.abs(labels - self.expected(scores)), min(1.0, COVERAGE * (1 + 1 / len(labels)))
        return replace(self, margin=float(np.quantile(errors, level, method="inverted_cdf", weights=weights)))

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        raise InputError("This model predicts a number, so it has no probabilities. Use predict.")

    def prediction_table(self, scores: np.ndarray) -> pd.DataFrame:
        values = self.expected(scores)
        return pd.DataFrame({"prediction": values, "low": values - self.margin, "high": values + self.margin})

    def to_dict(self) -> dict[str, Any]:
        own = {name: value for name, value in asdict(self).items() if name not in ("classes", "column")}
        return super().to_dict() | {"regression": own}


def _line(scores: np.ndarray, encoded: np.ndarray, weights: Weights) -> tuple[float, float]:
    centre, mean = np.average(scores, weights=weights), np.average(encoded, weights=weights)
    spread = np.sqrt(np.average((scores - centre) ** 2, weights=weights)) if np.ptp(scores) > 1e-9 else 1.0
    slope = max(np.average((scores - centre) / spread * encoded, weights=weights), LEAST_SLOPE) / spread
    return float(slope), float(mean - slope * centre)
