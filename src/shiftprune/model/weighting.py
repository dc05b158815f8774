"""Optional weights for the chosen members."""

import numpy as np
from scipy.optimize import minimize
from threadpoolctl import threadpool_limits

from shiftprune.data import Task
from shiftprune.model.calibration import fit_sigmoid
from shiftprune.model.node_ridge import log_losses
from shiftprune.pool import Pool
from shiftprune.pool.scales import sigmoid

_MOST_TRAIN_ROWS = 100_000
# Before the data speak, a weight is expected within this share of the equal one.
_PRIOR_SPREAD = 0.5


def fit_weights(pool: Pool, task: Task, members: np.ndarray) -> np.ndarray:
    """Non-negative logistic regression on out-of-bag and validation rows. The weights sum to 1."""
    validation = task.splits["validation"]
    predictions, labels = pool.predict(validation.frame, members), validation.labels
    if pool.knows_bags:
        train = task.splits["train"]
        positions = np.arange(0, len(train), -(-len(train) // _MOST_TRAIN_ROWS))
        out_of_bag = pool.predict_out_of_bag(train.frame.iloc[positions], positions, members)
        predictions, labels = np.hstack([out_of_bag, predictions]), np.append(train.labels[positions], labels)
    scores = (predictions - predictions.mean(axis=1, keepdims=True)) / 255
    slope, intercept = fit_sigmoid(scores.mean(axis=0), labels, np.ones(len(labels)))
    scores *= slope / len(members)

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        log_odds = parameters[:-1] @ scores + parameters[-1]
        errors, strays = sigmoid(log_odds) - labels, (parameters[:-1] - 1) / _PRIOR_SPREAD
        gradient = np.append(scores @ errors + strays / _PRIOR_SPREAD, errors.sum())
        return log_losses(log_odds, labels).sum() + strays @ strays / 2, gradient

    start, bounds = (
        np.append(np.ones(len(members)), intercept),
        [(1e-9, None)] * len(members) + [(None, None)],
    )
    with threadpool_limits(1):
        weights = minimize(loss, start, jac=True, bounds=bounds, options={"maxiter": 100}).x[:-1]
    return weights / weights.sum()
