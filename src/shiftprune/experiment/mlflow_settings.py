"""How MLflow behaves while a command runs. A variable that the user has set is left as it is."""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from shiftprune.runtime.environment import environment

_DEFAULTS = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_LOGGING_LEVEL": "CRITICAL",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    # MLflow's own retries last minutes. Results wait on disk, so giving up early loses nothing.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1",
}


@contextmanager
def mlflow_settings() -> Iterator[None]:
    settings = {
        name: os.environ.get(name) or value for name, value in (_DEFAULTS | _store_defaults()).items()
    }
    with environment(**settings), ExitStack() as undo:
        # MLflow reads its logging level on import, which may already have happened.
        logger = logging.getLogger("mlflow")
        undo.callback(logger.setLevel, logger.level)
        logger.setLevel(settings["MLFLOW_LOGGING_LEVEL"].upper())
        yield


def _store_defaults() -> dict[str, str]:
    """MLflow refuses a file store unless told otherwise, yet picks one if it finds it in ./mlruns."""
    if uri := os.environ.get("MLFLOW_TRACKING_URI"):
        # To MLflow any path is a file store, even a mistyped address such as 127.0.0.1:5000.
        is_file_store = uri.startswith("file:") or ("://" not in uri and any(Path(uri).glob("*/meta.yaml")))
        return {"MLFLOW_ALLOW_FILE_STORE": "true"} if is_file_store else {}
    wants_file_store = os.environ.get("MLFLOW_ALLOW_FILE_STORE", "").lower() in ("true", "1")
    if wants_file_store or not any(Path().glob("mlruns/*/meta.yaml")):
        return {}
    from shiftprune.tracking import sqlite_uri

    return {"MLFLOW_TRACKING_URI": sqlite_uri(Path("mlflow.db"))}
