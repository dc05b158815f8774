"""Every variant against every other: paired differences, and ranks over datasets."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import stats

from shiftprune.report.results.comparison import Comparison
from shiftprune.report.results.statistics import ALL_DATASETS, in_step, is_resplit
from shiftprune.targets.metrics.bootstrap import CONFIDENCE, estimate

_ENDS = [f"difference{end}" for end in ("", "_low", "_high", "_seeds_low", "_seeds_high")]
_COLUMNS = ["dataset", "split", "metric", "first", "second", "n_seeds", *_ENDS]


def variant_differences(comparison: Comparison) -> pd.DataFrame:
    """For each pair of variants, `first` minus `second` over the seeds that both have.

    As in `mean_differences`, a pair has a row for `ALL_DATASETS` if it has one for each dataset.
    """
    runs = comparison.runs.assign(variant=comparison.variant_names(comparison.runs))
    parts = [
        pairs.assign(split=split, metric=comparison.headline.key)
        for split, scored in runs.groupby("split", sort=False)
        for pairs in _pairs(scored, comparison.datasets, comparison.headline.key)
    ]
    return pd.concat(parts, ignore_index=True)[_COLUMNS] if parts else pd.DataFrame(columns=_COLUMNS)


def against_all(pairs: pd.DataFrame, variant: str) -> pd.DataFrame:
    """The rows of `variant_differences` that hold this variant, turned so that it is `first`."""
    swaps = [("first", "second"), (_ENDS[1], _ENDS[2]), (_ENDS[3], _ENDS[4])]
    turned = pairs[pairs["second"] == variant].rename(columns=dict(swaps) | {b: a for a, b in swaps})
    turned[_ENDS] = -turned[_ENDS]
    return pd.concat([turned, pairs[pairs["first"] == variant]], ignore_index=True)


def mean_ranks(comparison: Comparison) -> pd.DataFrame:
    """By split, the mean over datasets of each variant's rank, among the variants that have every dataset."""
    rows, key = comparison.summary, comparison.headline.key
    rows = rows[(rows["dataset"] != ALL_DATASETS) & rows[key].notna()]
    rows = rows.assign(variant=comparison.variant_names(rows), metric=key)
    rows = rows[rows.groupby(["split", "variant"])["dataset"].transform("size") == len(comparison.datasets)]
    rows = rows[rows.groupby("split")["variant"].transform("nunique") > 1]
    by_dataset = rows.groupby(["split", "dataset"])[key]
    rows = rows.assign(rank=by_dataset.rank(ascending=False), won=rows[key] == by_dataset.transform("max"))
    ranks = rows.groupby(["split", "metric", "variant"], sort=False).agg(
        mean_rank=("rank", "mean"), wins=("won", "sum"), n_datasets=("rank", "size")
    )
    return ranks.reset_index().sort_values(["split", "mean_rank"], kind="stable")


def _pairs(runs: pd.DataFrame, datasets: list[str], key: str) -> Iterator[pd.DataFrame]:
    (variant_at, variants), (seed_at, seeds) = runs["variant"].factorize(), runs["seed"].factorize()
    # By variant, dataset and seed: the score, and then that of each resample.
    drawn = np.array([[each.metrics[key], *each.bootstrap_scores] for each in runs["evaluation"]])
    scores = np.full((len(variants), len(datasets), len(seeds), drawn.shape[1]), np.nan)
    scores[variant_at, runs["dataset"].map(datasets.index), seed_at] = drawn
    names = [*datasets, ALL_DATASETS] if len(datasets) > 1 else datasets
    resplit = range(len(datasets)) if is_resplit(runs) else ()
    for first in range(len(variants) - 1):
        differences = scores[first] - scores[first + 1 :]
        for at in resplit:
            differences[:, at, :, 1:] = in_step(differences[:, at, :, 1:], at)
        by_seed = differences[..., 0]
        shared = ~np.isnan(differences[..., :1])
        with np.errstate(invalid="ignore"):
            means = np.where(shared, differences, 0).sum(axis=2) / shared.sum(axis=2)
        if len(datasets) > 1:
            means, by_seed = (
                np.hstack([each, each.mean(axis=1, keepdims=True)]) for each in (means, by_seed)
            )
        second, dataset = np.nonzero(~np.isnan(means[..., 0]))
        table = _intervals(means[second, dataset], pd.DataFrame(by_seed[second, dataset]))
        yield table.assign(
            dataset=np.array(names, object)[dataset],
            first=variants[first],
            second=variants[first + 1 + second],
        )


def _intervals(means: np.ndarray, by_seed: pd.DataFrame) -> pd.DataFrame:
    ends = np.quantile(means[:, 1:], [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2], axis=1).T
    for row in np.flatnonzero(np.isnan(ends[:, 0])):
        ends[row] = estimate(means[row, 0], means[row, 1:])[1:]
    n_seeds, centre = by_seed.count(axis=1), by_seed.mean(axis=1)
    margin = stats.t.ppf((1 + CONFIDENCE) / 2, n_seeds - 1) * by_seed.sem(axis=1)
    values = (means[:, 0], *ends.T, centre - margin, centre + margin)
    return pd.DataFrame({"n_seeds": n_seeds, **dict(zip(_ENDS, values, strict=True))})
