"""The paper's Figures 1 and 2, for the top proxy of each screening."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from shiftprune.proxies.metrics import METRICS
from shiftprune.report.parts.canvas import BLUE, GREEN, GREY, SKY, VERMILION, canvas, wrap

if TYPE_CHECKING:
    from shiftprune.screening import Diagnostics, Screening

CURVES_FILE: str = "top_ensembles.png"
SCATTER_FILE: str = "proxy_against_truth.png"
_N_MARKED = 10


def screening_pictures(screenings: Mapping[str, Screening]) -> dict[str, bytes]:
    """PNG files by name, with a panel for each dataset. The screenings have one truth."""
    panels = {dataset: found.diagnostics for dataset, found in screenings.items() if found.diagnostics}
    if not panels:
        return {}
    return {
        CURVES_FILE: _curves(panels),
        SCATTER_FILE: _scatter(panels, screenings[next(iter(panels))].truth),
    }


def _curves(panels: Mapping[str, Diagnostics]) -> bytes:
    with canvas(list(panels), "Recall", "Precision") as drawing:
        for panel, found in zip(drawing.panels, panels.values(), strict=True):
            recalls = found.recalls
            panel.plot(recalls, found.other_precisions.T, color="#cccccc", linewidth=0.5)
            panel.plot([], [], color="#cccccc", label="other ensembles")
            panel.plot(recalls, found.pool_precisions, "k--", linewidth=1.5, label="full pool", zorder=3)
            places = zip(
                found.top_precisions, ("first", "second", "third"), (BLUE, VERMILION, GREEN), strict=False
            )
            for precisions, place, colour in places:
                panel.plot(recalls, precisions, color=colour, linewidth=1.4, label=f"the proxy's {place}")
            panel.set_xlim(0, 1)
            if found.of_numbers:
                panel.set_xlabel("Recall of the rows above the median")
        drawing.legend()
        return drawing.png()


def _scatter(panels: Mapping[str, Diagnostics], truth: str) -> bytes:
    with canvas(list(panels), "", "") as drawing:
        for panel, found in zip(drawing.panels, panels.values(), strict=True):
            name, truths = (
                (truth, found.truth_values) if found.truth_values is not None else ("auprc20", found.auprc)
            )
            # A plugin's metric is not known where the plugin is not loaded.
            known = (metric.direction for metric in METRICS if metric.name == name.partition("/")[0])
            direction = "minimize" if name.endswith("/std") else next(known, None)
            values = found.values
            favoured = np.argsort(-values if found.direction == "maximize" else values)[:_N_MARKED]
            panel.scatter(values, truths, s=7, color=SKY, alpha=0.5, linewidths=0, label="random ensembles")
            panel.axhline(np.nanmean(truths), color=GREY, linestyle="--", linewidth=1, label="their mean")
            panel.set_ylabel(wrap(f"{name} under shift"))
            if direction:
                best = np.argsort(-truths if direction == "maximize" else truths)[:_N_MARKED]
                panel.plot(values[best], truths[best], "k^", fillstyle="none", label=f"true top {len(best)}")
            label = f"the proxy's top {len(favoured)}"
            panel.plot(values[favoured], truths[favoured], "o", color=VERMILION, markersize=4.5, label=label)
            better = "higher" if found.direction == "maximize" else "lower"
            panel.set_xlabel(f"{wrap(found.proxy, 40)}\n({better} is better)", fontsize="small")
            panel.locator_params(axis="x", nbins=4)
        drawing.legend()
        return drawing.png()
