"""Prune an ensemble that is already fitted, or its stored predictions."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from narwhals.dependencies import is_into_dataframe
from scipy.sparse import issparse

from shiftprune.encoding import Column, Encoder
from shiftprune.finishing.intervals import check_level
from shiftprune.finishing.options import FINISHING_OPTIONS, FinishingOptions, changed
from shiftprune.finishing.rules.constraints import directions_of
from shiftprune.finishing.rules.teaching import rule_count
from shiftprune.model import Model
from shiftprune.pool.foreign.adopting import adopt_ensemble
from shiftprune.pool.foreign.ensembles import (
    Ensemble,
    classes_of,
    fitted_names,
    fitted_parts,
    is_bagging,
    is_convertible,
    is_forests_trees,
)
from shiftprune.pool.foreign.estimators import Classifier
from shiftprune.pool.foreign.inputs import MemberInput, OriginalInputs
from shiftprune.pool.foreign.restoring import holds_long_integers
from shiftprune.proxies import DEFAULT_SIZE, PoolViews
from shiftprune.runtime.errors import InputError
from shiftprune.runtime.memory import require_memory
from shiftprune.runtime.options import takes_options
from shiftprune.study import DEFAULT_GENERATIONS, check_generations, create_study, study_of_predictions
from shiftprune.study.objectives import ObjectivesLike
from shiftprune.tables.frames import as_frame
from shiftprune.tables.values import listed, locate
from shiftprune.targets.inferring import checked_kind
from shiftprune.task.task import Task

# Only about a third of a forest's trees can be scored on any one training row, so validation rows count too.
_OUT_OF_BAG_PROXY = "oob/{0}+validation/{0}"
# Not a calibrated metric: with validation rows alone, calibrating every candidate overfits.
_VALIDATION_PROXY = "validation/{0}"
# Two copies in double precision, and the encoded features.
_BYTES_A_DENSE_VALUE = 20


@takes_options(FinishingOptions)
def prune(
    ensemble: Any,
    X: MemberInput = None,
    y: Any = None,
    *,
    size: int | Literal["auto"] = DEFAULT_SIZE,
    X_train: MemberInput = None,
    y_train: Any = None,
    proxy: ObjectivesLike | None = None,
    n_generations: int | Literal["auto"] = DEFAULT_GENERATIONS,
    seed: int = 0,
    sample_weight: Any = None,
    task: str | None = None,
    **settings: Any,
) -> Model | np.ndarray:
    """Keep the `size` best members of a fitted ensemble.

    Args:
        ensemble: A fitted RandomForest, ExtraTrees or Bagging ensemble; a list of fitted classifiers or
            regressors; or their predictions shaped (rows, members) or (rows, members, classes), called as
            `prune(matrix, y)`.
        X, y: Validation rows, which the members were not fitted on, and their labels. Give `X` as they
            were fitted: a pandas, polars or pyarrow table, an array or a sparse matrix.
        size: The number of members to keep, or "auto"; see `create_study`.
        X_train, y_train: The rows that the ensemble was fitted on, in the same order. With them, selection
            uses out-of-bag rows too if the ensemble can tell them. `refine`, `distill` and `rules` need them.
        proxy: The fitness. By default "oob/brier+validation/brier", or the second alone without such rows.
            Regression has `mse` in place of `brier`.
        n_generations: The length of the search.
        seed: Fixes the result.
        sample_weight: The weight of each validation row.
        task: "regression", if a matrix holds predictions of labels that are whole numbers.
        **settings: `direction`, the search settings of `create_study`, and the options of `Study.best_model`.

    Returns:
        A calibrated `Model`, whose `members` are positions in the ensemble; for a matrix, those positions.

    Raises:
        InputError: If the ensemble is boosted or not fitted, or the rows do not suit it.
    """
    check_generations(n_generations, fewest=1)
    recipe = FinishingOptions(**{name: settings.pop(name) for name in FINISHING_OPTIONS if name in settings})
    if isinstance(ensemble, np.ndarray) and ensemble.size and hasattr(ensemble.flat[0], "predict"):
        if ensemble.ndim == 2:
            raise InputError("These are the trees of a boosted model, so a subset of them is not a model.")
        ensemble = list(ensemble.flat)
    if isinstance(ensemble, np.ndarray) or is_into_dataframe(ensemble) or issparse(ensemble):
        if (X is None) == (y is None) or changed(recipe) or X_train is not None or sample_weight is not None:
            raise InputError("A matrix of predictions takes only its labels: prune(matrix, y, size=50).")
        pool_views = PoolViews.from_predictions(
            _dense(ensemble), X if y is None else y, task=task and checked_kind(task)
        )
        proxy = proxy or _VALIDATION_PROXY.format(pool_views.target.squared_error)
        study = study_of_predictions(pool_views, proxy=proxy, size=size, seed=seed, **settings)
        study.optimize(n_generations)
        return study.best_ensemble

    parts = fitted_parts(ensemble)
    if X is None or y is None:
        raise InputError("Pass validation rows `X`, which the members were not fitted on, and labels `y`.")
    needs_training = changed(recipe).keys() - {"weighted", "interval"}
    if (X_train is None) != (y_train is None) or (needs_training and X_train is None):
        raise InputError("Pass both X_train and y_train: the rows that the ensemble was fitted on.")
    classes = _checked_classes(ensemble, parts[0], y)
    validation = (_as_fitted(X, ensemble, parts), y)
    train = validation if X_train is None else (_as_fitted(X_train, ensemble, parts), y_train)
    rows = Task.from_splits(
        {"train": train, "validation": validation},
        classes=classes or None,
        task=None if classes else "regression",
        weights={} if sample_weight is None else {"validation": sample_weight},
        parse_text=False,
    )
    check_level(recipe.interval, rows.outcome)
    rule_count(recipe, is_convertible(ensemble))
    directions_of(recipe, rows)
    inputs = None
    if not is_convertible(ensemble):
        rows = _with_long_integers_as_codes(rows)
        given = X if X_train is None else X_train
        # Bagging hands its members an array, whatever it was given.
        named = not is_bagging(ensemble) and _takes_tables(parts[0], given)
        inputs = OriginalInputs.fit(given, train[0], rows.encoder, named=named)
    pool = adopt_ensemble(ensemble, rows, inputs, fitted_on_train=X_train is not None)
    default = (_OUT_OF_BAG_PROXY if pool.knows_bags else _VALIDATION_PROXY).format(rows.outcome.squared_error)
    study = create_study(pool, rows, proxy=proxy or default, size=size, seed=seed, **settings)
    study.optimize(n_generations)
    return study.best_model(**vars(recipe))


def _checked_classes(ensemble: Ensemble, first: Classifier, y: Any) -> list[Any]:
    """The ensemble's classes. Rows of only one of them could neither rank the members nor calibrate them."""
    if not (classes := classes_of(first)):
        return []
    found = pd.Series(np.asarray(y, object).ravel()).unique().tolist()
    if is_forests_trees(ensemble) and len(found) == len(classes) and pd.notna(found).all():
        return sorted(found, key=lambda label: (isinstance(label, str), label))
    if set(found) != set(classes):
        are_positions = isinstance(ensemble, list | tuple) and classes == list(range(len(found)))
        hint = " If these members are an ensemble's estimators_, pass that ensemble." * are_positions
        every = "both" if len(classes) == 2 else "all"
        raise InputError(
            f"`y` must hold {every} of the ensemble's classes, {listed(classes)}, and no other, but it holds "
            f"{listed(found) or 'nothing'}. Give validation rows of {every}, labelled as in training.{hint}"
        )
    return classes


