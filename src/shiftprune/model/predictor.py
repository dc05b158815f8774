"""The one road from raw rows to an answer, for our models, the teacher and other libraries' learners."""

import copy
from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
import pandas as pd

from shiftprune.encoding import Encoder
from shiftprune.encoding.broken_columns import warn_of_broken_columns
from shiftprune.targets import Target


class Predictor(ABC):
    """`X` is any table or record with the training columns in any order, or an array with them in order."""

    target: Target

    @property
    @abstractmethod
    def encoder(self) -> Encoder: ...

    @abstractmethod
    def scores(self, frame: pd.DataFrame) -> np.ndarray:
        """Each row's calibrated score, as `target` reads it."""

    def predict_proba(self, X: Any) -> np.ndarray:
        """Calibrated probabilities shaped (rows, classes), in the order of `classes_`."""
        return self.target.probabilities(self._checked_scores(X))

    def predict(self, X: Any) -> np.ndarray:
        """The predicted label or number of each row."""
        return self.target.predictions(self._checked_scores(X))

    def predict_table(self, X: Any) -> pd.DataFrame:
        """Each row's `prediction` with its probabilities or interval, as the command and the server give."""
        table = self.target.prediction_table(self._checked_scores(X))
        return table.set_axis(X.index) if isinstance(X, pd.DataFrame) else table

    def with_threshold(self, threshold: float | None) -> Self:
        """A copy that predicts the positive class from this probability up. None removes the threshold."""
        changed = copy.copy(self)
        changed.target = self.target.with_threshold(threshold)
        return changed

    def _checked_scores(self, X: Any) -> np.ndarray:
        frame = self._as_frame(X)
        scores = self.scores(frame)
        warn_of_broken_columns(self.encoder, frame)
        return scores

    def _as_frame(self, X: Any) -> pd.DataFrame:
        return self.encoder.as_frame(X)
