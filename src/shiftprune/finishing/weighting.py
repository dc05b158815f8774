"""Optional weights for the chosen members."""

import logging
import math

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from threadpoolctl import threadpool_limits

from shiftprune.pool import Pool, StoredPool
from shiftprune.runtime.errors import InputError
from shiftprune.runtime.memory import memory_budget
from shiftprune.task.splitting import Split
from shiftprune.task.task import Task

_MOST_TRAIN_ROWS = 100_000
# Before the data speak, a weight is expected within this share of the equal one.
_PRIOR_SPREAD = 0.5
_SHARE_OF_BUDGET = 0.25
# A byte for the prediction, and two doubles while it is centred.
_BYTES_A_PREDICTION = 17

_log = logging.getLogger(__name__)


def merged_weights(members: np.ndarray, weights: ArrayLike | None = None) -> pd.Series:
    """Each distinct member's share of `weights`, which are equal by default, in the order first named."""
    try:
        given = np.ones(len(members)) if weights is None else np.asarray(weights, float)
    except (TypeError, ValueError):
        given = np.empty(0)
    if given.shape != members.shape or not (np.isfinite(given).all() and given.min() >= 0 and given.any()):
        raise InputError(
            f"Give a weight for each of the {len(members):,} members: none negative, and not all 0."
        )
    merged = pd.Series(given / given.sum(), pd.Index(members, name="member"), name="weight")
    return merged.groupby(level=0, sort=False).sum()


def fit_weights(pool: Pool, task: Task, members: np.ndarray) -> np.ndarray:
    """Non-negative regression on out-of-bag and validation rows. The weights sum to 1."""
    target, n_members = task.outcome, len(members)
    predictions, labels, row_weights = _unfitted_predictions(pool, task, members)
    # Classes go last, as in the target's scores.
    scores = np.moveaxis((predictions - predictions.mean(axis=-1, keepdims=True)) / 255, (-2, -1), (0, 1))
    slope, intercept = target.calibrate(scores.mean(axis=0), labels, row_weights)
    scores = scores.reshape(n_members, -1) * (slope / n_members)
    encoded = target.encode(labels)

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        fitted = (parameters[:n_members] @ scores).reshape(encoded.shape) + parameters[n_members:]
        errors = (row_weights * target.gradients(fitted, encoded).T).T
        strays = (parameters[:n_members] - 1) / _PRIOR_SPREAD
        gradient = np.append(scores @ errors.ravel() + strays / _PRIOR_SPREAD, errors.sum(axis=0))
        return (row_weights * target.losses(fitted, encoded)).sum() + strays @ strays / 2, gradient

    start = np.append(np.ones(n_members), intercept)
    bounds = [(1e-9, None)] * n_members + [(None, None)] * np.size(intercept)
    with threadpool_limits(1):
        weights = minimize(loss, start, jac=True, bounds=bounds, options={"maxiter": 100}).x[:n_members]
    return weights / weights.sum()


def budget_to_weigh(n_rows: int, n_members: int, task: Task) -> int:
    """With a smaller memory budget, rows are sampled."""
    return int(n_rows * n_members * math.prod(task.outcome.shape) * _BYTES_A_PREDICTION / _SHARE_OF_BUDGET)


def _unfitted_predictions(pool: Pool, task: Task, members: np.ndarray) -> tuple[np.ndarray, ...]:
    """The pool's predictions, with the rows' labels and weights, on as many rows as the budget allows."""
    n_train = len(task.splits["train"])
    rows = {"train": np.arange(0, n_train, -(-n_train // _MOST_TRAIN_ROWS))} if pool.knows_bags else {}
    if "validation" in task.splits:
        rows["validation"] = np.arange(len(task.splits["validation"]))
    step = -(-budget_to_weigh(sum(map(len, rows.values())), len(members), task) // memory_budget())
    if step > 1:
        _log.info("Fitting member weights on one row in %d, to stay within the memory budget.", step)
    picks = [(name, task.splits[name], positions[::step]) for name, positions in rows.items()]

    def predict(name: str, split: Split, positions: np.ndarray) -> np.ndarray:
        if isinstance(pool, StoredPool) and not pool.has_members:
            return pool.stored({name: positions}, members)
        frame = split.frame.iloc[positions]
        return (
            pool.predict_out_of_bag(frame, positions, members)
            if name == "train"
            else pool.predict(frame, members)
        )

    return (
        np.concatenate([predict(*pick) for pick in picks], axis=-1),
        np.concatenate([split.labels[positions] for _, split, positions in picks]),
        np.concatenate([split.row_weights[positions] for _, split, positions in picks]),
    )
