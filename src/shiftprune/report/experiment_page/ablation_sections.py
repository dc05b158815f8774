"""The sections that appear when an experiment varies the size, the pool or where its proxies come from."""

from collections.abc import Iterator

import pandas as pd

from shiftprune.report.experiment_page.pictures import pr_panels, size_picture
from shiftprune.report.parts.blocks import Block, Picture, Table, difference_cell, grid, score_cell
from shiftprune.report.parts.headlines import headline_in
from shiftprune.report.results.comparison import Comparison, mean_precisions
from shiftprune.report.results.published import as_in_paper
from shiftprune.report.results.statistics import ALL_DATASETS, in_setting

_SHARES = ["max_row_share", "max_feature_share"]


def size_section(comparison: Comparison) -> Iterator[Block]:
    if len(comparison.sizes) < 2:
        return
    split, name = comparison.split, comparison.headline.name
    scores, differences = (
        _by_size(in_setting(rows[rows["split"] == split], pool=comparison.pool))
        for rows in (comparison.summary, comparison.differences)
    )
    scores = scores[scores["dataset"] != ALL_DATASETS]
    fixed = comparison.drawn(scores[scores["asked_size"] != "auto"])
    yield Picture(f"{name} on {split} by the size of the ensemble.", size_picture(fixed, split))
    for dataset, found in scores[scores["asked_size"] != ""].groupby("dataset", sort=False):
        yield grid(
            f"{dataset}: {name} on {split} by size", found, {"label": "Method"}, "asked_size", score_cell
        )
        beside = differences[(differences["dataset"] == dataset) & (differences["baseline"] == "full_pool")]
        if len(beside):
            caption = f"{dataset}: {name} minus the full pool's"
            yield grid(caption, beside, {"label": "Method"}, "asked_size", difference_cell)


def pool_section(comparison: Comparison) -> Iterator[Block]:
    if len(comparison.pools) < 2:
        return
    split, name = comparison.split, comparison.headline.name
    runs, scores, differences = (
        in_setting(rows[(rows["split"] == split) & (rows["pool"] != "")], comparison.size)
        for rows in (comparison.runs, comparison.summary, comparison.differences)
    )
    curves = comparison.headline.curves.lower()
    for dataset, found in runs.groupby("dataset", sort=False):
        yield Picture(
            f"{dataset}: {curves} on {split} in each pool{as_in_paper('Figure 4', [dataset])}.",
            _pool_picture(comparison.drawn(found)),
        )
        own, names = scores[scores["dataset"] == dataset], {"pool": "Pool"}
        yield grid(f"{dataset}: {name} on {split} by pool", own, names, "label", score_cell)
        for baseline in ("validation_auc", "full_pool"):
            beside = differences[(differences["dataset"] == dataset) & (differences["baseline"] == baseline)]
            if len(beside):
                caption = f"{dataset}: {name} minus that of {baseline}"
                yield grid(caption, beside, names, "label", difference_cell, baseline == "full_pool")


def transfer_section(comparison: Comparison) -> Iterator[Block]:
    runs = comparison.main(comparison.runs, comparison.split)
    screened = runs[runs["screened"] != ""]
    if screened.empty:
        return
    if (screened["screened"] == "elsewhere").any():
        yield (
            "A proxy screened elsewhere was chosen on the other datasets, leaving this one out. Its lead "
            "over validation_auc shows whether screening transfers to a dataset that has no shifted labels."
        )
    if (screened["screened"] == "here").any():
        yield "A proxy screened here was chosen with the labels of this dataset's ood_validation split."
    differences = comparison.main(comparison.differences, comparison.split)
    for baseline in ("validation_auc", "full_pool"):
        beside = differences[
            (differences["baseline"] == baseline) & differences["label"].isin(screened["label"])
        ]
        if len(beside):
            caption = f"{comparison.headline.name} on {comparison.split} minus that of {baseline}"
            yield grid(caption, beside, {"label": "Method"}, "dataset", difference_cell)
    chosen = screened[["dataset", "screened", "screened_rank", "proxy"]].drop_duplicates().astype(str)
    header = ["Dataset", "Screened", "Rank", "Proxy"]
    yield Table("The proxies that screening chose", header, chosen.to_numpy().tolist(), n_names=4)


def _by_size(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.sort_values(
        "asked_size", key=lambda sizes: pd.to_numeric(sizes, errors="coerce"), kind="stable"
    )


def _pool_picture(runs: pd.DataFrame) -> bytes:
    shares_tell_apart = len(runs[_SHARES].drop_duplicates()) == runs["pool"].nunique()
    panels = {}
    for pool, found in runs.sort_values(_SHARES, kind="stable").groupby("pool", sort=False):
        rows, features = found[_SHARES].iloc[0]
        title = f"Up to {rows:.0%} of rows, {features:.0%} of features" if shares_tell_apart else pool
        panels[title] = mean_precisions(found)
    return pr_panels(panels, headline_in(runs).key, sharey=True, height=2.8)
