"""A quick model, refitted without some training rows, shows where errors are large and what a shift adds."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from shiftprune.finishing.folds import deal_folds
from shiftprune.learners import LearnerSettings, fit_prepared, prepare
from shiftprune.runtime.progress import progress
from shiftprune.task.periods import start_of_latest_fifth
from shiftprune.task.splitting import Split
from shiftprune.task.task import Task

FEWEST_ROWS = 60
_FEWEST_HELD_OUT = 20
# With fewer left to fit, the errors would show a want of rows rather than a shift.
_LEAST_SHARE_FITTED = 0.25
_MOST_ROWS, _MOST_ROWS_IF_WIDE, _MOST_VALUES = 20_000, 2000, 500_000
_FOLDS = _PARTS_OF_SITES = 3
_CUTS_IN_TIME = 2
_QUICK = LearnerSettings(
    columns="raw",
    max_rounds=80,
    scale_to_table=True,
    parameters={
        "learning_rate": 0.2,
        "max_depth": 5,
        "min_child_weight": 5.0,
        "colsample_bytree": 0.8,
        "max_bin": 128,
    },
)


class HeldOut(NamedTuple):
    """A mask of some rows, and their predictions by a model of the others."""

    at: np.ndarray
    predictions: np.ndarray


@dataclass(frozen=True)
class Rehearsal:
    """`rows` are a sample of the training rows, each with its prediction `out_of_fold`."""

    rows: Split
    out_of_fold: np.ndarray
    sites: list[HeldOut]
    periods: list[HeldOut]

    @classmethod
    def of(cls, task: Task, rows: Split) -> Self:
        n_rows = np.clip(_MOST_VALUES // len(task.encoder.columns), _MOST_ROWS_IF_WIDE, _MOST_ROWS)
        rows = rows.take(np.sort(np.random.default_rng(0).permutation(len(rows))[:n_rows]))
        folds, out_of_fold = deal_folds(rows, _FOLDS), np.empty(len(rows))
        are_dates = bool(task.outcome.column and task.outcome.column.time_is_date)
        sites = list(filter(_is_telling, _parts_of_sites(rows)))
        periods = list(filter(_is_telling, _latest_periods(rows, are_dates)))
        with progress("Fitting the interval", folds.max() + 1 + len(sites) + len(periods)) as advance:

            def held_out(at: np.ndarray) -> HeldOut:
                found = HeldOut(at, _predictions(task, rows.take(~at), rows.frame[at]))
                advance(1)
                return found

            for fold in np.unique(folds):
                out_of_fold[folds == fold] = held_out(folds == fold).predictions
            return cls(rows, out_of_fold, list(map(held_out, sites)), list(map(held_out, periods)))


def _predictions(task: Task, fitted: Split, frame: pd.DataFrame) -> np.ndarray:
    # Judged on some of its own rows, the booster keeps nearly all its rounds, and so all fits are alike.
    task = replace(task, splits={"train": fitted, "validation": fitted.take(np.arange(len(fitted))[::10])})
    booster = fit_prepared("xgboost", prepare(task, _QUICK), _QUICK, seed=0)
    return task.outcome.expected(booster._scores(frame))


def _parts_of_sites(rows: Split) -> Iterator[np.ndarray]:
    """Sites with like names stay together: they are often neighbours, such as postcodes or quarters."""
    if rows.domains is not None:
        codes, sites = pd.factorize(rows.domains, sort=True, use_na_sentinel=False)
        for part in np.array_split(np.arange(len(sites)), _PARTS_OF_SITES):
            yield np.isin(codes, part)


def _latest_periods(rows: Split, are_dates: bool) -> Iterator[np.ndarray]:
    """The latest fifth of the rows, and then that with the latest fifth of the rest."""
    if rows.times is not None:
        earlier = rows.times
        for _ in range(_CUTS_IN_TIME):
            if np.ptp(earlier):
                start = start_of_latest_fifth(earlier, are_dates)
                earlier = earlier[earlier < start]
                yield rows.times >= start


def _is_telling(held_out: np.ndarray) -> bool:
    return bool(held_out.sum() >= _FEWEST_HELD_OUT and 1 - held_out.mean() >= _LEAST_SHARE_FITTED)
