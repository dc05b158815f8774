"""Twenty-six real tasks with large shifts, and a comparison with AutoGluon on the eight binary ones.

    python -m benchmarks.suite prepare --out suite
    shiftprune run suite/suite.yaml --out suite/ours
    python -m benchmarks.suite autogluon suite --out suite/autogluon
    python -m benchmarks.suite table suite/ours --autogluon suite/autogluon

For the others, run multiclass.yaml, regression.yaml or trends.yaml, and `table` without --autogluon.
It needs `pip install --group suite`. The raw files are third parties' copies whose licences are unchecked,
so do not pass on the tables that `prepare` writes.
"""

import argparse
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from benchmarks.suite.picture import draw_leads
from benchmarks.suite.preparing import export_splits, prepare
from benchmarks.suite.reporting import RIVALS, SOURCE_SPLITS, differences_table, results_table
from benchmarks.suite.scores import read_autogluon, read_runs
from shiftprune.runtime.errors import InputError

PEER = Path(__file__).with_name("autogluon_peer.py")


def run_autogluon(options: argparse.Namespace) -> None:
    splits = options.out / "splits"
    tasks = export_splits(options.prepared, splits)
    interpreter = [options.python] if options.python else ["uv", "run", "--no-project"]
    arguments = [splits, options.out, "--tasks", *tasks, "--seeds", *options.seeds, "--cpus", options.cpus]
    try:
        status = subprocess.run([*interpreter, PEER, *map(str, arguments)]).returncode
    except FileNotFoundError:
        raise InputError(
            f"Cannot find {interpreter[0]}. Install uv, or name a Python that has AutoGluon with --python."
        ) from None
    if status:
        raise InputError("AutoGluon failed; see above. The same command goes on from the finished fits.")


def print_tables(options: argparse.Namespace) -> None:
    scores = read_runs(options.outs, options.store)
    if options.autogluon:
        scores |= read_autogluon(options.autogluon, scores)
    print(results_table(scores, options.split), end="\n\n")
    print(differences_table(scores, options.split, options.method, options.against))
    if options.picture:
        draw_leads(scores, options.split, options.method, options.picture)


def parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.suite", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    commands = parser.add_subparsers(required=True)

    command = commands.add_parser("prepare", help="write each task's table, and the study files")
    command.add_argument("tasks", nargs="*", metavar="TASK", help="by default, all")
    command.add_argument("--out", type=Path, required=True)
    command.set_defaults(run=lambda options: prepare(options.out, options.tasks))

    command = commands.add_parser("autogluon", help="fit AutoGluon on the rows of suite.yaml's tasks")
    command.add_argument("prepared", type=Path, help="the folder that `prepare` wrote")
    command.add_argument("--out", type=Path, required=True)
    command.add_argument("--python", help="one that has AutoGluon; by default uv makes its environment")
    command.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    command.add_argument("--cpus", type=int, default=1)
    command.set_defaults(run=run_autogluon)

    command = commands.add_parser("table", help="print the results and paired differences as Markdown")
    command.add_argument("outs", type=Path, nargs="+", metavar="OUT", help="from `shiftprune run --out`")
    command.add_argument("--autogluon", type=Path, help="the folder that `autogluon` wrote")
    command.add_argument("--store", action="append", default=[], help="an MLflow URI; may be repeated")
    command.add_argument("--split", choices=SOURCE_SPLITS, default="ood_test")
    command.add_argument("--picture", type=Path, help="also draw the leads over the boosters and AutoGluon")
    command.add_argument("--method", default="distilled")
    command.add_argument("--against", nargs="+", default=RIVALS, metavar="METHOD")
    command.set_defaults(run=print_tables)
    return parser


def main(arguments: Sequence[str] | None = None) -> None:
    options = parser().parse_args(arguments)
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
    try:
        options.run(options)
    except InputError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
