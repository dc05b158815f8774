"""Folds for cross-validation."""

import numpy as np

from shiftprune.task.splitting import Split


def deal_folds(rows: Split, n_folds: int = 5) -> np.ndarray:
    """A fold for each row. The folds have like labels, and a group stays in one unless it is the only one."""
    groups = np.arange(len(rows))
    if rows.groups is not None and np.ptp(rows.groups):
        groups = np.unique(rows.groups, return_inverse=True)[1]
    means = np.bincount(groups, rows.labels) / np.bincount(groups)
    order = np.lexsort([np.random.default_rng(0).random(len(means)), means])
    return np.argsort(order)[groups] % n_folds
