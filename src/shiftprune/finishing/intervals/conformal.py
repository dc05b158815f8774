"""Size an interval by errors on rows that fitted nothing, and widen it by what held-out rows showed."""

import copy
import math
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from shiftprune.finishing.calibrating import cross_calibrated_scores
from shiftprune.finishing.intervals.rehearsal import FEWEST_ROWS, HeldOut, Rehearsal
from shiftprune.finishing.intervals.shape import fit_shape, flat_shape
from shiftprune.model.interval import Interval, Widening
from shiftprune.model.predictor import AnyPredictor, Predictor
from shiftprune.runtime.errors import InputError
from shiftprune.targets import Target
from shiftprune.targets.metrics.evaluation import USUAL_LEVEL
from shiftprune.task.splitting import Split
from shiftprune.task.task import Task

# With fewer rows expected beyond each end, both sides are stretched alike.
_FEWEST_ROWS_A_TAIL = 4
# A calibration fits two rows exactly, so that their errors tell nothing.
_FEWEST_ROWS_TO_SIZE = 3
_LEAST_STRETCH = 1e-12


def check_level(level: Any, *targets: Target) -> None:
    """Refuse an `interval` that is no level, or that none of the `targets` could have."""
    if level is None:
        return
    if not (isinstance(level, Real) and 0 < float(level) < 1):
        raise InputError(f"`interval` is a level between 0 and 1, such as 0.8 for 80%, not {level!r:.40}.")
    if not any(target.has_interval for target in targets):
        raise InputError(
            "`interval` is for a label that is a number, and this one has classes. Leave it out, "
            "or set `task` to regression if they are amounts."
        )


def with_interval(model: AnyPredictor, task: Task, level: float | None = None) -> AnyPredictor:
    """A copy with an interval, if its target has one. No shifted label is read."""
    if not model.target.has_interval:
        return model
    names = tuple(column.name for column in model.encoder.columns)
    shape, shown = task._once(("interval", names), partial(_shape_and_widening, names))
    rows = _rows_to_shape_and_size(task)[1]
    if len(rows) < _FEWEST_ROWS_TO_SIZE:
        rows = task.splits["train"]
        predictions = np.full(len(rows), rows.labels.mean())
    else:
        scores = model._scores(rows.frame)
        if model._is_calibrated:
            scores = cross_calibrated_scores(model.target, rows, scores)
        predictions = model.target.expected(scores)
    sized = _sized(replace(shape, level=float(level or USUAL_LEVEL)), rows, predictions)
    widening = _in_units(shown, _usual_error(shape, rows, predictions))
    changed = copy.copy(model)
    changed.interval = replace(sized, widening=widening)
    return changed


def renewed_interval(model: Predictor, rows: Split, held_out_scores: np.ndarray) -> Interval:
    """The model's interval, sized by labelled rows of a new population. Only later periods still widen it."""
    old, predictions = model.interval or flat_shape(), model.target.expected(held_out_scores)
    new = replace(_sized(replace(old, widening=Widening()), rows, predictions), is_renewed=True)
    if old.time is None or rows.times is None or np.isnan(rows.times).all():
        return new
    growth = (new.below + new.above).sum() / (old.below + old.above).sum()
    latest = max(old.widening.latest, float(np.nanmax(rows.times)))
    return replace(new, widening=_in_units(replace(old.widening, sites=None, latest=latest), growth))


def _rows_to_shape_and_size(task: Task) -> tuple[Split | None, Split]:
    train, validation = task.splits["train"], task.splits["validation"]
    if not np.array_equal(train.labels, validation.labels):
        return train if len(train) >= FEWEST_ROWS else None, validation
    # An ensemble that was pruned without its training rows has only the one set, so each job gets half.
    if len(validation) < 4 * FEWEST_ROWS:
        return None, validation
    first = np.random.default_rng(0).permutation(len(validation)) % 2 == 0
    return validation.take(first), validation.take(~first)


