"""The teacher: a fixed mix of three families of models, which fail in different ways under shift.

The shares are not fitted, because source rows would give the linear model none.
"""

import json
import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from shiftprune.encoding import Encoder
from shiftprune.finishing.linear import LinearFit, fit_linear
from shiftprune.finishing.row_caps import with_capped_rows
from shiftprune.learners import Learner, fit_learner
from shiftprune.model import Model
from shiftprune.model.calibration import Calibration
from shiftprune.model.predictor import Predictor
from shiftprune.runtime.progress import progress
from shiftprune.targets import Target
from shiftprune.task.task import Task

# Of the pruned ensemble, the boosters together, and the linear model.
_SHARES = np.array([0.3, 0.4, 0.3])
_BOOSTER_PARAMETERS = {"learning_rate": 0.1}
# Splits on one level suit categories whose levels shift, and splits on sets of levels suit the others.
_SETS_OF_LEVELS = {"max_cat_to_onehot": 4}

# The boosters of the task last taught, which all of its ensembles share.
_boosters: dict[object, list[Learner]] = {}
_fitting = threading.Lock()


@dataclass(eq=False)
class Teacher(Predictor):
    pruned: Model
    boosters: list[Learner]
    linear: LinearFit
    target: Target
    shares: np.ndarray
    calibration: Calibration

    @classmethod
    def fit(cls, pruned: Model, task: Task) -> "Teacher":
        rows, target = task.splits["validation"], task.outcome
        boosters, linear = _shared_boosters(task), fit_linear(task, pruned.encoder)
        by_family = _family_scores(pruned, boosters, linear, rows.frame)
        encoded = target.encode(rows.labels)
        losses = np.array(
            [np.average(target.losses(each, encoded), weights=rows.weights) for each in by_family]
        )
        shares = _SHARES * target.teacher_weights(losses)
        shares /= shares.sum()
        scores = np.einsum("f,f...", shares, by_family)
        calibration = Calibration.fit(target, scores, rows.labels, target.score_scale, rows.weights)
        target = target.fit_interval(calibration(scores), rows.labels, rows.weights)
        return cls(pruned, boosters, linear, target, shares, calibration)

    @property
    def encoder(self) -> Encoder:
        return self.pruned.encoder

    @property
    def n_trees(self) -> int:
        return self.pruned.size + sum(booster.n_trees for booster in self.boosters)

    def mix(self, frame: pd.DataFrame) -> np.ndarray:
        """The scores before calibration."""
        return np.einsum(
            "f,f...", self.shares, _family_scores(self.pruned, self.boosters, self.linear, frame)
        )

    def scores(self, frame: pd.DataFrame) -> np.ndarray:
        return self.calibration(self.mix(frame))

    def file_bytes(self) -> int:
        """What its parts take when saved."""
        with tempfile.TemporaryDirectory() as scratch:
            self.pruned.save(scratch)
            pruned = sum(file.stat().st_size for file in Path(scratch).iterdir())
        boosters = sum(booster.file_bytes() for booster in self.boosters)
        return pruned + boosters + len(json.dumps(self.linear.part.to_dict()))


def _family_scores(
    pruned: Model, boosters: list[Learner], linear: LinearFit, frame: pd.DataFrame
) -> np.ndarray:
    boosted = np.mean([booster.scores(frame) for booster in boosters], axis=0)
    return np.array([pruned.scores(frame), boosted, linear.part.scores(frame, pruned.encoder)])


def _shared_boosters(task: Task) -> list[Learner]:
    key = (task.fingerprint("train", "validation"), task.encoder, task.outcome)
    with _fitting:
        if key not in _boosters:
            _boosters.clear()
            task = with_capped_rows(task, "the teacher's boosters")
            has_sets = any(
                column.width >= _SETS_OF_LEVELS["max_cat_to_onehot"] for column in task.encoder.columns
            )
            with progress("Fitting the teacher's boosters"):
                _boosters[key] = [
                    fit_learner("xgboost", task, seed, _BOOSTER_PARAMETERS | own)
                    for seed, own in enumerate([{}, _SETS_OF_LEVELS][: 1 + has_sets])
                ]
        return _boosters[key]
