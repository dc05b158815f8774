"""Chosen members of which only the predictions are stored. They can be scored, but make no model."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from shiftprune.encoding import Encoder
from shiftprune.finishing.calibrating import calibrate
from shiftprune.finishing.weighting import fit_weights, merged_weights
from shiftprune.model.predictor import Predictor
from shiftprune.pool import Pool
from shiftprune.pool.foreign.rare_events import rare_share_of
from shiftprune.pool.scales import cast_votes
from shiftprune.runtime.errors import InputError
from shiftprune.targets import Target
from shiftprune.task.task import Task


@dataclass(eq=False)
class StoredBlend(Predictor):
    """`weights` are by the members' names."""

    task: Task
    target: Target
    weights: pd.Series
    _stored_scores: Mapping[str, np.ndarray] = field()

    _is_calibrated = True

    @property
    def encoder(self) -> Encoder:
        return self.task.encoder

    def _scores(self, frame: pd.DataFrame) -> np.ndarray:
        # An interval is sized on these rows.
        if frame is not self.task.splits["validation"].frame:
            raise InputError("Stored predictions say nothing of other rows. Give the fitted models.")
        return self._stored_scores["validation"]


def blend_stored(pool: Pool, task: Task, members: np.ndarray, *, weighted: bool = False) -> StoredBlend:
    """Average and calibrate as `build_model` does, from the pool's unrounded predictions."""
    assert pool._unrounded is not None and pool._names is not None
    target, weights = (
        task.outcome,
        merged_weights(members, fit_weights(pool, task, members) if weighted else None),
    )

    def averaged(predictions: np.ndarray) -> np.ndarray:
        scores = target.member_scores(predictions[:, weights.index].astype(float))
        if pool.scale == "log_odds":
            scores = cast_votes(scores, "log_odds", rare_share_of(task) or 0.5)
        return np.einsum("rm...,m->r...", scores, weights.to_numpy())

    by_split = {name: averaged(predictions) for name, predictions in pool._unrounded.items()}
    calibration, target = calibrate(task, by_split["validation"], target.averaged_scale(pool.scale))
    scores = {name: calibration(each) for name, each in by_split.items()}
    return StoredBlend(task, target, weights.rename(pool._names.__getitem__), scores)
