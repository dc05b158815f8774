"""What a student is taught: rows, the teacher's scores for them, and the terms of its linear part."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from shiftprune.finishing.additive import scaled
from shiftprune.finishing.column_terms import ColumnScales, ColumnTerms
from shiftprune.finishing.linear import fit_linear
from shiftprune.finishing.made_up_rows import rows_ahead, with_made_up_rows
from shiftprune.finishing.teacher import Teacher
from shiftprune.model.linear import LinearPart
from shiftprune.pool.trees.members import TreeMembers
from shiftprune.task.task import Task

_MOST_REAL_ROWS = 50_000
_FEWEST_MADE_UP, _MOST_COPIES = 10_000, 5
# Of the rows' features and leaves together, at four bytes each.
_MOST_VALUES = 2**26


@dataclass(frozen=True, eq=False)
class Lesson:
    """The student takes over the teacher's `trend` as it is, so that both go on alike beyond the rows.

    Attributes:
        answers: The teacher's scores. Of those, `offsets` are the trend's.
        columns, centres: The terms that are fitted beside the trend, and the teacher's own values for them.
        noise: The labels' variance around the teacher's answers, as the loss counts it: 1 for classes.
    """

    rows: pd.DataFrame
    answers: np.ndarray
    offsets: np.ndarray
    trend: LinearPart | None
    scales: ColumnScales
    columns: ColumnTerms
    centres: np.ndarray
    noise: float

    @classmethod
    def of(cls, teacher: Teacher, task: Task, members: TreeMembers) -> Self:
        linear, line = fit_linear(task, members.encoder), teacher.trend
        rows = _taught_rows(task, members, ahead=line is not None)
        answers, centres = teacher.mix(rows), teacher.shares.get("linear", 0) * linear.terms
        offsets, trend = (line._scores(rows), line.part) if line else (np.zeros_like(answers), None)
        scales = linear.scales.with_knots(trend.knots) if trend else linear.scales
        noise = task.outcome.noise(2 * teacher.loss)
        return cls(rows, answers, offsets, trend, scales, ColumnTerms(scales, rows), centres, noise)

    def linear_part(self, terms: np.ndarray) -> LinearPart:
        return scaled(self.scales.linear_part(terms), 1.0, plus=self.trend)


def _taught_rows(task: Task, members: TreeMembers, *, ahead: bool) -> pd.DataFrame:
    rng, train = np.random.default_rng(0), task.splits["train"]
    most_rows = _MOST_VALUES // (len(members) + members.encoder.n_features) // 2
    real = rng.permutation(len(train))[: min(most_rows, _MOST_REAL_ROWS)]
    if ahead:
        n_made_up = min(most_rows, max(len(real), min(_FEWEST_MADE_UP, _MOST_COPIES * len(real))))
        parts = [train.frame.iloc[real], rows_ahead(task, n_made_up, rng)]
    else:
        parts = [with_made_up_rows(train.frame, real, len(real), rng)]
    if task.unlabelled is not None:
        # The student then follows the teacher where it matters: in the shifted population.
        parts.append(task.unlabelled.sample(min(len(task.unlabelled), len(real)), random_state=0))
    return pd.concat(parts, ignore_index=True)
