"""Scores and decisions in plain words. A `row` is one of `Assessment.table`, or some scores of a history."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from shiftprune.evaluation.assessment import FEW_GROUPS, Assessment
from shiftprune.evaluation.changes import percent
from shiftprune.evaluation.thresholds import Goal
from shiftprune.report.parts.blocks import number
from shiftprune.targets import Target

Row = Mapping[str, Any]
# What a model scores that gives every row the same answer.
GUESSING = {"auc": 0.5, "r2": 0.0}
SEEN = "The model has seen some of these rows, so they flatter it."


class Tally(NamedTuple):
    """How one model's decisions did for one class."""

    label: str
    n_found: int
    n_rows: int
    n_false_alarms: int

    def __str__(self) -> str:
        return f"{self.n_found:,} of the {self.n_rows:,} rows that are {self.label}"


def sentences(*parts: str | Iterable[str]) -> str:
    return " ".join(filter(None, (part if isinstance(part, str) else " ".join(part) for part in parts)))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def amount(value: float) -> str:
    return number(value, ",.0f" if 1000 <= abs(value) < 1e12 else ".3g")


def label_of(target: Target, at: int = 1) -> str:
    return repr(str(target.classes[at]))


def threshold_of(target: Target) -> str:
    threshold = getattr(target, "threshold", None)
    return "0.5" if threshold is None else f"{threshold:.4g}"


def score(row: Row, key: str, with_range: bool = False) -> str:
    """R² as a number, and AUC or a rate as a share."""
    spec = {"r2": ".3f" if (row.get(key) or 0) > 0.985 else ".2f", "auc": ".1%"}.get(key, ".0%")
    ends = (row.get(f"{key}{end}") for end in ("", "_low", "_high"))
    value, low, high = (None if each is None or np.isnan(each) else number(each, spec) for each in ends)
    return f"{value} (likely {low} to {high})" if with_range and low else value or "undefined"


def scale(target: Target) -> str:
    """What the headline score means."""
    if target.headline == "r2":
        return "Always guessing the average scores 0, and making no error scores 1."
    row = "of one class" if target.shape else f"that is {label_of(target)}"
    return f"The score is how often it tells a row {row} from one that is not. Guessing scores 50%."


def skill(target: Target, row: Row) -> str:
    if np.isnan(row[target.headline]):
        return "All these rows have the same label, so they give no score."
    error = f"Its typical error is {amount(row['rmse'])}." if "rmse" in row else ""
    return sentences(f"It scores {score(row, target.headline, with_range=True)}.", scale(target), error)


def goal_in_words(goal: Goal, target: Target) -> str:
    if goal.cost is not None:
        return f"the least cost, if a false alarm costs {goal.cost[0]:g} and a miss {goal.cost[1]:g}"
    if goal.alert_rate is not None:
        return f"flagging at most {100 * goal.alert_rate:g}% of the rows"
    if goal.recall is not None:
        return f"finding {100 * goal.recall:g}% of the rows that are {label_of(target)}"
    return f"being right about {100 * (goal.precision or 0):g}% of the rows that it flags"


def tallies(assessment: Assessment, position: int = 0) -> dict[int, Tally]:
    """By class: the positive one of two, or each of several that occurs. A number has none."""
    target, labels = assessment.target, assessment.rows.labels
    predicted = list(assessment.answers.values())[position].predicted
    if predicted is None:
        return {}
    found = {}
    for at in np.unique(labels).tolist() if target.shape else [1]:
        named, truly = predicted == at, labels == at
        counts = (int(each.sum()) for each in (named & truly, truly, named & ~truly))
        found[at] = Tally(label_of(target, at), *counts)
    return found


def decisions(assessment: Assessment, row: Row) -> str:
    """What the first model's answers come to."""
    target, found = assessment.target, tallies(assessment).values()
    if not found:
        side = "high" if row["bias"] > 0 else "low"
        return (
            f"On average it predicts {amount(abs(row['bias']))} too {side}. The range from low to high holds "
            f"{percent(row['coverage'])} of the labels, and should hold {100 * row['interval_level']:g}%."
        )
    worst = min(found, key=lambda each: each.n_found / max(each.n_rows, 1))
    if target.shape:
        return f"It is right for {percent(row['accuracy'])} of the rows. At worst, it finds {worst}."
    return (
        f"It flags a row as {worst.label} from a probability of {threshold_of(target)}. That finds {worst}, "
        f"with {counted(worst.n_false_alarms, 'false alarm')}."
    )


def too_few(assessment: Assessment) -> str:
    """Why the intervals of these rows cannot be trusted, if they cannot."""
    rows, target = assessment.rows, assessment.target
    if not np.ptp(rows.labels):
        return f"All {len(rows):,} rows have the same label, so they cannot tell."
    if not target.can_judge(rows.labels):
        return f"These {len(rows):,} rows hold too few cases to tell."
    if assessment.n_independent < FEW_GROUPS:
        return f"The rows form only {counted(assessment.n_independent, 'group')}, too few to tell."
    return ""
