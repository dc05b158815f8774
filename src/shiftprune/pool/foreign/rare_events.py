"""Members whose probabilities are too small for a byte. They vote with their log-odds instead."""

import numpy as np

from shiftprune.pool.members import Members
from shiftprune.task.task import Task

_RARE = 0.01
_MOST_MEMBERS, _MOST_ROWS = 20, 1000


def is_rare(share: float | np.ndarray) -> bool:
    """Whether this positive share makes one of two classes rare. Several classes have several shares."""
    return np.ndim(share) == 0 and bool(0 < np.minimum(share, 1 - share) < _RARE)


def are_flattened(probabilities: np.ndarray, share: float) -> bool:
    """Whether some member, a column, has most of its probabilities on a byte's first three levels.

    Exact zeros, as fully grown trees give, lose nothing.
    """
    sample = probabilities[:: len(probabilities) // _MOST_ROWS + 1]
    of_rare = sample if share < 0.5 else 1 - sample
    return bool((((of_rare > 0) & (of_rare < _RARE)).mean(axis=0) > 0.5).any())


def rare_share_of(task: Task) -> float | None:
    """The positive share of the training rows, if one of their two classes is rare."""
    share = task.outcome.member_labels(task.splits["train"].labels).mean(axis=0)
    return float(share) if task.outcome.member_scale() == "probability" and is_rare(share) else None


def sampled_probabilities(members: Members, task: Task) -> np.ndarray:
    frame = task.splits["train"].frame
    rows = frame.iloc[:: len(frame) // _MOST_ROWS + 1]
    chosen = np.arange(0, len(members), len(members) // _MOST_MEMBERS + 1)
    alone = (members.take(np.array([at]), members.encoder) for at in chosen)
    return np.column_stack([each.weighted_sum(rows, np.ones(1)) for each in alone])
