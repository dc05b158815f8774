"""The evaluations and drift checks that were logged against one model, over time."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from shiftprune.report.model_pages.verdicts.words import counted
from shiftprune.report.parts.blocks import Block, Picture, Table, number
from shiftprune.report.parts.canvas import GREEN, GREY, ORANGE, VERMILION, canvas, shorten
from shiftprune.report.parts.headlines import headline_of

_MOST_DRAWN, _MOST_NAMED, _MOST_LISTED = 60, 8, 30
# Shapes differ too, so colour is never the only cue. Release 0.2.0 logged no verdict.
_MARKS = {"good": (GREEN, "o"), "unclear": (ORANGE, "s"), "broken": (VERMILION, "X"), "": (GREY, "D")}


class Check(NamedTuple):
    """One run of `evaluate`, `register --if-better` or `monitor`."""

    command: str
    time: str
    file: str
    standing: str
    headline: str
    metrics: Mapping[str, float]
    run_id: str


def latest_in_words(checks: Sequence[Check]) -> str:
    """The last evaluation and the last drift check, each with its answer."""
    last = {check.command: check for check in checks if check.command != "register"}
    lines = (
        f"{each.command} of {each.file}, on {each.time}: {each.headline or 'no verdict.'}"
        for each in last.values()
    )
    return "\n".join(lines) or "No evaluation or drift check has been logged against it."


def check_blocks(checks: Sequence[Check], key: str, recorded: float | None) -> Iterator[Block]:
    """`recorded` is the headline score `key` that the model had when it was made."""
    name, n_drift = headline_of(key).name, sum(each.command == "monitor" for each in checks)
    evaluations = counted(len(checks) - n_drift, "evaluation")
    yield f"MLflow holds {evaluations} and {counted(n_drift, 'drift check')} of this model."
    if not checks:
        return
    drawn = checks[-_MOST_DRAWN:]
    series = {
        title: metric
        for title, metric in {
            f"{name}, with its 95% interval": key,
            "Columns that drifted": "drifted_columns",
        }.items()
        if any(metric in each.metrics for each in drawn)
    }
    if series:
        with canvas(list(series), "", "", n_columns=1, height=2.7, sharex=True) as drawing:
            for panel, metric in zip(drawing.panels, series.values(), strict=True):
                _draw(panel, drawn, metric, recorded if metric == key else None)
            named = range(len(drawn) - 1, -1, -int(np.ceil(len(drawn) / _MOST_NAMED)))
            labels = [f"{drawn[at].time[:10]}\n{shorten(drawn[at].file, 12)}" for at in named]
            drawing.panels[-1].set_xticks(named, labels, fontsize=8)
            drawing.panels[-1].set_xlim(-0.5, len(drawn) - 0.5)
            drawing.legend()
            png = drawing.png()
        yield Picture("The checks in the order in which they were run, marked by their verdict.", png)
    rows = [
        [
            each.time,
            f"{each.command} {each.file}",
            each.headline,
            each.run_id[:8],
            number(each.metrics[key]) if key in each.metrics else "",
            number(each.metrics["drifted_columns"], ".0f") if "drifted_columns" in each.metrics else "",
        ]
        for each in checks[::-1][:_MOST_LISTED]
    ]
    yield Table("The latest checks", ["When", "Check", "Answer", "Run", name, "Drifted"], rows, n_names=4)


def _draw(panel: Any, checks: Sequence[Check], metric: str, recorded: float | None) -> None:
    own = {at: each for at, each in enumerate(checks) if metric in each.metrics}
    panel.plot(list(own), [each.metrics[metric] for each in own.values()], color=GREY, linewidth=1)
    for at, each in own.items():
        (colour, marker), value = _MARKS.get(each.standing, _MARKS[""]), each.metrics[metric]
        panel.vlines(
            at, *(each.metrics.get(f"{metric}_{end}", value) for end in ("low", "high")), color=colour
        )
        label = each.standing or "no verdict"
        panel.plot(at, value, marker, color=colour, markersize=7, label=label, clip_on=False, zorder=3)
    if recorded is not None:
        panel.axhline(recorded, color="black", linestyle="--", linewidth=1, label="when it was made")
    if metric == "drifted_columns":
        panel.set_ylim(0, panel.get_ylim()[1] + 1)
        panel.locator_params(axis="y", integer=True)
