"""Other cuts of a task's labelled rows: the folds of a backtest, and all rows for a refit.

Each is assembled afresh from its own rows, so nothing that is fitted can know the rows that judge it.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from shiftprune.encoding.column import Column
from shiftprune.runtime.errors import InputError, ShiftPruneWarning
from shiftprune.tables.notes import Notes
from shiftprune.tables.values import kind_of, levels_of, listed, text_of
from shiftprune.task.assembly import Assembly
from shiftprune.task.periods import divide_into_periods
from shiftprune.task.sides import Side, separate_groups
from shiftprune.task.splitting import SHIFTED
from shiftprune.task.task import Task
from shiftprune.task.times import point_to_time

SITE = "site"
_FEWEST_JUDGED_ROWS = 10
_FEWEST_PERIODS = 4
# Of a usual period's rows. A table often ends just after a new period has begun.
_LEAST_SHARE_OF_LAST = 0.25
# Beyond this, numbers are taken for measurements, whose neighbours belong together, and not for codes.
_MOST_CODES = 60
_MOST_SITES_NAMED = 3


@dataclass(frozen=True)
class Fold:
    """A period or some sites, which are the `ood_test` of `task`.

    Attributes:
        kept: For a model that is never retrained: the first fold's task with this fold's `ood_test`, and as
            `ood_validation` the rows that were labelled in between. For a site, `task` itself.
        warnings: Those that making the task raised.
    """

    name: str
    task: Task
    kept: Task | None = None
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Backtest:
    """`unit` is `SITE` or that of the periods. `skipped` says of each fold that is not in `folds` why not."""

    column: str
    unit: str
    folds: list[Fold] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)

    @property
    def is_in_time(self) -> bool:
        return self.unit != SITE


class _Cut(NamedTuple):
    """Masks of the rows to learn from, and of those that are held out."""

    name: str
    source: np.ndarray
    held_out: np.ndarray


def refit_task(name: str, assembly: Assembly) -> Task:
    """Every labelled row is in `train`, but for those that calibrate."""
    with warnings.catch_warnings(action="ignore", category=ShiftPruneWarning):
        return Task(name, *assembly.fields({"source": _all_rows(assembly)}, Notes(), tests=False))


def backtest_of(name: str, assembly: Assembly, n_folds: int, n_new_labels: int = 0) -> Backtest:
    """The latest periods if there is a time column, and else the sites of the domain column.

    With `n_new_labels`, the fewest that a model can be adapted to, the folds have their `kept` tasks.
    """
    rows = _all_rows(assembly)
    if assembly.time is not None:
        unit, cuts = _periods(rows, assembly.time, n_folds, assembly.notes)
        backtest = Backtest(assembly.time.name, unit)
    elif assembly.domain is not None:
        backtest, cuts = Backtest(assembly.domain, SITE), _sites(rows, assembly.domain, n_folds)
        point_to_time(rows.columns[assembly.domain], cuts[0].source, cuts[0].held_out, assembly.notes)
    else:
        raise InputError(
            f"--backtest needs periods or sites, and {name} has neither. Name a column with `time` or "
            "`domain`. To train on all rows without a backtest, give --refit."
        )
    maker = _FoldMaker(name, assembly, rows, n_new_labels, np.any([cut.held_out for cut in cuts], axis=0))
    lacking = [_lacking(assembly.labelling.classes, rows.labels, cut) for cut in cuts]
    # A class that is so rare would cost most of the folds. As in any run, their AUC then covers the others.
    tolerates = 2 * sum(map(bool, lacking)) > len(cuts)
    for cut, lack in zip(cuts, lacking, strict=True):
        try:
            if (n_rows := np.count_nonzero(cut.held_out)) < _FEWEST_JUDGED_ROWS:
                raise InputError(
                    f"It has {n_rows} of the {_FEWEST_JUDGED_ROWS} rows that a score needs. Try fewer folds."
                )
            if lack and not (tolerates and len(np.unique(rows.labels[cut.held_out])) > 1):
                raise InputError(lack)
            backtest.folds.append(maker.fold(cut, backtest.folds))
        except InputError as error:
            backtest.skipped.append(f"The fold {cut.name} is skipped. {error}")
    if not backtest.folds:
        raise InputError(f"No fold of --backtest {n_folds} can be judged. {backtest.skipped[-1]}")
    if n_new_labels and backtest.is_in_time and len(backtest.folds) < 2:
        raise InputError(
            f"--adapt follows the first fold's model through later folds, and {backtest.folds[0].name} is "
            "the only fold that can be judged. Raise --backtest, or leave --adapt out."
        )
    return backtest


@dataclass
class _FoldMaker:
    name: str
    assembly: Assembly
    rows: Side
    n_new_labels: int
    ever_held_out: np.ndarray
    first: _Cut | None = None

    def fold(self, cut: _Cut, earlier: Sequence[Fold]) -> Fold:
        with warnings.catch_warnings(record=True) as raised:
            warnings.simplefilter("always", ShiftPruneWarning)
            task = self._task_of_site(cut) if self.assembly.time is None else self._task_of_period(cut)
            warned = tuple(str(each.message) for each in raised)
            kept = task if self.n_new_labels else None
            if kept and self.first and self.assembly.time is not None:
                kept = self._kept(self.first, earlier[0].task, cut)
        self.first = self.first or cut
        return Fold(cut.name, task, kept, warned)

    def _task_of_site(self, cut: _Cut) -> Task:
        """A site has no earlier labels, so a tenth of its rows are spent on any adapting."""
        if not self.n_new_labels:
            return self._task(source=cut.source, ood_test=cut.held_out)
        task = self._task(source=cut.source, shifted=cut.held_out)
        if (n_rows := len(task.splits["ood_validation"])) < self.n_new_labels:
            raise InputError(f"A tenth of its rows are {n_rows}, and adapting needs {self.n_new_labels}.")
        return task

    def _task_of_period(self, cut: _Cut) -> Task:
        assert self.rows.times is not None and self.assembly.time is not None
        task = self._task(source=cut.source if self.first else self._first_source(cut), ood_test=cut.held_out)
        start = self.rows.times[cut.held_out].min()
        return replace(task, unlabelled=_unlabelled_before(task, self.assembly.time, start))

    def _first_source(self, first: _Cut) -> np.ndarray:
        """A model that is kept is judged on every later period too, so it must know none of their groups."""
        if not self.n_new_labels or self.assembly.group is None:
            return first.source
        sides = self._sides(source=first.source, shifted=self.ever_held_out & ~first.source)
        separate_groups(sides, self.assembly.group, Notes())
        return sides["source"].used

    def _kept(self, first: _Cut, frozen: Task, cut: _Cut) -> Task:
        since = cut.source & ~first.source
        later = self._task(source=self._first_source(first), ood_validation=since, ood_test=cut.held_out)
        return replace(frozen, splits={**frozen.splits, **{name: later.splits[name] for name in SHIFTED}})

    def _task(self, **masks: np.ndarray) -> Task:
        return Task(self.name, *self.assembly.fields(self._sides(**masks), Notes(self.assembly.notes)))

    def _sides(self, **masks: np.ndarray) -> dict[str, Side]:
        rows = self.rows
        return {side: replace(rows, columns=dict(rows.columns), used=used) for side, used in masks.items()}


def _all_rows(assembly: Assembly) -> Side:
    """The table with any `validation` and `ood_data` rows after it. The assembly stays whole."""
    main, *others = sides = list(assembly.sides.values())
    if not others:
        return replace(main, columns=dict(main.columns))

    def column(name: str) -> pd.Series:
        parts = [side.columns.get(name, pd.Series(index=range(len(side.used)))) for side in sides]
        # Codes would turn into numbers where the tables' categories differ.
        parts = [part.astype(object) if kind_of(main.columns[name]) == "category" else part for part in parts]
        return pd.concat(parts, ignore_index=True).rename(name)

    usual_weight = 1.0 if main.weights is None else main.weights[main.used].mean()
    weights = [
        np.full(len(side.used), usual_weight) if side.weights is None else side.weights for side in sides
    ]
    return Side(
        {name: column(name) for name in main.columns},
        np.concatenate([side.labels for side in sides]),
        np.concatenate([side.used for side in sides]),
        np.concatenate(weights),
        None if main.times is None else np.concatenate([np.asarray(side.times) for side in sides]),
    )


def _periods(rows: Side, time: Column, n_folds: int, notes: Notes) -> tuple[str, list[_Cut]]:
    """The periods are short enough that the first fold learns from at least half of them, if they can be."""
    periods = divide_into_periods(rows.used_times, time.kind == "date", max(2 * n_folds, _FEWEST_PERIODS))
    if len(periods) <= n_folds:
        raise InputError(
            f"--backtest {n_folds} needs {n_folds + 1} periods, so that the first fold has one before it, "
            f"and {time.name!r} has only {len(periods)}: {listed(periods.names)}. "
            f"Ask for at most {len(periods) - 1}."
        )
    at, names = periods.of(np.asarray(rows.times)), list(periods.names)
    *sizes, n_last = np.bincount(at[rows.used])[-n_folds - 1 :]
    if len(names) > n_folds + 1 and n_last < _LEAST_SHARE_OF_LAST * np.median(sizes):
        last = names.pop()
        notes.append(f"{last} has only {n_last:,} of the rows, so it shares a fold with {names[-1]}.")
        at, names[-1] = np.minimum(at, len(names) - 1), f"{names[-1].split('..')[0]}..{last.split('..')[-1]}"
    latest = range(len(names) - n_folds, len(names))
    return periods.unit, [
        _Cut(names[each], rows.used & (at < each), rows.used & (at == each)) for each in latest
    ]


def _sites(rows: Side, domain: str, n_folds: int) -> list[_Cut]:
    """Rows without a site are never held out."""
    values = rows.columns[domain]
    codes, keys = levels_of(values)
    placed = np.flatnonzero(rows.used & np.array([key != "" for key in keys])[codes])
    sites, firsts, counts = np.unique(codes[placed], return_index=True, return_counts=True)
    examples, is_ordered = values.iloc[placed[firsts]], kind_of(values) != "category"
    order = np.argsort(examples.to_numpy()) if is_ordered else np.arange(len(sites))
    sites, counts, names = sites[order], counts[order], np.array(list(map(text_of, examples)), object)[order]
    if not 2 <= n_folds <= len(sites):
        raise InputError(
            f"--backtest {n_folds} cannot hold out sites in turn: it takes from 2 folds up to one for each "
            f"site, and {domain!r} has {len(sites):,}{': ' * bool(len(sites))}{listed(names)}."
        )
    fold_of = (np.cumsum(counts) - counts) * n_folds // counts.sum()
    in_ranges = is_ordered and len(sites) > _MOST_CODES and len(set(fold_of)) == n_folds
    fold_of, cuts = fold_of if in_ranges else _balanced(counts, n_folds), []
    for fold in dict.fromkeys(fold_of):
        own, held_out = names[fold_of == fold], rows.used & np.isin(codes, sites[fold_of == fold])
        n_more = len(own) - _MOST_SITES_NAMED
        name = ", ".join(own[:_MOST_SITES_NAMED]) + f" and {n_more:,} more" * (n_more > 0)
        cuts.append(_Cut(f"{own[0]}..{own[-1]}" if in_ranges else name, rows.used & ~held_out, held_out))
    return cuts


def _balanced(counts: np.ndarray, n_folds: int) -> np.ndarray:
    """Each site's fold. From the largest down, a site joins the fold that has the fewest rows so far."""
    fold_of, sizes = np.empty(len(counts), int), np.zeros(n_folds, int)
    for site in np.argsort(-counts, kind="stable"):
        fold_of[site] = sizes.argmin()
        sizes[fold_of[site]] += counts[site]
    return fold_of


def _lacking(classes: Sequence[object], labels: np.ndarray, cut: _Cut) -> str:
    for rows, where in ((cut.held_out, "Its rows"), (cut.source, "The rows that it would learn from")):
        if absent := [label for at, label in enumerate(classes) if not (labels[rows] == at).any()]:
            return f"{where} have no label of the class {listed(absent)}."
    return ""


def _unlabelled_before(task: Task, time: Column, start: float) -> pd.DataFrame | None:
    """Rows of unknown time may be later ones, so they are left out too."""
    if task.unlabelled is None or time.name not in task.unlabelled:
        return None
    earlier = task.unlabelled[time.values(task.unlabelled[time.name]) < start]
    return earlier.reset_index(drop=True) if len(earlier) else None
