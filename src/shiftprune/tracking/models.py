"""An ensemble as an MLflow model: its arrays, the code that reads them, and no pickle."""

import functools
import io
import tempfile
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import mlflow
import numpy as np
import pandas as pd
from mlflow.entities import LoggedModelOutput, Run
from mlflow.exceptions import MlflowException
from mlflow.models import ModelSignature
from mlflow.models.model import ModelInfo
from mlflow.types import ColSpec, Schema

from shiftprune.learners import Learner, load_predictor
from shiftprune.model import Model
from shiftprune.model.predictor import model_in
from shiftprune.model.serving import READS_OWN_INPUTS
from shiftprune.runtime.errors import InputError
from shiftprune.tracking import shiftprune_model_loader
from shiftprune.tracking.failures import STORE_ERRORS, brief
from shiftprune.tracking.inputs import column_schema
from shiftprune.tracking.naming import model_name
from shiftprune.tracking.record import read_files, write_files
from shiftprune.tracking.store import MODEL_TAG, Store, open_existing_store

_PARTS_THAT_PREDICT = ("runtime", "tables", "encoding", "targets", "task", "pool", "model", "learners")
_ENSEMBLE = "ensemble"
_MODEL_PARAMS = ("dataset", "shift", "method", "proxy", "size", "seed", "scores")
_LABEL_TYPES = {bool: "boolean", int: "long", float: "double", str: "string"}


def log_model(model: Model, *, name: str = "model", registered_model_name: str | None = None) -> ModelInfo:
    """Log an ensemble as `name`, in any active run, and register it under any `registered_model_name`.

    The MLflow model takes raw rows and returns the columns of `predict_table`. It carries its
    own code, so it is served without shiftprune being installed.

    Returns:
        MLflow's record of the logged model, with its `model_uri`.

    Raises:
        InputError: If `model` is neither a model nor a fitted estimator.

    >>> import shiftprune as sp
    >>> fitted = sp.ShiftPruneClassifier(n_trees=20, size=5).fit([[1], [2]] * 50, ["no", "yes"] * 50)
    >>> with mlflow.start_run():
    ...     info = sp.log_model(fitted.model_)
    >>> mlflow.pyfunc.load_model(info.model_uri).predict({"0": 2})["prediction"].tolist()
    ['yes']
    """
    with _pyfunc_arguments(model_in(model, Model, "log_model")) as arguments:
        return mlflow.pyfunc.log_model(name=name, registered_model_name=registered_model_name, **arguments)


def log_saved_model(store: Store, folder: Path, run: Run) -> str:
    """Log the `Model` or `Learner` saved in `folder` as the output of a run, and return its id."""
    client, run_id, params = store.client, run.info.run_id, run.data.params
    model_id = client.create_logged_model(
        run.info.experiment_id,
        model_name(run.info.run_name),
        run_id,
        tags={"mlflow.user": run.info.user_id},
        params={name: params[name] for name in _MODEL_PARAMS if params.get(name)},
    ).model_id
    client.set_tag(run_id, MODEL_TAG, model_id)
    with tempfile.TemporaryDirectory() as scratch, _pyfunc_arguments(load_predictor(folder)) as arguments:
        description = mlflow.models.Model(run_id=run_id, model_id=model_id)
        mlflow.pyfunc.save_model(scratch, mlflow_model=description, **arguments)
        client.log_model_artifacts(model_id, scratch)
    client.finalize_logged_model(model_id, "READY")
    client.log_outputs(run_id, [LoggedModelOutput(model_id, 0)])
    return model_id


def model_exists(store: Store, model_id: str) -> bool:
    """False if the logged model was deleted, or has lost its files."""
    try:
        store.client.get_logged_model(model_id)
    except MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
        return False
    return any(file.path == "MLmodel" for file in store.client.list_logged_model_artifacts(model_id))


def download_mlflow_model(model_id: str) -> dict[str, bytes]:
    """The files of a logged MLflow model."""
    with tempfile.TemporaryDirectory() as scratch:
        files = read_files(Path(mlflow.artifacts.download_artifacts(f"models:/{model_id}", dst_path=scratch)))
    return {name: content for name, content in files.items() if "__pycache__" not in name}


