"""The last step of every recipe."""

import numpy as np

from shiftprune.model.calibration import Calibration
from shiftprune.pool.scales import Scale
from shiftprune.targets import Target
from shiftprune.task.task import Task


def calibrate(task: Task, scores: np.ndarray, scale: Scale) -> tuple[Calibration, Target]:
    """The calibration, and the target with any interval, of a model with these scores for `validation`."""
    rows = task.splits["validation"]
    calibration = Calibration.fit(task.outcome, scores, rows.labels, scale, rows.weights)
    return calibration, task.outcome.fit_interval(calibration(scores), rows.labels, rows.weights)
