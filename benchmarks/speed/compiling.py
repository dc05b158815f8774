"""The time for which numba's compiler is busy in a first run, against release 0.2.0."""

import tempfile
from pathlib import Path

from benchmarks.speed.measuring import Bench
from benchmarks.speed.releases import CHECKOUT, SMALL_RUN, checkout_of, python_in

_TIMED_COMMAND = """
import atexit, sys, time
from numba.core import event
from shiftprune.cli import main

class Compiling(event.Listener):
    depth = seconds = 0
    def on_start(self, _):
        self.seconds -= 0 if self.depth else time.perf_counter()
        self.depth += 1
    def on_end(self, _):
        self.depth -= 1
        self.seconds += 0 if self.depth else time.perf_counter()

event.register("numba:compile", compiling := Compiling())
atexit.register(lambda: print(compiling.seconds))
main(sys.argv[1:])
"""


def run(bench: Bench) -> None:
    def compiling(release: Path) -> float:
        command = ["-c", _TIMED_COMMAND, *SMALL_RUN, *bench.sized([], ["--baselines", "validation_auc"])]
        with tempfile.TemporaryDirectory() as kernels:
            return float(python_in(release, command, NUMBA_CACHE_DIR=kernels)[1].split()[-1])

    ours, theirs = compiling(CHECKOUT), compiling(checkout_of("0.2.0", bench.work))
    bench.compare("Compiling, on the first run", ours, "Release 0.2.0", theirs, "")
