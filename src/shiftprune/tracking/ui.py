"""A link to one experiment's runs. By default the MLflow UI opens on its GenAI pages and shows no metric."""

import json
import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlparse

from mlflow.entities import Run
from mlflow.exceptions import MlflowException

from shiftprune.tracking.local_store import has_file_store
from shiftprune.tracking.store import PARENT_TAG, Store

_DEFAULT_ADDRESS = "http://127.0.0.1:5000"
_CLASSIC = "workflowType=machine_learning"
_LONGEST_VIEW_NAME = 80
_NAME_COLUMN = "attributes.`Run Name`"
_KIND_TAG = "mlflow.experimentKind"


def save_view(store: Store, parent: Run, metrics: Sequence[str], params: Sequence[str]) -> None:
    """Store the view that `ui_link` opens: this experiment's runs alone, sorted by the first of `metrics`."""
    run = parent.info
    columns = [*(f"metrics.`{name}`" for name in metrics), *(f"params.`{name}`" for name in params)]
    state = {
        "searchFilter": f"tags.`{PARENT_TAG}` = '{run.run_id}'",
        "orderByKey": columns[0],
        "orderByAsc": False,
        "selectedColumns": columns,
        "columnOrder": [_NAME_COLUMN, "runDateAndNestInfo", *columns],
        "columnWidths": {
            _NAME_COLUMN: 280,
            "params.`shift`": 160,
            **dict.fromkeys(columns[: len(metrics) - 1], 150),
        },
        "runsHiddenMode": "FIRST_20_RUNS",
        "compareRunSections": [
            {"uuid": "main", "name": "Main metrics", "display": True, "isReordered": True}
        ],
        "compareRunCharts": _charts(metrics),
        "isAccordionReordered": True,
    }
    view = {
        "name": run.run_name[:_LONGEST_VIEW_NAME],
        "createdAt": run.start_time,
        "state": json.dumps(state),
    }
    # When two processes insert a tag at once, one fails. Both write the same value, so that is harmless.
    with suppress(MlflowException):
        if _KIND_TAG not in store.client.get_experiment(run.experiment_id).tags:
            store.client.set_experiment_tag(run.experiment_id, _KIND_TAG, "custom_model_development")
    with suppress(MlflowException):
        store.client.set_experiment_tag(
            run.experiment_id, f"mlflow.sharedViewState.{run.run_id}", json.dumps(view)
        )


def ui_command(store: Store) -> str | None:
    """The command that serves the UI, unless the store is a server and has one."""
    is_server = store.uri.startswith(("http://", "https://"))
    return (
        None if is_server else f"{_variables(store)}mlflow ui --backend-store-uri {shlex.quote(str(store))}"
    )


def serve_command(store: Store, model_uri: str) -> str:
    return f"{_variables(store)}mlflow models serve -m {shlex.quote(model_uri)} --env-manager local"


def ui_link(store: Store, experiment_id: str, run_id: str) -> str:
    return f"{_runs_page(store, experiment_id)}?{_CLASSIC}&viewStateShareKey={run_id}"


def run_link(store: Store, experiment_id: str, run_id: str) -> str:
    """To one run's own page."""
    return f"{_runs_page(store, experiment_id)}/{run_id}?{_CLASSIC}"


def _runs_page(store: Store, experiment_id: str) -> str:
    address = _DEFAULT_ADDRESS if ui_command(store) else str(store).rstrip("/")
    return f"{address}/#/experiments/{experiment_id}/runs"


def _charts(metrics: Sequence[str]) -> list[dict[str, Any]]:
    # Bars start at zero and hide small differences, so a scatter of the first two metrics comes first.
    x, y = ({"type": "METRIC", "key": name} for name in metrics[:2])
    charts: list[dict[str, Any]] = [
        {"type": "SCATTER", "xaxis": x, "yaxis": y},
        *({"type": "BAR", "metricKey": name} for name in metrics),
    ]
    return [{"uuid": f"main{at}", "metricSectionId": "main", **chart} for at, chart in enumerate(charts)]


def _variables(store: Store) -> str:
    """What MLflow's own commands must be told where there is a file store, which they refuse by default."""
    if store.database and has_file_store(Path()):
        return f"MLFLOW_TRACKING_URI={shlex.quote(store.uri)} "
    is_file_store = urlparse(store.uri).scheme in ("", "file") and store.uri != "databricks"
    return "MLFLOW_ALLOW_FILE_STORE=true " if is_file_store else ""
