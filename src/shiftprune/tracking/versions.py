"""What a registered version shows in the MLflow UI."""

import json
from pathlib import Path

from mlflow.entities import Run
from mlflow.utils.mlflow_tags import MLFLOW_MODEL_VERSIONS

from shiftprune.evaluation import EVALUATED_SPLITS
from shiftprune.report import Headline, headline_of
from shiftprune.tracking.store import KIND_TAG, Store
from shiftprune.tracking.uses import USED_MODEL_TAG, USED_VERSION_TAG

# A refit has the parameter `scores`, with this value.
HELD_OUT = "of the held-out fits"
_PARAMS = ("dataset", "shift", "method", "proxy", "sees", "scores")
# What `adapt` and `threshold` log.
_DERIVED_METRICS = {
    "threshold": "Threshold",
    **{
        f"{stage}_{key}": f"{name} {when}"
        for key, name in {"auc": "AUC", "log_loss": "Log loss", "r2": "R²", "rmse": "RMSE"}.items()
        for stage, when in {
            "before": "of the parent",
            "cross_validated": "after adapting, cross-validated",
        }.items()
    },
    "auc": "AUC",
    "recall": "Recall",
    "precision": "Precision",
    "alert_rate": "Alert rate",
}


def version_tags(run: Run) -> dict[str, str]:
    params, metrics = run.data.params, run.data.metrics
    scores = [f"{split}_{headline_of_run(run).key}" for split in ("id_test", "ood_test", "backtest_mean")]
    return {
        **{name: params[name] for name in _PARAMS if name in params},
        **{name: f"{metrics[name]:.4f}" for name in scores if name in metrics},
    }


def version_description(run: Run) -> str:
    """The scores, as a Markdown list. It holds no text of the user's."""
    metrics, key = run.data.metrics, headline_of_run(run).key
    lines = [f"{headline_of_run(run).name}, with its 95% interval:", ""]
    for split in reversed(EVALUATED_SPLITS):
        if f"{split}_{key}" in metrics:
            value, low, high = (metrics[f"{split}_{key}{end}"] for end in ("", "_low", "_high"))
            n_rows = metrics[f"{split}_n_rows"]
            lines.append(f"- `{split}`: {value:.4f} ({low:.4f} to {high:.4f}) on {n_rows:,.0f} rows")
    if f"backtest_mean_{key}" in metrics:
        mean, low, high, worst = (
            metrics[f"backtest_{name}_{key}"] for name in ("mean", "low", "high", "worst")
        )
        lines.append(
            f"- across the folds: {mean:.4f} ({low:.4f} to {high:.4f}), and {worst:.4f} in the worst"
        )
    return "\n".join([*lines, "", refit_in_words(run)] if "scores" in run.data.params else lines)


def derived_tags(run: Run) -> dict[str, str]:
    """Of a version that `adapt` or `threshold` made from another model."""
    tags, params, metrics = run.data.tags, run.data.params, run.data.metrics
    found = {
        "made_by": tags[KIND_TAG],
        "parent": tags.get(USED_VERSION_TAG) or tags.get(USED_MODEL_TAG),
        "parent_run": params.get("model_run"),
        "rows": Path(params.get("file", "")).name,
        "goal": params.get("goal"),
        **{name: f"{metrics[name]:.4g}" for name in _DERIVED_METRICS if name in metrics},
    }
    return {name: value for name, value in found.items() if value}


def derived_description(run: Run) -> str:
    """Like `version_description`. The names of the parent and the file are the user's, so they are tags."""
    params, metrics = run.data.params, run.data.metrics
    parent = f" from version {params['model_version']}" if "model_version" in params else ""
    n_rows = f"{metrics['n_rows']:,.0f} " if "n_rows" in metrics else ""
    lines = [f"- {name}: {metrics[key]:.4g}" for key, name in _DERIVED_METRICS.items() if key in metrics]
    return "\n".join(
        [f"Made by `shiftprune {run.data.tags[KIND_TAG]}`{parent}, on {n_rows}labelled rows:", "", *lines]
    )


def refit_in_words(run: Run) -> str:
    fitted, calibrating = (run.data.metrics[f"n_{split}_rows"] for split in ("train", "validation"))
    return (
        f"It was refitted on all {fitted + calibrating:,.0f} labelled rows, of which {calibrating:,.0f} "
        f"serve as validation. None is left to test it, so its scores are those {HELD_OUT}."
    )


def link_version(store: Store, model_id: str, name: str, version: str) -> None:
    """Name the version on the logged model's page. A server does that itself, and a database does not."""
    linked = json.loads(store.client.get_logged_model(model_id).tags.get(MLFLOW_MODEL_VERSIONS, "[]"))
    if not any((each["name"], str(each["version"])) == (name, version) for each in linked):
        linked.append({"name": name, "version": version})
        store.client.set_logged_model_tags(model_id, {MLFLOW_MODEL_VERSIONS: json.dumps(linked)})


def headline_of_run(run: Run) -> Headline:
    return headline_of(*(name.rpartition("_")[2] for name in run.data.metrics))
