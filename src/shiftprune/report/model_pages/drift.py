"""The page of `monitor`."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from shiftprune.encoding import Column
from shiftprune.evaluation.changes import LEAST_DISTANCE, group_names, percent, spell
from shiftprune.evaluation.drift import FALSE_ALARMS, Compared, Drift
from shiftprune.model.grouping import Grouping
from shiftprune.model.histograms import distance
from shiftprune.report.model_pages.verdicts.words import amount
from shiftprune.report.parts.blocks import Block, Cell, Items, Picture, Table, number
from shiftprune.report.parts.canvas import BLUE, GREY, VERMILION, canvas, shorten

_MOST_BARS, _MOST_PANELS, _MOST_GROUPS, _MOST_LINES = 20, 6, 13, 10


def drift_sections(drift: Drift) -> dict[str, Iterable[Block]]:
    findings = drift_findings(drift)
    return {
        "In figures": [Items(drift_summary(drift), findings) if findings else drift_summary(drift)],
        "Columns": _column_blocks(drift),
        "Predictions": _prediction_blocks(drift),
    }


def drift_summary(drift: Drift) -> str:
    which = f"{len(drift.drifted) or 'None'} of {len(drift.table)} columns drifted"
    return f"{which}, comparing {drift.n_now:,} rows with {drift.n_before:,} earlier ones."


def drift_findings(drift: Drift) -> list[str]:
    """A line for each of the most important drifted columns, one for the predictions, and what to do."""
    rows = drift.table[drift.table["drifted"]].head(_MOST_LINES).to_dict("records")
    lines = [f"{row['column']}: {row['finding']}" for row in rows]
    if len(drift.drifted) > len(rows):
        lines.append(f"and {len(drift.drifted) - len(rows)} more columns")
    if drift.predictions:
        moved = max(drift.predictions, key=lambda each: abs(each.mean_now - each.mean_before))
        lines.append(f"The mean {moved.name} is {_mean(moved.mean_now)}, and was {_mean(moved.mean_before)}.")
    if rows:
        share = drift.table["importance"][drift.table["drifted"]].sum(min_count=1)
        weight = "" if np.isnan(share) else f"What drifted has {percent(share)} of the model's effects. "
        lines.append(
            f"{weight}If the file is faulty, mend it. If the change is real, label some rows and run "
            "shiftprune evaluate to see whether the model has suffered."
        )
    return lines


def _mean(value: float) -> str:
    return f"{value:.4g}" if 1 <= abs(value) < 100 else amount(value)


def _rule(drift: Drift) -> str:
    if drift.tolerance is not None:
        return f"its distance is over the tolerance of {drift.tolerance:g}"
    if drift.period:
        return (
            f"it goes beyond what was normal from {drift.period} to {drift.period} in training: in its "
            "distance, its gaps or its unseen values"
        )
    return (
        f"either its distance is at least {LEAST_DISTANCE} or some share of its rows has changed several "
        "times over"
    )


def _column_blocks(drift: Drift) -> Iterator[Block]:
    yield (
        f"A column has drifted if chance cannot explain its change, and {_rule(drift)}. Rows drawn like the "
        f"earlier ones raise the alarm about {FALSE_ALARMS:.0%} of the time, or less. Distance is the share "
        "of rows that would have to change. Importance is the column's share of the effects, as in explain."
    )
    yield Picture("Drifted columns come first, then those that the model uses most.", _ranking_picture(drift))
    header = ["Column", "Drifted", "Finding", "Distance", "Importance", "Gaps", "Unknown or out of range"]
    has_normal = bool(drift.table["normal_distance"].notna().any())
    rows = [
        [
            row["column"],
            "yes" if row["drifted"] else "no",
            row["finding"],
            Cell(number(row["distance"], ".3f"), [f"normal to {row['normal_distance']:.3f}"] * has_normal),
            number(row["importance"], ".1%"),
            *(
                Cell(percent(row[key]), [f"was {percent(row[f'{key}_before'])}"])
                for key in ("gaps", "unseen")
            ),
        ]
        for row in drift.table.to_dict("records")
    ]
    yield Table("Every column", header, rows, n_names=3)
    if shown := drift.columns[: min(len(drift.drifted), _MOST_PANELS)]:
        yield Picture("The drifted columns that the model uses most.", _histograms_picture(shown))


def _prediction_blocks(drift: Drift) -> Iterator[Block]:
    if not drift.predictions:
        yield "This model has changed since it was trained. Give reference rows to compare its predictions."
        return
    yield "Predictions raise no alarm of their own, and they do not show how good the model still is."
    rows = [
        [each.name, _mean(each.mean_now), _mean(each.mean_before), f"{distance(each.before, each.now):.3f}"]
        for each in drift.predictions
    ]
    yield Table("The shift in predictions", ["Output", "Mean", "Mean before", "Distance"], rows)
    moved = sorted(drift.predictions, key=lambda each: -distance(each.before, each.now))[:_MOST_PANELS]
    compared = [Compared(Grouping(Column(each.name, "number"), each.before), each.now) for each in moved]
    yield Picture("Before: the model's held-out rows, or the reference.", _histograms_picture(compared))


def _ranking_picture(drift: Drift) -> bytes:
    rows = drift.table.head(_MOST_BARS)
    keys = ["distance", "importance"][: 1 + rows["importance"].notna().any()]
    places, drifted = np.arange(len(rows)), rows["drifted"].to_numpy()
    with canvas(
        [key.capitalize() for key in keys], "", "", height=1 + 0.27 * len(rows), sharey=True
    ) as drawing:
        for panel, key in zip(drawing.panels, keys, strict=True):
            for chosen, colour, label in ((drifted, VERMILION, "drifted"), (~drifted, GREY, "not drifted")):
                if chosen.any():
                    panel.barh(places[chosen], rows[key][chosen], color=colour, label=label)
        if rows["normal_distance"].notna().any():
            style = {"color": "black", "marker": "|", "s": 170, "zorder": 3, "clip_on": False}
            drawing.panels[0].scatter(rows["normal_distance"], places, label="normal distance", **style)
        drawing.panels[0].set_yticks(places, [shorten(name, 32) for name in rows["column"]])
        drawing.panels[0].set(xlim=(0, 1), ylim=(len(rows) - 0.4, -0.6))
        drawing.legend()
        return drawing.png()


def _histograms_picture(columns: Sequence[Compared]) -> bytes:
    with canvas(
        [each.grouping.column.name for each in columns], "Share of rows (%)", "", height=3.6
    ) as drawing:
        for panel, compared in zip(drawing.panels, columns, strict=True):
            names, (before, now) = _bars(compared)
            places = np.arange(len(names))
            panel.barh(places - 0.2, 100 * before, 0.4, color=GREY, label="before")
            panel.barh(places + 0.2, 100 * now, 0.4, color=BLUE, label="now")
            panel.set_yticks(places, [shorten(name, 24) for name in names], fontsize=9)
            panel.invert_yaxis()
        drawing.legend()
        return drawing.png()


def _bars(compared: Compared) -> tuple[list[str], np.ndarray]:
    """The groups that hold rows. A category keeps those that moved most; a range is joined to its top."""
    grouping, now = compared
    column, before = grouping.column, grouping.before
    names, shares = group_names(grouping), np.array([before.shares, now.shares])
    if column.kind != "category":
        for at in range(3, len(names) - 2, 2):
            if shares[:, at - 1].any() and before.shares[at] < 2 * before.shares[at - 1]:
                shares[:, at] += shares[:, at - 1]
                shares[:, at - 1], names[at] = 0, f"{spell(column, before.marks[at // 2 - 1])} to {names[at]}"
    kept = np.flatnonzero(shares.max(axis=0) >= 0.002)
    if column.kind == "category":
        kept = np.sort(kept[np.argsort(-np.abs(shares[0] - shares[1])[kept], kind="stable")[:_MOST_GROUPS]])
    return [names[at] for at in kept], shares[:, kept]
