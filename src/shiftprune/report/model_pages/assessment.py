"""The pages of `evaluate` and `threshold`."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from shiftprune.evaluation.assessment import Assessment
from shiftprune.evaluation.coverage import shortfall
from shiftprune.evaluation.subgroups import group_metric
from shiftprune.model.interval import Interval, percent
from shiftprune.report.model_pages.assessment_pictures import (
    calibration_picture,
    group_picture,
    threshold_picture,
)
from shiftprune.report.parts.blocks import Block, Cell, Picture, Table, interval, number
from shiftprune.report.parts.coverage import TERMS, by_size_blocks

NAMES = {"auc": "AUC", "r2": "R²", "rmse": "RMSE"}
SHOWN = {
    "n_rows": "Rows",
    "n_positive": "Positives",
    **NAMES,
    "difference": "Lead of the first model",
    "d2": "D²",
    "deviance": "Deviance",
    "mae": "MAE",
    "bias": "Bias",
    "coverage": "Interval covers",
    "average_precision": "Average precision",
    "log_loss": "Log loss",
    "calibration_error": "Calibration error",
    "positive_rate": "Share positive",
    "mean_probability": "Mean probability",
    "accuracy": "Accuracy",
}
_DECISIONS = {
    "recall": "Recall",
    "precision": "Precision",
    "alert_rate": "Alert rate",
    "true_positives": "Found",
    "false_negatives": "Missed",
    "false_positives": "False alarms",
    "true_negatives": "Rightly passed",
}
_Row = Mapping[str, Any]


def summary(assessment: Assessment) -> Iterator[str]:
    """The findings in a few sentences, for the page and the terminal."""
    table, key = assessment.table, assessment.target.headline
    own, *rivals = table[table["by"] == ""].to_dict("records")
    yield f"{NAMES[key]} {with_interval(own, key)} on {own['n_rows']:,} rows."
    if "d2" in own:
        yield f"Its mean deviance is {own['deviance']:,.4g}, and D² {number(own['d2'])}."
    if "coverage" in own:
        yield (
            f"Its {percent(own['interval_level'])} interval holds {own['coverage']:.1%} of them, with a mean "
            f"width of {own['interval_width']:,.4g} and an interval score of {own['interval_score']:,.4g}. "
            f"Its bias is {own['bias']:+,.4g}."
        )
    if "recall" in own:
        mean, rate = own["mean_probability"], own["positive_rate"]
        yield f"Its mean probability is {mean:.3f}, and {rate:.1%} of the rows are positive."
        yield decisions_in_words(own)
    for row in table[table["worst"] & (table["model"] == own["model"])].to_dict("records"):
        metric = group_metric(row)
        yield (
            f"The worst {row['by']} is {row['group']}: {NAMES[metric]} {with_interval(row, metric)} "
            f"on {row['n_rows']:,} rows."
        )
    for row in rivals:
        standing = {"ahead": "Ahead of", "behind": "Behind", "": "Not clearly different from"}[_standing(row)]
        yield f"{standing} {row['model']} in {NAMES[key]}. {differences_in_words(row, key)}"
        if row.get("auc_high", 1) < 0.5:
            yield f"{row['model']} is worse than chance. It may count the other class as positive."


def differences_in_words(row: _Row, key: str) -> str:
    """The first model's scores minus those of this rival."""
    names = {"difference": NAMES[key], "log_loss_difference": "log loss"}
    differences = (
        f"{name} {with_interval(row, column, '+.4f')}" for column, name in names.items() if column in row
    )
    return f"Difference: {', '.join(differences)}."


def decisions_in_words(row: _Row) -> str:
    n_flagged = row["true_positives"] + row["false_positives"]
    return (
        f"It flags {n_flagged:,} rows and finds {row['true_positives']:,} of the {row['n_positive']:,} "
        f"positives: recall {with_interval(row, 'recall', '.3f')}, "
        f"precision {with_interval(row, 'precision', '.3f')}."
    )


def with_interval(row: _Row, key: str, spec: str = ".4f") -> str:
    spec = ".4g" if key == "rmse" else spec
    if pd.isna(row[key]):
        return "undefined"
    return f"{row[key]:{spec}} ({row[f'{key}_low']:{spec}} to {row[f'{key}_high']:{spec}})"


def evaluation_sections(assessment: Assessment, made: Interval | None = None) -> dict[str, Iterable[Block]]:
    table = assessment.table
    overall = table[table["by"] == ""]
    sections: dict[str, Iterable[Block]] = {
        "In figures": list(summary(assessment)),
        "All rows": score_blocks(assessment),
        "Calibration": [
            Picture(
                "Rows in up to ten equal groups by their prediction, with 95% intervals that treat rows as "
                "independent. On the diagonal, predictions can be taken at face value.",
                calibration_picture(assessment),
            )
        ],
        "Prediction interval": _interval_section(assessment, made),
    }
    for column in assessment.rows.by:
        sections[f"By {column}"] = _group_section(table[table["by"] == column], overall)
    return sections


