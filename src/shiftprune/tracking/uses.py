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
from typing import Any

import mlflow
import yaml
from mlflow.entities import DatasetInput, InputTag, LoggedModelInput, Metric
from mlflow.exceptions import MlflowException

from shiftprune.learners import Learner
from shiftprune.model import Model
from shiftprune.runtime.errors import InputError
from shiftprune.tracking.failures import STORE_ERRORS, brief
from shiftprune.tracking.inputs import DatasetFacts, dataset_input
from shiftprune.tracking.models import download_mlflow_model, log_saved_model, model_exists
from shiftprune.tracking.record import write_files
from shiftprune.tracking.runs import ParentRun
from shiftprune.tracking.store import KIND_TAG, Store, open_existing_store

USED_MODEL_TAG = "shiftprune.used_model_id"


@dataclass(frozen=True)
class Use:
    """What a command did. `address` is the model as the user named it, and `made` any new model.

    `file` holds the rows that it read; without a `file_digest`, it is what the command wrote.
    """

    command: str
    address: str
    file: Path
    file_digest: str
    params: Mapping[str, object] = field(default_factory=dict)
    metrics: Mapping[str, float] = field(default_factory=dict)
    files: Mapping[str, bytes] = field(default_factory=dict)
    made: Model | Learner | None = None
    warnings: Sequence[str] = ()


def is_model_uri(address: str) -> bool:
    return address.startswith(("models:/", "runs:/"))


def model_id_of(address: str) -> str | None:
    """The id under which the model at a folder or URI was logged, if it was."""
    with suppress(*STORE_ERRORS, OSError, yaml.YAMLError, AttributeError):
        if is_model_uri(address):
            return mlflow.models.get_model_info(address).model_id
        return yaml.safe_load(Path(address, "MLmodel").read_bytes()).get("model_id")
    return None


def place_of(address: str) -> dict[str, str]:
    """An MLflow address, with the registered version that it now stands for. A folder's path is not kept."""
    place = {"address": address} if is_model_uri(address) else {}
    if named := re.fullmatch(r"models:/([^/]+)(?:@([\w-]+)|/(\d+))", address):
        name, alias, version = named.groups()
        with suppress(*STORE_ERRORS):
            version = version or mlflow.MlflowClient().get_model_version_by_alias(name, alias).version
            place |= {"name": name, "version": str(version)}
    return place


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


def log_use(store: Store, use: Use) -> tuple[str, dict[str, bytes]]:
    """Return the run's id, and the files of the new model as MLflow holds it."""
    client, model_id = store.client, model_id_of(use.address)
    if model_id and not model_exists(store, model_id):
        model_id = None
    name = f"{use.command} {use.file.name}"
    with ParentRun(store, key=uuid.uuid4().hex, kind=use.command, name=name, fresh=True) as run:
        params = {"model": use.address, "file": use.file, **use.params}
        # `mlflow run` has logged its parameters already, and they cannot be spelt anew.
        logged = client.get_run(run.run_id).data.params
        run.log_params(
            {name: str(value) for name, value in params.items() if value is not None and name not in logged}
        )
        data = dataset_input(use.file.name, use.file_digest, DatasetFacts(str(use.file))).dataset
        inputs = [DatasetInput(data, [InputTag("mlflow.data.context", use.command)])] * bool(use.file_digest)
        client.log_inputs(run.run_id, inputs, [LoggedModelInput(model_id)] if model_id else None)
        if use.warnings:
            client.set_tag(run.run_id, "shiftprune.warning", " ".join(use.warnings))
        if model_id:
            client.set_tag(run.run_id, USED_MODEL_TAG, model_id)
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
    return run.run_id, download_mlflow_model(model_id) if model_id and use.made is not None else {}
