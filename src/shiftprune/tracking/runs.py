"""An experiment's parent run, and the child run of each of its results."""

import functools
import os
import platform
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any, Self

import yaml
from mlflow.entities import Dataset, Metric, Param, Run, RunTag

from shiftprune import __version__
from shiftprune.tracking.failures import STORE_ERRORS, is_forbidden
from shiftprune.tracking.inputs import DatasetFacts, dataset_input
from shiftprune.tracking.models import download_model, log_saved_model, model_exists
from shiftprune.tracking.naming import run_names, varying
from shiftprune.tracking.owners import owner_tags
from shiftprune.tracking.record import (
    EVALUATION_FILE,
    MANIFEST,
    MODEL_FOLDER,
    SCREENING_FOLDER,
    Record,
    write_files,
)
from shiftprune.tracking.store import KEY_TAG, KIND_TAG, MODEL_TAG, PARENT_TAG, Store
from shiftprune.tracking.ui import save_view

DIFFERENCES_FILE = "differences.csv"
_LIBRARIES = "numpy pandas numba scikit-learn optuna deap xgboost xgboost-cpu catboost mlflow"
_LONGEST_VALUE = 5000
_LONGEST_NAME = 200
# A view must fit in a tag of 5,000 letters.
_MOST_PARAMS_SHOWN = 8
# The Models tab has a column for each metric of a model, so only these are tied to it.
_MODEL_METRICS = ("_auc", "_r2", "_rmse", "_coverage", "n_trees", "file_bytes")
_FINISHED = "attributes.status = 'FINISHED'"


class ParentRun:
    """The run of one experiment. The same `key` continues the same run, unless `fresh`.

    Under `mlflow run` the parent is the run that the launcher made.
    """

    def __init__(self, store: Store, *, key: str, kind: str, name: str, fresh: bool) -> None:
        self.store, self._client = store, store.client
        tags = _tags(kind, key)
        if launched := os.environ.get("MLFLOW_RUN_ID"):
            run = store.get_run(launched)
        else:
            experiment_id = store.experiment_id()
            earlier = [] if fresh else store.search(f"tags.`{KEY_TAG}` = '{key}'", experiment_id)
            run = earlier[0] if earlier else self._client.create_run(experiment_id, tags=tags)
        self.run_id: str = run.info.run_id
        self.experiment_id = run.info.experiment_id
        self._client.log_batch(self.run_id, tags=[RunTag(*tag) for tag in tags.items()])
        self._client.update_run(self.run_id, "RUNNING", name[:_LONGEST_NAME])
        self._names: dict[str, str] = {}
        self._datasets: Mapping[str, DatasetFacts] = {}
        self._cuts: Mapping[tuple[str, str], DatasetFacts] = {}
        self.finished: set[str] = set()
        self.n_failed = 0
        self.tidy()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is None:
            self._end("FAILED" if self.n_failed else "FINISHED")
            return
        # If the store is what failed, the next command to reach it closes the run.
        with suppress(*STORE_ERRORS):
            self._end("KILLED" if isinstance(error, KeyboardInterrupt) else "FAILED")

    def tidy(self, *, keep_failed: bool = False) -> None:
        """Note which results are in the store, and delete children that failed or are not whole."""
        for child in self.store.children(self.run_id):
            if KEY_TAG not in child.data.tags or (keep_failed and child.info.status == "FAILED"):
                continue
            if child.info.status == "FINISHED" and _is_whole(self.store, child):
                self.finished.add(child.data.tags[KEY_TAG])
                continue
            if child.info.status == "RUNNING":
                self._client.set_terminated(child.info.run_id, "KILLED")
            # A finished child's model may be registered, so it stays.
            if child.info.status != "FINISHED" and (model_id := child.data.tags.get(MODEL_TAG)):
                self._client.delete_logged_model(model_id)
            self._client.delete_run(child.info.run_id)

    def expect(
        self,
        records: Sequence[Record],
        datasets: Mapping[str, DatasetFacts],
        metrics: Sequence[str],
        cuts: Mapping[tuple[str, str], DatasetFacts] | None = None,
    ) -> None:
        """Name the children to come, and save the view that compares them by these `metrics`.

        `cuts` describe the folds and refits, by dataset and digest.
        """
        self._names, self._datasets, self._cuts = run_names(records), datasets, cuts or {}
        differing = varying([record.params for record in records])
        axes = [name for name in differing if not name.startswith("settings.")][:_MOST_PARAMS_SHOWN]
        params = [*["dataset"] * (len(datasets) > 1), "shift", *axes, "sees"]
        save_view(self.store, self._client.get_run(self.run_id), metrics, params)

    def log_params(self, params: dict[str, str]) -> None:
        self._client.log_batch(self.run_id, params=_params(params))

    def log_study(self, study: dict[str, Any], description: str) -> None:
        self._client.log_text(self.run_id, yaml.safe_dump(study, sort_keys=False), "study.yaml")
        if description:
            self._client.set_tag(self.run_id, "mlflow.note.content", description[:_LONGEST_VALUE])

    def log(self, record: Record) -> None:
        """Log a result as a child run, which counts only once it is FINISHED."""
        run_id = self._start_child(record)
        data = dataset_input(record.dataset, record.dataset_digest, self._facts(record))
        self._client.log_inputs(run_id, [data])
        model_id = None
        with tempfile.TemporaryDirectory() as scratch:
            artifacts, model = Path(scratch, "artifacts"), Path(scratch, "ensemble")
            record.write(artifacts)
            if (artifacts / MODEL_FOLDER).exists():
                (artifacts / MODEL_FOLDER).rename(model)
                model_id = log_saved_model(self.store, model, self._client.get_run(run_id))
            self._client.log_artifacts(run_id, str(artifacts))
        self._client.log_batch(run_id, metrics=_metrics(record, data.dataset, model_id))
        self._client.set_terminated(run_id, "FINISHED")
        self.finished.add(record.key)

    def log_failure(self, record: Record, reason: str, details: str) -> None:
        run_id = self._start_child(record)
        self._client.set_tag(run_id, "error", reason[:_LONGEST_VALUE])
        self._client.log_text(run_id, details, "error.txt")
        self._client.set_terminated(run_id, "FAILED")
        self.n_failed += 1

    def _end(self, status: str) -> None:
        running = f"tags.`{PARENT_TAG}` = '{self.run_id}' and attributes.status = 'RUNNING'"
        for child in self.store.search(running, self.experiment_id):
            self._client.set_terminated(child.info.run_id, "KILLED")
        self._client.set_terminated(self.run_id, status)

    def _start_child(self, record: Record) -> str:
        tags = {PARENT_TAG: self.run_id, "mlflow.source.name": "shiftprune", **_tags(record.kind, record.key)}
        name = self._names.get(record.key, record.name)[:_LONGEST_NAME]
        run = self._client.create_run(self.experiment_id, tags=tags, run_name=name)
        params = {**record.params, "shift": self._facts(record).shift or "none"}
        self._client.log_batch(run.info.run_id, params=_params(params))
        return run.info.run_id

    def _facts(self, record: Record) -> DatasetFacts:
        usual = self._datasets.get(record.dataset, DatasetFacts())
        return self._cuts.get((record.dataset, record.dataset_digest), usual)


