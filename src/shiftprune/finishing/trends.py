"""Families that carry a trend on beyond the training range, where trees and ranks are flat.

Each is a ridge model of damped numbers. A booster may then start from its scores and learn the rest.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from shiftprune.encoding import Encoder
from shiftprune.finishing.column_terms import ColumnScales
from shiftprune.finishing.linear import LinearFit, fit_terms, known_levels
from shiftprune.finishing.made_up_rows import recency
from shiftprune.finishing.row_caps import with_capped_rows
from shiftprune.learners import Parameters, prepare, settings_of
from shiftprune.learners.boosters import XGBoost
from shiftprune.learners.features import Features
from shiftprune.model.predictor import Predictor
from shiftprune.runtime.progress import progress
from shiftprune.targets import Target
from shiftprune.task.task import Task

# Light, since levels that are shrunk leave their differences to the slopes.
_PENALTY = 1.0
# A row's weight halves this many times from the latest training rows back to the earliest.
_HALVINGS = 4


@dataclass(eq=False)
class Trend(Predictor):
    line: LinearFit
    target: Target
    booster: tuple[XGBoost, Features] | None = None

    @property
    def encoder(self) -> Encoder:
        return self.line.encoder

    @property
    def n_trees(self) -> int:
        return self.booster[0].n_trees if self.booster else 0

    def _scores(self, frame: pd.DataFrame) -> np.ndarray:
        scores = self.line._scores(frame)
        return self.booster[0].scores(self.booster[1].transform(frame), scores) if self.booster else scores

    def file_bytes(self) -> int:
        return self.line.file_bytes() + (len(self.booster[0].to_bytes()) if self.booster else 0)


def fit_trend(task: Task, encoder: Encoder, *, recent: bool, boosting: Parameters | None) -> Trend:
    """With `recent` and a time column, the slopes follow the latest rows most."""
    recent = recent and task.splits["train"].times is not None
    line = task._once(key := ("trend", known_levels(encoder), recent), partial(_fit_line, encoder, recent))
    if boosting is None:
        return Trend(line, task.outcome)
    return task._once((*key, *boosting.items()), partial(_boosted, line, boosting))


def _fit_line(encoder: Encoder, recent: bool, task: Task) -> LinearFit:
    train = with_capped_rows(task, "the trend").splits["train"]
    train = replace(train, weights=train.row_weights * recency(train, _HALVINGS)) if recent else train
    return fit_terms(task.outcome, ColumnScales.damped(encoder, train.frame), train, _PENALTY)


def _boosted(line: LinearFit, parameters: Parameters, task: Task) -> Trend:
    """The booster's rows keep their own weights: weighing those by recency too only wastes rows."""
    task = with_capped_rows(task, "the trend's booster")
    settings = settings_of(XGBoost.name, parameters, calendar=bool(line.encoder.parts))
    offsets = [line._scores(task.splits[name].frame) for name in ("train", "validation")]
    training = prepare(task, settings)._replace(offsets=offsets)
    with progress("Boosting from the trend"):
        booster = XGBoost.fit_scaled(training, settings, seed=2)[0]
    return Trend(line, task.outcome, (booster, training.features))
