"""The sections that compare all variants, whatever their size, pool or experiment."""

from collections.abc import Iterator

import pandas as pd

from shiftprune.report.parts.blocks import Block, Cell, Table, difference_cell, grid, number
from shiftprune.report.results.comparison import Comparison
from shiftprune.report.results.statistics import ALL_DATASETS, OURS
from shiftprune.report.results.variants import against_all, mean_ranks


def rank_section(comparison: Comparison) -> Iterator[Block]:
    datasets, headline, split = comparison.datasets, comparison.headline, comparison.split
    rows = comparison.summary[comparison.summary["split"] == split]
    rows = rows.assign(variant=comparison.variant_names(rows))
    if len(datasets) < 2 or rows["variant"].nunique() < 2:
        return
    ranks = mean_ranks(comparison)
    ranks = ranks[ranks["split"] == split].set_index("variant")
    if len(ranks):
        yield (
            f"By {headline.name} on {split}, the best mean rank over {len(datasets)} datasets is "
            f"{ranks['mean_rank'].iloc[0]:.2f} of {len(ranks)}, for {ranks.index[0]}. A rank ignores the "
            "size of a lead, so read the paired differences too."
        )
    if len(ranks) < rows["variant"].nunique():
        yield f"Only variants that were scored on {split} of every dataset are ranked, if there are two."
    scores = rows.pivot(index="variant", columns="dataset", values=headline.key)
    scores, body = scores.reindex(columns=[ALL_DATASETS, *datasets]), []
    for variant in dict.fromkeys([*ranks.index, *rows["variant"]]):
        rank = [number(ranks.at[variant, "mean_rank"], ".2f")] if variant in ranks.index else [""]
        cells = [
            Cell("" if pd.isna(score) else number(score), style="best" * bool(score == best))
            for score, best in zip(scores.loc[variant], scores.max(), strict=True)
        ]
        body.append([variant, *rank, *cells])
    yield Table(f"Mean rank and {headline.name} on {split}", ["Variant", "Mean rank", *scores], body)


def variant_section(comparison: Comparison, pairs: pd.DataFrame) -> Iterator[Block]:
    """`pairs` are the comparison's `variant_differences`."""
    ours = comparison.runs[comparison.runs["method"].isin(OURS)]
    names = comparison.variant_names(ours)
    if names.nunique() < 2:
        return
    first = names[ours["run_id"] == comparison.chosen_run_id].iloc[0]
    rows = against_all(pairs, first)
    rows = rows[rows["second"].isin(names)]
    if len(comparison.datasets) == 1:
        across, where = "split", ""
        rows = pd.concat([rows[rows["split"] == split] for split in comparison.splits])
    else:
        across, where, rows = "dataset", f", on {comparison.split}", rows[rows["split"] == comparison.split]
    if len(rows):
        caption = f"{comparison.headline.name} of {first} minus that of each other variant{where}"
        yield grid(caption, rows, {"second": "Variant"}, across, difference_cell)
        yield "variant_differences.csv has the same for any two variants or baselines, on every split."
