# /// script
# requires-python = ">=3.11"
# dependencies = [
#     "anchorboosting==0.4.0",
#     "autogluon.tabular[fastai,tabm]==1.6.3",
#     "catboost==1.2.10",
#     "lightgbm==4.7.0",
#     "pyarrow==24.0.0",
#     "torch==2.13.0",
#     "xgboost-cpu==3.2.0; sys_platform != 'darwin'",
#     "xgboost==3.2.0; sys_platform == 'darwin'",
# ]
# ///
"""Fit a peer on exported splits. AutoGluon needs an older pandas, so this runs in an environment of its own.

    uv run benchmarks/suite/peers.py PEER SPLITS OUT --tasks TASK...

It reads SPLITS/TASK/task.json (`kind`) and SPLIT.parquet: the features, `label`, and any `domain`.
It writes OUT/TASK/seed-N.parquet (`split`, `label`, and a `prediction` of the number, the positive class or
each class), and then OUT/TASK/seed-N.json. A fit whose JSON file exists is skipped, so an interrupted run
can be repeated.
"""

import argparse
import functools
import json
import os
import tempfile
import time
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

PREDICTED_SPLITS = ("validation", "id_test", "ood_validation", "ood_test")
# AutoGluon has no seed of its own, so each family is given one, under its own name for it.
SEED_NAMES = {
    **dict.fromkeys(["GBM", "XGB"], "seed"),
    **dict.fromkeys(["CAT", "FASTAI"], "random_seed"),
    **dict.fromkeys(["RF", "XT", "TABM"], "random_state"),
    "NN_TORCH": "seed_value",
}
# AutoGluon weighs its models by the figure that the suite compares.
METRICS = {"binary": "roc_auc", "multiclass": "roc_auc_ovr", "regression": "r2"}
GAMMAS = (1, 2, 4, 8, 16)
ANCHOR_ROUNDS = (25, 50, 100, 200, 400, 700, 1000)


class Task(NamedTuple):
    folder: Path
    kind: str

    def rows(self, split: str) -> tuple:
        """The features, the labels, and the domains or None."""
        import pandas as pd

        rows = pd.read_parquet(self.folder / f"{split}.parquet")
        return rows.drop(columns=["label", "domain"], errors="ignore"), rows["label"], rows.get("domain")


def fit_autogluon(task: Task, seed: int, options: argparse.Namespace) -> tuple[dict, dict]:
    """The default preset with both its neural networks, or for `tabm` that model alone."""
    from autogluon.tabular import TabularPredictor
    from autogluon.tabular.configs.hyperparameter_configs import get_hyperparameter_config

    families = {"TABM": {}} if options.peer == "tabm" else get_hyperparameter_config("default")
    models = {
        family: [each | {SEED_NAMES[family]: seed} for each in (own if isinstance(own, list) else [own])]
        for family, own in families.items()
        if not (options.no_networks and family in ("FASTAI", "NN_TORCH"))
    }
    train, validation = (X.assign(label=y) for X, y, _ in map(task.rows, ("train", "validation")))
    with tempfile.TemporaryDirectory(prefix="autogluon-") as folder:
        predictor = TabularPredictor(
            "label",
            problem_type=task.kind,
            eval_metric=METRICS[task.kind],
            path=f"{folder}/predictor",
            learner_kwargs={"label_count_threshold": 1},
        )
        started = time.perf_counter()
        predictor.fit(
            train,
            tuning_data=validation,
            hyperparameters=models,
            time_limit=options.time_limit,
            num_cpus=options.cpus,
            num_gpus=0,
            # For two classes it stops by log loss of its own accord. Several AUCs a round would be very slow.
            ag_args_fit={"stopping_metric": "log_loss"} if task.kind == "multiclass" else None,
            raise_on_model_failure=True,
        )
        record = {
            "fit_seconds": time.perf_counter() - started,
            "version": version("autogluon.tabular"),
            "metric": METRICS[task.kind],
            "time_limit": options.time_limit,
            "seconds_by_model": predictor.leaderboard().set_index("model")["fit_time_marginal"].to_dict(),
        }
        # The size is that of what a user would deploy: the best model and those that it draws on.
        predictor.delete_models(models_to_keep="best", dry_run=False)
        predictor.save_space()
        record["model_bytes"] = predictor.disk_usage()
        record["models"] = {name: predictor.model_hyperparameters(name) for name in predictor.model_names()}

        def predict(split: str):
            if task.kind == "regression":
                return predictor.predict(task.rows(split)[0]).to_numpy()
            by_class = predictor.predict_proba(task.rows(split)[0]).sort_index(axis=1).to_numpy()
            return by_class[:, 1] if task.kind == "binary" else by_class

        return {split: predict(split) for split in PREDICTED_SPLITS}, record


