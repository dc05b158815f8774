"""What a model said of some rows, and how good that was."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from shiftprune.targets.metrics.bootstrap import Estimate, estimate

# Every curve is kept at these recalls or quantiles, so curves are small and can be averaged.
RECALLS = np.arange(1, 201) / 200
# Of a prediction interval.
USUAL_LEVEL = 0.9


@dataclass(frozen=True)
class Answers:
    """One model's predictions, in one form whichever library made them.

    Attributes:
        expected: The predicted number, the positive class's probability, or a column for each class.
        predicted: Each row's predicted class, by the model's own threshold if it has one.
        ends: Each row's `low` and `high`, shaped (2, rows), if the model has an interval.
        level: The share of labels that they are meant to hold.
    """

    expected: np.ndarray
    predicted: np.ndarray | None = None
    ends: np.ndarray | None = None
    level: float = np.nan

    def scaled(self, factors: np.ndarray | float) -> "Answers":
        """For another exposure."""
        ends = None if self.ends is None else self.ends * factors
        return replace(self, expected=self.expected * factors, ends=ends)

    def take(self, rows: np.ndarray) -> "Answers":
        predicted = None if self.predicted is None else self.predicted[rows]
        ends = None if self.ends is None else self.ends[:, rows]
        return Answers(self.expected[rows], predicted, ends, self.level)


@dataclass(frozen=True, eq=False)
class Evaluation:
    """One method on one split.

    Attributes:
        metrics: Those of the target.
        bootstrap_scores: The headline metric in each resample, which in regression is R².
        precisions: The precision at each of `RECALLS`. In regression, the absolute error at those quantiles.
        scores, answers: What the method gave each row, if `evaluate_splits` made this. They are not stored.
    """

    metrics: dict[str, float]
    bootstrap_scores: np.ndarray
    precisions: np.ndarray
    scores: np.ndarray | None = None
    answers: Answers | None = None

    @property
    def headline(self) -> str:
        return "auc" if "auc" in self.metrics else "r2"

    def to_dict(self) -> dict[str, Any]:
        """Strict JSON, with null for what is undefined."""
        return {
            "metrics": dict(zip(self.metrics, _nullable(list(self.metrics.values())), strict=True)),
            "bootstrap_aucs": _nullable(self.bootstrap_scores),
            "precisions": _nullable(self.precisions),
        }

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        return cls(
            {name: np.nan if value is None else value for name, value in stored["metrics"].items()},
            np.array(stored["bootstrap_aucs"], dtype=float),
            np.array(stored["precisions"], dtype=float),
        )


def paired_difference(first: Evaluation, second: Evaluation) -> Estimate:
    """The headline metric of `first` minus that of `second`, which must be of the same split."""
    difference = first.metrics[first.headline] - second.metrics[first.headline]
    return estimate(difference, first.bootstrap_scores - second.bootstrap_scores)


def _nullable(values: np.ndarray | list[float]) -> list[float | None]:
    return [None if np.isnan(value) else float(value) for value in values]
