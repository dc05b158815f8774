"""The commands `run`, `screen` and `report`."""

import logging
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Exit, Option

from shiftprune.cli import flags
from shiftprune.cli.tables import print_answer, print_lines, print_table
from shiftprune.experiment.options import OF_RUN, OF_SCREEN
from shiftprune.runtime.errors import InputError

if TYPE_CHECKING:
    from shiftprune.report import Findings

_PROXIES_SHOWN = 10
_log = logging.getLogger(__name__)


@flags.with_flags(*OF_RUN)
def run(study: flags.Study = None, data: flags.Data = None, **options: Any) -> None:
    """Train a model, compare it with baselines, and log to MLflow."""
    _execute("run", {"study": study, "data": data, **options})


@flags.with_flags(*OF_SCREEN)
def screen(study: flags.Study = None, data: flags.Data = None, **options: Any) -> None:
    """Rank proxies by how well they track performance under shift."""
    _execute("screen", {"study": study, "data": data, **options})


def report(
    run_id: Annotated[
        list[str] | None,
        Argument(
            metavar="[RUN_ID]...", help="An experiment's run, or several to compare. Default: the latest."
        ),
    ] = None,
    every: Annotated[bool, Option("--all", help="Compare all experiments in the store.")] = False,
    out: Annotated[Path, Option(metavar="DIR", help="Where to write the page and tables.")] = Path("report"),
) -> None:
    """Build the report of one experiment or several from the MLflow store."""
    from shiftprune.experiment.outputs import publish_report
    from shiftprune.operations.destinations import PAGE, output_folder
    from shiftprune.tracking import experiments_to_report, open_existing_store

    if every and run_id:
        raise InputError("--all takes every experiment. Give either that or run ids, not both.")
    folder = output_folder(out)
    folder.check([PAGE])
    store = open_existing_store()
    with store.in_use():
        _print_findings(publish_report(store, experiments_to_report(store, run_id or [], every), folder), out)
    print(f"Report: {out / PAGE}")


def _execute(command: Literal["run", "screen"], given: dict[str, Any]) -> None:
    from shiftprune.experiment.launching import Finished, launch
    from shiftprune.operations.destinations import PAGE
    from shiftprune.tracking import ui_command, ui_link

    try:
        ended = launch(command, given)
    except KeyboardInterrupt:
        print("\nInterrupted. The same command goes on from here.", file=sys.stderr)
        raise Exit(130) from None
    if not isinstance(ended, Finished):
        print_table(ended.columns, ended.itertuples(index=False))
        print(f"\n{len(ended)} jobs, {(ended['state'] == 'done').sum()} done.")
        return
    store, parent, (findings, *_) = ended
    _print_findings(findings, given["out"])
    if given["out"]:
        print(f"Report:   {given['out'] / PAGE}")
    print(f"Run id:   {parent.run_id}")
    if serve := ui_command(store):
        print(f"Open UI:  {serve}")
    print(f"Compare:  {ui_link(store, parent.experiment_id, parent.run_id)}")
    print("          Press 'Override saved view' there, or MLflow drops its columns on Back and reload.")
    if findings.failures:
        print("Error: these jobs failed. The same command tries them again.", file=sys.stderr)
        print(*findings.failures, sep="\n", file=sys.stderr)
        raise Exit(1)


def _print_findings(findings: "Findings", out: Path | None) -> None:
    from shiftprune.report import verdict_on, warnings_on_results

    # They are among the lines below, and whoever reads only the errors must see them too.
    for warning in () if _errors_go_with_output() else warnings_on_results(findings):
        _log.warning("%s", warning)
    folder = next((str(out / each.folder) for each in findings.decisions if out and each.folder), "")
    print()
    if verdict := verdict_on(findings, folder):
        print_answer(verdict)
        print()
    _print_tables(findings)


def _errors_go_with_output() -> bool:
    with suppress(OSError, ValueError):
        return os.path.sameopenfile(sys.stdout.fileno(), sys.stderr.fileno())
    return False


def _print_tables(findings: "Findings") -> None:
    from shiftprune.report import backtests_in, by_headline, by_truth, comparison_table
    from shiftprune.report.experiment_page.subgroup_section import worst_groups

    for backtest in backtests_in(findings):
        print_lines([backtest.opening(), ""])
        table = backtest.plain_table()
        print_table(table.columns, table.itertuples(index=False))
        print_lines(["", *(text for _, text in backtest.facts()), ""])
    for dataset in filter(findings.shifted_rows.__contains__, findings.backtests):
        print_lines([f"In the next table, ood_test of {dataset} is {findings.shifted_rows[dataset]}.", ""])
    for results in by_headline(findings.results):
        table = comparison_table(results, [each.run_id for each in findings.decisions])
        print_table(table.columns, table.itertuples(index=False))
        print()
    if lines := list(worst_groups(findings)):
        print_lines([*lines, ""])
    for _, ranked in by_truth(findings.screenings) if findings.results.empty else ():
        columns = ["proxy", "direction", "choosing_score", "spearman", "above_chance", "precision_at_25"]
        table = ranked.proxies[columns].head(_PROXIES_SHOWN)
        print(
            f"The best proxies against OOD {ranked.truth}. choosing_score sets the order, and spearman is "
            f"the same on the other half. Both must pass {ranked.chance['spearman']:.3f}.\n"
        )
        print_table(table.columns, table.itertuples(index=False))
        print()