def score_blocks(assessment: Assessment) -> list[Block]:
    overall = assessment.table[assessment.table["by"] == ""]
    return [_table("Scores", overall, ["model"], SHOWN), _method(assessment), *_counts(assessment)]


def threshold_sections(assessment: Assessment, threshold: float, lines: list[str]) -> dict[str, list[Block]]:
    """The first of the assessment's models has the new `threshold`."""
    caption = "What each threshold gives on these rows. The chosen one is marked."
    return {
        "In figures": list(lines),
        "Thresholds": [
            _table("Before and after", assessment.table[::-1], ["model"], _DECISIONS),
            _method(assessment) + " These rows chose the threshold, so check it on others with evaluate.",
            Picture(caption, threshold_picture(assessment, threshold)),
        ],
    }


def before_and_after_blocks(assessment: Assessment) -> Iterator[Block]:
    """The first of the assessment's two models is the newer."""
    table = assessment.table[::-1].drop(columns="difference")
    yield _table("Scores", table, ["model"], SHOWN)
    yield _method(assessment)
    if "recall" in table:
        yield _table("Decisions, at the model's threshold", table, ["model"], _DECISIONS)
    yield Picture("On the diagonal, predictions can be taken at face value.", calibration_picture(assessment))


def metric_cell(row: _Row, key: str) -> Cell:
    if isinstance(row[key], int):
        return Cell(f"{row[key]:,}")
    if key == "difference" and pd.isna(row[key]):
        return Cell("")
    spec = "+.4f" if key == "difference" else ".4g" if key in ("rmse", "mae", "bias", "deviance") else ".4f"
    has_interval = not pd.isna(row.get(f"{key}_low"))
    details = [interval(row[f"{key}_low"], row[f"{key}_high"], spec)] if has_interval else []
    # On the rows that calibrated a model, its bias is only rounding.
    value = 0.0 if key == "bias" and abs(row[key]) < 1e-9 * row.get("rmse", 0) else row[key]
    return Cell(number(value, spec), details, _standing(row) if key == "difference" else "")


def _interval_section(assessment: Assessment, made: Interval | None) -> Iterator[Block]:
    if coverages := assessment.coverages:
        yield from shortfall(next(iter(coverages.values())), "these rows")
        yield from [str(made)] if made else []
        yield from by_size_blocks("", coverages, "Model")
        yield TERMS


def _group_section(groups: pd.DataFrame, overall: pd.DataFrame) -> Iterator[Block]:
    names = ["group", "model"] if len(overall) > 1 else ["group"]
    key = group_metric(overall.iloc[0].to_dict())
    yield Picture(
        f"{NAMES[key]} in each group, with its 95% interval. The dashed line is that of all rows.",
        group_picture(groups, key, NAMES[key], overall[key].iloc[0]),
    )
    marked = groups.assign(group=groups["group"].mask(groups["worst"], groups["group"] + " (worst)"))
    yield _table("Scores", marked, names, SHOWN)
    if "recall" in groups:
        yield _table("Decisions", groups, names, _DECISIONS, folded=True)


def _counts(assessment: Assessment) -> Iterator[Block]:
    table, classes = assessment.table, assessment.target.classes
    predicted = next(iter(assessment.answers.values())).predicted
    if "recall" in table:
        yield _table(
            "Decisions, at each model's own threshold", table[table["by"] == ""], ["model"], _DECISIONS
        )
    elif predicted is not None:
        counts = np.zeros((len(classes), len(classes)), int)
        np.add.at(counts, (assessment.rows.labels, predicted), 1)
        rows = [
            [str(label), *(f"{count:,}" for count in row)] for label, row in zip(classes, counts, strict=True)
        ]
        yield Table("Rows by their class (down) and predicted class (across)", ["", *map(str, classes)], rows)


def _method(assessment: Assessment) -> str:
    unit = "rows" if assessment.rows.groups is None else "groups"
    weighted = " Scores are weighted; counts are of rows." * (assessment.rows.weights is not None)
    return (
        f"Small figures are 95% intervals, from resampling the {assessment.n_independent:,} {unit}.{weighted}"
    )


def _table(
    caption: str, results: pd.DataFrame, names: list[str], shown: Mapping[str, str], folded: bool = False
) -> Table:
    keys = [key for key in shown if key in results]
    rows = [
        [*(row[name] for name in names), *(metric_cell(row, key) for key in keys)]
        for row in results.to_dict("records")
    ]
    return Table(
        caption, [*map(str.capitalize, names), *map(shown.__getitem__, keys)], rows, len(names), folded
    )


def _standing(row: _Row) -> str:
    return "ahead" if row["difference_low"] > 0 else "behind" if row["difference_high"] < 0 else ""
