"""The scikit-learn regressor."""

from dataclasses import dataclass

import numpy as np
from sklearn.base import RegressorMixin

from shiftprune.pruning.estimator import PruningEstimator, Splits
from shiftprune.tables.frames import TableLike
from shiftprune.task.task import Task


@dataclass(eq=False, repr=False, kw_only=True)
class ShiftPruneRegressor(RegressorMixin, PruningEstimator):
    """A regressor made of the `size` best of `n_trees` small trees.

    It takes the tables and the arguments of `ShiftPruneClassifier`, except `class_weight`.

    Args:
        loss: "squared"; "poisson" for counts; or "tweedie" for amounts with many zeros.
        exposure: With one of the last two, the column that each prediction is in proportion to.

    Attributes:
        model_: The fitted `Model`. Its `predict_table` gives each row's `interval` too.
        best_value_: The proxy's value for the chosen ensemble.
    """

    loss: str = "squared"
    exposure: str | None = None

    def predict(self, X: TableLike) -> np.ndarray:
        """The expected label of each row."""
        rows = self._checked_rows(X)
        return self.model_.predict(rows)

    def _strata(self, y: np.ndarray) -> np.ndarray:
        return np.zeros(len(y), int)

    def _task(self, y: np.ndarray, splits: Splits, weights: dict[str, np.ndarray]) -> Task:
        return Task.from_splits(
            splits, task="regression", weights=weights, time=self.time, loss=self.loss, exposure=self.exposure
        )