def _with_long_integers_as_codes(task: Task) -> Task:
    """The values of a category column are never read as floats, so they keep every digit."""
    long = {name for name, values in task.splits["train"].frame.items() if holds_long_integers(values)}
    columns = tuple(
        Column(column.name, "category", has_other=True) if column.name in long else column
        for column in task.encoder.columns
    )
    return replace(task, encoder=Encoder(columns))


def _takes_tables(classifier: Classifier, X: MemberInput) -> bool:
    """Whether the classifier was fitted on a table rather than on an array."""
    if hasattr(classifier, "feature_names_in_"):
        return True
    # Scikit-learn keeps the names of a table's columns only if they are text.
    is_numbered = isinstance(X, pd.DataFrame) and not any(isinstance(name, str) for name in X.columns)
    keeps_no_names = hasattr(classifier, "feature_names_") or not hasattr(classifier, "n_features_in_")
    return is_numbered or (keeps_no_names and is_into_dataframe(X))


def _dense(X: MemberInput) -> MemberInput:
    if not issparse(X):
        return X
    n_rows, n_columns = X.shape
    purpose = f"Making a sparse matrix of {n_rows:,} rows and {n_columns:,} columns dense"
    require_memory(_BYTES_A_DENSE_VALUE * n_rows * n_columns, purpose, "give fewer rows")
    return X.toarray()


def _as_fitted(X: MemberInput, ensemble: Ensemble, parts: list[Classifier]) -> pd.DataFrame:
    """The columns that the parts name, in their order or, without names, as many as they were fitted on."""
    frame = as_frame(_dense(X), source="X")
    names = fitted_names(parts, frame.columns)
    if names is not None and (frame is X or not isinstance(frame.columns, pd.RangeIndex)):
        frame = frame.iloc[:, locate(names, frame.columns, "X")]
    expected = len(names) if names else getattr(parts[0], "n_features_in_", None) or frame.shape[1]
    if frame.shape[1] != expected:
        raise InputError(f"The ensemble was fitted on {expected:,} columns, but X has {frame.shape[1]:,}.")
    frame = frame if names is None else frame.set_axis(names, axis=1)
    # Trees see every column as a number, including true and false. So does Bagging, unless one is text.
    is_bagging_of_numbers = is_bagging(ensemble) and all(dtype.kind in "biuf" for dtype in frame.dtypes)
    try:
        return frame.astype(float) if is_convertible(ensemble) or is_bagging_of_numbers else frame
    except (TypeError, ValueError) as error:
        raise InputError(f"Pass the numeric columns that the ensemble was fitted on: {error}") from error
