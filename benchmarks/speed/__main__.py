"""Each stage against its peers, with the same threads on both sides. It prints Markdown tables.

    python -m benchmarks.speed [STAGE ...]

Run it in a clone with its history, on an idle machine. Times are medians of repeats, taken after one call
that compiles. The data is `diabetes_readmission`, except in `record`, `compile`, `commands` and `fit`.
"""

import argparse
import os
import platform
import tempfile
from importlib import import_module
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.speed.measuring import Bench
from shiftprune.runtime.threads import thread_count

# A stage is imported when it runs, so that it needs only its own peers.
STAGES = {
    "record": "one_record",
    "rows": "predicting",
    "grow": "growing",
    "compile": "compiling",
    "run": "whole_run",
    "commands": "commands",
    "search": "searching",
    "greedy": "greedy",
    "screen": "screening",
    "size": "file_sizes",
    "fit": "fitting",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("stages", nargs="*", metavar="STAGE", help=f"of {', '.join(STAGES)}; default: all")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to try the script itself")
    parser.add_argument(
        "--work", type=Path, help="keeps earlier releases and the compiled peer between calls"
    )
    parser.add_argument(
        "--suite", type=Path, help="for fit: the folder that `benchmarks.suite prepare` wrote"
    )
    parser.add_argument("--tasks", nargs="+", help="for fit: by default, all binary tasks of the suite")
    parser.add_argument("--python", help="for fit: one that has AutoGluon; by default uv makes it")
    options = parser.parse_args()
    stages = options.stages or [name for name in STAGES if name != "fit" or options.suite]
    if unknown := set(stages) - set(STAGES):
        parser.error(f"no stage is named {', '.join(sorted(unknown))}")
    if "fit" in stages and not options.suite:
        parser.error("fit needs --suite")
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    # Without bytecode, each process that is timed would compile its libraries anew.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["OMP_NUM_THREADS"] = str(thread_count())
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options, (options.work or Path(scratch)).resolve())
        bench.work.mkdir(parents=True, exist_ok=True)
        print(f"{platform.platform()}, {thread_count()} threads\n")
        bench.begin()
        for name in stages:
            stage = import_module(f"benchmarks.speed.{STAGES[name]}")
            with threadpool_limits(thread_count()):
                stage.run(bench)
        bench.end()


main()
