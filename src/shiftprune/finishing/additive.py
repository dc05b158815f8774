"""Rewrite a model of trees so that its score is a plain sum, to which a correction can be added."""

from dataclasses import replace

import numpy as np
import pandas as pd

from shiftprune.encoding import Encoder
from shiftprune.finishing.made_up_rows import with_made_up_rows
from shiftprune.finishing.node_terms import NodeTerms
from shiftprune.finishing.ridge import fit_ridge
from shiftprune.model.calibration import Calibration
from shiftprune.model.linear import LinearPart
from shiftprune.model.model import Model, replace_parts
from shiftprune.pool.trees.members import TreeMembers

_TAUGHT_ROWS = 10_000
_NODE_PENALTY = 1.0
_LARGEST_KNOT = 1e300


def as_plain_sum(model: Model, frame: pd.DataFrame) -> Model:
    """The weights and the calibration's slope move into the values, which changes no score.

    The log-odds of a mean of votes are no sum. Such a model is imitated, on rows like those of `frame`.
    """
    parts, calibration, linear = model._parts, model._calibration, model._linear
    if not isinstance(parts, TreeMembers):
        return model
    trees = parts.trees
    values = (trees.values.T * np.repeat(model.weights, trees.node_counts)).T
    if not calibration.is_straight:
        values, intercept = _imitating(model, parts, values, frame), np.zeros(model.target.shape).tolist()
    else:
        values, intercept = calibration.slope * values, calibration.intercept
    return replace_parts(
        model,
        parts=replace(parts, trees=trees.with_values(values)),
        weights=np.ones(model.size),
        calibration=Calibration(model.target.score_scale, 1.0, intercept),
        linear=linear and _reaching(scaled(linear, calibration.slope), parts.encoder, frame),
    )


def _reaching(linear: LinearPart, encoder: Encoder, frame: pd.DataFrame) -> LinearPart:
    """The same scores, with knots where many rows lie beyond the old ones, so a slope can go on there."""
    knots, values = list(linear.knots), list(linear.values)
    for at, (column, raw) in enumerate(zip(encoder.columns, encoder.select(frame), strict=True)):
        if column.kind != "number" or column.is_exposure:
            continue
        numbers = column.values(raw)
        if not len(numbers := numbers[np.abs(numbers) < _LARGEST_KNOT]):
            continue
        deciles = np.unique(np.quantile(numbers, np.linspace(0.05, 0.95, 10), method="nearest"))
        below, above = deciles[deciles < knots[at][0]], deciles[deciles > knots[at][-1]]
        last = len(knots[at]) - 1
        knots[at] = np.concatenate([below, knots[at], above])
        values[at] = values[at][[*np.arange(-len(below), last + 1 + len(above)).clip(0, last), -1]]
    return replace(linear, knots=knots, values=values)


def scaled(linear: LinearPart, factor: float, plus: LinearPart | None = None) -> LinearPart:
    """`plus` has the same knots."""
    intercept, values = factor * linear.intercept, [factor * each for each in linear.values]
    if plus:
        intercept, values = intercept + plus.intercept, list(map(np.add, values, plus.values))
    return replace(linear, intercept=np.array(intercept), values=values)


def _imitating(model: Model, parts: TreeMembers, votes: np.ndarray, frame: pd.DataFrame) -> np.ndarray:
    rows = with_made_up_rows(frame, np.arange(0), _TAUGHT_ROWS, np.random.default_rng(0))
    nodes = NodeTerms(parts.trees, parts.trees.leaves(parts.encoder.transform(rows)))
    centres, answers = nodes.terms_of(votes), model._scores(rows)
    # Start from the straight line that is closest to the log-odds.
    means = nodes.scores(centres)
    slope = np.sqrt(answers.var(axis=0).sum() / max(means.var(axis=0).sum(), 1e-12))
    centres *= slope
    centres[nodes.parents < 0] += (answers - slope * means).mean(axis=0) / model.size
    return nodes.values(fit_ridge(model.target, nodes, model.target.means(answers), _NODE_PENALTY, centres))
