"""What scikit-learn asks of a fitted estimator, given without importing scikit-learn."""

import warnings
from abc import ABC, abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from shiftprune.encoding import Encoder
from shiftprune.runtime.errors import InputError, ShiftPruneWarning
from shiftprune.targets import Target

if TYPE_CHECKING:
    from sklearn.utils import Tags


class FittedEstimator(ABC):
    """An estimator that is already fitted and stays as it is, like scikit-learn's `FrozenEstimator`."""

    classes_: np.ndarray
    target: Target

    @property
    @abstractmethod
    def encoder(self) -> Encoder: ...

    @abstractmethod
    def predict(self, X: Any) -> np.ndarray: ...

    @abstractmethod
    def predict_proba(self, X: Any) -> np.ndarray: ...

    @property
    def n_features_in_(self) -> int:
        return len(self.encoder.columns)

    # Not a plain property, because SHAP assigns to it on a copy.
    @cached_property
    def feature_names_in_(self) -> np.ndarray:
        return np.array([column.name for column in self.encoder.columns], object)

    def fit(self, X: Any, y: ArrayLike | None = None, **ignored: Any) -> Self:
        """Change nothing, so that a `Pipeline` or a wrapper may fit its other parts."""
        return self

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy of `predict`, or for a number its R²."""
        from sklearn import base

        mixin = getattr(base, f"{self.target.estimator_type.title()}Mixin")
        return float(mixin.score(self, X, y, sample_weight))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {}

    def set_params(self, **params: Any) -> Self:
        if params:
            raise InputError(
                f"A Model is final, so {', '.join(params)} cannot be set. Tune a ShiftPruneClassifier."
            )
        return self

    def with_sorted_classes(self) -> "FittedEstimator":
        """The same predictions, with `classes_` and the columns of `predict_proba` in sorted order.

        Scikit-learn's tools assume that order. A model's own puts the positive class last, even if it is
        "bad" and the other is "good".
        """
        return self if _is_sorted(self.classes_) else _SortedClasses(self)

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_clone__(self) -> Self:
        return self

    def __sklearn_tags__(self) -> "Tags":
        from sklearn import utils

        if not _is_sorted(self.classes_):
            warnings.warn(
                f"This model's classes are in the order {self.classes_.tolist()}, but scikit-learn assumes "
                "that they are sorted, so scores such as its AUC would be reversed. "
                "Give it model.with_sorted_classes().",
                ShiftPruneWarning,
                stacklevel=1,
            )
        own = self.target.estimator_type
        return utils.Tags(
            estimator_type=own,
            target_tags=utils.TargetTags(required=False),
            input_tags=utils.InputTags(allow_nan=True, categorical=True, string=True),
            **{f"{own}_tags": getattr(utils, f"{own.title()}Tags")()},
        )


class _SortedClasses(FittedEstimator):
    def __init__(self, model: FittedEstimator) -> None:
        self._model, self._order = model, _sorted_order(model.classes_)
        self.classes_, self.target = model.classes_[self._order], model.target

    def __repr__(self) -> str:
        return f"{self._model!r}.with_sorted_classes()"

    @property
    def encoder(self) -> Encoder:
        return self._model.encoder

    def predict(self, X: Any) -> np.ndarray:
        return self._model.predict(X)

    def predict_proba(self, X: Any) -> np.ndarray:
        return self._model.predict_proba(X)[:, self._order]


def _sorted_order(classes: np.ndarray) -> list[int]:
    """Numbers come before text, since the two cannot be compared."""
    return sorted(range(len(classes)), key=lambda at: (isinstance(classes[at], str), classes[at]))


def _is_sorted(classes: np.ndarray) -> bool:
    return _sorted_order(classes) == list(range(len(classes)))
