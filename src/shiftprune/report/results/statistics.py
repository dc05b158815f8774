"""From single runs to means over seeds and datasets, and to paired differences."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from shiftprune.baselines import BASELINES, REFITTED
from shiftprune.evaluation import estimate, is_held_out, paired_difference
from shiftprune.report.parts.headlines import ALL_DATASETS, headline_in
from shiftprune.report.results.published import paper_name
from shiftprune.targets.metrics.bootstrap import CONFIDENCE

OURS = ("distilled", "pruned", "refined", "adapted", "rules")
BOOSTERS = ("xgboost", "catboost", "lightgbm", REFITTED)
# In a backtest, the model that is neither adapted nor retrained.
FROZEN = "frozen"
# These baselines are fitted for each proxy, and compared only with our models of that proxy.
SAME_PROXY = [name for name, baseline in BASELINES.items() if "proxy" in baseline.needs]
# Runs that agree on these differ only in dataset and seed, so they may be averaged.
VARIANT = ["label", "method", "sees", "asked_size", "pool"]
_COSTS = ["size", "seconds", "file_bytes"]
_IDENTITY = ["dataset", "seed", *VARIANT, "proxy", "split", "run_id"]
_DIFFERENCE = ["baseline", "baseline_run_id", "difference", "difference_low", "difference_high", "metric"]


def labelled(results: pd.DataFrame) -> pd.DataFrame:
    """Add each row's `label`, and put `distilled` and then our other methods first."""
    # Release 0.1.0 stored scores on rows that a method had seen.
    fair = results.loc[list(map(is_held_out, results["split"], results["sees"]))]
    rows = fair.assign(label=[_label(row) for row in fair.itertuples()])
    return rows.sort_values(
        "method", key=lambda methods: 2 - methods.isin(OURS) - (methods == OURS[0]), kind="stable"
    )


def summary(results: pd.DataFrame) -> pd.DataFrame:
    """A row for each dataset, variant and split, with means over seeds; and rows for `ALL_DATASETS`."""
    rows = labelled(results)
    rows["resampled"] = [evaluation.bootstrap_scores for evaluation in rows["evaluation"]]
    headline = headline_in(results)
    # Only some losses have a deviance, and runs of release 0.2.0 have no interval score.
    present = [metric for metric in headline.metrics if metric in rows]
    others = [*(metric for metric in present if not metric.startswith(headline.key)), *_COSTS]
    return _average(rows, [*VARIANT, "split"], headline.key, results, others)


def differences(results: pd.DataFrame) -> pd.DataFrame:
    """The headline metric of each run of ours minus that of each baseline beside it, split by split."""
    return _paired(results).drop(columns="resampled")


def mean_differences(results: pd.DataFrame) -> pd.DataFrame:
    """`differences`, averaged as in `summary`."""
    keys = [*VARIANT, "baseline", "split"]
    return _average(_paired(results), keys, "difference", results).assign(metric=headline_in(results).key)


def is_resplit(results: pd.DataFrame) -> bool:
    """Whether the seeds of some dataset have different cuts."""
    return "split_seed" in results and bool((results.groupby("dataset")["split_seed"].nunique() > 1).any())


def in_step(resampled: np.ndarray, dataset: int) -> np.ndarray:
    """The resamples of one cut, ordered so that they rise and fall with those of this dataset's other cuts.

    Cuts share most of their rows. Taken as independent, they would give an interval that is too narrow.
    """
    return np.sort(resampled)[..., np.random.default_rng(dataset).permutation(resampled.shape[-1])]


def in_setting(rows: pd.DataFrame, asked_size: str | None = None, pool: str | None = None) -> pd.DataFrame:
    """The rows of one ensemble size or pool, and those of methods that do not depend on it."""
    if pool is not None:
        rows = rows[rows["pool"].isin([pool, ""])]
    if asked_size is not None:
        rows = rows[rows["asked_size"].isin([asked_size, ""])]
    return rows


def proxy_of(label: str) -> str:
    return label.partition(": ")[2]


def method_of(label: str) -> str:
    return re.split(r": | [(\[]", label)[0]


def _label(row: Any) -> str:
    has_proxy = row.method in (*OURS, *SAME_PROXY) or (row.method == FROZEN and row.proxy)
    proxy = f": {_proxy(row)}" if has_proxy else ""
    return row.method + proxy + f" ({row.search})" * bool(row.search) + _setting(row)


def _proxy(row: Any) -> str:
    # A screened proxy differs from one dataset to the next; its rank is what the runs share.
    return f"top {row.screened_rank} screened {row.screened}" if row.screened else paper_name(row.proxy)


