"""Optional weights for the chosen members."""

import numpy as np
from scipy.optimize import nnls
from threadpoolctl import threadpool_limits

from shiftprune.data import Task
from shiftprune.pool import Pool

_MOST_TRAIN_ROWS = 100_000
# The pull toward equal weights, in rows' worth of evidence.
_PRIOR_ROWS = 2000


def fit_weights(pool: Pool, task: Task, members: np.ndarray) -> np.ndarray:
    """Non-negative least squares on out-of-bag and validation rows, drawn toward equal weights. Sums to 1."""
    validation = task.splits["validation"]
    predictions, labels = pool.predict(validation.frame, members), validation.labels
    if pool.knows_bags:
        train = task.splits["train"]
        positions = np.arange(0, len(train), -(-len(train) // _MOST_TRAIN_ROWS))
        out_of_bag = pool.predict_out_of_bag(train.frame.iloc[positions], positions, members)
        predictions, labels = np.hstack([out_of_bag, predictions]), np.append(train.labels[positions], labels)
    size, equal = len(members), np.full(len(members), 1 / len(members))
    centred = predictions - predictions.mean(axis=1, keepdims=True)
    with threadpool_limits(1):
        products, with_label = centred @ centred.T, centred @ labels
        if with_label.sum() <= 0:
            return equal
        penalty = _PRIOR_ROWS * np.trace(products) / size / len(labels)
        best_equal_weight = with_label.sum() / products.sum()
        root = np.linalg.cholesky(products + penalty * np.eye(size))
        weights = nnls(root.T, np.linalg.solve(root, with_label + penalty * best_equal_weight))[0]
    return weights / weights.sum()
