"""Try the user's own parts on a sample, so that a dry run finds what would fail in them."""

from collections.abc import Sequence
from dataclasses import replace

from shiftprune.baselines.custom import CustomSettings
from shiftprune.experiment.jobs import MethodJob, digest, fixed_size
from shiftprune.experiment.methods import run_method
from shiftprune.experiment.plan import Plan
from shiftprune.experiment.pools import release_pool
from shiftprune.experiment.study_file import Logging
from shiftprune.experiment.workers import Failure, attempt
from shiftprune.pool import PoolSettings
from shiftprune.proxies.views.rows import spread_positions
from shiftprune.runtime.errors import InputError
from shiftprune.task.task import Task

_MOST_ROWS, _MOST_TREES, _MOST_OTHER_MEMBERS, _MOST_CHOSEN = 2000, 200, 20, 20
_SHORT_EVOLUTION = {"population": 4, "start": "random", "swaps": 0}


def rehearse(plan: Plan, jobs: Sequence[MethodJob]) -> None:
    """Raise for the first of these jobs whose plugin fails. Seeds, sizes and pools are tried once."""
    distinct = {
        digest([job.dataset, job.method, job.objectives, job.search, job.baseline]): job
        for job in jobs
        if not job.screened and any(map(_has_users_code, (job, *job.followers)))
    }
    try:
        for job in distinct.values():
            task = plan.task_of(job).without_tests()
            is_stored = job.pool is not None and not isinstance(job.pool, PoolSettings)
            found = attempt(run_method, _small(job), None, task if is_stored else _sample(task))
            for failure in found if isinstance(found, list) else [found]:
                if isinstance(failure, Failure):
                    raise InputError(
                        f"{job.blank_records()[0].name} failed in a trial with at most {_MOST_ROWS:,} rows "
                        f"and {_MOST_TREES} trees. {failure.reason}"
                    )
    finally:
        release_pool()


def _has_users_code(job: MethodJob) -> bool:
    return any(name.startswith("code.") for name, _ in job.key_parts)


def _sample(task: Task) -> Task:
    splits = {name: rows.take(spread_positions(len(rows), _MOST_ROWS)) for name, rows in task.splits.items()}
    unlabelled = None if task.unlabelled is None else task.unlabelled.head(_MOST_ROWS)
    return replace(task, splits=splits, unlabelled=unlabelled)


def _small(job: MethodJob) -> MethodJob:
    pool, search, baseline = job.pool, job.search, job.baseline
    if isinstance(pool, PoolSettings):
        most = _MOST_TREES if pool.member == "tree" else _MOST_OTHER_MEMBERS
        pool = pool.model_copy(update={"n_trees": min(pool.n_trees, most)})
    if search and search.evolves:
        search = search.model_copy(update=_SHORT_EVOLUTION)
    if isinstance(baseline, CustomSettings):
        baseline = baseline.model_copy(update={"trials": 0})
    taught = [each for each in job.followers if each.families and each.dataset_digest == job.dataset_digest]
    return replace(
        job,
        pool=pool,
        size=job.size and min(fixed_size(job.size, pool), _MOST_CHOSEN),
        search=search,
        generations=job.generations and 1,
        baseline=baseline,
        followers=tuple(map(_small, taught[:1])),
        log=Logging(models=False, pictures=False),
    )
