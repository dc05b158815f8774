"""What every kind of target provides.

A model gives each row a *score*: one number, or one for each class. `means` turns scores into the scale of
the *encoded labels*, which are what the loss sees. `expected` turns them into what the user is told.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd

from shiftprune.runtime.errors import InputError
from shiftprune.targets.label_column import LabelColumn

Label = str | int | float | bool
Kind = Literal["binary", "multiclass", "regression"]
# One for each row, with a mean of 1; or None if all rows count the same.
Weights = np.ndarray | None

# An ensemble that does no better than chance keeps its ranking rather than having it reversed.
LEAST_SLOPE = 1e-3


@dataclass(frozen=True)
class Target(ABC):
    """`classes` are as the table wrote them, and a label is a position in them. Regression has none."""

    classes: tuple[Label, ...] = ()
    # Models of release 0.1.0 have none.
    column: LabelColumn | None = field(default=None, compare=False, repr=False)

    kind: ClassVar[Kind]
    # The metric by which methods are compared and tuned. Higher is better.
    headline: ClassVar[str] = "auc"
    # What `proxy="auto"` and a screening's `truth="auto"` stand for.
    usual_proxy: ClassVar[str] = "oob/calibrated_log_loss"
    usual_truth: ClassVar[str] = "auc"
    score_scale: ClassVar[Literal["log_odds", "value"]] = "log_odds"
    # In scikit-learn's words.
    estimator_type: ClassVar[str] = "classifier"

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one row's score."""
        return ()

    @property
    def class_array(self) -> np.ndarray:
        # Labels of two types, such as 3 and "not 3", must not be cast to one.
        types = set(map(type, self.classes))
        return np.array(self.classes, dtype=object if len(types) > 1 or str in types else None)

    def encode(self, labels: np.ndarray) -> np.ndarray:
        return labels

    def member_labels(self, labels: np.ndarray) -> np.ndarray:
        """What a pool's members are fitted to, from 0 to 1."""
        return self.encode(labels)

    def member_scores(self, predictions: np.ndarray) -> np.ndarray:
        """Probabilities, or predicted numbers, on the scale of `member_labels`."""
        return predictions

    @abstractmethod
    def link(self, means: np.ndarray) -> np.ndarray:
        """The inverse of `means`."""

    @abstractmethod
    def means(self, scores: np.ndarray) -> np.ndarray:
        """The gradient of `losses` is `means(scores) - encoded`."""

    @abstractmethod
    def losses(self, scores: np.ndarray, encoded: np.ndarray) -> np.ndarray:
        """One loss for each row. The encoded labels may be another model's `means`."""

    def curvatures(self, scores: np.ndarray) -> np.ndarray:
        """The second derivative of `losses` by each score."""
        means = self.means(scores)
        return means * (1 - means)

    def expected(self, scores: np.ndarray) -> np.ndarray:
        """The probabilities, or the predicted number."""
        return self.means(scores)

    @abstractmethod
    def headline_value(self, labels: np.ndarray, scores: np.ndarray, weights: Weights = None) -> float: ...

    @abstractmethod
    def calibrate(self, scores: np.ndarray, labels: np.ndarray, weights: Weights = None) -> tuple[float, Any]:
        """The rising line, as a slope and an intercept, that turns `scores` into the best scores."""

    def teacher_weights(self, losses: np.ndarray) -> np.ndarray:
        """How far to follow each of several models, given their losses on held-out source rows.

        For classes, a model that is behind at the source is often ahead under shift, so all count in full.
        """
        return np.ones(len(losses))

    def noise(self, misfit: float) -> float:
        """The labels' variance around the truth, given their mean squared misfit. For classes it is fixed."""
        return 1.0

    def clip_outliers(self, labels: np.ndarray) -> np.ndarray:
        """Labels from another population, with any that would outweigh all the others drawn in."""
        return labels

    def fit_interval(self, scores: np.ndarray, labels: np.ndarray, weights: Weights = None) -> Self:
        """This target for a model that gave these scores to held-out rows."""
        return self

    def with_threshold(self, threshold: float | None) -> Self:
        raise InputError(f"Only a model of two classes has a threshold, and this is a {self.kind} model.")

    @abstractmethod
    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """A column for each of `classes`."""

    def predictions(self, scores: np.ndarray) -> np.ndarray:
        """The predicted label or number of each row."""
        return self.expected(scores)

    @abstractmethod
    def prediction_table(self, scores: np.ndarray) -> pd.DataFrame:
        """What `predict` writes and the server answers."""

    def to_dict(self) -> dict[str, Any]:
        """Entries for a stored header, with the oldest `format_version` that can hold them."""
        column = {"label_column": self.column.to_dict()} if self.column else {}
        return {"classes": list(self.classes), "format_version": 2, **column}