def download_model(model_id: str) -> dict[str, bytes]:
    """The files that `Model.save` wrote, out of a logged MLflow model."""
    prefix, files = f"data/{_ENSEMBLE}/", download_mlflow_model(model_id)
    return {name.removeprefix(prefix): content for name, content in files.items() if name.startswith(prefix)}


def load_logged_model(model_id: str) -> Model | Learner:
    with tempfile.TemporaryDirectory() as scratch:
        write_files(Path(scratch), download_model(model_id))
        return load_predictor(scratch)


def load_model_uri(uri: str) -> Model | Learner:
    """Load an ensemble from a `models:/` or `runs:/` address, running none of the code that it carries."""
    store = open_existing_store()
    with store.in_use(), tempfile.TemporaryDirectory() as scratch:
        try:
            if not mlflow.artifacts.list_artifacts(uri):
                raise store.missing_files(uri, "Otherwise check the address, or register the model again.")
            folder = mlflow.artifacts.download_artifacts(uri, dst_path=scratch)
        except STORE_ERRORS as error:
            if refusal := store.refusal(error):
                raise refusal from None
            registered = ", ".join(model.name for model in store.client.search_registered_models()) or "none"
            raise InputError(
                f"Cannot fetch {uri} from {store}: {brief(error)}\nRegistered models: {registered}. "
                "Add one with `shiftprune register --name NAME`, and ask for models:/NAME@champion."
            ) from None
        return load_predictor(folder)


@contextmanager
def _pyfunc_arguments(model: Model | Learner) -> Iterator[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings():
        # We give no input example, because it would put rows of the user's data in the model.
        warnings.filterwarnings("ignore", ".*An input example was not provided")
        ensemble, archive = Path(scratch, _ENSEMBLE), Path(scratch, shiftprune_model_loader.CODE_ARCHIVE)
        model.save(ensemble)
        archive.write_bytes(_code_archive())
        yield {
            "loader_module": Path(shiftprune_model_loader.__file__).stem,
            "data_path": str(ensemble),
            "code_paths": [shiftprune_model_loader.__file__, str(archive)],
            "pip_requirements": [f"{name}=={version(name)}" for name in ("mlflow", *model.requirements())],
            # MLflow would otherwise copy the lock file of the uv project in the working directory.
            "uv_project_path": scratch,
            "model_config": {"output": shiftprune_model_loader.WHOLE_TABLE},
            "signature": _signature(model),
            "metadata": {
                "columns": {column.name: column.kind for column in model.encoder.columns},
                READS_OWN_INPUTS: not _needs_typed_requests(model),
            },
        }


@functools.cache
def _code_archive() -> bytes:
    package = Path(__file__).parents[1]
    sources = [source for part in _PARTS_THAT_PREDICT for source in sorted((package / part).rglob("*.py"))]
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for source in (package / "__init__.py", package / "moved.py", *sources):
            archive.write(source, source.relative_to(package.parent))
    return content.getvalue()


def _signature(model: Model | Learner) -> ModelSignature:
    answer = model.target.prediction_table(np.zeros((1, *model.target.shape)))
    label_type = _LABEL_TYPES.get(type(answer["prediction"].tolist()[0]), "string")
    outputs = Schema([ColSpec(label_type if name == "prediction" else "double", name) for name in answer])
    inputs = column_schema(model.encoder.columns, required=not _needs_typed_requests(model))
    return ModelSignature(inputs, outputs)


def _needs_typed_requests(model: Model | Learner) -> bool:
    """Unless it goes by the declared types, the server reads `007` and `7` in a CSV as one number."""
    return any(_collide_as_numbers(column.levels + column.lookalikes) for column in model.encoder.columns)


def _collide_as_numbers(levels: tuple[str, ...]) -> bool:
    return not pd.to_numeric(pd.Series(levels, dtype=object), errors="coerce").dropna().is_unique
