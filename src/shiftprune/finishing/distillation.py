"""Teach the chosen trees, and a linear part beside them, to answer as the teacher does."""

import numpy as np

from shiftprune.finishing.grafting import graft
from shiftprune.finishing.lesson import Lesson
from shiftprune.finishing.node_terms import NodeTerms
from shiftprune.finishing.ridge import JoinedTerms, fit_ridge
from shiftprune.finishing.teacher import Teacher
from shiftprune.model.linear import LinearPart
from shiftprune.pool.trees import Trees
from shiftprune.pool.trees.members import TreeMembers
from shiftprune.runtime.progress import progress
from shiftprune.targets import Target
from shiftprune.task.task import Task

_NODE_PENALTY, _GRAFTED_NODE_PENALTY, _COLUMN_PENALTY = 20.0, 5.0, 1.0
# Leaves are split further if the student's loss against the teacher is this share of the teacher's own.
_LARGEST_EXCESS = 0.03


def distill_trees(members: TreeMembers, teacher: Teacher, task: Task) -> tuple[TreeMembers, LinearPart]:
    """The trees keep their splits. Their new outputs and the linear part add up to the teacher's score."""
    target = task.outcome
    with progress("Distilling"):
        lesson = Lesson.of(teacher, task, members)
        features, means = members.encoder.transform(lesson.rows), target.means(lesson.answers)
        trees, terms, scores = _taught(members.trees, features, lesson, target, _NODE_PENALTY)
        excess = np.mean(target.losses(scores, means) - target.losses(lesson.answers, means))
        if lesson.trend and excess > _LARGEST_EXCESS * teacher.loss:
            curvatures = target.curvatures(lesson.answers).reshape(len(scores), -1).mean(axis=1)
            errors = -target.gradients(scores, means).T / np.maximum(curvatures, 1e-6)
            grafted = graft(members.trees, features, errors.T, np.maximum(curvatures, 1e-6))
            trees, terms, _ = _taught(grafted, features, lesson, target, _GRAFTED_NODE_PENALTY)
    return TreeMembers(members.encoder, trees), lesson.linear_part(terms)


def _taught(
    trees: Trees, features: np.ndarray, lesson: Lesson, target: Target, penalty: float
) -> tuple[Trees, np.ndarray, np.ndarray]:
    """The trees with their new values, the terms of the columns, and the scores that they give the rows."""
    nodes, columns = NodeTerms(trees, trees.leaves(features)), lesson.columns
    # Where the rows say little, as in a small leaf, a term stays near its own value, rescaled.
    node_centres = nodes.terms_of(trees.values.astype(float))
    rest = lesson.answers - lesson.offsets - columns.scores(lesson.centres)
    slope, intercept = _line(nodes.scores(node_centres), rest)
    centres = np.concatenate([slope * node_centres, lesson.centres])
    centres[len(nodes)] += intercept

    both = JoinedTerms([nodes, columns], lesson.offsets)
    penalties = np.repeat([penalty, _COLUMN_PENALTY], [len(nodes), len(columns)])
    terms = fit_ridge(target, both, target.means(lesson.answers), penalties, centres)
    node_terms, column_terms = both.split(terms)
    return trees.with_values(nodes.values(node_terms)), column_terms, both.scores(terms)


def _line(x: np.ndarray, y: np.ndarray) -> tuple[float, np.ndarray]:
    """The slope of least squares, and an intercept for each class."""
    centred = x - x.mean(axis=0)
    slope = (centred * y).mean() / centred.var() if np.ptp(centred) > 1e-9 else 0.0
    return slope, y.mean(axis=0) - slope * x.mean(axis=0)
