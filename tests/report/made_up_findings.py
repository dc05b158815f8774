"""Findings with known answers: every method ranks rows by the same signal, blurred by its own noise."""

import functools
import itertools

import numpy as np
import pandas as pd

from shiftprune.evaluation import evaluate
from shiftprune.report import RESULT_COLUMNS

NOISE = {
    "pruned": 0.3,
    "refined": 0.2,
    "xgboost": 0.3,
    "full_pool": 1.0,
    "validation_auc": 1.5,
    "random": 2.5,
}
PROXY = "oob/calibrated_brier"


@functools.cache
def _evaluation(dataset, split, seed, method, scale):
    rows = np.random.default_rng(list(f"{dataset}{split}".encode()))
    signal = rows.normal(size=1200)
    labels = signal + rows.normal(size=len(signal)) > 0.3
    noise = np.random.default_rng([seed, *method.encode()]).normal(size=len(signal))
    found = evaluate(labels, 1 / (1 + np.exp(-signal - scale * NOISE[method] * noise)))
    found.metrics["predict_seconds"] = 0.004
    return found


def results(
    datasets=("insurance",),
    seeds=(0,),
    methods=tuple(NOISE),
    sizes=("100",),
    shares=((0.3, 0.3),),
    splits=("validation", "id_test", "ood_test"),
    **overrides,
):
    """A grid in which, as in a real one, the baselines are shared by the cells that they do not depend on."""
    rows = {}
    for dataset, seed, method, size, share, split in itertools.product(
        datasets, seeds, methods, sizes, shares, splits
    ):
        size = "" if method in ("xgboost", "full_pool") else size
        pool = "" if method == "xgboost" else f"max_feature_share={share[1]}, max_row_share={share[0]}"
        n_trees = int(size) if size.isdecimal() else 500
        evaluation = _evaluation(dataset, split, seed, method, (100 / n_trees) ** 0.2)
        run_id = f"{dataset}/{seed}/{method}/{size}/{pool}"
        rows[run_id, split] = {
            **evaluation.metrics,
            "dataset": dataset,
            "seed": seed,
            "method": method,
            "proxy": {"pruned": PROXY, "refined": PROXY, "validation_auc": "validation/auc"}.get(method, ""),
            "size": n_trees,
            "sees": "source",
            "split": split,
            "seconds": 2.5,
            "file_bytes": 4000 * n_trees,
            "asked_size": size,
            "pool": pool,
            "max_row_share": share[0] if pool else np.nan,
            "max_feature_share": share[1] if pool else np.nan,
            "screened": "",
            "screened_rank": 0,
            "run_id": run_id,
            "search": "",
            "setting": "",
            "shift": "region = south",
            "evaluation": evaluation,
            **overrides,
        }
    return pd.DataFrame(rows.values(), columns=[*RESULT_COLUMNS, "evaluation"])
