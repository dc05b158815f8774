"""The pictures of `evaluate` and `threshold`."""

from collections.abc import Iterator
from itertools import cycle

import numpy as np
import pandas as pd

from shiftprune.evaluation.assessment import Assessment
from shiftprune.evaluation.thresholds import operating_points
from shiftprune.report.parts.canvas import COLOURS, GREY, canvas, shorten
from shiftprune.targets import Answers
from shiftprune.task.splitting import Split

_N_BINS, _FEWEST_ROWS_OF_A_BIN = 10, 20
_Z = 1.96


def calibration_picture(assessment: Assessment) -> bytes:
    classes = assessment.target.classes
    if not classes:
        x, y = "Mean prediction", "Mean outcome"
    elif len(classes) == 2:
        x, y = f"Predicted probability of {classes[1]}", f"Share that is {classes[1]}"
    else:
        x, y = "Probability of the predicted class", "Share that is right"
    with canvas(["Calibration"], x, y) as drawing:
        (panel,) = drawing.panels
        for (name, answers), style in zip(assessment.answers.items(), _styles(), strict=False):
            predicted, observed, low, high = calibration_points(assessment.rows, answers)
            panel.plot(predicted, observed, label=_legend(name), **style)
            panel.vlines(predicted, low, high, color=style["color"], linewidth=1)
        panel.axline((predicted[0], predicted[0]), slope=1, color=GREY, linestyle="--", linewidth=1)
        if len(assessment.answers) > 1:
            drawing.legend()
        return drawing.png()


def calibration_points(rows: Split, answers: Answers) -> np.ndarray:
    """For each bin of predictions: their mean, the mean outcome, and the two ends of its interval."""
    said, happened = answers.expected, rows.labels.astype(float)
    if said.ndim == 2:
        said, happened = said.max(axis=1), (said.argmax(axis=1) == rows.labels).astype(float)
    n_bins = np.clip(len(rows) // _FEWEST_ROWS_OF_A_BIN, 1, _N_BINS)
    edges = np.quantile(said, np.arange(1, n_bins) / n_bins)
    bins, weights = np.unique(np.searchsorted(edges, said), return_inverse=True)[1], rows.row_weights
    totals = np.bincount(bins, weights)
    predicted, observed = (np.bincount(bins, weights * each) / totals for each in (said, happened))
    n_effective = totals**2 / np.bincount(bins, weights**2)
    variance = np.bincount(bins, weights * (happened - observed[bins]) ** 2) / totals / n_effective
    # For shares this is Wilson's interval, which keeps a width where a bin has no positives.
    pull = 0 if answers.predicted is None else _Z**2 / n_effective
    centre = (observed + pull / 2) / (1 + pull)
    margin = _Z * np.sqrt(variance + pull / (4 * n_effective)) / (1 + pull)
    return np.array([predicted, observed, centre - margin, centre + margin])


def group_picture(groups: pd.DataFrame, key: str, name: str, overall: float) -> bytes:
    models = list(groups.groupby("model", sort=False))
    first = models[0][1]
    height = min(14, 1.3 + len(first) * (0.16 + 0.12 * len(models)))
    with canvas([f"{name} by {first['by'].iloc[0]}"], name, "", height=height) as drawing:
        (panel,) = drawing.panels
        for at, ((model, own), style) in enumerate(zip(models, _styles(), strict=False)):
            places = np.arange(len(own)) + (at - (len(models) - 1) / 2) * 0.5 / len(models)
            panel.plot(own[key], places, linestyle="", label=_legend(str(model)), **style)
            panel.hlines(places, own[f"{key}_low"], own[f"{key}_high"], color=style["color"])
        panel.axvline(overall, color=GREY, linestyle="--", linewidth=1)
        sizes = zip(first["group"], first["n_rows"], strict=True)
        panel.set_yticks(range(len(first)), [f"{shorten(group, 30)} ({n_rows:,})" for group, n_rows in sizes])
        panel.set_ylim(len(first) - 0.5, -0.5)
        if len(models) > 1:
            drawing.legend()
        return drawing.png()


def threshold_picture(assessment: Assessment, threshold: float) -> bytes:
    rows, answers = assessment.rows, next(iter(assessment.answers.values()))
    points = operating_points(rows.labels, answers.expected, rows.weights)
    with canvas([f"The threshold is {threshold:.4g}"], "Threshold", "Share") as drawing:
        (panel,) = drawing.panels
        for name, colour, dashes in zip(
            ("recall", "precision", "alert_rate"), COLOURS, ("-", "--", ":"), strict=True
        ):
            label = name.replace("_", " ")
            panel.plot(points["threshold"], points[name], color=colour, linestyle=dashes, label=label)
        panel.axvline(threshold, color="black", linewidth=1)
        drawing.legend()
        return drawing.png()


def _styles() -> Iterator[dict[str, str]]:
    return ({"color": colour, "marker": marker} for colour, marker in zip(cycle(COLOURS), cycle("osD^v")))


def _legend(name: str) -> str:
    """Matplotlib leaves out a label that starts with an underscore."""
    return f" {name}" if name.startswith("_") else name
