"""The pool that a process is working on. Jobs that share it share its predictions too."""

from shiftprune.experiment.jobs import JobPool
from shiftprune.pool import Pool, PoolSettings, grow_pool
from shiftprune.task.task import Task

_held: dict[tuple[str, str, int], Pool] = {}


def current_pool(task: Task, settings: JobPool, seed: int) -> Pool:
    content = settings.model_dump_json() if isinstance(settings, PoolSettings) else settings.found.digest
    key = (task.fingerprint(), content, seed)
    if key not in _held:
        # Free the last pool first, so that two are never in memory together.
        release_pool()
        _held[key] = (
            grow_pool(task, seed=seed, **settings.model_dump())
            if isinstance(settings, PoolSettings)
            else settings.adopted(task)
        )
    return _held[key]


def release_pool() -> None:
    _held.clear()