@functools.cache
def fit_anchor_booster(task: Task) -> tuple[dict, dict]:
    """With the source domains as anchors, and the trees that its authors advise. It draws nothing at random.

    Source rows always favour no penalty, so gamma is chosen on the labels of `ood_validation`, which no other
    method sees. The number of rounds is chosen on `validation`.
    """
    import numpy as np
    import pandas as pd
    from anchorboosting import AnchorBooster
    from sklearn.metrics import log_loss, mean_squared_error, r2_score, roc_auc_score

    train, labels, domains = task.rows("train")
    levels = {name: values.cat.categories for name, values in train.select_dtypes("category").items()}

    def matrix(rows: pd.DataFrame) -> np.ndarray:
        # LightGBM takes the code -1, of a new level, as missing.
        codes = {name: known.get_indexer(rows[name].astype(object)) for name, known in levels.items()}
        return rows.assign(**codes).apply(pd.to_numeric).to_numpy(float)

    held_out = {split: (matrix(task.rows(split)[0]), task.rows(split)[1]) for split in PREDICTED_SPLITS}
    loss, score = (log_loss, roc_auc_score) if task.kind == "binary" else (mean_squared_error, r2_score)
    # Its least gain of a split suits labels that spread by about 1.
    unit = 1.0 if task.kind == "binary" else labels.std()

    def fit(gamma: float) -> tuple[dict, dict]:
        booster = AnchorBooster(
            gamma, num_boost_round=max(ANCHOR_ROUNDS), objective=task.kind, max_depth=3, min_gain_to_split=0.1
        )
        booster.params["verbose"] = -1
        anchors, categories = pd.factorize(domains)[0], list(map(train.columns.get_loc, levels))
        booster.fit(matrix(train), labels.to_numpy() / unit, anchors, categories)

        def predict(split: str, rounds: int) -> np.ndarray:
            return unit * booster.predict(held_out[split][0], num_iteration=rounds)

        rounds = min(ANCHOR_ROUNDS, key=lambda n: loss(held_out["validation"][1], predict("validation", n)))
        return {split: predict(split, rounds) for split in held_out}, {"gamma": gamma, "rounds": rounds}

    fits = list(map(fit, GAMMAS))
    scores = [score(held_out["ood_validation"][1], found["ood_validation"]) for found, _ in fits]
    predictions, record = fits[int(np.argmax(scores))]
    about = {"version": version("anchorboosting"), "sees": "target_labels"}
    return predictions, record | about | {"by_gamma": dict(zip(GAMMAS, scores, strict=True))}


def fit_and_write(task: Task, seed: int, options: argparse.Namespace, record_path: Path) -> str:
    import pandas as pd

    started, cpu_started = time.perf_counter(), time.process_time()
    if options.peer != "anchorboosting":
        predictions, record = fit_autogluon(task, seed, options)
    elif task.kind == "multiclass":
        return "left out, since anchorboosting takes two classes or a number"
    elif (domains := task.rows("train")[2]) is None or domains.nunique() < 2:
        return "left out, since its source rows are of one domain"
    else:
        predictions, record = fit_anchor_booster(task)
    costs = {"seconds": time.perf_counter() - started, "cpu_seconds": time.process_time() - cpu_started}
    rows = pd.concat(
        pd.DataFrame({"split": split, "label": task.rows(split)[1], "prediction": values.tolist()})
        for split, values in predictions.items()
    )
    record_path.parent.mkdir(parents=True, exist_ok=True)
    rows.to_parquet(record_path.with_suffix(".parquet"), index=False)
    partial = record_path.with_suffix(".partial")
    partial.write_text(json.dumps({"peer": options.peer, **costs, **record}, indent=2, default=str))
    partial.replace(record_path)
    return f"{costs['cpu_seconds']:.0f} CPU seconds"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("peer", choices=["autogluon", "tabm", "anchorboosting"])
    parser.add_argument("splits", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--tasks", nargs="+", required=True)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--cpus", type=int, default=1)
    parser.add_argument("--time-limit", type=float)
    parser.add_argument("--no-networks", action="store_true", help="leave them out of AutoGluon")
    options = parser.parse_args()
    # The libraries read this as they load, so they are imported later.
    os.environ["OMP_NUM_THREADS"] = str(options.cpus)
    for seed in options.seeds:
        for name in options.tasks:
            record_path, folder = options.out / name / f"seed-{seed}.json", options.splits / name
            if not record_path.exists():
                task = Task(folder, json.loads((folder / "task.json").read_text())["kind"])
                print(f"{name}, seed {seed}: {fit_and_write(task, seed, options, record_path)}", flush=True)
            elif (other := json.loads(record_path.read_text()).get("peer")) != options.peer:
                parser.error(f"{record_path} is a fit of {other or 'another peer'}. Name another folder.")


if __name__ == "__main__":
    main()
