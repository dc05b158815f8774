"""Read each method's evaluations: ours from MLflow, and the peers' from their predictions."""

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import mlflow
import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException

from shiftprune.evaluation import Evaluation, evaluate, is_held_out
from shiftprune.runtime.errors import InputError
from shiftprune.targets import Answers
from shiftprune.targets.metrics.numbers import evaluate_numbers
from shiftprune.tracking import EVALUATION_FILE


class Fit(NamedTuple):
    method: str
    task: str
    seed: int


# For each fit, its evaluation on each split.
Scores = dict[Fit, dict[str, Evaluation]]


def read_runs(outs: Sequence[Path], store_uris: Sequence[str] = ()) -> Scores:
    """The runs that these `--out` folders list. Where two folders have the same fit, the later counts."""
    stores = [_open_store(uri) for uri in store_uris or [mlflow.get_tracking_uri()]]
    run_ids = {fit: run_id for out in outs for fit, run_id in _listed_runs(out / "results.csv").items()}
    return {fit: _stored_evaluations(run_id, stores) for fit, run_id in run_ids.items()}


def read_peer(folder: Path, ours: Scores) -> Scores:
    """A peer's finished fits, for the tasks and seeds that we ran."""
    scores: Scores = {}
    for (task, seed), beside in {(fit.task, fit.seed): splits for fit, splits in ours.items()}.items():
        path = folder / task / f"seed-{seed}.parquet"
        if not path.with_suffix(".json").exists():
            continue
        record = json.loads(path.with_suffix(".json").read_bytes())
        splits = dict(iter(pd.read_parquet(path).groupby("split")))
        if any(len(splits.get(name, ())) != each.metrics["n_rows"] for name, each in beside.items()):
            raise InputError(f"{path} has other rows than our runs of {task}. Fit the peer again.")
        scores[Fit(record["peer"], task, seed)] = {
            name: _evaluated(splits[name], each.headline)
            for name, each in beside.items()
            if is_held_out(name, record.get("sees", "source"))
        }
    if not scores:
        raise InputError(f"{folder} holds no fit of these tasks and seeds. Leave it out of --peers.")
    return scores


def _evaluated(rows: pd.DataFrame, headline: str) -> Evaluation:
    labels, predictions = rows["label"].to_numpy(), np.array(rows["prediction"].tolist())
    return (
        evaluate(labels, predictions) if headline == "auc" else evaluate_numbers(labels, Answers(predictions))
    )


def _listed_runs(path: Path) -> dict[Fit, str]:
    if not path.is_file():
        raise InputError(f"{path} does not exist. Name the folder that `shiftprune run --out` wrote.")
    runs = pd.read_csv(path, dtype={"dataset": str, "run_id": str}).drop_duplicates("run_id")
    if len(repeated := runs[runs.duplicated(["method", "dataset", "seed"])]):
        raise InputError(
            f"{path} has several variants of {repeated['method'].iloc[0]}. Run one proxy, size and pool."
        )
    if "split_seed" in runs and runs["split_seed"].any():
        raise InputError(f"{path} has other splits than the suite's. Leave out resplit and split_seed.")
    return {Fit(run.method, run.dataset, run.seed): run.run_id for run in runs.itertuples()}


def _open_store(uri: str) -> mlflow.MlflowClient:
    # MLflow would make a new, empty store.
    if uri.startswith("sqlite:///") and not Path(uri.removeprefix("sqlite:///")).exists():
        raise InputError(f"There is no MLflow store at {uri}. Name the runs' store with --store.")
    return mlflow.MlflowClient(uri)


def _stored_evaluations(run_id: str, stores: Sequence[mlflow.MlflowClient]) -> dict[str, Evaluation]:
    for store in stores:
        try:
            store.get_run(run_id)
        except MlflowException as error:
            if error.error_code == "RESOURCE_DOES_NOT_EXIST":
                continue
            raise
        with tempfile.TemporaryDirectory() as scratch:
            stored = json.loads(Path(store.download_artifacts(run_id, EVALUATION_FILE, scratch)).read_bytes())
        return {split: Evaluation.from_dict(values) for split, values in stored["splits"].items()}
    raise InputError(f"The run {run_id} is not in the MLflow store. Name each store with --store.")
