"""Where jobs run: in this process, in local processes, or on a Dask cluster."""

import copy
import errno
import logging
import multiprocessing
import os
import signal
import threading
import traceback
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection, wait
from typing import Any

import numpy as np

from shiftprune.experiment.plugins import Plugin, plugins_in_use, using_plugins
from shiftprune.experiment.wording import as_flags
from shiftprune.runtime.errors import InputError
from shiftprune.runtime.memory import limit_memory, memory_budget
from shiftprune.runtime.threads import limit_threads, thread_count
from shiftprune.task.task import Task

_DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_SECONDS_TO_CONNECT = 10
_log = logging.getLogger(__name__)
# A process keeps one pool of trees in memory, so even a Dask worker with several threads runs one job.
_one_job = threading.Lock()


@dataclass(frozen=True)
class Call:
    """A call of `work(task)`. The task stands apart so that a cluster is sent it once."""

    work: Callable[[Task], Any]
    task: Task


@dataclass(frozen=True)
class Failure:
    reason: str
    details: str


_DIED_TWICE = Failure("Its worker process died twice, perhaps out of memory. Lower --workers.", "")
# Yields each job's position with its result or its `Failure`, as they finish.
Finishing = Generator[tuple[int, Any], None, None]


@dataclass(frozen=True)
class Workers:
    run: Callable[[Sequence[Call]], Finishing]
    count: int
    share_this_disk: bool = True


@contextmanager
def open_workers(n_processes: int, dask_address: str | None) -> Iterator[Workers]:
    if dask_address is None:
        local = partial(_in_processes, n_processes=n_processes) if n_processes > 1 else _in_this_process
        yield Workers(local, n_processes)
        return
    if n_processes > 1:
        raise InputError("Give --workers for local processes or --dask for a cluster, not both.")
    with _connect(dask_address) as client:
        yield Workers(partial(_on_cluster, client), len(client.nthreads()), share_this_disk=False)


def attempt(work: Callable[..., Any], *arguments: Any) -> Any:
    """The result, or a `Failure`. A full disk would fail every other job too, so it is raised."""
    try:
        return work(*arguments)
    except Exception as error:
        if isinstance(error, OSError) and error.errno in _DISK_FULL:
            raise
        return _failure(error)


def _failure(error: BaseException) -> Failure:
    reason = as_flags(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    return Failure(reason, "".join(traceback.format_exception(error)))


def _in_this_process(jobs: Sequence[Call]) -> Finishing:
    for position, job in enumerate(jobs):
        yield position, attempt(job.work, job.task)


def _in_processes(jobs: Sequence[Call], n_processes: int) -> Finishing:
    """Each process has an executor of its own, so that its death costs no other process's job.

    Neighbouring jobs use the same pool of trees, so each process starts on its own stretch of the list.
    """
    queues = [deque(part.tolist()) for part in np.array_split(range(len(jobs)), n_processes) if len(part)]
    context = multiprocessing.get_context("spawn")
    watched, lifeline = context.Pipe(duplex=False)
    new_worker = partial(ProcessPoolExecutor, 1, context, _start_worker, (watched,))
    call = partial(
        _attempt_within, plugins_in_use(), memory_budget(), max(1, thread_count() // max(1, len(queues)))
    )
    running: dict[Future[Any], tuple[ProcessPoolExecutor, deque[int], int]] = {}
    retried: set[int] = set()

    def assign(worker: ProcessPoolExecutor, queue: deque[int]) -> None:
        if not any(queues):
            worker.shutdown(wait=False)
            return
        at = queue.popleft() if queue else max(queues, key=len).pop()
        try:
            future = worker.submit(call, jobs[at].work, jobs[at].task)
        except BrokenExecutor:
            future = (worker := new_worker()).submit(call, jobs[at].work, jobs[at].task)
        running[future] = worker, queue, at

    with lifeline:
        for queue in queues:
            assign(new_worker(), queue)
        while running:
            worker, queue, position = running.pop(future := next(as_completed(running)))
            died = isinstance(future.exception(), BrokenExecutor)
            if again := died and position not in retried:
                _log.warning("A worker process died. Its job starts again.")
                retried.add(position)
                queue.appendleft(position)
            assign(worker, queue)
            if not again:
                yield position, _DIED_TWICE if died else attempt(future.result)


def _start_worker(lifeline: Connection) -> None:
    """The coordinator handles Ctrl-C. Its end of `lifeline` closes however it stops, even if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=lambda: (wait([lifeline]), os._exit(1)), daemon=True).start()
    logging.getLogger("shiftprune").addHandler(logging.StreamHandler())
    logging.getLogger("shiftprune").setLevel(logging.INFO)


def _attempt_within(
    plugins: Sequence[Plugin], budget: int, n_threads: int | None, work: Callable[[Task], Any], task: Task
) -> Any:
    """The budget decides whether rows are sampled, so a worker must use the coordinator's."""
    with _one_job, limit_memory(f"{budget}B"), limit_threads(n_threads), using_plugins(plugins):
        return attempt(work, task)


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--dask needs Dask. Install it with `pip install 'shiftprune[dask]'`.") from None
    try:
        return Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {address}: {error}\nStart one with `dask scheduler`, "
            "and give the address that it prints."
        ) from None


def _on_cluster(client: Any, jobs: Sequence[Call]) -> Finishing:
    import distributed

    if not client.nthreads():
        _log.warning("The Dask cluster has no workers yet. Waiting for one.")
    tasks = {job.task.fingerprint(): job.task for job in jobs}
    # Values go inside `partial`, where Dask does not take them apart in search of futures.
    submit = partial(client.submit, pure=False)
    with warnings.catch_warnings():
        # A task is submitted, not scattered, so that the scheduler can send it again if a worker dies.
        warnings.filterwarnings("ignore", "Sending large graph")
        sent = {digest: submit(partial(copy.copy, task)) for digest, task in tasks.items()}
    within = partial(_attempt_within, plugins_in_use(), memory_budget(), None)
    positions = {
        submit(partial(within, job.work), sent[job.task.fingerprint()], priority=-at): at
        for at, job in enumerate(jobs)
    }
    try:
        for future in distributed.as_completed(positions, loop=client.loop):
            try:
                result = future.result()
            except Exception as error:
                result = _failure(error)
            yield positions.pop(future), result
    finally:
        client.cancel(list(positions))