def find_finished(store: Store, key: str) -> Run | None:
    """The newest finished run with this key that still has its files and model, in any experiment."""
    finished = store.search(f"tags.`{KEY_TAG}` = '{key}' and {_FINISHED}")
    return next((run for run in finished if _is_whole(store, run)), None)


def fetch_record(store: Store, run: Run) -> Record:
    """Read back what `ParentRun.log` logged."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(store.client.download_artifacts(run.info.run_id, "", scratch))
        # These differences compare the run with its siblings, so they do not hold in another experiment.
        (folder / DIFFERENCES_FILE).unlink(missing_ok=True)
        if MODEL_TAG in run.data.tags:
            write_files(folder / MODEL_FOLDER, download_model(run.data.tags[MODEL_TAG]))
        return Record.read(folder)


def _is_whole(store: Store, run: Run) -> bool:
    """Whether a finished child's files and model are all there, and open to this user."""
    needed = {MANIFEST, SCREENING_FOLDER if run.data.tags[KIND_TAG] == "screening" else EVALUATION_FILE}
    model_id = run.data.tags.get(MODEL_TAG)
    try:
        files = {file.path for file in store.client.list_artifacts(run.info.run_id)}
        return needed <= files and (model_id is None or model_exists(store, model_id))
    except STORE_ERRORS as error:
        if is_forbidden(error):
            return False
        raise


def _metrics(record: Record, dataset: Dataset, model_id: str | None) -> list[Metric]:
    now = int(time.time() * 1000)
    of_model = {"model_id": model_id, "dataset_name": dataset.name, "dataset_digest": dataset.digest}
    metrics = [
        Metric(name, value, now, 0, **(of_model if model_id and name.endswith(_MODEL_METRICS) else {}))
        for name, value in record.metrics.items()
    ]
    for name, curve in record.curves.items():
        metrics += [Metric(name, value, now, step) for step, value in enumerate(curve)]
    return metrics


def _params(params: dict[str, str]) -> list[Param]:
    return [Param(name, value[:_LONGEST_VALUE]) for name, value in params.items()]


def _tags(kind: str, key: str) -> dict[str, str]:
    return {KIND_TAG: kind, KEY_TAG: key, **owner_tags(), **_versions()}


@functools.cache
def _versions() -> dict[str, str]:
    """The tags that say what a run was computed with."""
    found = {"version.shiftprune": __version__, "version.python": platform.python_version()}
    for library in _LIBRARIES.split():
        with suppress(PackageNotFoundError):
            found[f"version.{library.removesuffix('-cpu')}"] = version(library)
    return found
