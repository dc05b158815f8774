"""Teach the chosen trees, and a linear part beside them, to answer as the teacher does."""

import numpy as np
import pandas as pd

from shiftprune.finishing.column_terms import ColumnTerms
from shiftprune.finishing.linear import fit_linear
from shiftprune.finishing.made_up_rows import with_made_up_rows
from shiftprune.finishing.node_terms import NodeTerms
from shiftprune.finishing.ridge import JoinedTerms, fit_ridge
from shiftprune.finishing.teacher import Teacher
from shiftprune.model.linear import LinearPart
from shiftprune.pool.trees.members import TreeMembers
from shiftprune.runtime.progress import progress
from shiftprune.task.task import Task

_MOST_REAL_ROWS = 50_000
_NODE_PENALTY = 20.0
_COLUMN_PENALTY = 1.0
# Of the rows' features and leaves together, at four bytes each.
_MOST_VALUES = 2**26


def distill_trees(members: TreeMembers, teacher: Teacher, task: Task) -> tuple[TreeMembers, LinearPart]:
    """The trees keep their splits. Their new outputs and the linear part add up to the teacher's score."""
    trees, target, linear = members.trees, task.outcome, fit_linear(task, members.encoder)
    with progress("Distilling"):
        rows = _taught_rows(task.splits["train"].frame, members)
        if task.unlabelled is not None:
            # The trees then follow the teacher where it matters: in the shifted population.
            shifted = task.unlabelled.sample(min(len(task.unlabelled), len(rows) // 2), random_state=0)
            rows = pd.concat([rows, shifted], ignore_index=True)
        answers = teacher.mix(rows)
        nodes = NodeTerms(trees, trees.leaves(members.encoder.transform(rows)))
        columns = ColumnTerms(linear.scales, rows)

        # Where the rows say little, as in a small leaf, a term stays near its own value, rescaled.
        node_centres = nodes.terms_of(trees.values.astype(float))
        column_centres = teacher.shares.get("linear", 0) * linear.terms
        slope, intercept = _line(nodes.scores(node_centres), answers - columns.scores(column_centres))
        column_centres[0] += intercept
        centres = np.concatenate([slope * node_centres, column_centres])

        both = JoinedTerms([nodes, columns])
        penalties = np.repeat([_NODE_PENALTY, _COLUMN_PENALTY], [len(nodes), len(columns)])
        node_terms, column_terms = both.split(
            fit_ridge(target, both, target.means(answers), penalties, centres)
        )
    taught = TreeMembers(members.encoder, trees.with_values(nodes.values(node_terms)))
    return taught, linear.scales.linear_part(column_terms)


def _taught_rows(train: pd.DataFrame, members: TreeMembers) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    most_rows = _MOST_VALUES // (len(members) + members.encoder.n_features) // 2
    real = rng.permutation(len(train))[: min(most_rows, _MOST_REAL_ROWS)]
    return with_made_up_rows(train, real, len(real), rng)


def _line(x: np.ndarray, y: np.ndarray) -> tuple[float, np.ndarray]:
    """The slope of least squares, and an intercept for each class."""
    centred = x - x.mean(axis=0)
    slope = (centred * y).mean() / centred.var() if np.ptp(centred) > 1e-9 else 0.0
    return slope, y.mean(axis=0) - slope * x.mean(axis=0)
