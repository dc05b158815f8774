"""The scikit-learn classifier."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets

from shiftprune.pruning.estimator import PruningEstimator, Splits
from shiftprune.tables.frames import TableLike
from shiftprune.task.task import Task


@dataclass(eq=False, repr=False, kw_only=True)
class ShiftPruneClassifier(ClassifierMixin, PruningEstimator):
    """A classifier made of the `size` best of `n_trees` small trees.

    It takes pandas, polars and pyarrow tables with text, dates and missing values, and numeric arrays.

    Args:
        n_trees: The size of the pool.
        size: The size of the ensemble, or "auto".
        proxy: The fitness; see `create_study`.
        n_generations: The length of the search.
        distill: "auto" distills, unless `weighted` or `refine` is asked for or the members are not trees.
            The other options of `Study.best_model` are arguments too.
        validation_fraction: The share of each class that is held out for selection and calibration.
        pool_params: Further settings for `grow_pool`.
        search_params: Further settings for `create_study`.
        random_state: Fixes the split, the pool and the search.
        time: The column that orders the rows: a date, a year or a counter.
        class_weight: "balanced", or a weight for each label. It multiplies `sample_weight`.

    Attributes:
        classes_: The labels, sorted.
        model_: The fitted `Model`, which can be saved or logged.
        best_value_: The proxy's value for the chosen ensemble.
    """

    class_weight: Literal["balanced"] | dict[Any, float] | None = None
    # Only a number has an interval, so this is no argument here.
    interval: None = field(default=None, init=False)

    def predict_proba(self, X: TableLike) -> np.ndarray:
        """Calibrated probabilities shaped (rows, classes), in the order of `classes_`."""
        rows = self._checked_rows(X)
        return self.model_.predict_proba(rows)

    def predict(self, X: TableLike) -> np.ndarray:
        """The likeliest class of each row."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Release 0.1.0 had no distilling. Other later options have their defaults on the class.
        super().__setstate__({"distill": False} | state)

    def _strata(self, y: np.ndarray) -> np.ndarray:
        check_classification_targets(y)
        return np.unique(y, return_inverse=True)[1]

    def _task(self, y: np.ndarray, splits: Splits, weights: dict[str, np.ndarray]) -> Task:
        check_classification_targets(y)
        self.classes_ = np.unique(y)
        if self.class_weight is not None:
            by_class = compute_class_weight(self.class_weight, classes=self.classes_, y=y)
            positions = pd.Index(self.classes_).get_indexer
            weights = {name: own * by_class[positions(splits[name][1])] for name, own in weights.items()}
        return Task.from_splits(splits, classes=self.classes_.tolist(), weights=weights, time=self.time)
