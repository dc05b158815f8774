"""Each stage against its peers on `diabetes_readmission`, with the same threads on both sides.

    python -m benchmarks.speed [STAGE ...]

Run it on an idle machine. Times are medians of repeats, taken after one small call that compiles.
"""

import argparse
import os
import platform

import shiftprune as sp
from benchmarks.speed import greedy, growing, predicting, screening, searching, start_up
from benchmarks.speed.measuring import Machine
from shiftprune.runtime.threads import thread_count

STAGES = {
    "start": start_up,
    "grow": growing,
    "search": searching,
    "greedy": greedy,
    "predict": predicting,
    "screen": screening,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stages", nargs="*", metavar="STAGE", help=f"of {', '.join(STAGES)}; default: all")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    task, machine = sp.load_task("diabetes_readmission").without_tests(), Machine.measure()
    print(f"{platform.platform()}, {thread_count()} threads, {machine}")
    for name in options.stages or STAGES:
        print(f"\n{STAGES[name].__doc__.splitlines()[0]}", flush=True)
        STAGES[name].run(task, machine, options.repeats)


main()
