"""The usual rival of adapting: XGBoost fitted anew on the source rows and the labelled shifted ones."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from shiftprune.baselines.fitting import Fitted, Inputs, tuned_settings
from shiftprune.baselines.settings import LibrarySettings, RefitSettings
from shiftprune.encoding import Encoder
from shiftprune.finishing.intervals import with_interval
from shiftprune.learners import LIBRARIES, Learner, fit_prepared, packaged_settings, prepare
from shiftprune.learners.library import LabelledMatrix
from shiftprune.model.interval import Widening
from shiftprune.model.predictor import Predictor
from shiftprune.runtime.progress import progress
from shiftprune.targets import Target
from shiftprune.task.splitting import Split

_LIBRARY = "xgboost"


@dataclass(eq=False)
class _AsShifted(Predictor):
    """A learner with a last feature for the population, which takes every row for a shifted one."""

    learner: Learner
    target: Target
    is_shifted: int = 1

    @property
    def encoder(self) -> Encoder:
        return self.learner.encoder

    def _scores(self, frame: pd.DataFrame) -> np.ndarray:
        return self.learner.library.scores(_marked(self.learner.features.transform(frame), self.is_shifted))


def fit_refitted(own: RefitSettings, inputs: Inputs) -> Fitted:
    """It stops early on `validation`, so that no shifted row is spent on that."""
    task, packaged = inputs.task, packaged_settings(_LIBRARY)
    parameters = packaged["parameters"] | own.parameters
    settings = LibrarySettings.parse(packaged | {"trials": own.trials, "parameters": parameters})
    LIBRARIES[_LIBRARY].check(settings, set(own.parameters))
    settings = tuned_settings(_LIBRARY, settings, task, prepare(task, settings, inputs.directions))

    source, shifted = task.splits["train"], task.splits["ood_validation"]
    both = Split(
        pd.concat([source.frame, shifted.frame], ignore_index=True),
        np.append(source.labels, shifted.labels),
        None,
        np.append(source.positions, shifted.positions),
        np.append(source.row_weights, own.new_row_weight * shifted.row_weights),
        times=None if source.times is None else np.append(source.times, np.asarray(shifted.times)),
    )
    training = prepare(replace(task, splits={**task.splits, "train": both}), settings, inputs.directions)
    training = training._replace(
        train=_with_mark(training.train, np.arange(len(both)) >= len(source)),
        validation=_with_mark(training.validation, 0),
        signs=[*training.signs, 0],
    )
    with progress(f"Fitting {inputs.name}"):
        learner = fit_prepared(_LIBRARY, training, settings, inputs.seed)
    predictor = _AsShifted(learner, learner.target)
    # The interval is sized on `validation`, whose rows are source rows. It has seen the shift, so no wider.
    interval = with_interval(replace(predictor, is_shifted=0), task, inputs.interval).interval
    predictor.interval = interval and replace(interval, widening=Widening())
    return Fitted(predictor, learner.n_trees, learner.file_bytes(), "target_labels", None, learner.parameters)


def _with_mark(rows: LabelledMatrix, is_shifted: np.ndarray | int) -> LabelledMatrix:
    return rows._replace(matrix=_marked(rows.matrix, is_shifted))


def _marked(matrix: np.ndarray, is_shifted: np.ndarray | int) -> np.ndarray:
    return np.column_stack([matrix, np.full(len(matrix), is_shifted, matrix.dtype)])
