"""The results, arranged once for all the sections that show them."""

import re
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from shiftprune.proxies import DEFAULT_SIZE
from shiftprune.report.parts.blocks import interval, number
from shiftprune.report.parts.headlines import headline_in
from shiftprune.report.results.statistics import (
    ALL_DATASETS,
    BOOSTERS,
    OURS,
    SAME_PROXY,
    differences,
    in_setting,
    labelled,
    mean_differences,
    method_of,
    proxy_of,
    summary,
)
from shiftprune.runtime.memory import format_bytes

SPLITS_BY_INTEREST = ("ood_test", "id_test", "ood_validation", "validation")
_MOST_CURVES_OF_OURS = 3
_ALSO_IN_A_TERMINAL = {"d2": ("D2", ".4f"), "coverage": ("coverage", ".0%"), "bias": ("bias", "+,.4g")}


class Comparison:
    """Runs that share a headline metric, and their means.

    In a grid, the main comparison is that of the size and pool of the first `chosen` run. Without one it is
    that of the first pool, and of the default size or else the first.
    """

    def __init__(self, results: pd.DataFrame, chosen: Sequence[str] = ()) -> None:
        self.runs, self.headline = labelled(results), headline_in(results)
        self.datasets = list(results["dataset"].unique())
        self.splits = [split for split in SPLITS_BY_INTEREST if split in set(self.runs["split"])]
        self.split = self.splits[0]
        ours = self.runs[self.runs["method"].isin(OURS)]
        leading = ours if len(ours) else self.runs
        self.labels = list(ours["label"].unique())
        self.sizes = [size for size in leading["asked_size"].unique() if size]
        self.pools = [pool for pool in leading["pool"].unique() if pool]
        self.size = min(self.sizes, key=lambda size: size != str(DEFAULT_SIZE), default=None)
        self.pool = next(iter(self.pools), None)
        self.chosen_run_id = None
        if len(ours):
            candidates = [*(ours[ours["run_id"] == run_id] for run_id in chosen), self.main(ours), ours]
            first = next(rows for rows in candidates if len(rows)).iloc[0]
            self.chosen_run_id, self.size, self.pool = first[["run_id", "asked_size", "pool"]]
            self.labels.sort(key=lambda label: label != first["label"])

    @cached_property
    def summary(self) -> pd.DataFrame:
        return summary(self.runs)

    @cached_property
    def differences(self) -> pd.DataFrame:
        return mean_differences(self.runs)

    @cached_property
    def paired(self) -> pd.DataFrame:
        return differences(self.runs)

    def variant_names(self, rows: pd.DataFrame) -> pd.Series:
        """Each row's method, with its proxy, size and pool where the runs have several."""
        several = [len(set(self.runs[column]) - {""}) > 1 for column in ("asked_size", "pool")]
        names = [
            ", ".join(
                filter(
                    None,
                    [self.short_label(label), f"size {size}" * bool(size) * several[0], pool * several[1]],
                )
            )
            for label, size, pool in zip(rows["label"], rows["asked_size"], rows["pool"], strict=True)
        ]
        return pd.Series(names, rows.index, dtype=str)

    def short_label(self, label: str) -> str:
        """The label, without the proxy if all runs have the same."""
        return label.replace(self._shared_proxy, "", 1)

    @cached_property
    def _shared_proxy(self) -> str:
        proxies = {re.split(r" [(\[]", proxy_of(label))[0] for label in self.runs["label"].unique()} - {""}
        return f": {proxies.pop()}" if len(proxies) == 1 else ""

    def main(self, rows: pd.DataFrame, split: str | None = None) -> pd.DataFrame:
        """The rows of the main comparison, on one split or on all."""
        rows = in_setting(rows, self.size, self.pool)
        return rows if split is None else rows[rows["split"] == split]

    def drawn(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The baselines and our first few variants; more curves than these could not be told apart."""
        first = [proxy_of(label) for label in self.labels[:1]]
        repeated = rows["method"].isin(SAME_PROXY) & ~rows["label"].map(proxy_of).isin(first)
        return rows[~repeated & ~rows["label"].isin(self.labels[_MOST_CURVES_OF_OURS:])]


def mean_precisions(runs: pd.DataFrame) -> dict[str, np.ndarray]:
    """By label, the curve of precisions, or in regression of errors, averaged over seeds."""
    return {
        label: np.mean([evaluation.precisions for evaluation in evaluations], axis=0)
        for label, evaluations in runs.groupby("label", sort=False)["evaluation"]
    }


def comparison_table(results: pd.DataFrame, shipped: Sequence[str] = ()) -> pd.DataFrame:
    """One part of `by_headline` for a terminal, with means over seeds and only the columns that vary.

    The variants of the `shipped` runs come first, and then the boosters.
    """
    if results.empty:
        return pd.DataFrame()
    comparison, lines = Comparison(results), []
    key, name = comparison.headline.key, comparison.headline.name.replace("²", "2")
    runs, keys = comparison.runs, ["label", "asked_size", "pool"]
    chosen = runs.loc[runs["run_id"].isin(shipped or [comparison.chosen_run_id or ""]), ["dataset", *keys]]
    for dataset in [*comparison.datasets, ALL_DATASETS]:
        rows = comparison.summary[comparison.summary["dataset"] == dataset]
        own = chosen[chosen["dataset"] == dataset]
        leading = [tuple(each) for each in (own if len(own) else chosen)[keys].to_numpy()[:1]]
        variants = sorted(
            rows.groupby(keys, sort=False),
            key=lambda each: (each[0] not in leading, method_of(each[0][0]) not in BOOSTERS),
        )
        for (label, size, pool), variant in variants:
            is_shipped = bool(shipped) and len(own) > 0 and (label, size, pool) in leading
            splits = {row["split"]: row for row in variant.to_dict("records")}
            first = next(iter(splits.values()))
            line = {
                "dataset": dataset,
                "method": comparison.short_label(label) + " (chosen)" * is_shipped,
                "pool": pool,
                "sees": first["sees"],
            }
            line["trees"] = number(first["size"], ",.0f")
            for split in reversed(comparison.splits[:2]):
                line[f"{split} {name}"] = number(splits[split][key]) if split in splits else ""
            if judged := splits.get(comparison.split):
                line["95% interval"] = interval(judged[f"{key}_low"], judged[f"{key}_high"], ".3f")
                line |= {
                    heading: number(judged[metric], spec)
                    for metric, (heading, spec) in _ALSO_IN_A_TERMINAL.items()
                    if metric in judged
                }
            lines.append(line | {"file": format_bytes(first["file_bytes"])})
    table = pd.DataFrame(lines).fillna("")
    varies = {
        "dataset": len(comparison.datasets) > 1,
        "pool": len(comparison.pools) > 1,
        "sees": (table["sees"] != "source").any(),
    }
    return table[[column for column in table if varies.get(column, True)]]
