"""Twenty-six real tasks with large shifts, and a comparison with AutoGluon, TabM and anchorboosting.

    python -m benchmarks.suite prepare --out suite
    shiftprune run suite/suite.yaml --out suite/ours
    python -m benchmarks.suite autogluon suite --out suite/autogluon
    python -m benchmarks.suite table suite/ours --peers suite/autogluon

suite.yaml has the binary tasks. For the others, run multiclass.yaml, regression.yaml or trends.yaml.
It needs `pip install --group suite`. The raw files are third parties' copies whose licences are unchecked,
so do not pass on the tables that `prepare` writes.
"""

import argparse
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from benchmarks.suite.picture import draw_leads, draw_ranks
from benchmarks.suite.preparing import STUDIES, export_splits, prepare
from benchmarks.suite.reporting import (
    RIVALS,
    SOURCE_SPLITS,
    across_table,
    differences_table,
    latex_table,
    results_table,
)
from benchmarks.suite.scores import read_peer, read_runs
from shiftprune.runtime.errors import InputError

PEER = Path(__file__).with_name("peers.py")
PEERS = {
    "autogluon": "AutoGluon's default preset, with its neural networks",
    "tabm": "TabM, as AutoGluon has it",
    "anchorboosting": "anchor boosting, where there are source domains",
}


def run_peer(options: argparse.Namespace) -> None:
    splits = options.out / "splits"
    tasks = export_splits(options.prepared, splits, options.kinds, options.tasks)
    interpreter = [options.python] if options.python else ["uv", "run", "--no-project"]
    arguments = [options.peer, splits, options.out, "--tasks", *tasks, "--seeds", *options.seeds]
    arguments += ["--cpus", options.cpus, *["--time-limit", options.time_limit] * bool(options.time_limit)]
    try:
        status = subprocess.run([*interpreter, PEER, *map(str, arguments)]).returncode
    except FileNotFoundError:
        raise InputError(
            f"Cannot find {interpreter[0]}. Install uv, or name a Python that has the peers with --python."
        ) from None
    if status:
        raise InputError(
            f"{options.peer} failed; see above. The same command goes on from the finished fits."
        )


def print_tables(options: argparse.Namespace) -> None:
    ours, split, method = read_runs(options.outs, options.store), options.split, options.method
    scores = ours | {fit: each for peer in options.peers for fit, each in read_peer(peer, ours).items()}
    scores = {fit: splits for fit, splits in scores.items() if split in splits}
    if len({splits[split].headline for splits in scores.values()}) > 1:
        raise InputError("AUC and R² cannot be averaged. Make one table for classes, and one for numbers.")
    print(results_table(scores, split), end="\n\n")
    print(differences_table(scores, split, method, options.against), end="\n\n")
    print(across_table(scores, split, method, options.against))
    if options.latex:
        options.latex.write_text(latex_table(scores, split, [method, *options.against]), encoding="utf-8")
    if options.picture:
        draw_leads(scores, split, method, options.picture)
    if options.ranks:
        draw_ranks(scores, split, [method, *options.against], options.ranks)


def parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.suite", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    commands = parser.add_subparsers(required=True)

    command = commands.add_parser("prepare", help="write each task's table, and the study files")
    command.add_argument("tasks", nargs="*", metavar="TASK", help="by default, all")
    command.add_argument("--out", type=Path, required=True)
    command.set_defaults(run=lambda options: prepare(options.out, options.tasks))

    for peer, words in PEERS.items():
        command = commands.add_parser(peer, help=f"fit {words}")
        command.add_argument("prepared", type=Path, help="the folder that `prepare` wrote")
        command.add_argument("--out", type=Path, required=True)
        command.add_argument("--kinds", nargs="+", choices=STUDIES, default=STUDIES, help="by default, all")
        command.add_argument("--tasks", nargs="+", default=(), metavar="TASK", help="by default, all")
        command.add_argument("--python", help="one that has the peers; by default uv makes its environment")
        command.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
        command.add_argument("--cpus", type=int, default=1)
        command.add_argument("--time-limit", type=float, help="seconds for a fit of AutoGluon or TabM")
        command.set_defaults(run=run_peer, peer=peer)

    command = commands.add_parser("table", help="print the results and paired differences as Markdown")
    command.add_argument("outs", type=Path, nargs="+", metavar="OUT", help="from `shiftprune run --out`")
    command.add_argument("--peers", "--autogluon", type=Path, nargs="+", default=(), help="their folders")
    command.add_argument("--store", action="append", default=[], help="an MLflow URI; may be repeated")
    command.add_argument("--split", choices=SOURCE_SPLITS, default="ood_test")
    command.add_argument("--picture", type=Path, help="also draw the leads over the boosters and AutoGluon")
    command.add_argument("--ranks", type=Path, help="also draw the critical difference of ranks, as PNG")
    command.add_argument("--latex", type=Path, help="also write each mean and deviation over seeds")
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
