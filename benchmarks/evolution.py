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
from shiftprune.report.results.across_datasets import lead_tests
from shiftprune.study import greedy_ensemble

TASKS = [recipe.name for recipe in BINARY]
FAMILIES = {
    "Calibrated log loss": "oob/calibrated_log_loss",
    "AUC": "oob/auc",
    "Worst group": "oob/brier/kmeans5/worst",
    "Calibration": "oob/ece10",
    "Diversity": "oob/variance",
    "Pair": "oob/brier+oob/ece10",
}
_RANDOM_ENSEMBLES = 200
_SHOWN_STAGES = [
    "Improving swaps",
    "Improving swaps, then generations",
    "Tabu swaps",
    "Tabu swaps, then generations",
]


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
    """Means over tasks and seeds, as Markdown: each stage's gain, and its change of AUC from greedy."""
    means = results.groupby(["family", "stage"], sort=False)[["gain", "auc_change"]].mean()
    cells = means.apply(lambda mean: f"{mean['gain']:z.1%}, {mean['auc_change']:+z.4f}", axis="columns")
    rows = (
        [family, *(cells.get((family, stage), "") for stage in _SHOWN_STAGES)]
        for family in results["family"].unique()
    )
    return markdown.table(["Proxy", *_SHOWN_STAGES], rows)


def tabu_lead(results: pd.DataFrame) -> str:
    """With the task as the unit, as the mean over seeds and over the proxies that have tabu swaps."""
    aucs = results.pivot_table("auc", ["task", "family"], "stage")
    leads = (aucs["Tabu swaps"] - aucs["Improving swaps"]).groupby("task").mean()
    return "".join(
        f"Tabu less improving swaps, in AUC: {lead.difference:+.4f} ({lead.difference_low:+.4f}, "
        f"{lead.difference_high:+.4f}), ahead on {lead.wins} of {lead.n_datasets} tasks."
        for lead in lead_tests({"Improving swaps": leads.tolist()}).itertuples()
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--tasks", nargs="+", default=TASKS, choices=TASKS)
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
    print(summary(pd.concat(results)), tabu_lead(pd.concat(results)), sep="\n\n")


if __name__ == "__main__":
    main()
