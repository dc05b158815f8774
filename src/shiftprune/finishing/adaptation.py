"""Adapt a model to a few labelled rows of a new population. It needs no training rows and no tuning."""

import logging
import warnings

import numpy as np

from shiftprune.encoding.broken_columns import warn_of_broken_columns
from shiftprune.finishing.additive import as_plain_sum
from shiftprune.finishing.correction import Correction
from shiftprune.finishing.folds import deal_folds
from shiftprune.finishing.intervals import renewed_interval
from shiftprune.model.model import Model, replace_parts
from shiftprune.pool.trees.members import TreeMembers
from shiftprune.runtime.errors import InputError, ShiftPruneWarning
from shiftprune.runtime.progress import progress
from shiftprune.task.splitting import Split

FEWEST_ROWS = 10
# Before the labels are seen. It keeps rows from the source population from adding noise.
_CHANCE_OF_NO_CHANGE = 0.5
# The size of the correction is judged on at most this many rows. All rows are then fitted.
_MOST_JUDGING_ROWS = 1000
# A fold's own correction learns from at most this many, so with more the gain is understated a little.
_MOST_ROWS_A_FOLD = 50_000
# Of the rows' features and leaves together, at four bytes each.
_MOST_VALUES = 2**27

_log = logging.getLogger(__name__)


def adapt_to(model: Model, rows: Split) -> Model:
    """The model with its values corrected. `operations.adapt` also records the step."""
    _check(model, rows)
    model = replace_parts(model, target=model.target.admitting(rows.labels))
    with progress("Adapting"):
        start, rows = as_plain_sum(model, rows.frame), _sample(rows, _most_rows(model))
        variances = _likely_variances(start, rows)
        adapted = Correction(start, rows).corrected_model(variances)
        if not model.target.has_interval:
            return adapted
        scores = _held_out_scores(start, rows, variances)
        return replace_parts(adapted, interval=renewed_interval(model, rows, scores))


def cross_validated_scores(model: Model, rows: Split) -> np.ndarray:
    """Each row's score from `model` adapted to the other folds alone."""
    return _held_out_scores(as_plain_sum(model, rows.frame), rows)


def _held_out_scores(start: Model, rows: Split, variances: np.ndarray | None = None) -> np.ndarray:
    folds, scores = deal_folds(rows), np.empty((len(rows), *start.target.shape))
    with progress("Cross-validating", folds.max() + 1) as advance:
        for fold in range(folds.max() + 1):
            others = _sample(rows.take(folds != fold), min(_MOST_ROWS_A_FOLD, _most_rows(start)))
            chosen = _likely_variances(start, others) if variances is None else variances
            adapted = Correction(start, others).corrected_model(chosen)
            scores[folds == fold] = adapted._scores(rows.frame[folds == fold])
            advance(1)
    return scores


def _likely_variances(start: Model, rows: Split) -> np.ndarray:
    # Each class takes its own factorisation, whose time grows with the cube of the rows.
    n_rows = int(_MOST_JUDGING_ROWS / np.cbrt(np.prod(start.target.shape)))
    # A change that a sample cannot show may still be plain in all the rows.
    chance = _CHANCE_OF_NO_CHANGE if len(rows) <= n_rows else 0.0
    return Correction(start, _sample(rows, n_rows)).likely_variances(chance)


def _most_rows(model: Model) -> int:
    return _MOST_VALUES // (model.size + model.encoder.n_features)


def _sample(rows: Split, n_rows: int) -> Split:
    return (
        rows if len(rows) <= n_rows else rows.take(np.random.default_rng(0).permutation(len(rows))[:n_rows])
    )


def _check(model: Model, rows: Split) -> None:
    if len(rows) < FEWEST_ROWS:
        raise InputError(f"Adapting needs at least {FEWEST_ROWS} labelled rows, not {len(rows)}. Label more.")
    if len(rows) > _most_rows(model):
        _log.info("Adapting to a random %s of the rows, to save memory.", f"{_most_rows(model):,}")
    warn_of_broken_columns(model.encoder, rows.frame)
    cautions = []
    if not np.ptp(rows.labels):
        cautions.append(
            f"All {len(rows):,} rows have the same label, so the adapted model will expect little else. "
            "They should be a random sample of the new population."
        )
    if not isinstance(model._parts, TreeMembers):
        cautions.append("This model's members are not trees, so only its calibration is adapted.")
    for caution in cautions:
        warnings.warn(caution, ShiftPruneWarning, stacklevel=5)
