"""Timing, the machine's own limits, and the lines that every stage prints."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numba
import numpy as np

from shiftprune.runtime.threads import map_blocks


def timed(work: Callable[[], Any], repeats: int) -> tuple[float, Any]:
    """The median seconds, and the last result."""
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds), result


def show(name: str, seconds: float, quality: str, ours: float | None = None) -> None:
    ratio = f"{seconds / ours:,.1f} times ours" if ours else ""
    print(f"  {name:44}{seconds:12.5g} s  {ratio:24}{quality}", flush=True)


def show_limit(reason: str, seconds: float, ours: float) -> None:
    print(f"  limit: {reason} take {seconds:.3g} s; we reach {seconds / ours:.0%} of that speed", flush=True)


@dataclass(frozen=True)
class Machine:
    """With all threads: bytes read from main memory, and indexed additions to a small table, per second."""

    bytes_per_second: float
    updates_per_second: float

    @classmethod
    def measure(cls) -> "Machine":
        words = np.ones(2**27, np.uint64)
        slots = np.random.default_rng(0).integers(0, 2048, 2**14).astype(np.uint16)
        _tally(slots, 1)
        reading, _ = timed(lambda: map_blocks(lambda a, b: words[a:b].sum(), len(words), 2**22), 5)
        updating, _ = timed(lambda: map_blocks(lambda a, b: _tally(slots, 1000), 16, 1), 5)
        return cls(words.nbytes / reading, 16 * 1000 * len(slots) / updating)

    def __str__(self) -> str:
        return (
            f"{self.bytes_per_second / 1e9:.1f} GB/s, {self.updates_per_second / 1e9:.2f} G table updates/s"
        )


@numba.njit(nogil=True)
def _tally(slots: np.ndarray, rounds: int) -> np.ndarray:
    table = np.zeros(2048, np.int64)
    for _ in range(rounds):
        for slot in slots:
            table[slot] += 1
    return table
