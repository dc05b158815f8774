"""Counts and amounts, which are never negative and vary more as they grow. A score is a logarithm."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from shiftprune.runtime.errors import InputError
from shiftprune.targets.base import Label, Scale
from shiftprune.targets.formulas import Formulas
from shiftprune.targets.metrics.bootstrap import Plan, Weights
from shiftprune.targets.metrics.evaluation import Answers, Evaluation
from shiftprune.targets.numeric import Numeric

_LEAST_MEAN, _LARGEST_SCORE = 1e-9, 80


@dataclass(frozen=True, kw_only=True)
class LogLink(Numeric):
    """The loss is half the Tweedie deviance: a label's variance grows with this `power` of its mean.

    Members are grown and selected on a root of the label that evens that variance out, where the squared
    error is close to the deviance.
    """

    power: ClassVar[float]
    effect_unit = "log of the prediction"

    @classmethod
    def fit(cls, labels: np.ndarray) -> Self:
        """In units of a usual positive label, a rare event weighs as much as it does as a class."""
        cls.check_labels(labels, "The train split")
        high = super().fit(labels ** cls._root()).high ** (1 / cls._root())
        return cls(centre=0.0, spread=float(labels[labels > 0].mean()), low=0.0, high=high, floor=0.0)

    @classmethod
    def _root(cls) -> float:
        return 1 - cls.power / 2

    @classmethod
    def check_labels(cls, labels: np.ndarray, source: str) -> None:
        if n_negative := np.count_nonzero(labels < 0):
            raise InputError(
                f"{source} has a negative label in {n_negative:,} rows, which the `loss` {cls.name} cannot "
                "take. Correct those rows, or use the squared loss."
            )

    def link(self, means: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(means, _LEAST_MEAN))

    def means(self, scores: np.ndarray) -> np.ndarray:
        return np.exp(np.clip(scores, -_LARGEST_SCORE, _LARGEST_SCORE))

    def losses(self, scores: np.ndarray, encoded: np.ndarray) -> np.ndarray:
        means, lower, higher = self.means(scores), 1 - self.power, 2 - self.power
        if not lower:
            return encoded * (self.link(encoded) - scores) - encoded + means
        return encoded**higher / (lower * higher) - encoded * means**lower / lower + means**higher / higher

    def gradients(self, scores: np.ndarray, encoded: np.ndarray) -> np.ndarray:
        means = self.means(scores)
        return (means - encoded) * means ** (1 - self.power)

    def curvatures(self, scores: np.ndarray) -> np.ndarray:
        return self.means(scores) ** (2 - self.power)

    def member_scores(self, predictions: np.ndarray) -> np.ndarray:
        return (np.maximum(predictions, 0) / self.high) ** self._root()

    def in_units(self, member_scores: np.ndarray) -> np.ndarray:
        return self.high * member_scores ** (1 / self._root())

    def averaged_scale(self, of_members: Scale) -> Scale:
        return "log"

    def member_outputs(self, classes: Sequence[Label]) -> dict[str, Any]:
        raise InputError(
            f"The `loss` {self.name} needs grown trees or stored predictions, not other estimators."
        )

    def explained(self, scores: np.ndarray) -> np.ndarray:
        return scores + np.log(self.spread)

    def exported_means(self, formulas: Formulas, score: str) -> str:
        return formulas.exp(score)

    def evaluate(
        self, labels: np.ndarray, answers: Answers, weights: Weights = None, plan: Plan | None = None
    ) -> Evaluation:
        """Adds the mean `deviance`, and `d2`: the share of a constant's deviance that is explained."""
        own, constant = (
            np.average(self.losses(self.scores_of(each), self.encode(labels)), weights=weights)
            for each in (answers.expected, np.average(labels, weights=weights))
        )
        added = {
            "d2": 1 - own / constant if np.ptp(labels) else np.nan,
            "deviance": 2 * own * self.spread ** (2 - self.power),
        }
        evaluation = super().evaluate(labels, answers, weights, plan)
        return replace(
            evaluation, metrics=evaluation.metrics | {name: float(value) for name, value in added.items()}
        )


class Poisson(LogLink):
    name, power = "poisson", 1.0
    objectives: ClassVar = {"xgboost": "count:poisson", "catboost": "Poisson", "lightgbm": "poisson"}


class Tweedie(LogLink):
    # The power that XGBoost and LightGBM take by default.
    name, power = "tweedie", 1.5
    objectives: ClassVar = {
        "xgboost": "reg:tweedie",
        "catboost": "Tweedie:variance_power=1.5",
        "lightgbm": "tweedie",
    }
