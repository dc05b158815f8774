"""The run of a command that uses a saved model, tied to that model."""

import json
import re
import tempfile
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import mlflow
import yaml
from mlflow.entities import DatasetInput, InputTag, LoggedModelInput, Metric, RunTag
from mlflow.exceptions import MlflowException

from shiftprune.learners import Learner
from shiftprune.model import Model
from shiftprune.report.model_pages.checks import Check
from shiftprune.report.parts.verdict import Verdict
from shiftprune.runtime.errors import InputError
from shiftprune.tracking.failures import STORE_ERRORS, brief
from shiftprune.tracking.identity import Identity, is_model_uri, spell_moment
from shiftprune.tracking.inputs import DatasetFacts, dataset_input
from shiftprune.tracking.models import download_mlflow_model, log_saved_model, model_exists
from shiftprune.tracking.record import write_files
from shiftprune.tracking.runs import ParentRun
from shiftprune.tracking.store import KIND_TAG, Store, open_existing_store
from shiftprune.tracking.ui import run_link

USED_MODEL_TAG = "shiftprune.used_model_id"
USED_VERSION_TAG = "shiftprune.used_model"
_VERDICT_TAG, _HEADLINE_TAG = "shiftprune.verdict", "shiftprune.answer"
_CHECKS = ("evaluate", "register", "monitor")
_LONGEST_TAG = 5000


@dataclass(frozen=True)
class Use:
    """What a command did with `model`. `made` is any new model.

    `file` holds the rows that it read; without a `file_digest`, it is what the command wrote.
    """

    command: str
    model: Identity
    file: Path
    file_digest: str
    params: Mapping[str, object] = field(default_factory=dict)
    metrics: Mapping[str, float] = field(default_factory=dict)
    files: Mapping[str, bytes] = field(default_factory=dict)
    made: Model | Learner | None = None
    warnings: Sequence[str] = ()
    verdict: Verdict | None = None


class Logged(NamedTuple):
    """A run, its address in the UI, and the files of any new model as MLflow holds it."""

    run_id: str
    link: str
    model_files: dict[str, bytes]


def load_foreign_model(address: str) -> Any:
    """The MLflow model at a folder or URI if another library made it, and else None. This runs its code."""
    if is_model_uri(address):
        open_existing_store()
    try:
        flavours = (
            mlflow.models.Model.load(address).flavors
            if is_model_uri(address) or Path(address, "MLmodel").is_file()
            else {}
        )
    except (*STORE_ERRORS, OSError, yaml.YAMLError):
        return None
    if not flavours or flavours.get("python_function", {}).get("loader_module", "").startswith("shiftprune"):
        return None
    try:
        return mlflow.pyfunc.load_model(address)
    except Exception as error:
        raise InputError(
            f"MLflow cannot load {address}: {brief(error)}\nInstall what its requirements.txt lists."
        ) from error


def fitted_files(store: Store, model_id: str | None) -> Iterator[tuple[str, str, str]]:
    """The kind of each run that led to a model, with its file's name and digest, where known."""
    with suppress(MlflowException):
        while model_id and (run_id := store.client.get_logged_model(model_id).source_run_id):
            run = store.client.get_run(run_id)
            for each in run.inputs.dataset_inputs if run.inputs and KIND_TAG in run.data.tags else ():
                source = json.loads(each.dataset.source)["tags"]["mlflow.source.name"]
                yield run.data.tags[KIND_TAG], source, each.dataset.digest
            model_id = run.data.tags.get(USED_MODEL_TAG)


def checks_of(store: Store, model_id: str) -> list[Check] | None:
    """The evaluations and drift checks of a model, oldest first. None if this store does not have it."""
    # The id comes from a file, and goes into a search.
    if not re.fullmatch(r"[\w-]+", model_id) or not model_exists(store, model_id):
        return None
    runs = store.search(f"tags.`{USED_MODEL_TAG}` = '{model_id}' and attributes.status = 'FINISHED'")
    return [
        Check(
            run.data.tags[KIND_TAG],
            spell_moment(run.info.start_time),
            Path(run.data.params.get("file", "")).name,
            run.data.tags.get(_VERDICT_TAG, "") * (run.data.tags[KIND_TAG] != "register"),
            run.data.tags.get(_HEADLINE_TAG, ""),
            run.data.metrics,
            run.info.run_id,
        )
        for run in reversed(runs)
        if run.data.tags.get(KIND_TAG) in _CHECKS
    ]


def log_use(store: Store, use: Use) -> Logged:
    client, model_id = store.client, use.model.model_id
    if model_id and not model_exists(store, model_id):
        model_id = None
    name = f"{use.command} {use.model.short_label} {use.file.name}"
    with ParentRun(store, key=uuid.uuid4().hex, kind=use.command, name=name, fresh=True) as run:
        exact = {
            "model_name": use.model.name,
            "model_version": use.model.version,
            "model_run": use.model.run_id,
        }
        params = {
            "model": use.model.address,
            **{key: each or None for key, each in exact.items()},
            "file": use.file,
            **use.params,
        }
        # `mlflow run` has logged its parameters already, and they cannot be spelt anew.
        logged = client.get_run(run.run_id).data.params
        run.log_params(
            {name: str(value) for name, value in params.items() if value is not None and name not in logged}
        )
        data = dataset_input(use.file.name, use.file_digest, DatasetFacts(str(use.file))).dataset
        inputs = [DatasetInput(data, [InputTag("mlflow.data.context", use.command)])] * bool(use.file_digest)
        client.log_inputs(run.run_id, inputs, [LoggedModelInput(model_id)] if model_id else None)
        client.log_batch(run.run_id, tags=_tags(use, model_id))
        with tempfile.TemporaryDirectory() as scratch:
            if use.files:
                write_files(Path(scratch, "files"), dict(use.files))
                client.log_artifacts(run.run_id, str(Path(scratch, "files")))
            if use.made is not None:
                use.made.save(Path(scratch, "made"))
                model_id = log_saved_model(store, Path(scratch, "made"), client.get_run(run.run_id))
        now = int(time.time() * 1000)
        of_model = {"model_id": model_id, "dataset_name": data.name, "dataset_digest": data.digest}
        metrics = [Metric(name, float(value), now, 0, **of_model) for name, value in use.metrics.items()]
        client.log_batch(run.run_id, metrics=metrics)
    files = download_mlflow_model(model_id) if model_id and use.made is not None else {}
    return Logged(run.run_id, run_link(store, run.experiment_id, run.run_id), files)


def _tags(use: Use, model_id: str | None) -> list[RunTag]:
    tags = {
        USED_MODEL_TAG: model_id,
        USED_VERSION_TAG: use.model.short_label,
        "shiftprune.warning": " ".join(use.warnings),
    }
    if verdict := use.verdict:
        # The description is Markdown, in which indented lines stay plain text.
        note = "\n".join(f"    {part}" for line in verdict.lines(100) for part in line.splitlines())
        tags |= {_VERDICT_TAG: verdict.standing, _HEADLINE_TAG: verdict.headline, "mlflow.note.content": note}
    return [RunTag(name, value[:_LONGEST_TAG]) for name, value in tags.items() if value]
