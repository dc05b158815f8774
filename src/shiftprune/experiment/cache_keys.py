"""What decides a job's result besides its data and settings, and so belongs in its key too.

That is the memory budget, where it makes rows be sampled, the code of the parts that the user has
registered, any stored predictions and groups of rows, and the columns by which a model reads further
labelled tables.
"""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

import pandas as pd

from shiftprune.baselines.registry import USERS_BASELINES
from shiftprune.experiment.jobs import Job, MethodJob, ScreeningJob
from shiftprune.experiment.plugins import REGISTRIES, digest_of_part
from shiftprune.experiment.stored_pools import LoadedSettings
from shiftprune.finishing.refinement import budget_to_refine
from shiftprune.finishing.weighting import budget_to_weigh
from shiftprune.proxies import as_proxy
from shiftprune.proxies.metrics import METRICS
from shiftprune.proxies.pool_views import MOST_ROWS, rows_within_budget
from shiftprune.proxies.slices import SLICES
from shiftprune.proxies.term import Term
from shiftprune.proxies.views import VIEWS
from shiftprune.proxies.views.rows import count_rows
from shiftprune.runtime.errors import InputError
from shiftprune.runtime.memory import memory_budget
from shiftprune.screening.candidates import is_pattern
from shiftprune.screening.running import rows_screened
from shiftprune.screening.truth import MOST_TRUTH_ROWS, truth_term
from shiftprune.study import SEARCHES
from shiftprune.tables.values import levels_of
from shiftprune.task.digests import hash_of
from shiftprune.task.task import Task

_REFITTING_METHODS = ("refined", "distilled")


class CacheKeys:
    """The user's code is read once, so that keys hold for a whole run even if that code keeps state."""

    def __init__(self) -> None:
        self._groupings: dict[Task, tuple[tuple[str, str], ...]] = {}
        self._users_code: dict[object, tuple[str, str]] = {
            part: (f"code.{registry.kind}.{part.name}", digest_of_part(part))
            for registry in REGISTRIES
            for part in registry.users_parts()
        }

    def of_method(self, job: MethodJob, task: Task) -> MethodJob:
        """The job with its key_parts filled in."""
        terms = _terms(job.objectives)
        rows = [min(count_rows(task, term.view.source), MOST_ROWS) for term in terms]
        samples = job.pool is not None and (
            max(rows, default=0) > rows_within_budget(job.pool.n_trees)
            or _bytes_to_finish(job, task) > memory_budget()
        )
        parts = _parts(terms)
        if job.search and not job.search.evolves:
            parts.append(SEARCHES[job.search.algorithm])
        parts += [USERS_BASELINES[name] for name in (job.method, *job.families) if name in USERS_BASELINES]
        if task not in self._groupings:
            self._groupings[task] = _grouping(task)
        key_parts = (*self._listed(parts, samples), *self._groupings[task], *_label_columns(task))
        return replace(job, key_parts=(*key_parts, *_predictions(job)))

    def of_screening(self, job: ScreeningJob, task: Task) -> ScreeningJob:
        names = job.screening.proxies
        parts: list[object]
        if names is None or any(map(is_pattern, names)):
            parts = [part for each in (METRICS, VIEWS, SLICES) for part in each.users_parts()]
            views = list(VIEWS)
        else:
            terms = _terms(names)
            parts, views = (
                [*_parts(terms), truth_term(job.screening.truth, task.outcome).metric],
                [term.view for term in terms],
            )
        rows = [min(count_rows(task, view.source), rows_screened(view)) for view in views]
        rows.append(min(count_rows(task, "ood_validation"), MOST_TRUTH_ROWS))
        listed = self._listed(parts, max(rows) > rows_within_budget(job.pool.n_trees))
        return replace(job, key_parts=(*listed, *_predictions(job)))

    def _listed(self, parts: list[object], samples: bool) -> tuple[tuple[str, str], ...]:
        code = [named for part, named in self._users_code.items() if part in parts]
        return (*code, ("memory_budget", str(memory_budget()))) if samples else tuple(code)


def _predictions(job: Job) -> list[tuple[str, str]]:
    return [("dataset_predictions", job.pool.found.digest)] if isinstance(job.pool, LoadedSettings) else []


def _grouping(task: Task) -> tuple[tuple[str, str], ...]:
    """Groups change only the intervals and the breakdowns, so the task's own digest leaves them out."""
    splits = task.splits.values()
    hashes = [hash_of(name, *levels_of(values)) for split in splits for name, values in split.by.items()]
    hashes += [hash_of(pd.factorize(split.groups)[0]) for split in splits if split.groups is not None]
    return (("grouping", hash_of(hashes)),) if hashes else ()


def _label_columns(task: Task) -> list[tuple[str, str]]:
    """A model holds these names, so it is not the same model once a column has been renamed."""
    column = task.outcome.column
    names = {"target": task.target} | {
        role: getattr(column, role, None) for role in ("weight", "group", "time")
    }
    return [(f"{role}_column", name) for role, name in names.items() if name]


def _terms(names: Iterable[str]) -> list[Term]:
    terms: list[Term] = []
    for name in names:
        # Not every objective is a proxy: it may be a size, or in a dry run a rank in a screening to come.
        with suppress(InputError):
            terms += as_proxy(name).terms
    return terms


def _parts(terms: list[Term]) -> list[object]:
    return [part for term in terms for part in (term.view, term.metric, term.slice)]


def _bytes_to_finish(job: MethodJob, task: Task) -> int:
    """An upper bound, since the size may be chosen by the search and the pool may add a feature a column."""
    if job.search is None:
        return 0
    size = job.size if isinstance(job.size, int) else job.search.max_size
    n_features = task.encoder.n_features + len(task.encoder.columns)
    weighing = budget_to_weigh(count_rows(task, "oob"), size, task) if job.finishing.get("weighted") else 0
    refitting = budget_to_refine(count_rows(task, "train"), size, n_features)
    return max(weighing, refitting if (job.adapted_from or job.method) in _REFITTING_METHODS else 0)
