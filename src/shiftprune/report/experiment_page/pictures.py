"""Pictures of runs and of comparisons, as PNG bytes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from shiftprune.evaluation import RECALLS, Evaluation, Shift
from shiftprune.report.parts.canvas import BLUE, GREY, VERMILION, canvas, line_styles, shorten, wrap
from shiftprune.report.parts.headlines import R2, headline_in, headline_of
from shiftprune.report.results.statistics import OURS, proxy_of

_MOST_SHIFTED_COLUMNS = 15
_ERRORS_SHOWN = 0.95
_COUNTS = {"n_trees": "Trees", "n_nodes": "Nodes"}


def pr_picture(evaluations: Mapping[str, Evaluation], title: str) -> bytes:
    """A precision-recall curve for each label, or in regression a curve of errors."""
    curves = {label: evaluation.precisions for label, evaluation in evaluations.items()}
    return pr_panels({title: curves}, headline=next(iter(evaluations.values())).headline)


def pr_panels(panels: Mapping[str, Mapping[str, np.ndarray]], headline: str = "auc", **layout: Any) -> bytes:
    """By panel title, then by label, the `precisions` of an evaluation with this headline."""
    of_errors = headline == R2.key
    axes = ("Share of rows", "Absolute error at most") if of_errors else ("Recall", "Precision")
    # The few largest errors would flatten all the others.
    shown = (_ERRORS_SHOWN if of_errors else 1) >= RECALLS
    styles = line_styles(label for curves in panels.values() for label in curves)
    with canvas(list(panels), *axes, **layout) as drawing:
        for panel, curves in zip(drawing.panels, panels.values(), strict=True):
            for label, precisions in curves.items():
                panel.plot(RECALLS[shown], precisions[shown], **styles[label])
            panel.set_xlim(0, 1)
        drawing.legend()
        return drawing.png()


def fitness_picture(fitness: pd.DataFrame) -> bytes:
    """The best value so far of each objective (a column) by generation (the index)."""
    return fitness_panels([("", fitness[objective]) for objective in fitness])


def fitness_panels(curves: list[tuple[str, pd.Series]]) -> bytes:
    with canvas([title for title, _ in curves], "Generation", "", height=3.2) as drawing:
        for panel, (_, curve) in zip(drawing.panels, curves, strict=True):
            marker = "o" if len(curve) == 1 else ""
            panel.plot(curve.index, curve, color=BLUE, drawstyle="steps-post", marker=marker)
            panel.set_ylabel(wrap(f"Best {curve.name}"))
            panel.xaxis.get_major_locator().set_params(integer=True, min_n_ticks=1)
        return drawing.png()


def pareto_picture(front: pd.DataFrame) -> bytes:
    """The ensembles that no other beats on both objectives: the first two columns besides `members`."""
    return pareto_panels([("Pareto front", front)])


def pareto_panels(fronts: list[tuple[str, pd.DataFrame]]) -> bytes:
    with canvas([title for title, _ in fronts], "", "") as drawing:
        for panel, (_, front) in zip(drawing.panels, fronts, strict=True):
            objectives = [column for column in front if column != "members"]
            x, y = sorted(objectives[:2], key=lambda objective: objective not in _COUNTS)
            points = front.sort_values(x)
            panel.plot(points[x], points[y], "o-", color=BLUE, linewidth=0.8, markersize=4)
            if "kept" in front:
                kept = front[front["kept"]]
                panel.plot(kept[x], kept[y], "*", color=VERMILION, markersize=14, label="the ensemble kept")
            panel.set(xlabel=wrap(_COUNTS.get(x, x)), ylabel=wrap(_COUNTS.get(y, y)))
            panel.locator_params(axis="x", nbins=5, integer=x in _COUNTS)
        if any("kept" in front for _, front in fronts):
            drawing.legend()
        return drawing.png()


def difference_picture(rows: pd.DataFrame) -> bytes:
    """One variant's rows of `mean_differences`: a panel for each dataset, a bar for each baseline."""
    baselines, panels = list(rows["baseline"].unique()), dict(list(rows.groupby("dataset", sort=False)))
    height = 1.1 + 0.27 * len(baselines)
    name = headline_of(*rows["metric"]).name
    with canvas(list(panels), f"{name} minus the baseline's", "", height=height) as drawing:
        for panel, found in zip(drawing.panels, panels.values(), strict=True):
            places = [baselines.index(baseline) for baseline in found["baseline"]]
            panel.axvline(0, color="black", linewidth=0.8)
            panel.hlines(places, found["difference_low"], found["difference_high"], color=BLUE, linewidth=2)
            panel.plot(found["difference"], places, "o", color=BLUE)
            panel.set_yticks(range(len(baselines)), baselines)
            panel.set_ylim(len(baselines) - 0.5, -0.5)
            panel.locator_params(axis="x", nbins=8 if len(panels) == 1 else 4)
        return drawing.png()


