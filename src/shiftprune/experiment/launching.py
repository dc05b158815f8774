"""From the options of `run` or `screen` to a finished experiment, for the command line and Python alike."""

import shlex
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd

from shiftprune.experiment.dry_run import list_jobs
from shiftprune.experiment.outputs import Published, expected_entries
from shiftprune.experiment.plan import Command, Plan
from shiftprune.experiment.plugins import find_plugins, using_plugins
from shiftprune.experiment.runner import Options, run_experiment
from shiftprune.experiment.study_file import StudyFile
from shiftprune.experiment.study_reader import data_paths, read_study
from shiftprune.finishing.options import FINISHING_OPTIONS
from shiftprune.operations.destinations import output_folder, storage_paths
from shiftprune.runtime.errors import InputError
from shiftprune.runtime.memory import limit_memory
from shiftprune.runtime.progress import live_progress
from shiftprune.tables.frames import TableLike
from shiftprune.task.options import TABLE_OPTIONS
from shiftprune.tracking import ParentRun, Store

_STUDY_KEYS = (*FINISHING_OPTIONS, "generations", "tuning_trials", "adapt", "backtest", "refit")


class Finished(NamedTuple):
    store: Store
    parent: ParentRun
    published: Published


def launch(
    command: Command, options: Mapping[str, Any], frames: Mapping[str, TableLike] | None = None
) -> Finished | pd.DataFrame:
    """Run the experiment; or, with `dry_run`, list its jobs.

    `options` are as the flags give them, with `study` and `data`. `frames` are the tables held in memory,
    by the option that stands for each with `IN_MEMORY`.
    """
    given: Mapping[str, Any] = defaultdict(lambda: None, options)
    n_workers = 1 if given["workers"] is None else given["workers"]
    if not isinstance(n_workers, int) or n_workers < 1:
        raise InputError(f"`workers` is a whole number of at least 1, not {n_workers!r}.")
    with limit_memory(given["memory"]), using_plugins(find_plugins(given["plugin"] or [])):
        study = _study(command, given)
        inputs = [*data_paths(study), *storage_paths(given["storage"])]
        out = output_folder(given["out"], inputs) if given["out"] else None
        # Reach an existing store before loading any data, but create one only once the study is checked.
        store = Store() if Store.exists() else None
        plan = Plan(study, command, frames)
        if out:
            out.check(expected_entries(plan))
        if given["dry_run"]:
            return list_jobs(plan, None if given["fresh"] else store)
        run_command = _run_command(given) if command == "screen" else ""
        running = Options(n_workers, given["dask"], given["storage"], bool(given["fresh"]), out, run_command)
        with live_progress(f"{'Screening' if command == 'screen' else 'Running'} {plan.name}"):
            store = store or Store()
            return Finished(store, *run_experiment(plan, store, running))


def _study(command: Command, given: Mapping[str, Any]) -> StudyFile:
    grid = {"datasets": given["data"], "seeds": given["seed"], "sizes": given["size"]}
    overrides = {name: given[name] for name in _STUDY_KEYS} | grid | {"pool": {"n_trees": given["pool_size"]}}
    if command == "screen":
        screening = {"ensembles": given["ensembles"], "truth": given["truth"], "proxies": given["proxy"]}
        overrides |= {"screening": screening}
    else:
        names = None if given["baselines"] is None else list(map(str.strip, given["baselines"].split(",")))
        overrides |= {"proxies": given["proxy"], "baselines": names, "search": {"algorithm": given["search"]}}
    table = {name: given[name] for name in (*TABLE_OPTIONS, "name")}
    return read_study(given["study"], overrides, table, given["against"])


def _run_command(given: Mapping[str, Any]) -> str:
    """The `run` command for the data and pool that these flags of `screen` name."""
    words = ["shiftprune", "run", *filter(None, [given["study"]])]
    for name in ("data", *TABLE_OPTIONS, "pool_size", "size", "plugin"):
        value = given[name]
        for each in value if isinstance(value, list | tuple) else [value] * (value is not None):
            words += [f"--{name.replace('_', '-')}", str(each)]
    return shlex.join(words)
