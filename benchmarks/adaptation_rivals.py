"""Three ways to give XGBoost some labelled shifted rows. Each returns a function from rows to log-odds.

The depths, and the weight of a new row in the refit, were chosen on `ood_validation`.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd
import xgboost

from benchmarks.adaptation_tasks import Case
from shiftprune.baselines import REFITTED, Inputs, baseline_settings, fit_baseline
from shiftprune.finishing.folds import deal_folds
from shiftprune.task.splitting import Split

Scorer = Callable[[pd.DataFrame], np.ndarray]
_FEW_ROWS = {
    "objective": "binary:logistic",
    "learning_rate": 0.1,
    "subsample": 0.8,
    "colsample_bytree": 0.7,
    "reg_lambda": 5.0,
    "max_cat_to_onehot": 100_000,
    "max_bin": 64,
    "nthread": 1,
}
_QUICKER = {"learning_rate": 0.1, "max_bin": 256}
_MOST_ROUNDS, _PATIENCE = 400, 15


def refitted(case: Case, rows: Split) -> Scorer:
    """The baseline of `run --adapt`: source and new rows together, with a column that tells them apart."""
    task = replace(case.task, splits={**case.task.splits, "ood_validation": rows})
    inputs = Inputs(REFITTED, task, 0, None, 0, None)
    return fit_baseline(baseline_settings(REFITTED, {"parameters": _QUICKER}), inputs).predictor.scores


def continued(case: Case, rows: Split, max_depth: int = 5) -> Scorer:
    """Further trees on top of the source's booster."""
    return _boosted(case, rows, case.xgboost.scores, max_depth)


def alone(case: Case, rows: Split, max_depth: int = 4) -> Scorer:
    """The new rows alone."""
    start = np.log((rows.labels.sum() + 1) / (len(rows) - rows.labels.sum() + 1))
    return _boosted(case, rows, lambda frame: np.full(len(frame), start), max_depth)


def _boosted(case: Case, rows: Split, start: Scorer, max_depth: int) -> Scorer:
    """The number of rounds is chosen by five-fold cross-validation on the new rows."""
    features, parameters = case.xgboost.features, _FEW_ROWS | {"max_depth": max_depth}
    types = ["c" if at in features.categories else "q" for at in range(len(features.encoder.term_columns))]

    def matrix(frame: pd.DataFrame, labels: np.ndarray | None = None) -> xgboost.DMatrix:
        layout = {"feature_types": types, "enable_categorical": True}
        return xgboost.DMatrix(features.transform(frame), labels, base_margin=start(frame), **layout)

    train, folds = matrix(rows.frame, rows.labels), deal_folds(rows)
    pairs = [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in np.unique(folds)]
    n_rounds = len(xgboost.cv(parameters, train, _MOST_ROUNDS, folds=pairs, early_stopping_rounds=_PATIENCE))
    booster = xgboost.train(parameters, train, n_rounds)
    return lambda frame: booster.predict(matrix(frame), output_margin=True)
