"""The paper's Figures 1 and 2, for the top proxy of each screening."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from shiftprune.report.canvas import BLUE, GREEN, GREY, SKY, VERMILION, canvas, wrap

if TYPE_CHECKING:
    from shiftprune.screening import Diagnostics, Screening

CURVES_FILE, SCATTER_FILE = "top_ensembles.png", "proxy_against_truth.png"
_N_MARKED = 10


def screening_pictures(screenings: Mapping[str, Screening]) -> dict[str, bytes]:
    """PNG files by name, with a panel for each dataset. An average of screenings has nothing to draw."""
    panels = {dataset: found.diagnostics for dataset, found in screenings.items() if found.diagnostics}
    return {CURVES_FILE: _curves(panels), SCATTER_FILE: _scatter(panels)} if panels else {}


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
        drawing.legend()
        return drawing.png()


def _scatter(panels: Mapping[str, Diagnostics]) -> bytes:
    with canvas(list(panels), "", "OOD AUPRC to recall 0.2") as drawing:
        for panel, found in zip(drawing.panels, panels.values(), strict=True):
            values, auprc = found.values, found.auprc
            favoured = np.argsort(-values if found.direction == "maximize" else values)[:_N_MARKED]
            best = np.argsort(-auprc)[:_N_MARKED]
            panel.scatter(values, auprc, s=7, color=SKY, alpha=0.5, linewidths=0, label="random ensembles")
            panel.axhline(auprc.mean(), color=GREY, linestyle="--", linewidth=1, label="their mean")
            panel.plot(values[best], auprc[best], "k^", fillstyle="none", label=f"true top {len(best)}")
            label = f"the proxy's top {len(favoured)}"
            panel.plot(values[favoured], auprc[favoured], "o", color=VERMILION, markersize=4.5, label=label)
            better = "higher" if found.direction == "maximize" else "lower"
            panel.set_xlabel(f"{wrap(found.proxy, 40)}\n({better} is better)", fontsize="small")
            panel.locator_params(axis="x", nbins=4)
        drawing.legend()
        return drawing.png()