def standing_picture(runs: pd.DataFrame, chosen_run_id: str, split: str) -> bytes:
    """Each run's score on `split`, the best first, and on id_test if that is another split."""
    headline = headline_in(runs)
    key, source = headline.key, runs[runs["split"] == "id_test"].set_index("run_id")
    rows = runs[runs["split"] == split].sort_values(key, ascending=False)
    chosen = rows["run_id"] == chosen_run_id
    colours = np.select([chosen, rows["method"].isin(OURS)], [VERMILION, BLUE], "#555555")
    names = [shorten(label.replace(f": {proxy_of(label)}", ""), 40) for label in rows["label"]]
    places = np.arange(len(rows))
    with canvas([""], headline.name, "", height=0.8 + 0.26 * len(rows)) as drawing:
        (panel,) = drawing.panels
        panel.hlines(places, rows[f"{key}_low"], rows[f"{key}_high"], colors=colours, linewidth=2)
        panel.scatter(rows[key], places, color=colours, zorder=3)
        panel.plot([], [], "o-", color="#555555", label=split)
        if split == "ood_test":
            unshifted = source[key].reindex(rows["run_id"])
            panel.plot(unshifted, places, "o", color=GREY, fillstyle="none", label="id_test (no shift)")
        panel.set_yticks(places, np.where(chosen, [f"{name} (chosen)" for name in names], names))
        panel.set_ylim(len(rows) - 0.5, -0.5)
        drawing.legend()
        return drawing.png()


def size_picture(rows: pd.DataFrame, split: str) -> bytes:
    """Rows of `summary`: the score against size, with a level line for each method that has no size."""
    styles, panels = line_styles(rows["label"]), dict(list(rows.groupby("dataset", sort=False)))
    headline = headline_of(*rows)
    sizes = sorted({int(size) for size in rows["asked_size"] if size})
    with canvas(list(panels), "Trees in the ensemble", f"{split} {headline.name}", height=3.8) as drawing:
        for panel, found in zip(drawing.panels, panels.values(), strict=True):
            for label, points in found.sort_values("size").groupby("label", sort=False):
                if points["asked_size"].iloc[0]:
                    panel.plot(
                        points["size"], points[headline.key], marker="o", markersize=4, **styles[label]
                    )
                else:
                    panel.axhline(points[headline.key].iloc[0], **styles[label])
            panel.set_xscale("log")
            panel.set_xticks(sizes, map(str, sizes))
            panel.minorticks_off()
        drawing.legend()
        return drawing.png()


def shift_picture(shift: Shift) -> bytes:
    """The most shifted columns."""
    columns = shift.columns[:_MOST_SHIFTED_COLUMNS]
    places, height = range(len(columns)), 1.0 + 0.27 * len(columns)
    with canvas([""], "Total variation distance (0 the same, 1 no overlap)", "", height=height) as drawing:
        (panel,) = drawing.panels
        colours = [BLUE if column.distance > column.chance else GREY for column in columns]
        panel.barh(places, [column.distance for column in columns], color=colours)
        chances = [column.chance for column in columns]
        panel.plot(chances, places, "k|", markersize=13, label="reached by sampling alone 1 time in 20")
        panel.set_yticks(places, [shorten(column.column, 32) for column in columns])
        panel.invert_yaxis()
        drawing.legend()
        return drawing.png()