def _setting(row: Any) -> str:
    return f" [{row.setting}]" if row.setting else ""


def _is_beside(ours: Any, baseline: Any) -> bool:
    """Whether the baseline has the same proxy and search as our run, as far as it depends on them."""
    needs = BASELINES[baseline.method].needs if baseline.method in BASELINES else ()
    shares_search = bool(baseline.search) or {"proxy", "search"} <= set(needs)
    same_proxy = "proxy" not in needs or _proxy(ours) == _proxy(baseline)
    return same_proxy and (not shares_search or ours.search == baseline.search)


def _paired(results: pd.DataFrame) -> pd.DataFrame:
    rows, pairs = labelled(results), []
    for (asked_size, pool), ours in rows[rows["method"].isin(OURS)].groupby(
        ["asked_size", "pool"], sort=False
    ):
        beside: dict[tuple[Any, ...], list[Any]] = {}
        for other in in_setting(rows[~rows["method"].isin(OURS)], asked_size, pool).itertuples():
            beside.setdefault((other.dataset, other.seed, other.split), []).append(other)
        for row in ours.itertuples():
            for other in beside.get((row.dataset, row.seed, row.split), ()):
                if not _is_beside(row, other):
                    continue
                identity = [getattr(row, column) for column in _IDENTITY]
                difference = paired_difference(row.evaluation, other.evaluation)
                resampled = row.evaluation.bootstrap_scores - other.evaluation.bootstrap_scores
                baseline, metric = other.method + _setting(other), row.evaluation.headline
                pairs.append([*identity, baseline, other.run_id, *difference, metric, resampled])
    return pd.DataFrame(pairs, columns=[*_IDENTITY, *_DIFFERENCE, "resampled"])


def _average(
    rows: pd.DataFrame, keys: list[str], value: str, results: pd.DataFrame, others: Sequence[str] = ()
) -> pd.DataFrame:
    ends = [f"{value}_{end}" for end in ("low", "high", "seeds_low", "seeds_high")]
    averages, names = [], list(results["dataset"].unique())
    if is_resplit(results):
        rows = rows.assign(resampled=list(map(in_step, rows["resampled"], rows["dataset"].map(names.index))))
    for dataset, key, runs in _groups(rows, keys, len(names)):
        # Datasets weigh the same, even where one of them lacks a seed.
        datasets = [run["dataset"] for run in runs]
        weights = np.array([1 / datasets.count(name) for name in datasets]) / len(set(datasets))
        resampled = weights @ np.stack([run["resampled"] for run in runs])
        mean = estimate(weights @ [run[value] for run in runs], resampled)
        seeds = _seed_means(runs, value)
        rest = [weights @ [run[column] for run in runs] for column in others]
        averages.append([dataset, *key, len(seeds), *mean, *t_interval(seeds), *rest])
    return pd.DataFrame(averages, columns=["dataset", *keys, "n_seeds", value, *ends, *others])


def _groups(
    rows: pd.DataFrame, keys: list[str], n_datasets: int
) -> Iterator[tuple[str, tuple[Any, ...], list[Any]]]:
    groups: dict[tuple[Any, ...], dict[str, list[Any]]] = {}
    for run in rows.to_dict("records"):
        groups.setdefault(tuple(run[key] for key in keys), {}).setdefault(run["dataset"], []).append(run)
    for key, by_dataset in groups.items():
        for dataset, runs in by_dataset.items():
            yield dataset, key, runs
        # A mean over only some of the datasets could not be compared with the others.
        if len(by_dataset) == n_datasets > 1:
            yield ALL_DATASETS, key, [run for runs in by_dataset.values() for run in runs]


def _seed_means(runs: list[Any], value: str) -> list[float]:
    """For each seed that every dataset has, the mean over datasets."""
    by_seed: dict[int, list[float]] = {}
    for run in runs:
        by_seed.setdefault(run["seed"], []).append(run[value])
    n_datasets = len({run["dataset"] for run in runs})
    return [float(np.mean(values)) for values in by_seed.values() if len(values) >= n_datasets]


def score_interval(scores: list[float]) -> tuple[float, float]:
    """The `t_interval` of AUC or R², which cannot pass 1."""
    low, high = t_interval(scores)
    return low, min(high, 1.0)


def t_interval(values: list[float]) -> tuple[float, float]:
    if len(values) < 2:
        return np.nan, np.nan
    error = np.std(values, ddof=1) / np.sqrt(len(values))
    margin = stats.t.ppf((1 + CONFIDENCE) / 2, len(values) - 1) * error
    return np.mean(values) - margin, np.mean(values) + margin
