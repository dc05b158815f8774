"""A dataset of a study as its tasks: the one that is reported, any folds, and all rows for a refit."""

import logging
import re
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from shiftprune.baselines import baseline_named
from shiftprune.datasets import load_task
from shiftprune.datasets.loading import load_sides
from shiftprune.experiment.study_file import Dataset, StudyFile
from shiftprune.finishing.adaptation import FEWEST_ROWS
from shiftprune.report import WARNED
from shiftprune.runtime.errors import InputError, ShiftPruneWarning
from shiftprune.task.digests import hash_of
from shiftprune.task.folds import Backtest, Fold, backtest_of, refit_task
from shiftprune.task.task import Task

_log = logging.getLogger(__name__)
_FIGURES = re.compile(r"[\d.,]+")


@dataclass(frozen=True)
class Cuts:
    """`task` gives results.csv. In a backtest that was given no shift, it is that of the last fold.

    With `resplit`, each seed has its own cut, whose `split_seed` is that of `task` plus the seed.
    """

    task: Task
    backtest: Backtest | None = None
    all_rows: Task | None = None
    by_seed: Mapping[int, Task] = field(default_factory=dict)
    split_seed: int = 0
    warnings: tuple[str, ...] = ()

    @property
    def notes(self) -> list[str]:
        """Those of the task, and any other warning that loading gave. A warning is marked as one."""
        said = dict.fromkeys([*self.task.notes, *self.warnings])
        return [WARNED * (note in self.warnings) + note for note in said]

    def of_seed(self, seed: int) -> Task:
        return self.by_seed.get(seed, self.task)

    def key_parts(self, seed: int) -> tuple[tuple[str, str], ...]:
        """`dataset_origin` tells a report that the seeds' different rows are one dataset."""
        if self.by_seed:
            origin = hash_of("resplit", self.task.fingerprint())
            return ("dataset_origin", origin), ("split_seed", str(self.split_seed + seed))
        return (("split_seed", str(self.split_seed)),) if self.split_seed else ()

    @property
    def folds(self) -> list[Fold]:
        return self.backtest.folds if self.backtest else []

    @property
    def reported_fold(self) -> Fold | None:
        return next((fold for fold in self.folds if fold.task is self.task), None)

    @property
    def tasks(self) -> list[Task]:
        of_folds = [task for fold in self.folds for task in (fold.task, fold.kept)]
        return list(
            dict.fromkeys(filter(None, [self.task, *of_folds, self.all_rows, *self.by_seed.values()]))
        )

    @property
    def with_unlabelled(self) -> Task:
        """The task to compare with the unlabelled rows, since a period's fold has only earlier ones."""
        return self.all_rows if self.all_rows and self.reported_fold else self.task


def load_cuts(dataset: Dataset, study: StudyFile, trains: bool, frames: Mapping[str, Any]) -> Cuts:
    """Load the tasks and log the notes. A note that was also raised as a warning is logged once."""
    with warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always", ShiftPruneWarning)
        is_plain = not (trains and (study.backtest or study.refits))
        arguments, first = dataset.model_dump() | dict(frames), dataset.split_seed or 0

        def load(**changes: Any) -> Cuts:
            given = arguments | changes
            return Cuts(load_task(**given)) if is_plain and "data" not in frames else _cut(given, study)

        cuts, by_seed = load(), {}
        for seed in study.seeds if study.resplit else ():
            try:
                by_seed[seed] = load(split_seed=first + seed).task if seed else cuts.task
            except InputError as error:
                raise InputError(f"`resplit` cannot cut {cuts.task.name} for seed {seed}. {error}") from None
        cuts = replace(cuts, by_seed=by_seed, split_seed=first)
    warned = [str(warning.message) for warning in raised]
    warned += cuts.reported_fold.warnings if cuts.reported_fold else ()
    warned += [*_news_of_folds(cuts.folds, warned), *(cuts.backtest.skipped if cuts.backtest else ())]
    for note in dict.fromkeys([*cuts.task.notes, *warned]):
        _log.log(logging.WARNING if note in warned else logging.INFO, "%s: %s", cuts.task.name, note)
    return replace(cuts, warnings=tuple(warned))


def _news_of_folds(folds: list[Fold], warned: list[str]) -> Iterator[str]:
    """Their warnings, but for those that were already given with other figures."""
    known = {_FIGURES.sub("", warning) for warning in warned}
    for fold in folds:
        for warning in fold.warnings:
            if (wording := _FIGURES.sub("", warning)) not in known:
                known.add(wording)
                yield f"In the fold {fold.name}: {warning}"


def _cut(arguments: dict[str, Any], study: StudyFile) -> Cuts:
    name, assembly = load_sides(**arguments)
    backtest = None
    if study.backtest:
        readers = [each for each in study.chosen_baselines() if baseline_named(each).sees == "target_labels"]
        needs_labels = study.adapt or (readers and assembly.time is None)
        backtest = backtest_of(name, assembly, study.backtest, FEWEST_ROWS if needs_labels else 0)
        if backtest.is_in_time and (asked := [each for each in readers if each in study.baselines]):
            assembly.notes.warn(f"The folds leave out {', '.join(asked)}: a period lends none of its labels.")
    all_rows = refit_task(name, assembly) if study.refits else None
    if backtest and not assembly.names_a_shift:
        return Cuts(backtest.folds[-1].task, backtest, all_rows)
    return Cuts(Task(name, *assembly.as_asked()), backtest, all_rows)
