"""The section that says whether a lead holds across datasets."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from shiftprune.report.parts.blocks import Block, Cell, Picture, Table, interval, number
from shiftprune.report.parts.canvas import BLUE, GREY, VERMILION, canvas, shorten
from shiftprune.report.results.across_datasets import critical_difference
from shiftprune.report.results.comparison import Comparison
from shiftprune.report.results.variants import mean_ranks
from shiftprune.targets.metrics.bootstrap import CONFIDENCE

# With fewer, even a win on every dataset has a two-sided p above 0.05.
_FEWEST_DATASETS_TO_TEST = 6
_MOST_RANKS_DRAWN = 24


def across_section(comparison: Comparison, leads: pd.DataFrame) -> Iterator[Block]:
    """`leads` are the comparison's `leads_across_datasets`."""
    name, split, n_datasets = comparison.headline.name, comparison.split, len(comparison.datasets)
    leads = leads[leads["split"] == split]
    if leads.empty:
        return
    few = f" With fewer than {_FEWEST_DATASETS_TO_TEST} datasets, no p can be under 0.05."
    yield (
        "Here each dataset counts once, with its mean over seeds, so these intervals say what to expect on "
        "other datasets like these. The p of Wilcoxon's signed-rank test has Holm's correction for the rows "
        f"of the table, and a triangle marks one under 0.05.{few * (n_datasets < _FEWEST_DATASETS_TO_TEST)}"
    )
    yield lead_table(
        f"{name} of {leads['first'].iloc[0]} minus the others' across datasets, on {split}", leads
    )
    ranks = mean_ranks(comparison)
    if len(ranks := ranks[ranks["split"] == split]):
        shown = f" The best {_MOST_RANKS_DRAWN} are drawn." * (len(ranks) > _MOST_RANKS_DRAWN)
        yield Picture(
            f"Critical difference in {name} on {split}. A bar joins variants whose mean ranks do not differ "
            f"by Nemenyi's test at 5%.{shown}",
            critical_difference_picture(ranks.set_index("variant")["mean_rank"], n_datasets),
        )
    runs = comparison.runs[comparison.runs["split"] == split]
    if runs["seed"].nunique() > 1:
        scores = runs.assign(variant=comparison.variant_names(runs), score=runs[comparison.headline.key])
        yield deviation_table(f"Mean and standard deviation over seeds of {name} on {split}", scores)


def lead_table(caption: str, leads: pd.DataFrame) -> Table:
    """Of the rows of `lead_tests`."""
    body: list[list[Cell | str]] = []
    for lead in leads.to_dict("records"):
        verdict = ("ahead" if lead["median"] > 0 else "behind") * (lead["p_holm"] < 1 - CONFIDENCE)
        body.append(
            [
                lead["second"],
                Cell(number(lead["difference"], "+.4f"), style=verdict),
                interval(lead["difference_low"], lead["difference_high"], "+.4f"),
                number(lead["median"], "+.4f"),
                *(str(lead[count]) for count in ("wins", "ties", "losses")),
                *(number(lead[p], ".3f") for p in ("p_value", "p_holm")),
            ]
        )
    header = ["Against", "Mean", "95% interval", "Median", "Wins", "Ties", "Losses", "p", "Holm's p"]
    return Table(caption, list(map(str, header)), body)


def deviation_table(caption: str, scores: pd.DataFrame) -> Table:
    """One line a cell, to fit a paper. `scores` has a `variant`, a `dataset` and a `score` for each run."""
    found = scores.groupby(["variant", "dataset"], sort=False)["score"].agg(["mean", "std"])
    best = found["mean"].groupby("dataset").max()
    cells = {
        (variant, dataset): Cell(
            number(mean, ".3f") + f"\N{PLUS-MINUS SIGN}{number(deviation, '.3f')}" * pd.notna(deviation),
            style="best" * bool(mean == best[dataset]),
        )
        for (variant, dataset), mean, deviation in found.itertuples()
    }
    variants, datasets = (list(scores[column].unique()) for column in ("variant", "dataset"))
    grid = [["", *datasets], *([own, *(cells.get((own, at), "") for at in datasets)] for own in variants)]
    # A page is higher than it is wide.
    header, *body = zip(*grid, strict=True) if len(datasets) > len(variants) else grid
    return Table(caption, list(map(str, header)), body, folded=True)


def rank_cliques(ranks: np.ndarray, least: float) -> list[tuple[int, int]]:
    """The first and last position of each longest run of the ascending `ranks` that is within `least`."""
    lasts = np.searchsorted(ranks, ranks + least) - 1
    return [(at, int(last)) for at, last in enumerate(lasts) if last > max(at, lasts[at - 1] if at else 0)]


def critical_difference_picture(mean_ranks: pd.Series, n_datasets: int) -> bytes:
    """Demšar's diagram, with a line for each name so that long ones fit."""
    least, n_ranked = critical_difference(len(mean_ranks), n_datasets), len(mean_ranks)
    drawn = mean_ranks.sort_values(kind="stable").head(_MOST_RANKS_DRAWN)
    ranks, places = drawn.to_numpy(float), np.arange(len(drawn))
    cliques = rank_cliques(ranks, least)
    heights = -1.0 - 0.45 * np.arange(len(cliques))[::-1]
    top = heights.min(initial=-0.5) - 0.9
    axis = f"Mean rank over {n_datasets} datasets (1 is best)"
    with canvas([""], axis, "", height=0.9 + 0.26 * (len(drawn) - top)) as drawing:
        (panel,) = drawing.panels
        panel.vlines(ranks, top + 0.5, places, color=GREY, linewidth=0.8)
        panel.plot(ranks, places, "o", color=BLUE)
        for (first, last), height in zip(cliques, heights, strict=True):
            panel.plot(
                ranks[[first, last]], [height] * 2, color="black", linewidth=3.5, solid_capstyle="round"
            )
        panel.plot([1, 1 + least], [top] * 2, "|-", color=VERMILION, markersize=8)
        ticks = [f"{shorten(str(name), 44)}  {rank:.2f}" for name, rank in drawn.items()]
        panel.set_yticks([top, *places], [f"critical difference  {least:.2f}", *ticks])
        panel.get_yticklabels()[0].set_color(VERMILION)
        panel.set(xlim=(0.85, max(n_ranked, 1 + least) + 0.15), ylim=(len(drawn) - 0.5, top - 0.6))
        panel.grid(False, axis="x")
        return drawing.png()
