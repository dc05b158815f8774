"""A ridge regression on the training rows' ranks and levels."""

from dataclasses import dataclass

import numpy as np

from shiftprune.encoding import Encoder
from shiftprune.finishing.column_terms import ColumnScales, ColumnTerms
from shiftprune.finishing.ridge import fit_ridge
from shiftprune.finishing.row_caps import with_capped_rows
from shiftprune.model.linear import LinearPart
from shiftprune.task.task import Task

_PENALTY = 50.0
_INTERCEPT_PENALTY = 1e-6
_MOST_ITERATIONS = 200


@dataclass(frozen=True, eq=False)
class LinearFit:
    scales: ColumnScales
    terms: np.ndarray

    @property
    def part(self) -> LinearPart:
        return self.scales.linear_part(self.terms)


def fit_linear(task: Task, encoder: Encoder) -> LinearFit:
    train, target = with_capped_rows(task, "the linear model").splits["train"], task.outcome
    scales = ColumnScales.fit(encoder, train.frame)
    matrix = ColumnTerms(scales, train.frame)
    penalties, centres = np.full(len(matrix), _PENALTY), np.zeros((len(matrix), *target.shape))
    encoded = target.encode(train.labels)
    penalties[0], centres[0] = _INTERCEPT_PENALTY, target.link(np.average(encoded, 0, train.weights))
    terms = fit_ridge(
        target, matrix, encoded, penalties, centres, weights=train.weights, most_iterations=_MOST_ITERATIONS
    )
    return LinearFit(scales, terms)
