"""What targets of a number share, whatever their link and loss. Labels are floats."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from shiftprune.runtime.errors import InputError
from shiftprune.targets.base import Label, Scale, Target
from shiftprune.targets.formulas import Formulas
from shiftprune.targets.metrics.bootstrap import Plan, Weights
from shiftprune.targets.metrics.evaluation import USUAL_LEVEL, Answers, Evaluation
from shiftprune.targets.metrics.numbers import error_details, evaluate_numbers, r2_score

_TAIL_SHARE = 0.005
# A few wild labels would otherwise decide every squared error. The usual ones lie from 0 to 1.
_VIEW_REACH = -1, 2
_FEWEST_JUDGED = 20
_WEIGHT_EXPONENT = 3


@dataclass(frozen=True, kw_only=True)
class Numeric(Target):
    """Made by `fit`.

    Attributes:
        centre, spread: A label is encoded as its distance from the first, in units of the second.
        low, high: What a member's scores 0 and 1 stand for. Members are stored as bytes while they are
            selected, so a few extreme labels must not stretch this range.
        floor: No prediction is below it. It is 0 if no training label was.
        margin: In a model of release 0.2.0, half the one width of its interval. Others have an `Interval`.
    """

    centre: float
    spread: float
    low: float
    high: float
    margin: float = 0.0
    floor: float | None = None

    kind = "regression"
    headline, curves = "r2", ("error_curves", "share_of_rows")
    # Against shuffled labels, plain R² rewards flat ensembles, and so every measure of spread would "win".
    usual_proxy, usual_truth, squared_error, diagnostic = "oob/calibrated_mse", "calibrated_mse", "mse", "r2"
    score_scale = "value"
    estimator_type, response_method = "regressor", "predict"
    usual_teacher: ClassVar = {
        "pruned": 0.1,
        "xgboost": 0.25,
        "linear": 0.1,
        "trend": 0.25,
        "recent_trend": 0.3,
    }
    has_interval = True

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
        floor = 0.0 if ordered[0] >= 0 else None
        return cls(centre=float(centre), spread=float(spread), low=low, high=high, floor=floor)

    def encode(self, labels: np.ndarray) -> np.ndarray:
        return (labels - self.centre) / self.spread

    def member_labels(self, labels: np.ndarray) -> np.ndarray:
        return self.member_scores(labels).clip(0, 1)

    def member_scores(self, predictions: np.ndarray) -> np.ndarray:
        return (predictions - self.low) / (self.high - self.low)

    def in_units(self, member_scores: np.ndarray) -> np.ndarray:
        return self.low + (self.high - self.low) * member_scores

    def member_scale(self, of_votes: Scale = "probability") -> Scale:
        return "value"

    def view_labels(self, labels: np.ndarray) -> np.ndarray:
        return self.member_scores(labels).clip(*_VIEW_REACH)

    def member_outputs(self, classes: Sequence[Label]) -> dict[str, Any]:
        return {"positive": None, "span": [self.low, self.high]}

    def as_classes(self, labels: np.ndarray) -> np.ndarray:
        """A number has no boundary of its own, so its median is taken."""
        is_above = labels > np.median(labels)
        return is_above if is_above.any() else labels == labels.max()

    def library_labels(self, labels: np.ndarray) -> np.ndarray:
        return self.encode(labels)

    def fault_in(self, predictions: np.ndarray) -> str | None:
        return None if np.isfinite(predictions).all() else "finite"

    def scores_of(self, responses: np.ndarray) -> np.ndarray:
        return self.link(self.encode(responses))

    def admitting(self, labels: np.ndarray) -> Self:
        return self if labels.min() >= 0 else replace(self, floor=None)

    def teacher_weights(self, losses: np.ndarray) -> np.ndarray:
        """Losses of a number can differ many times over, and then the weaker model only does harm."""
        return ((losses.min() + 1e-12) / (losses + 1e-12)) ** _WEIGHT_EXPONENT

    def noise(self, misfit: float) -> float:
        return max(misfit, 1e-12)

    def clip_outliers(self, labels: np.ndarray, expected: np.ndarray) -> np.ndarray:
        n_cut = int(np.ceil(_TAIL_SHARE * len(labels)))
        first, last = np.sort(labels - expected)[[n_cut, -1 - n_cut]]
        # Where the model expects an unusual label, it errs by more.
        reach = np.maximum(last - first, np.abs(expected - np.median(expected)))
        low, high = expected + first - reach, expected + last + reach
        return labels.clip(np.minimum(self.low, low), np.maximum(self.high, high))

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        raise InputError("This model predicts a number, so it has no probabilities. Use predict.")

    def expected(self, scores: np.ndarray) -> np.ndarray:
        return self.floored(self.centre + self.spread * self.means(np.asarray(scores, np.float64)))

    def floored(self, values: np.ndarray) -> np.ndarray:
        return values if self.floor is None else np.maximum(values, self.floor)

    def predictions(self, scores: np.ndarray) -> np.ndarray:
        return self.expected(scores)

    @property
    def output_names(self) -> list[str]:
        return ["prediction"]

    def prediction_table(self, scores: np.ndarray) -> pd.DataFrame:
        values = self.expected(scores)
        return pd.DataFrame(
            {"prediction": values, "low": self.floored(values - self.margin), "high": values + self.margin}
        )

    @abstractmethod
    def exported_means(self, formulas: Formulas, score: str) -> str:
        """`means` as an expression."""

    def exported(self, formulas: Formulas, scores: Sequence[str]) -> list[str]:
        value = formulas.add(
            formulas.multiply(self.exported_means(formulas, *scores), self.spread), self.centre
        )
        value = self.exported_floor(formulas, value)
        return [
            value,
            self.exported_floor(formulas, formulas.add(value, -self.margin)),
            formulas.add(value, self.margin),
        ]

    def exported_floor(self, formulas: Formulas, value: str) -> str:
        return value if self.floor is None else formulas.at_least(value, self.floor)

    def answers(self, scores: np.ndarray) -> Answers:
        values = self.expected(scores)
        ends = np.array([self.floored(values - self.margin), values + self.margin])
        return Answers(values, ends=ends, level=USUAL_LEVEL)

    def headline_value(self, labels: np.ndarray, scores: np.ndarray, weights: Weights = None) -> float:
        return r2_score(labels, self.expected(scores), weights)

    def main_scores(self, labels: np.ndarray, scores: np.ndarray, weights: Weights) -> dict[str, float]:
        rmse = np.sqrt(np.average((self.expected(scores) - labels) ** 2, weights=weights))
        return super().main_scores(labels, scores, weights) | {"rmse": float(rmse)}

    def evaluate(
        self, labels: np.ndarray, answers: Answers, weights: Weights = None, plan: Plan | None = None
    ) -> Evaluation:
        return evaluate_numbers(labels, answers, weights, plan)

    def detailed_metrics(self, labels: np.ndarray, answers: Answers, weights: Weights, plan: Plan) -> dict:
        return error_details(labels, answers, weights, plan)

    def can_judge(self, labels: np.ndarray) -> bool:
        return len(labels) >= _FEWEST_JUDGED

    def __str__(self) -> str:
        return "a number"

    def to_dict(self) -> dict[str, Any]:
        own = {name: value for name, value in asdict(self).items() if name not in ("classes", "column")}
        if self.floor is None:
            del own["floor"]
        return super().to_dict() | {self.name: own} | ({} if self.floor is None else {"format_version": 3})
