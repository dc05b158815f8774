"""What swaps and generations add to greedy selection, for each family of proxies.

    python -m benchmarks.evolution

The test splits are dropped on loading. The tasks are the suite's, so it needs `pip install --group suite`.
"""

import argparse
import sys
import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from optuna.study import MaxTrialsCallback
from sklearn.metrics import roc_auc_score

import shiftprune as sp
from benchmarks import markdown
from benchmarks.suite.binary import BINARY
from benchmarks.suite.preparing import RECIPES
from benchmarks.suite.recipe import table_options
from shiftprune.finishing.building import build_model
from shiftprune.proxies import PoolViews, as_proxy
from shiftprune.proxies.scorer import random_ensembles
from shiftprune.study import greedy_ensemble

TASKS = ["support", "supreme_court", "online_shoppers"]
FAMILIES = {
    "Calibrated log loss": "oob/calibrated_log_loss",
    "AUC": "oob/auc",
    "Worst group": "oob/brier/kmeans5/worst",
    "Calibration": "oob/ece10",
    "Diversity": "oob/variance",
    "Pair": "oob/brier+oob/ece10",
}
_RANDOM_ENSEMBLES = 200


class Stage(NamedTuple):
    name: str
    members: np.ndarray
    cpu_seconds: float


def stages(
    pool: sp.Pool, task: sp.Task, proxy: str, size: int, seed: int, generations: int
) -> Iterator[Stage]:
    """The best ensemble after each stage. The seconds include the stages that lead to it."""
    started = time.process_time()
    yield Stage("Greedy", greedy_ensemble(pool, task, proxy, size, seed), time.process_time() - started)
    for name, tabu in (("Improving swaps", False), ("Tabu swaps", True)):
        started = time.process_time()
        study = sp.create_study(pool, task, proxy=proxy, size=size, seed=seed, tabu=tabu)
        first = study.ask()
        # The first generation is the start, followed by its mutants.
        yield Stage(name, first.ensembles[0], time.process_time() - started)
        study.tell(first)
        is_closed = as_proxy(proxy).bind(PoolViews.of(pool, task), size).squared_error is not None
        if tabu or is_closed:
            study.optimize(callbacks=[MaxTrialsCallback(generations)])
            yield Stage(f"{name}, then until stalled", study.best_ensemble, time.process_time() - started)
        study.optimize(generations - study.n_generations)
        yield Stage(f"{name}, then generations", study.best_ensemble, time.process_time() - started)
        if is_closed:
            return


def measure(pool: sp.Pool, task: sp.Task, proxy: str, size: int, seed: int, generations: int) -> pd.DataFrame:
    """A row for each stage. `gain` is over greedy, as a share of greedy's own gain over random ensembles."""
    scorer, shifted = as_proxy(proxy).bind(PoolViews.of(pool, task), size), task.splits["ood_validation"]
    chance = scorer(random_ensembles(len(pool), _RANDOM_ENSEMBLES, size, np.random.default_rng(seed))).mean()
    found = list(stages(pool, task, proxy, size, seed, generations))
    values = scorer(np.array([stage.members for stage in found]))
    aucs = np.array(
        [
            roc_auc_score(
                shifted.labels,
                build_model(pool, task, np.sort(stage.members)).predict_proba(shifted.frame)[:, 1],
            )
            for stage in found
        ]
    )
    return pd.DataFrame(
        {
            "stage": [stage.name for stage in found],
            "value": values,
            "gain": (values - values[0]) / (values[0] - chance),
            "replaced": [len(np.setdiff1d(stage.members, found[0].members)) for stage in found],
            "auc": aucs,
            "auc_change": aucs - aucs[0],
            "cpu_seconds": [stage.cpu_seconds for stage in found],
        }
    )


def summary(results: pd.DataFrame) -> str:
    """Means over tasks and seeds, as Markdown."""
    rows = []
    for (family, stage), runs in results.groupby(["family", "stage"], sort=False):
        mean, change = runs.mean(numeric_only=True), runs["auc_change"]
        if stage == "Greedy":
            cells = [family, stage, f"{mean['value']:.5f}", "", "", f"{mean['auc']:.4f}", ""]
        else:
            cells = ["", stage, f"{mean['value']:.5f}", f"{mean['gain']:z.1%}", f"{mean['replaced']:.1f}"]
            cells += [
                f"{mean['auc']:.4f}",
                f"{change.mean():+.4f} ({change.min():+.4f}, {change.max():+.4f})",
            ]
        rows.append([*cells, f"{mean['cpu_seconds']:.1f}"])
    header = ["Proxy", "Stage", "Value", "Gain", "Replaced", "AUC", "Change (least, most)", "CPU seconds"]
    return markdown.table(header, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--tasks", nargs="+", default=TASKS, choices=[recipe.name for recipe in BINARY])
    parser.add_argument("--trees", type=int, default=1000)
    parser.add_argument("--size", type=int, default=100)
    parser.add_argument("--generations", type=int, default=1000)
    parser.add_argument("--seeds", type=int, default=1)
    options = parser.parse_args()
    results = []
    for name in options.tasks:
        table = RECIPES[name].make()
        task = sp.Task.from_frame(table, name=name, **table_options(table)).without_tests()
        for seed in range(options.seeds):
            pool = sp.grow_pool(task, options.trees, seed=seed)
            for family, proxy in FAMILIES.items():
                found = measure(pool, task, proxy, options.size, seed, options.generations)
                results.append(found.assign(family=family, task=name, seed=seed))
                results[-1].to_csv(sys.stderr, header=len(results) == 1, index=False)
    print(summary(pd.concat(results)))


if __name__ == "__main__":
    main()
