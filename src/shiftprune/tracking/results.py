"""What a method's run and an experiment's run hold, and how those files are written and read."""

import json
import logging
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
from mlflow.entities import Run

from shiftprune.evaluation import Evaluation
from shiftprune.report import Findings, differences, write_csv
from shiftprune.runtime.errors import InputError
from shiftprune.screening import Screening
from shiftprune.tracking.failures import STORE_ERRORS, is_forbidden
from shiftprune.tracking.record import EVALUATION_FILE, SCREENING_FOLDER, Record, write_files
from shiftprune.tracking.runs import DIFFERENCES_FILE
from shiftprune.tracking.store import KEY_TAG, KIND_TAG, PARENT_TAG, Store

_OVERVIEW_FILE = "experiment.json"
_COMMANDS = ("run", "screen")
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Overview:
    """What the parent run knows beyond its children. `order` lists their keys as the study file does.

    `weak_spots` are by the id of a child, and `run_command` runs a study on the same data and pool.
    `backtests` name each dataset's folds, and `refit` says whether a model of all rows is to be shipped.
    """

    settings: dict[str, str] = field(default_factory=dict)
    notes: dict[str, list[str]] = field(default_factory=dict)
    shifts: dict[str, dict[str, Any]] = field(default_factory=dict)
    order: list[str] = field(default_factory=list)
    weak_spots: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    run_command: str = ""
    backtests: dict[str, dict[str, Any]] = field(default_factory=dict)
    refit: bool = False

    def log(self, store: Store, run_id: str) -> None:
        # Release 0.2.0 refuses entries that it does not know.
        known = {
            name: value for name, value in vars(self).items() if value or name not in ("backtests", "refit")
        }
        store.client.log_dict(run_id, known, _OVERVIEW_FILE)


def find_experiment(store: Store, run_id: str | None, kind: str | None = None) -> Run:
    """The parent run that `run_id` is or belongs to, or else the latest one (of that kind)."""
    if run_id:
        run = store.get_run(run_id)
        if KIND_TAG not in run.data.tags:
            raise InputError(f"Run {run_id} was not made by shiftprune. Take a run_id from results.csv.")
        if run.data.tags[KIND_TAG] not in _COMMANDS and PARENT_TAG not in run.data.tags:
            raise InputError(
                f"Run {run_id} is not an experiment. Its own files are among its artifacts in MLflow."
            )
        return run if run.data.tags[KIND_TAG] in _COMMANDS else store.get_run(run.data.tags[PARENT_TAG])
    return _all_experiments(store, kind)[-1]


def experiments_to_report(store: Store, run_ids: Sequence[str], every: bool) -> list[str]:
    """The parents of these runs, or of the latest; or every experiment that has its files."""
    if not every:
        return list(dict.fromkeys(find_experiment(store, each).info.run_id for each in run_ids or [""]))
    found = {run.info.run_id: run.info.run_name for run in _all_experiments(store)}
    whole = [run_id for run_id in found if _has_overview(store, run_id)]
    for run_id in found.keys() - set(whole):
        _log.warning("Left out %s (%s): its files are missing, or it never started.", found[run_id], run_id)
    return whole or list(found)


def _all_experiments(store: Store, kind: str | None = None) -> list[Run]:
    """The parent runs (of that kind), the latest last. There is at least one."""
    kinds = [kind] if kind else _COMMANDS
    parents = [run for kind in kinds for run in store.search(f"tags.`{KIND_TAG}` = '{kind}'")]
    where = ""
    # On a shared server, the latest run of all may be a colleague's.
    if name := os.environ.get("MLFLOW_EXPERIMENT_NAME"):
        named = store.client.get_experiment_by_name(name)
        parents = [run for run in parents if named and run.info.experiment_id == named.experiment_id]
        where = f" under MLFLOW_EXPERIMENT_NAME={name!r}"
    if not parents:
        raise InputError(f"{store} holds no experiment{where} yet. Start one with `shiftprune run`.")
    # An experiment that was continued counts from when it last ended.
    return sorted(parents, key=lambda run: run.info.end_time or run.info.start_time)


def _has_overview(store: Store, run_id: str) -> bool:
    return any(file.path == _OVERVIEW_FILE for file in store.client.list_artifacts(run_id))


def read_overview(store: Store, run_id: str) -> Overview:
    return Overview(**read_json(store, run_id, _OVERVIEW_FILE))


def finished_children(store: Store, run_id: str, overview: Overview) -> list[Run]:
    """One finished run for each result, in the study file's order whichever finished first."""
    children = [run for run in store.children(run_id) if run.info.status == "FINISHED"]
    by_key = {run.data.tags.get(KEY_TAG): run for run in children}
    return [by_key[key] for key in overview.order if key in by_key]


def read_evaluation(store: Store, run: Run, split: str) -> Evaluation:
    return Evaluation.from_dict(read_json(store, run.info.run_id, EVALUATION_FILE)["splits"][split])


def log_report(store: Store, run_id: str, findings: Findings, files: dict[str, bytes]) -> None:
    """Log the report's files to the parent run.

    Each child of ours gets its own paired differences as a file rather than as metrics, so that every
    method has the same metrics in the UI.
    """
    paired = differences(findings.results) if len(findings.results) else pd.DataFrame()
    with tempfile.TemporaryDirectory() as scratch:
        write_files(Path(scratch), files)
        try:
            _log_files(store, run_id, scratch, paired)
        except STORE_ERRORS as error:
            if not is_forbidden(error):
                raise
            _log.warning("You may not write to run %s, so its report in MLflow stays as it was.", run_id)


def screening_of(record: Record) -> Screening:
    with tempfile.TemporaryDirectory() as scratch:
        write_files(Path(scratch), record.files)
        return Screening.load(Path(scratch, SCREENING_FOLDER))


def _log_files(store: Store, run_id: str, folder: str, paired: pd.DataFrame) -> None:
    store.client.log_artifacts(run_id, folder)
    for child_id, rows in paired.groupby("run_id") if len(paired) else ():
        with tempfile.TemporaryDirectory() as scratch:
            write_csv(rows, Path(scratch, DIFFERENCES_FILE))
            store.client.log_artifacts(str(child_id), scratch)


@contextmanager
def _expecting(store: Store, run_id: str, name: str) -> Iterator[None]:
    """If the block fails because the run lacks this artifact, say so."""
    try:
        yield
    except STORE_ERRORS:
        if any(file.path == name for file in store.client.list_artifacts(run_id)):
            raise
        raise store.missing_files(f"run {run_id}", "To compute them again, repeat its command.") from None


def read_json(store: Store, run_id: str, name: str) -> Any:
    with _expecting(store, run_id, name), tempfile.TemporaryDirectory() as scratch:
        return json.loads(Path(store.client.download_artifacts(run_id, name, scratch)).read_bytes())


def read_screening(store: Store, run: Run) -> Screening:
    with _expecting(store, run.info.run_id, SCREENING_FOLDER), tempfile.TemporaryDirectory() as scratch:
        return Screening.load(store.client.download_artifacts(run.info.run_id, SCREENING_FOLDER, scratch))
