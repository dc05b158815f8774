"""The last step of every recipe."""

import numpy as np

from shiftprune.finishing.folds import deal_folds
from shiftprune.model.calibration import Calibration
from shiftprune.pool.scales import Scale
from shiftprune.targets import Target
from shiftprune.task.splitting import Split
from shiftprune.task.task import Task

_FOLDS = 10
# With more rows, the slope and intercept of a calibration flatter them by less than a thousandth.
_MOST_ROWS_FLATTERED = 2000


def calibrate(task: Task, scores: np.ndarray, scale: Scale) -> tuple[Calibration, Target]:
    """The calibration, and the target, of a model with these scores for `validation`."""
    rows = task.splits["validation"]
    return Calibration.fit(task.outcome, scores, rows.labels, scale, rows.weights), task.outcome


def cross_calibrated_scores(target: Target, rows: Split, scores: np.ndarray) -> np.ndarray:
    """`scores` were calibrated on these very rows. Each is given again as the other folds would have it."""
    if len(rows) > _MOST_ROWS_FLATTERED:
        return scores
    folds, held_out = deal_folds(rows, _FOLDS), np.empty_like(scores)
    for at in folds == np.unique(folds)[:, None]:
        slope, intercept = target.calibrate(scores[~at], rows.labels[~at], rows.row_weights[~at])
        held_out[at] = slope * scores[at] + intercept
    return held_out
