"""The page of `explain`."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from shiftprune.encoding import Column
from shiftprune.evaluation.importance import Effects
from shiftprune.model.histograms import level_groups
from shiftprune.report.parts.blocks import Block, Picture, Table, number
from shiftprune.report.parts.canvas import BLUE, VERMILION, canvas, shorten
from shiftprune.tables.dates import from_days

_MOST_BARS, _MOST_PANELS, _MOST_LEVELS, _MOST_CLASSES, _MOST_DOTS = 20, 9, 10, 8, 2000
_DOTS = {"s": 7, "alpha": 0.35, "linewidths": 0}


def effect_sections(effects: Effects) -> dict[str, Iterable[Block]]:
    return {
        "Importance": [effects_summary(effects), *importance_blocks(effects)],
        "Effects": effect_blocks(effects),
    }


def effects_summary(effects: Effects) -> str:
    n_rows, top = effects.values.shape[1], effects.table.head(5).to_dict("records")
    rows = (
        f"{n_rows:,} rows"
        if n_rows == effects.n_rows_given
        else f"{n_rows:,} of {effects.n_rows_given:,} rows"
    )
    ranking = ", ".join(f"{row['column']} ({row['share']:.0%})" for row in top)
    return f"On {rows}, the columns that move the predictions most are {ranking}."


def importance_blocks(effects: Effects) -> Iterator[Block]:
    rows = effects.table.head(_MOST_BARS)
    largest = rows["importance"].max()
    spec = ",.0f" if largest >= 1000 else ".3f" if largest >= 0.05 else ".3g"
    base = "a base" if effects.labels else f"a base of {number(effects.bases[0], spec)}"
    yield (
        f"Each row's {effects.unit} is {base} plus an effect for each column, its SHAP value. "
        "Importance is the mean size of a column's effects. They describe the model, and do not show what "
        "causes the outcome."
    )
    with canvas(
        [""], f"Mean absolute effect on the {effects.unit}", "", height=1 + 0.27 * len(rows)
    ) as drawing:
        (panel,) = drawing.panels
        panel.barh(range(len(rows)), rows["importance"], color=BLUE)
        panel.set_yticks(range(len(rows)), [shorten(name, 32) for name in rows["column"]])
        panel.set_ylim(len(rows) - 0.4, -0.6)
        png = drawing.png()
    yield Picture("The columns that move the predictions most.", png)
    header = ["Column", "Importance", "Share", *(effects.labels or ["Mean effect"])]
    body = [
        [name, number(size, spec), number(share, ".1%"), *(number(value, spec) for value in rest)]
        for name, size, share, *rest in effects.table.itertuples(index=False)
    ]
    yield Table("Every column", header, body, folded=len(body) > _MOST_BARS)


def effect_blocks(effects: Effects) -> Iterator[Block]:
    yield "Each dot is a row. Where equal cells have different effects, other columns play a part."
    sizes = np.abs(effects.values).mean(axis=1)
    outputs = np.sort(np.argsort(-sizes.sum(axis=1), kind="stable")[:_MOST_CLASSES])
    if len(outputs) < len(sizes):
        yield f"These are the {len(outputs)} classes whose scores move most."
    for output in outputs:
        unit = f"score of {effects.labels[output]}" if effects.labels else effects.unit
        shown = np.argsort(-sizes[output], kind="stable")[: 3 if effects.labels else _MOST_PANELS]
        with canvas([effects.columns[at].name for at in shown], "", "", sharey=True) as drawing:
            step = -(-effects.values.shape[1] // _MOST_DOTS)
            for panel, at in zip(drawing.panels, shown, strict=True):
                draw = _draw_levels if effects.columns[at].kind == "category" else _draw_numbers
                panel.axhline(0, color="#666666", linewidth=0.8)
                draw(
                    panel,
                    effects.columns[at],
                    effects.cells[at].iloc[::step],
                    effects.values[output, ::step, at],
                )
            drawing.figure.supylabel(shorten(f"Effect on the {unit}", 44), fontsize=10)
            if any(panel.get_legend_handles_labels()[0] for panel in drawing.panels):
                drawing.legend()
            png = drawing.png()
        yield Picture(f"How the most important columns move the {unit}.", png)


def _draw_numbers(panel: Any, column: Column, raw: pd.Series, effects: np.ndarray) -> None:
    values = column.values(raw).clip(-1e300, 1e300)
    missing = np.isnan(values)
    if missing.any():
        # At the panel's left edge, whatever the scale.
        edge = np.full(missing.sum(), 0.015)
        where = panel.get_yaxis_transform()
        panel.scatter(
            edge,
            effects[missing],
            12,
            VERMILION,
            marker="x",
            linewidths=0.6,
            transform=where,
            label="empty cell",
        )
        panel.update_datalim([(0, effects.min()), (0, effects.max())], updatex=False)
    if missing.all():
        panel.set_xticks([])
        return
    # A few extreme values would squeeze all others together, so they are drawn at the ends.
    low, high = np.quantile(values[~missing], [0.01, 0.99])
    shown = values[~missing].clip(low - (high - low), high + (high - low)) if high > low else values[~missing]
    panel.scatter(
        from_days(shown) if column.kind == "date" else shown, effects[~missing], color=BLUE, **_DOTS
    )
    panel.margins(x=0.07)
    if column.kind == "date":
        from matplotlib.dates import ConciseDateFormatter

        panel.xaxis.set_major_formatter(ConciseDateFormatter(panel.xaxis.get_major_locator()))
    else:
        panel.locator_params(axis="x", nbins=5)


def _draw_levels(panel: Any, column: Column, values: pd.Series, effects: np.ndarray) -> None:
    """The commonest levels, from the lowest mean effect to the highest."""
    groups = level_groups(column, values)
    names = [*column.levels, "(rare levels)", "(other levels)", "(missing)"]
    counts = np.bincount(groups)
    commonest = [group for group in np.argsort(-counts, kind="stable")[:_MOST_LEVELS] if counts[group]]
    commonest.sort(key=lambda group: effects[groups == group].mean())
    for place, group in enumerate(commonest):
        jitter = np.random.default_rng(0).uniform(-0.25, 0.25, counts[group])
        panel.scatter(place + jitter, effects[groups == group], color=BLUE, **_DOTS)
    labels = [shorten(names[group], 16) for group in commonest]
    slant = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    crowded = max(map(len, labels)) * len(labels) > 36
    panel.set_xticks(range(len(labels)), labels, fontsize=9, **(slant if crowded else {}))
