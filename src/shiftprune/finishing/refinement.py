"""Keep the chosen trees' splits and refit their outputs jointly."""

import logging

import numpy as np

from shiftprune.finishing.node_terms import NodeTerms
from shiftprune.finishing.ridge import fit_ridge
from shiftprune.pool.members import Members, TreeMembers
from shiftprune.pool.trees.packed import Trees
from shiftprune.runtime.errors import InputError
from shiftprune.runtime.memory import memory_budget
from shiftprune.runtime.progress import progress
from shiftprune.targets import Target
from shiftprune.task.splitting import Split
from shiftprune.task.task import Task

# For each tree, since more trees can share out the same change. Strongest first.
_PENALTIES = 640 / 2.0 ** np.arange(12)
# The refit is drawn toward this much of the trees' own outputs, which already generalise well.
_SHARE_KEPT = 0.8
_STANDARD_ERRORS = 1.0
_SHARE_OF_BUDGET = 0.25

_log = logging.getLogger(__name__)


def budget_to_refine(n_rows: int, n_trees: int, n_features: int) -> int:
    """With a smaller memory budget, rows are sampled."""
    return int(4 * n_rows * (n_trees + n_features) / _SHARE_OF_BUDGET)


def refine_trees(members: Members, task: Task) -> TreeMembers:
    """Fit on `train`, with the penalty chosen on `validation`. The new outputs add up to the score."""
    if not isinstance(members, TreeMembers):
        raise InputError("Only trees can be refined: a grown pool with member='tree', or a forest.")
    trees, train, validation = members.trees, task.splits["train"], task.splits["validation"]
    step = -(-budget_to_refine(len(train), len(trees), trees.n_features) // memory_budget())
    if step > 1:
        _log.info("Refining on one training row in %d, to stay within the memory budget.", step)
    features = members.encoder.transform(train.frame.iloc[::step], np.arange(0, len(train), step))
    nodes = NodeTerms(trees, trees.leaves(features))
    held_out = trees.leaves(members.encoder.transform(validation.frame))
    terms = centres = _own_terms(task.outcome, trees, nodes, held_out, validation)
    encoded, weights = (
        task.outcome.encode(train.labels[::step]),
        None if train.weights is None else train.weights[::step],
    )

    path: list[tuple[np.ndarray, np.ndarray]] = []
    with progress("Refining the trees"):
        for penalty in _PENALTIES * len(trees):
            terms = fit_ridge(task.outcome, nodes, encoded, penalty, centres, weights=weights, start=terms)
            values = nodes.values(terms)
            path.append((values, _calibrated_losses(task.outcome, values[held_out].sum(axis=0), validation)))
            if len(path) > 1 and path[-1][1].mean() > path[-2][1].mean():
                break
    lowest = min((losses for _, losses in path), key=np.mean)
    # Detail that validation cannot tell from noise is the first thing lost under shift, so it is left out.
    values = next(values for values, losses in path if _within_noise(losses - lowest))
    return TreeMembers(members.encoder, trees.with_values(values))


def _own_terms(target: Target, trees: Trees, nodes: NodeTerms, leaves: np.ndarray, rows: Split) -> np.ndarray:
    """Node terms that give the plain ensemble's calibrated scores, drawn a little toward their mean."""
    values = trees.values.astype(float)
    scores = values[leaves].sum(axis=0)
    slope, intercept = target.calibrate(scores, rows.labels, rows.weights)
    terms = _SHARE_KEPT * slope * nodes.terms_of(values)
    terms[nodes.parents < 0] += (intercept + (1 - _SHARE_KEPT) * slope * scores.mean(axis=0)) / len(trees)
    return terms


def _calibrated_losses(target: Target, scores: np.ndarray, rows: Split) -> np.ndarray:
    slope, intercept = target.calibrate(scores, rows.labels, rows.weights)
    losses = target.losses(slope * scores + intercept, target.encode(rows.labels))
    return losses if rows.weights is None else rows.weights * losses


def _within_noise(excess: np.ndarray) -> bool:
    return excess.mean() <= _STANDARD_ERRORS * excess.std() / np.sqrt(len(excess))
