"""Start-up and compilation, which the other stages leave out."""

import os
import subprocess
import sys
import tempfile

from benchmarks.speed.measuring import Machine, show, timed
from shiftprune import Task

_SMALL_JOB = """
import shiftprune as sp
task = sp.load_task("insurance")
study = sp.create_study(sp.grow_pool(task, 100, cache=False), task, size=10)
study.optimize(2)
study.best_model().predict(task.splits["validation"].frame)
"""


def run(task: Task, machine: Machine, repeats: int) -> None:
    seconds, _ = timed(
        lambda: subprocess.check_output([sys.executable, "-m", "shiftprune", "--help"]), 3 * repeats
    )
    show("shiftprune --help", seconds, "")
    with tempfile.TemporaryDirectory() as kernels:
        environment = {**os.environ, "NUMBA_CACHE_DIR": kernels}
        for name in ("a small job, compiling its kernels", "the same job again"):
            show(
                name,
                timed(lambda: subprocess.check_call([sys.executable, "-c", _SMALL_JOB], env=environment), 1)[
                    0
                ],
                "",
            )