def _shape_and_widening(names: tuple[str, ...], task: Task) -> tuple[Interval, Widening]:
    """All models of the task that read these columns share them. The widening is in units of the shape."""
    if (rows := _rows_to_shape_and_size(task)[0]) is None:
        return flat_shape(), Widening()
    rehearsal = task._once("rehearsal", partial(Rehearsal.of, rows=rows))
    columns = {column.name: column for column in task.encoder.columns if column.name in names}
    shape = fit_shape(list(columns.values()), rehearsal.rows, rehearsal.out_of_fold)
    added, times = partial(_added_squared_error, shape, rehearsal), rehearsal.rows.times
    widening = Widening(max(map(added, rehearsal.sites), default=None))
    if times is None or not rehearsal.periods:
        return shape, widening
    horizons = [float(times[at].mean() - times[~at].max()) for at, _ in rehearsal.periods]
    pace = max(added(each) / horizon for each, horizon in zip(rehearsal.periods, horizons, strict=True))
    seen = (split.times for split in (rows, task.splits["validation"]) if split.times is not None)
    widening = Widening(widening.sites, pace * horizons[0], horizons[0], float(max(map(np.max, seen))))
    time = task.outcome.column and task.outcome.column.time
    return replace(shape, time=columns.get(time or "")), widening


def _added_squared_error(shape: Interval, rehearsal: Rehearsal, held_out: HeldOut) -> float:
    """What holding the rows out together added, beyond one standard error of chance. Never below 0."""
    rows = rehearsal.rows.take(held_out.at)
    # Rows that are harder than the shape expects count too, since a new site or period may be like them.
    usual = min(
        _usual_error(shape, rows, rehearsal.out_of_fold[held_out.at]),
        _usual_error(shape, rehearsal.rows, rehearsal.out_of_fold),
    )
    by_chance = usual * (1 + len(rows) ** -0.5)
    return max(0.0, _usual_error(shape, rows, held_out.predictions) ** 2 - by_chance**2)


def _usual_error(shape: Interval, rows: Split, predictions: np.ndarray) -> float:
    """The absolute error, in units of the shape, that `USUAL_LEVEL` of the rows stay within."""
    scaled = np.abs(rows.labels - predictions) / shape.reaches(rows.frame, predictions).mean(axis=0)
    return max(conformal_quantile(scaled, rows.row_weights, USUAL_LEVEL), _LEAST_STRETCH)


def _in_units(widening: Widening, error: float) -> Widening:
    sites, periods = (each and float(each / error**2) for each in (widening.sites, widening.periods))
    return replace(widening, sites=sites, periods=periods)


def _sized(shape: Interval, rows: Split, predictions: np.ndarray) -> Interval:
    """Split conformal prediction: each side is stretched until it holds its share of the rows."""
    errors, weights, level = rows.labels - predictions, rows.row_weights, shape.level
    reaches, tail = shape.reaches(rows.frame, predictions), (1 - level) / 2
    needed = np.array([-errors, errors]) / reaches
    stretches = [conformal_quantile(side, weights, 1 - tail) for side in needed]
    # A lower end at the floor misses nothing. The other rows must not be given its share of the misses.
    can_miss = predictions > reaches[0]
    if rows.labels.min() >= 0 and can_miss.sum() * tail >= _FEWEST_ROWS_A_TAIL:
        stretches[0] = max(stretches[0], conformal_quantile(needed[0, can_miss], weights[can_miss], 1 - tail))
    if are_few := len(rows) * tail < _FEWEST_ROWS_A_TAIL:
        # Few errors lie far apart, and only the next one up guarantees the level.
        level = max(level, min(math.ceil(level * (len(rows) + 1)), len(rows)) / (len(rows) + 1))
    # A side that needs no stretch would leave the prediction outside.
    if are_few or min(stretches) <= 0:
        stretches = [conformal_quantile(needed.max(axis=0), weights, level)] * 2
    down, up = np.maximum(stretches, _LEAST_STRETCH)
    return replace(shape, below=down * shape.below, above=up * shape.above, n_rows=len(rows))


def conformal_quantile(values: np.ndarray, weights: np.ndarray, level: float) -> float:
    """What one more value stays within at this level: the k-th of n has the chance k / (n + 1).

    Beyond the largest value, the tail is taken to be exponential.

    >>> conformal_quantile(np.arange(1.0, 20), np.ones(19), 0.9)
    18.0
    """
    order = np.argsort(values)
    chances = np.cumsum(weights[order]) / (weights.sum() + np.average(weights, weights=weights))
    beyond = max(1.0, np.log1p(-level) / np.log1p(-chances[-1]))
    return float(np.interp(level, chances, values[order]) * beyond)
