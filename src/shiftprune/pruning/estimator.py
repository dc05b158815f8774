"""Grow, search and calibrate behind scikit-learn's interface."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any, Literal, Self

import narwhals as nw
import numpy as np
import pandas as pd
from narwhals.dependencies import is_into_series
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d, validate_data

from shiftprune.finishing.building import distills
from shiftprune.finishing.families import teacher_families
from shiftprune.finishing.intervals import check_level
from shiftprune.finishing.options import FinishingOptions, finishing_of
from shiftprune.finishing.rules.constraints import directions_of
from shiftprune.finishing.rules.teaching import rule_count
from shiftprune.pool import PoolSettings, grow_pool
from shiftprune.pool.settings import DEFAULT_TREES
from shiftprune.proxies import DEFAULT_PROXY, DEFAULT_SIZE
from shiftprune.runtime.errors import InputError
from shiftprune.study import (
    DEFAULT_GENERATIONS,
    SearchSettings,
    check_generations,
    check_objectives,
    create_study,
    largest_size,
)
from shiftprune.study.objectives import ObjectivesLike
from shiftprune.tables.frames import TableLike, as_frame
from shiftprune.task.task import Task
from shiftprune.task.weights import checked_weights

Splits = dict[str, tuple[TableLike, np.ndarray]]


@dataclass(eq=False, repr=False)
class PruningEstimator(FinishingOptions, BaseEstimator, ABC):
    """What the classifier and the regressor share."""

    n_trees: int = DEFAULT_TREES
    size: int | Literal["auto"] = DEFAULT_SIZE
    _: KW_ONLY
    proxy: ObjectivesLike = DEFAULT_PROXY
    n_generations: int | Literal["auto"] = DEFAULT_GENERATIONS
    distill: bool | Literal["auto"] = "auto"
    validation_fraction: float = 0.1
    pool_params: dict[str, Any] | None = None
    search_params: dict[str, Any] | None = None
    random_state: Any = 0
    time: str | None = None

    def fit(
        self,
        X: TableLike,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: TableLike | None = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Fit on the rows `X`, their labels `y` and any `sample_weight`.

        Selection and calibration use `X_val`, `y_val` and `sample_weight_val`, or else `validation_fraction`
        of the rows.
        """
        rng = check_random_state(self.random_state)
        seed = int(rng.randint(2**31))
        if (X_val is None) != (y_val is None) or (X_val is None and sample_weight_val is not None):
            raise InputError("Pass both X_val and y_val, or neither.")
        X, y = self._checked_training(X, _as_labels(y))
        weights = (
            np.ones(len(y))
            if sample_weight is None
            else checked_weights(sample_weight, len(y), "sample_weight")
        )
        if X_val is None:
            frame, rows = pd.DataFrame(X), self._split(self._strata(y), np.flatnonzero(weights), rng)
            splits = {name: (frame.iloc[own], y[own]) for name, own in rows.items()}
            by_split = {name: weights[own] for name, own in rows.items()}
        else:
            y_val = column_or_1d(_as_labels(y_val))
            own = (
                np.ones(len(y_val))
                if sample_weight_val is None
                else checked_weights(sample_weight_val, len(y_val), "sample_weight_val")
            )
            splits, by_split = (
                {"train": (X, y), "validation": (X_val, y_val)},
                {"train": weights, "validation": own},
            )
        return self._fit_task(self._task(y, splits, by_split), seed)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """Scikit-learn's diagram of the settings, and under it the fitted model."""
        shown = super()._repr_mimebundle_(**options)
        if "text/html" in shown and hasattr(self, "model_"):
            shown["text/html"] += self.model_._repr_html_()
        return shown

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @abstractmethod
    def _strata(self, y: np.ndarray) -> np.ndarray:
        """Each row's stratum, of which the same share is held out. Refuses labels that cannot be fitted."""

    @abstractmethod
    def _task(self, y: np.ndarray, splits: Splits, weights: dict[str, np.ndarray]) -> Task: ...

    def _checked_training(self, X: TableLike, y: Any) -> tuple[TableLike, np.ndarray]:
        if not _has_names(X):
            return validate_data(self, X, y, ensure_all_finite="allow-nan")
        X = as_frame(X)
        validate_data(self, X, y, skip_check_array=True)
        y = column_or_1d(y, warn=True)
        check_consistent_length(X, y)
        return X, y

    def _fit_task(self, task: Task, seed: int) -> Self:
        search = dict(self.search_params or {})
        direction = search.pop("direction", None)
        n_trees = PoolSettings.parse({"n_trees": self.n_trees}).n_trees
        largest_size(self.size, n_trees, SearchSettings.parse(search))
        check_generations(self.n_generations, fewest=1)
        if {"n_trees", "seed"} & set(self.pool_params or {}):
            raise InputError(
                "pool_params takes no n_trees or seed. Use the n_trees and random_state options."
            )
        recipe, of_trees = finishing_of(self), (self.pool_params or {}).get("member", "tree") == "tree"
        distills(recipe, of_trees)
        rule_count(recipe, of_trees)
        directions_of(recipe, task)
        teacher_families(recipe.teacher, task.outcome)
        check_level(recipe.interval, task.outcome)
        check_objectives(self.proxy, task, direction)
        pool = grow_pool(task, self.n_trees, seed=seed, **{"cache": False, **(self.pool_params or {})})
        study = create_study(
            pool, task, proxy=self.proxy, size=self.size, seed=seed, direction=direction, **search
        )
        study.optimize(self.n_generations)
        self.model_ = study.best_model(**vars(recipe))
        self.best_value_ = study.best_value
        return self

    def _checked_rows(self, X: TableLike) -> TableLike:
        """Leave named columns for the model to find, and check the rest as scikit-learn does."""
        check_is_fitted(self)
        if _has_names(X):
            if hasattr(self, "feature_names_in_"):
                return X
            return validate_data(self, as_frame(X), reset=False, skip_check_array=True).to_numpy()
        if isinstance(X, pd.Series) and not isinstance(X.index, pd.RangeIndex):
            return X
        if all(column.is_plain_number for column in self.model_.encoder.columns):
            return validate_data(self, X, reset=False, ensure_all_finite="allow-nan")
        # Tools such as SHAP turn a table with text into an array of objects.
        return validate_data(self, X, reset=False, dtype=object, ensure_all_finite=False)

    def _split(
        self, strata: np.ndarray, kept: np.ndarray, rng: np.random.RandomState
    ) -> dict[str, np.ndarray]:
        """Of the `kept` rows, hold out a share of each stratum: at least one row, but never its last."""
        if not (isinstance(self.validation_fraction, Real) and 0 < self.validation_fraction < 1):
            raise InputError(
                f"validation_fraction must be between 0 and 1, not {self.validation_fraction!r}."
            )
        held_out = np.zeros(len(kept), bool)
        for stratum in np.unique(strata[kept]):
            rows = rng.permutation(np.flatnonzero(strata[kept] == stratum))
            held_out[rows[: min(len(rows) - 1, max(1, round(self.validation_fraction * len(rows))))]] = True
        if not held_out.any():
            raise InputError(f"There are too few rows to hold one out for validation: n_samples={len(kept)}.")
        return {"train": kept[~held_out], "validation": kept[held_out]}


def _as_labels(y: Any) -> Any:
    if not is_into_series(y):
        return y
    y = nw.from_native(y, series_only=True).to_pandas()
    if y.hasnans:
        raise InputError(f"y has no label for {y.isna().sum():,} rows. Leave those rows out.")
    # Scikit-learn would turn nullable integers and booleans into floats.
    return y.to_numpy()


def _has_names(X: TableLike) -> bool:
    """Whether `X` is a table or records, which scikit-learn's checks would turn into a bare array."""
    first = X[0] if isinstance(X, list | tuple) and X else X
    return hasattr(type(X), "columns") or (isinstance(first, Mapping) and not issparse(X))
