"""The scikit-learn classifier."""

from typing import Any, Literal

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets

from shiftprune.pool.settings import DEFAULT_TREES
from shiftprune.proxies import DEFAULT_PROXY, DEFAULT_SIZE
from shiftprune.pruning.estimator import PruningEstimator, Splits
from shiftprune.study import DEFAULT_GENERATIONS
from shiftprune.study.objectives import ObjectivesLike
from shiftprune.tables.frames import TableLike
from shiftprune.task.task import Task


class ShiftPruneClassifier(ClassifierMixin, PruningEstimator):
    """A classifier made of the `size` best of `n_trees` small trees.

    It takes pandas, polars and pyarrow tables with text, dates and missing values, and numeric arrays.

    Args:
        n_trees: The size of the pool.
        size: The size of the ensemble, or "auto".
        proxy: The fitness; see `create_study`.
        n_generations: The length of the search.
        weighted, refine, distill: See `Study.best_model`. "auto" distills unless one of the other two is
            asked for, or the members are not trees.
        validation_fraction: The share of each class that is held out for selection and calibration.
        pool_params: Further settings for `grow_pool`.
        search_params: Further settings for `create_study`.
        random_state: Fixes the split, the pool and the search.
        class_weight: "balanced", or a weight for each label. It multiplies `sample_weight`.

    Attributes:
        classes_: The labels, sorted.
        model_: The fitted `Model`, which can be saved or logged.
        best_value_: The proxy's value for the chosen ensemble.
    """

    def __init__(
        self,
        n_trees: int = DEFAULT_TREES,
        size: int | Literal["auto"] = DEFAULT_SIZE,
        *,
        proxy: ObjectivesLike = DEFAULT_PROXY,
        n_generations: int | Literal["auto"] = DEFAULT_GENERATIONS,
        weighted: bool = False,
        refine: bool = False,
        distill: bool | Literal["auto"] = "auto",
        validation_fraction: float = 0.1,
        pool_params: dict[str, Any] | None = None,
        search_params: dict[str, Any] | None = None,
        random_state: Any = 0,
        class_weight: Literal["balanced"] | dict[Any, float] | None = None,
    ) -> None:
        super().__init__(
            n_trees=n_trees,
            size=size,
            proxy=proxy,
            n_generations=n_generations,
            weighted=weighted,
            refine=refine,
            distill=distill,
            validation_fraction=validation_fraction,
            pool_params=pool_params,
            search_params=search_params,
            random_state=random_state,
        )
        self.class_weight = class_weight

    def predict_proba(self, X: TableLike) -> np.ndarray:
        """Calibrated probabilities shaped (rows, classes), in the order of `classes_`."""
        rows = self._checked_rows(X)
        return self.model_.predict_proba(rows)

    def predict(self, X: TableLike) -> np.ndarray:
        """The likeliest class of each row."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Release 0.1.0 had neither option.
        super().__setstate__({"distill": False, "class_weight": None} | state)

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
        return Task.from_splits(splits, classes=self.classes_.tolist(), weights=weights)
