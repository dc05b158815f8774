"""A ridge regression on the training rows' ranks and levels."""

import json
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from shiftprune.encoding import Encoder
from shiftprune.finishing.column_terms import ColumnScales, ColumnTerms
from shiftprune.finishing.ridge import fit_ridge
from shiftprune.finishing.row_caps import with_capped_rows
from shiftprune.model.linear import LinearPart
from shiftprune.model.predictor import Predictor
from shiftprune.targets import Target
from shiftprune.task.splitting import Split
from shiftprune.task.task import Task

_PENALTY = 50.0
_INTERCEPT_PENALTY = 1e-6
_MOST_ITERATIONS = 200


@dataclass(eq=False)
class LinearFit(Predictor):
    scales: ColumnScales
    terms: np.ndarray
    target: Target

    @property
    def encoder(self) -> Encoder:
        return self.scales.encoder

    @property
    def part(self) -> LinearPart:
        return self.scales.linear_part(self.terms)

    def _scores(self, frame: pd.DataFrame) -> np.ndarray:
        return self.part.scores(frame, self.encoder)

    def file_bytes(self) -> int:
        return len(json.dumps(self.part.to_dict()))


def fit_linear(task: Task, encoder: Encoder) -> LinearFit:
    def fit(task: Task) -> LinearFit:
        train = with_capped_rows(task, "the linear model").splits["train"]
        return fit_terms(task.outcome, ColumnScales.fit(encoder, train.frame), train, _PENALTY)

    return task._once(("linear", known_levels(encoder)), fit)


def known_levels(encoder: Encoder) -> Hashable:
    """All that a linear fit takes from an encoder, besides the task's own columns."""
    return tuple(column.all_levels.levels for column in encoder.term_columns)


def fit_terms(target: Target, scales: ColumnScales, train: Split, penalty: float) -> LinearFit:
    matrix, encoded = ColumnTerms(scales, train.frame), target.encode(train.labels)
    penalties, centres = np.full(len(matrix), penalty), np.zeros((len(matrix), *target.shape))
    penalties[0], centres[0] = _INTERCEPT_PENALTY, target.link(np.average(encoded, 0, train.weights))
    terms = fit_ridge(
        target, matrix, encoded, penalties, centres, weights=train.weights, most_iterations=_MOST_ITERATIONS
    )
    return LinearFit(scales, terms, target)
