"""Recognise what was given to `prune`, and say why if it cannot be pruned."""

import copy
from collections.abc import Collection
from typing import Any, TypeAlias

import numpy as np
from sklearn import ensemble as ensembles
from sklearn.exceptions import NotFittedError
from sklearn.tree import BaseDecisionTree
from sklearn.utils.validation import check_is_fitted

from shiftprune.pool.foreign.estimators import Classifier
from shiftprune.pool.foreign.inputs import own_names
from shiftprune.runtime.errors import InputError

# One of `BAGGED`, or a list of estimators.
Ensemble: TypeAlias = Any

_BAGGING = (ensembles.BaggingClassifier, ensembles.BaggingRegressor)
BAGGED = (
    ensembles.RandomForestClassifier,
    ensembles.RandomForestRegressor,
    ensembles.ExtraTreesClassifier,
    ensembles.ExtraTreesRegressor,
    *_BAGGING,
)
_BOOSTED = (
    ensembles.AdaBoostClassifier,
    ensembles.AdaBoostRegressor,
    ensembles.GradientBoostingClassifier,
    ensembles.GradientBoostingRegressor,
    ensembles.HistGradientBoostingClassifier,
    ensembles.HistGradientBoostingRegressor,
)


def fitted_parts(ensemble: Ensemble) -> list[Classifier]:
    """The objects that were fitted on the user's own columns and labels: the list, or the ensemble alone."""
    name, is_list = type(ensemble).__name__, isinstance(ensemble, list | tuple)
    library = type(ensemble).__module__.partition(".")[0]
    if isinstance(ensemble, _BOOSTED) or library in ("xgboost", "lightgbm", "catboost"):
        raise InputError(
            f"{name} is boosted: each of its trees corrects the ones before it, so a subset of them is not a "
            "model. Refit it with fewer rounds, or prune a forest or a list of whole models."
        )
    if not (isinstance(ensemble, BAGGED) or (is_list and ensemble)):
        hint = " Pass its last step, with rows transformed by the others." * hasattr(ensemble, "steps")
        hint += " Pass its best_estimator_." * hasattr(ensemble, "best_estimator_")
        raise InputError(
            "Expected a fitted RandomForest, ExtraTrees or Bagging ensemble, a non-empty list of fitted "
            f"classifiers or regressors, or a matrix of predictions, not {name}.{hint}"
        )
    parts = list(ensemble) if is_list else [ensemble]
    for part in parts:
        _check_part(part, parts[0])
    return parts


def fitted_names(parts: list[Classifier], columns: Collection[Any]) -> list[str] | None:
    """Every column that the parts name, which may differ between them; None if the first names none."""
    if not hasattr(parts[0], "feature_names_in_"):
        return None
    return list(dict.fromkeys(name for part in parts for name in own_names(part, columns)))


def is_bagging(ensemble: Ensemble) -> bool:
    return isinstance(ensemble, _BAGGING)


def is_forests_trees(ensemble: Ensemble) -> bool:
    """Whether this is a forest's `estimators_`, whose classes are 0.0, 1.0, ... whatever the labels were."""
    return isinstance(ensemble, list | tuple) and all(
        _is_plain_tree(each)
        and (classes := getattr(each, "classes_", np.empty(0))).dtype.kind == "f"
        and classes.tolist() == list(range(len(classes)))
        and each.n_features_in_ == ensemble[0].n_features_in_
        and not hasattr(each, "feature_names_in_")
        for each in ensemble
    )


def is_convertible(ensemble: Ensemble) -> bool:
    """Whether the members can become our own trees, which need no scikit-learn."""
    return all(map(_is_plain_tree, ensemble)) if isinstance(ensemble, BAGGED) else is_forests_trees(ensemble)


def splits_on_categories(model: Classifier) -> bool:
    """Whether a tree or forest was fitted with the `categorical_features` of scikit-learn 1.10."""
    return getattr(model, "is_categorical_", None) is not None


def one_tree_forests(forest: Ensemble) -> list[Classifier]:
    """Each tree inside a copy of its forest, which alone knows how the categories were numbered."""
    forests = [copy.copy(forest).set_params(n_estimators=1, n_jobs=None, verbose=0) for _ in forest]
    for each, tree in zip(forests, forest, strict=True):
        each.estimators_ = [tree]
    return forests


def _is_plain_tree(member: Classifier) -> bool:
    return isinstance(member, BaseDecisionTree) and not splits_on_categories(member)


def classes_of(part: Classifier) -> list[Any]:
    """A regressor has none."""
    classes = getattr(part, "classes_", None)
    return [] if classes is None else np.asarray(classes, object).tolist()


def _is_fitted_regressor(part: Classifier) -> bool:
    if not hasattr(part, "predict") or hasattr(part, "predict_proba"):
        return False
    try:
        if hasattr(part, "__sklearn_tags__"):
            check_is_fitted(part)
    except NotFittedError:
        return False
    return True


def _check_part(part: Classifier, first: Classifier) -> None:
    name, classes = type(part).__name__, classes_of(part)
    if not classes and not _is_fitted_regressor(part):
        remedy = (
            "Call its fit() first."
            if hasattr(part, "fit")
            else "Give fitted classifiers, or their stored probabilities as an array."
        )
        raise InputError(f"{name} is not a fitted classifier or regressor. {remedy}")
    if (getattr(part, "n_outputs_", 1) > 1 and hasattr(part, "apply")) or any(map(np.ndim, classes)):
        raise InputError(f"{name} was fitted on several targets at once. Prune an ensemble for one target.")
    if len(classes) == 1 or set(classes) != set(classes_of(first)):
        raise InputError(
            "Every member must have the same two or more classes, or all must be regressors, "
            f"but {name} has {classes or 'no classes'}."
        )
    is_tree = isinstance(part, BaseDecisionTree)
    if is_tree and splits_on_categories(part) and getattr(part, "_preprocessor", None) is None:
        raise InputError(
            "These trees split on categories that only their forest can read. Pass the forest itself."
        )
