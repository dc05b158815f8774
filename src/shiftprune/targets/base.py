"""What every kind of target provides, and their registry.

A model gives each row a *score*: one number, or one for each class. The loss compares it with the *encoded*
label. `means` turns scores into that scale, and `expected` into what the user is told.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd

from shiftprune.runtime.errors import InputError
from shiftprune.targets.formulas import Formulas
from shiftprune.targets.label_column import LabelColumn
from shiftprune.targets.metrics.bootstrap import Plan, Weights
from shiftprune.targets.metrics.evaluation import Answers, Evaluation

Label = str | int | float | bool
Kind = Literal["binary", "multiclass", "regression"]
Scale = Literal["probability", "log_odds", "value", "log"]

# By stored name. A subclass of `Target` enters by setting a `name` of its own.
TARGETS: dict[str, type["Target"]] = {}

# An ensemble that does no better than chance keeps its ranking rather than having it reversed.
LEAST_SLOPE = 1e-3


@dataclass(frozen=True)
class Target(ABC):
    """`classes` are as the table wrote them, and a label is a position in them. Regression has none."""

    classes: tuple[Label, ...] = ()
    # Models of release 0.1.0 have none.
    column: LabelColumn | None = field(default=None, compare=False, repr=False)

    name: ClassVar[str]
    kind: ClassVar[Kind]
    # The metric by which methods are compared and tuned. Higher is better.
    headline: ClassVar[str]
    # The file of an `Evaluation`'s curves, and its first column.
    curves: ClassVar[tuple[str, str]]
    # What `proxy="auto"` and a screening's `truth="auto"` stand for, and two metrics among the proxies.
    usual_proxy: ClassVar[str]
    usual_truth: ClassVar[str]
    squared_error: ClassVar[str]
    diagnostic: ClassVar[str]
    # The default teacher's shares. They are not fitted, because source rows would give a linear model none.
    usual_teacher: ClassVar[Mapping[str, float]]
    score_scale: ClassVar[Scale]
    # In scikit-learn's words: the type of an estimator, and its method that gives `expected`.
    estimator_type: ClassVar[str]
    response_method: ClassVar[str]
    # The name of the loss in each library of `learners`.
    objectives: ClassVar[Mapping[str, str]]

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            TARGETS[cls.name] = cls

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one row's score."""
        return ()

    @property
    def class_array(self) -> np.ndarray:
        # Labels of two types, such as 3 and "not 3", must not be cast to one.
        types = set(map(type, self.classes))
        return np.array(self.classes, dtype=object if len(types) > 1 or str in types else None)

    @property
    def identity(self) -> tuple[object, ...]:
        """What a digest of the rows must add, since the labels alone do not tell it."""
        return () if self.name == self.kind else (self.name,)

    @classmethod
    def check_labels(cls, labels: np.ndarray, source: str) -> None:
        """Refuse labels that the loss cannot take."""
        return

    # The loss

    def encode(self, labels: np.ndarray) -> np.ndarray:
        return labels

    @abstractmethod
    def link(self, means: np.ndarray) -> np.ndarray:
        """The inverse of `means`."""

    @abstractmethod
    def means(self, scores: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def losses(self, scores: np.ndarray, encoded: np.ndarray) -> np.ndarray:
        """One loss for each row. The encoded labels may be another model's `means`."""

    def gradients(self, scores: np.ndarray, encoded: np.ndarray) -> np.ndarray:
        """The derivative of `losses` by each score. This one holds for a canonical link."""
        return self.means(scores) - encoded

    @abstractmethod
    def curvatures(self, scores: np.ndarray) -> np.ndarray:
        """The expected second derivative of `losses` by each score."""

    # Members of a pool, whose scores run from 0 to 1

    def member_labels(self, labels: np.ndarray) -> np.ndarray:
        """What members are fitted to."""
        return self.encode(labels)

    def member_scores(self, predictions: np.ndarray) -> np.ndarray:
        """Probabilities, or predicted numbers, on the scale of `member_labels`."""
        return predictions

    def in_units(self, member_scores: np.ndarray) -> np.ndarray:
        """The inverse of `member_scores`."""
        return member_scores

    def member_scale(self, of_votes: Scale = "probability") -> Scale:
        """What a member's score stands for, if members that vote for classes do so on this scale."""
        return of_votes

    def averaged_scale(self, of_members: Scale) -> Scale:
        """How the mean of members' scores is calibrated."""
        return of_members

    @abstractmethod
    def view_labels(self, labels: np.ndarray) -> np.ndarray:
        """The labels as proxies compare them with members' scores."""

    @abstractmethod
    def member_outputs(self, classes: Sequence[Label]) -> dict[str, Any]:
        """How to read members of another library, which know the classes by these names."""

    def as_classes(self, labels: np.ndarray) -> np.ndarray:
        """For methods that need classes."""
        return labels

    # Other libraries' models

    def objective(self, library: str) -> dict[str, Any]:
        """The parameters that make a booster minimise `losses`, and give scores."""
        return {"loss_function" if library == "catboost" else "objective": self.objectives[library]}

    def library_labels(self, labels: np.ndarray) -> np.ndarray:
        return labels

    @abstractmethod
    def fault_in(self, predictions: np.ndarray) -> str | None:
        """What predictions must be, if these are not."""

    @abstractmethod
    def scores_of(self, responses: np.ndarray) -> np.ndarray:
        """The scores for what an estimator's `response_method` gave."""

    # Finishing

    def calibrate(self, scores: np.ndarray, labels: np.ndarray, weights: Weights = None) -> tuple[float, Any]:
        """The rising line, as a slope and an intercept, that turns `scores` into the best scores."""
        from scipy.optimize import minimize

        encoded, factors = self._softened(labels), 1.0 if weights is None else weights
        centre, spread = scores.mean(), scores.std() if np.ptp(scores) > 1e-9 else 1.0
        standard = (scores - centre) / spread

        def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
            fitted = line[0] * standard + line[1]
            errors = factors * self.gradients(fitted, encoded)
            gradient = np.array([(errors * standard).mean(), errors.mean()])
            return (factors * self.losses(fitted, encoded)).mean(), gradient

        slope, intercept = minimize(loss, [1.0, 0.0], jac=True, bounds=[(LEAST_SLOPE, None), (None, None)]).x
        return float(slope / spread), float(intercept - slope * centre / spread)

    def _softened(self, labels: np.ndarray) -> np.ndarray:
        return self.encode(labels)

    def teacher_weights(self, losses: np.ndarray) -> np.ndarray:
        """How far to follow each of several models, given their losses on held-out source rows.

        For classes, a model that is behind at the source is often ahead under shift, so all count in full.
        """
        return np.ones(len(losses))

    def noise(self, misfit: float) -> float:
        """The labels' variance around the truth, given their mean squared misfit. For classes it is fixed."""
        return 1.0

    def clip_outliers(self, labels: np.ndarray, expected: np.ndarray) -> np.ndarray:
        """Labels from another population, with any drawn in whose error would outweigh all the others."""
        return labels

    def admitting(self, labels: np.ndarray) -> Self:
        """This target for a model that is adapted to these labels."""
        return self

    @property
    def has_interval(self) -> bool:
        return False

    def with_threshold(self, threshold: float | None) -> Self:
        raise InputError(f"Only a model of two classes has a threshold, and this is a {self.kind} model.")

    # Answers

    def expected(self, scores: np.ndarray) -> np.ndarray:
        """The probabilities, or the predicted number."""
        return self.means(scores)

    def floored(self, values: np.ndarray) -> np.ndarray:
        """Predicted numbers, with any raised that are lower than a label can be."""
        return values

    def exported_floor(self, formulas: Formulas, value: str) -> str:
        """`floored` as an expression."""
        return value

    def explained(self, scores: np.ndarray) -> np.ndarray:
        """What a row's effects add up to, in `effect_unit`. It must be a straight line in the score."""
        return scores

    @property
    @abstractmethod
    def effect_unit(self) -> str: ...

    @property
    @abstractmethod
    def output_names(self) -> list[str]:
        """A name for each column of `expected`."""

    @abstractmethod
    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """A column for each of `classes`."""

    @abstractmethod
    def predictions(self, scores: np.ndarray) -> np.ndarray:
        """The predicted label or number of each row."""

    @abstractmethod
    def prediction_table(self, scores: np.ndarray) -> pd.DataFrame:
        """What `predict` writes and the server answers."""

    @abstractmethod
    def exported(self, formulas: Formulas, scores: Sequence[str]) -> list[str]:
        """An expression for each column of `prediction_table`."""

    # Metrics

    @abstractmethod
    def answers(self, scores: np.ndarray) -> Answers: ...

    @abstractmethod
    def headline_value(self, labels: np.ndarray, scores: np.ndarray, weights: Weights = None) -> float: ...

    def main_scores(self, labels: np.ndarray, scores: np.ndarray, weights: Weights) -> dict[str, float]:
        """What a model's history always keeps, to compare later rows with."""
        return {self.headline: self.headline_value(labels, scores, weights)}

    @abstractmethod
    def evaluate(
        self, labels: np.ndarray, answers: Answers, weights: Weights = None, plan: Plan | None = None
    ) -> Evaluation: ...

    @abstractmethod
    def detailed_metrics(self, labels: np.ndarray, answers: Answers, weights: Weights, plan: Plan) -> dict:
        """What the check of one model shows besides `evaluate`."""

    def loss_difference(
        self, labels: np.ndarray, first: Answers, second: Answers, weights: Weights, plan: Plan
    ) -> dict[str, float]:
        """How two models differ in a loss that the headline metric does not show."""
        return {}

    @abstractmethod
    def can_judge(self, labels: np.ndarray) -> bool:
        """Whether these rows are enough to be called the worst group, which would otherwise be a tiny one."""

    def to_dict(self) -> dict[str, Any]:
        """Entries for a stored header, with the oldest `format_version` that can hold them."""
        if TARGETS[self.name] is not type(self):
            raise TypeError(
                f"{type(self).__name__} needs a `name` of its own, or it would load as {self.name}."
            )
        column = self.column.to_header() if self.column else {}
        named = {"target": self.name, "format_version": 3} if self.identity else {}
        return {"classes": list(self.classes), "format_version": 2, **column, **named}
