"""Parallel work as fixed blocks on a thread pool.

Blocks are cut by size and never by thread count, so every sum has one order and a seed fixes the result.
Between blocks the interpreter runs, which keeps Ctrl-C and progress bars alive.
"""

import functools
import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, TypeVar

from shiftprune.runtime.errors import InputError
from shiftprune.runtime.progress import Advance

Result = TypeVar("Result")

_inside_block = threading.local()


def thread_count() -> int:
    """`SHIFTPRUNE_THREADS`, else `NUMBA_NUM_THREADS`, else the cores that this process may use."""
    for variable in ("SHIFTPRUNE_THREADS", "NUMBA_NUM_THREADS"):
        if text := os.environ.get(variable):
            if not text.isdecimal() or int(text) < 1:
                raise InputError(f"{variable} must be a whole number of at least 1, not {text!r}.")
            return int(text)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_blocks(
    work: Callable[[int, int], Result], n_items: int, block_size: int, advance: Advance | None = None
) -> list[Result]:
    """Call `work(start, stop)` on consecutive blocks of `range(n_items)`; return the results in order."""
    starts = range(0, n_items, block_size)
    results: list[Any] = [None] * len(starts)
    waiting = iter(enumerate(starts))
    lock, abandoned = threading.Lock(), threading.Event()

    def drain() -> None:
        was_inside, _inside_block.active = getattr(_inside_block, "active", False), True
        try:
            while not abandoned.is_set():
                with lock:
                    index, start = next(waiting, (-1, 0))
                if index < 0:
                    return
                stop = min(start + block_size, n_items)
                results[index] = work(start, stop)
                if advance:
                    advance(stop - start)
        except BaseException:
            abandoned.set()
            raise
        finally:
            _inside_block.active = was_inside

    # A block that fans out again would wait for threads that are all busy with its siblings.
    serial = len(starts) < 2 or getattr(_inside_block, "active", False)
    n_threads = 1 if serial else thread_count()
    helpers = [
        _executor(os.getpid(), n_threads - 1).submit(drain) for _ in range(min(n_threads, len(starts)) - 1)
    ]
    try:
        drain()
    finally:
        started = [helper for helper in helpers if not helper.cancel()]
        wait(started)
    for helper in started:
        helper.result()
    return results


@functools.cache
def _executor(process_id: int, n_threads: int) -> ThreadPoolExecutor:
    # Keyed by process, because a forked child inherits the executor but not its threads.
    return ThreadPoolExecutor(n_threads, thread_name_prefix="shiftprune")
