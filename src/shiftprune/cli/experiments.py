"""The commands `run`, `screen` and `report`."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Exit, Option

from shiftprune.cli import flags
from shiftprune.cli.tables import print_lines, print_table
from shiftprune.finishing.options import FINISHING_OPTIONS, FinishingOptions
from shiftprune.runtime.errors import InputError
from shiftprune.task.options import TableOptions

if TYPE_CHECKING:
    from shiftprune.report import Findings

_PROXIES_SHOWN = 10


@flags.with_flags(TableOptions, FinishingOptions)
def run(
    study: flags.Study = None,
    data: flags.Data = None,
    pool_size: flags.PoolSize = None,
    size: Annotated[list[str] | None, Option(metavar="K|auto", help="Trees to keep. Repeatable.")] = None,
    proxy: Annotated[
        list[str] | None, Option(metavar="NAME", help="The search's fitness. Repeatable.")
    ] = None,
    against: Annotated[
        str | None, Option(metavar="NAME", help="A second objective: a proxy, n_trees or n_nodes.")
    ] = None,
    generations: Annotated[
        str | None, Option(metavar="G|auto", help="Generations of each search. Default: until it stalls.")
    ] = None,
    search: Annotated[
        list[str] | None, Option(metavar="NAME", help="evolution, or a pruner such as caruana. Repeatable.")
    ] = None,
    seed: flags.Seed = None,
    baselines: Annotated[
        str | None, Option(metavar="NAME,NAME|none", help="Default: all but random_forest and lightgbm.")
    ] = None,
    tuning_trials: Annotated[int | None, Option(metavar="N", help="Optuna trials for each booster.")] = None,
    adapt: Annotated[
        bool | None, Option(help="Also adapt the model to the labels of ood_validation, as `adapted`.")
    ] = None,
    backtest: Annotated[
        int | None,
        Option(
            metavar="K", min=1, help="Judge every method on the K latest periods, or on K groups of sites."
        ),
    ] = None,
    refit: Annotated[
        bool | None, Option(help="Ship a model trained on all labelled rows. --backtest implies it.")
    ] = None,
    out: flags.Out = None,
    memory: flags.Memory = None,
    workers: flags.Workers = 1,
    dask: flags.Dask = None,
    storage: Annotated[
        str | None, Option(metavar="URL", help="Keep the searches in this Optuna storage.")
    ] = None,
    plugin: flags.Plugins = None,
    dry_run: flags.DryRun = False,
    fresh: flags.Fresh = False,
    **table: Any,
) -> None:
    """Train a model, compare it with baselines, and log to MLflow."""
    given = dict(locals())
    settings = {name: given[name] for name in ("generations", "tuning_trials", "adapt", "backtest", "refit")}
    settings |= {name: table.pop(name) for name in FINISHING_OPTIONS}
    names = None if baselines is None else [name.strip() for name in baselines.split(",")]
    _execute(
        "run", given, {**settings, "proxies": proxy, "baselines": names, "search": {"algorithm": search}}
    )


@flags.with_flags(TableOptions)
def screen(
    study: flags.Study = None,
    data: flags.Data = None,
    pool_size: flags.PoolSize = None,
    size: Annotated[list[int] | None, Option(metavar="K", help="Trees in each random ensemble.")] = None,
    ensembles: Annotated[int | None, Option(metavar="N", help="Random ensembles to score.")] = None,
    truth: Annotated[
        str | None, Option(metavar="METRIC", help="The OOD metric to track. Default: auc, or calibrated_mse.")
    ] = None,
    proxy: Annotated[
        list[str] | None, Option(metavar="PATTERN", help="Screen these proxies only. Repeatable.")
    ] = None,
    seed: flags.Seed = None,
    out: flags.Out = None,
    memory: flags.Memory = None,
    workers: flags.Workers = 1,
    dask: flags.Dask = None,
    plugin: flags.Plugins = None,
    dry_run: flags.DryRun = False,
    fresh: flags.Fresh = False,
    **table: Any,
) -> None:
    """Rank proxies by how well they track performance under shift."""
    _execute("screen", locals(), {"screening": {"ensembles": ensembles, "truth": truth, "proxies": proxy}})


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
        _print_findings(publish_report(store, experiments_to_report(store, run_id or [], every), folder))
    print(f"Report: {out / PAGE}")


def _execute(command: Literal["run", "screen"], given: dict[str, Any], settings: dict[str, Any]) -> None:
    """`given` holds every flag by name, and `settings` the study settings that only this command has."""
    from shiftprune.experiment.dry_run import list_jobs
    from shiftprune.experiment.outputs import expected_entries
    from shiftprune.experiment.plan import Plan
    from shiftprune.experiment.runner import Options, run_experiment
    from shiftprune.experiment.study_reader import data_paths, read_study
    from shiftprune.operations.destinations import PAGE, output_folder, storage_paths
    from shiftprune.tracking import Store, ui_command, ui_link

    grid = {"datasets": given["data"], "seeds": given["seed"], "sizes": given["size"]}
    overrides = {**settings, **grid, "pool": {"n_trees": given["pool_size"]}}
    study = read_study(given["study"], overrides, given["table"], given.get("against"))
    storage = given.get("storage")
    out = given["out"] and output_folder(given["out"], [*data_paths(study), *storage_paths(storage)])
    options = Options(
        given["workers"],
        given["dask"],
        storage,
        given["fresh"],
        out,
        _run_command(given) if command == "screen" else "",
    )
    # Reach an existing store before loading any data, but create one only once the study has been checked.
    store = Store() if Store.exists() else None
    plan = Plan(study, command)
    if out:
        out.check(expected_entries(plan))
    if given["dry_run"]:
        jobs = list_jobs(plan, None if options.fresh else store)
        print_table(jobs.columns, jobs.itertuples(index=False))
        print(f"\n{len(jobs)} jobs, {(jobs['state'] == 'done').sum()} done.")
        return
    store = store or Store()
    try:
        parent, findings = run_experiment(plan, store, options)
    except KeyboardInterrupt:
        print("\nInterrupted. The same command goes on from here.", file=sys.stderr)
        raise Exit(130) from None
    _print_findings(findings)
    if out:
        print(f"Report:   {out.path / PAGE}")
    print(f"Run id:   {parent.run_id}")
    if serve := ui_command(store):
        print(f"Open UI:  {serve}")
    print(f"Compare:  {ui_link(store, parent.experiment_id, parent.run_id)}")
    print("          Press 'Override saved view' there, or MLflow drops its columns on Back and reload.")
    if command == "run" and study.log.models:
        print(f"Register: shiftprune register --name NAME{' --dataset DATASET' * (len(plan.tasks) > 1)}")
    if findings.failures:
        print("Error: these jobs failed. The same command tries them again.", file=sys.stderr)
        print(*findings.failures, sep="\n", file=sys.stderr)
        raise Exit(1)


def _run_command(given: dict[str, Any]) -> str:
    """The `run` command for the data and pool that these flags of `screen` name."""
    words = ["shiftprune", "run", *filter(None, [given["study"]])]
    shared = {name: given.get(name) for name in ("pool_size", "size", "plugin")}
    for name, value in {"data": given["data"], **given["table"], **shared}.items():
        for each in value if isinstance(value, list | tuple) else [value] * (value is not None):
            words += [f"--{name.replace('_', '-')}", str(each)]
    return shlex.join(words)


def _print_findings(findings: "Findings") -> None:
    from shiftprune.report import backtests_in, by_headline, by_truth, comparison_table, next_command
    from shiftprune.report.experiment_page.subgroup_section import worst_groups

    print()
    for dataset in filter(findings.shifted_rows.__contains__, findings.backtests):
        print_lines([f"In the first table, ood_test of {dataset} is {findings.shifted_rows[dataset]}.", ""])
    for table in map(comparison_table, by_headline(findings.results)):
        print_table(table.columns, table.itertuples(index=False))
        print()
    if lines := list(worst_groups(findings)):
        print_lines([*lines, ""])
    for backtest in backtests_in(findings):
        print_lines([backtest.opening(), ""])
        table = backtest.plain_table()
        print_table(table.columns, table.itertuples(index=False))
        print_lines(["", *(text for _, text in backtest.facts()), ""])
    if notes := [f"The model to ship: {each.refit}" for each in findings.decisions if each.refit]:
        print_lines([*notes, ""])
    for _, ranked in by_truth(findings.screenings) if findings.results.empty else ():
        columns = ["proxy", "direction", "pearson", "spearman", "precision_at_25", "percentile_at_25"]
        table = ranked.proxies[[*columns, "above_chance"]].head(_PROXIES_SHOWN)
        print(
            f"The best of {len(ranked.proxies):,} proxies against OOD {ranked.truth}, on held-out data. "
            f"Chance reaches a Spearman of {ranked.chance['spearman']:.3f}.\n"
        )
        print_table(table.columns, table.itertuples(index=False))
        print(f"\nNext:     {next_command(ranked, findings.run_command)}")
