"""What a model said of some rows, and how good that was."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from shiftprune.targets.metrics.bootstrap import Estimate, estimate

# Every curve is kept at these recalls or quantiles, so curves are small and can be averaged.
RECALLS = np.arange(1, 201) / 200


@dataclass(frozen=True)
class Answers:
    """One model's predictions, in one form whichever library made them.

    Attributes:
        expected: The predicted number, the positive class's probability, or a column for each class.
        predicted: Each row's predicted class, by the model's own threshold if it has one.
        margin: How far a predicted number's interval reaches to either side.
    """

    expected: np.ndarray
    predicted: np.ndarray | None = None
    margin: float = np.nan

    def scaled(self, factors: np.ndarray | float) -> "Answers":
        """For another exposure."""
        return replace(self, expected=self.expected * factors)

    def take(self, rows: np.ndarray) -> "Answers":
        predicted = None if self.predicted is None else self.predicted[rows]
        return Answers(self.expected[rows], predicted, self.margin)


@dataclass(frozen=True, eq=False)
class Evaluation:
    """One method on one split.

    Attributes:
        metrics: Those of the target.
        bootstrap_scores: The headline metric in each resample, which in regression is R².
        precisions: The precision at each of `RECALLS`. In regression, the absolute error at those quantiles.
        scores: What the method gave each row, if `evaluate_splits` made this. They are not stored.
    """

    metrics: dict[str, float]
    bootstrap_scores: np.ndarray
    precisions: np.ndarray
    scores: np.ndarray | None = None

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
