"""What drives the model, and which way: the answer of `explain`."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from shiftprune.evaluation.changes import percent
from shiftprune.evaluation.importance import Effects
from shiftprune.evaluation.subgroups import MISSING, OTHER, subgroups
from shiftprune.model import Model
from shiftprune.report.model_pages.verdicts.next_steps import NextSteps
from shiftprune.report.model_pages.verdicts.words import amount, label_of
from shiftprune.report.parts.verdict import Step, Verdict
from shiftprune.tables.values import listed

_MOST_NAMED, _LEAST_SHARE = 5, 0.02
# Smaller groups of values are left out, and a curve that turns back by less than this still has a direction.
_SMALLEST_GROUP, _WOBBLE = 0.03, 0.2
_NOTABLE_CHANGE = 0.1


def effects_verdict(effects: Effects, model: Model, usual: pd.Series, steps: NextSteps) -> Verdict:
    """`usual` is each column's share of the effects on rows like the training rows."""
    shares = effects.shares
    changes = (shares - usual).abs().sort_values(ascending=False)
    changed = [
        f"{name} has {percent(shares[name])} of the weight here, and about {usual[name]:.0%} in training."
        for name in changes.index[changes >= _NOTABLE_CHANGE][:3]
    ]
    findings = {
        "Which way": "\n".join(directions(effects, model)),
        "Before": " ".join(changed) or "Each column weighs about as much as on rows like the training rows.",
        "Limits": "This shows what the model does, not that it is right, nor what causes what.",
    }
    reasons = steps.command("predict", steps.file, "reasons.csv", "--reasons", "3")
    return Verdict("", reliance(effects), findings, [Step("See the reasons for each row:", reasons)])


def reliance(effects: Effects) -> str:
    top = effects.table.head(3)
    if (top := top[top["share"] >= _LEAST_SHARE]).empty:
        return "No column stands out in what moves the predictions."
    share = percent(min(1.0, top["share"].sum()))
    return f"The model relies most on {listed(top['column'])}, with {share} of what moves its predictions."


def directions(effects: Effects, model: Model) -> Iterator[str]:
    """For each important column, what it does to the answer for an otherwise average row."""
    target, top = model.target, effects.table.head(_MOST_NAMED)
    zero, one = target.explained(np.array([0.0, 1.0]))
    average = effects.bases + effects.values.sum(axis=2).mean(axis=1)
    for at in top.index[top["share"] >= _LEAST_SHARE]:
        column, own = effects.columns[at], effects.values[:, :, at]
        is_ordered = column.kind != "category"
        groups = {
            name: rows
            for name, rows in subgroups(effects.cells[at].reset_index(drop=True))
            if len(rows) >= _SMALLEST_GROUP * own.shape[1] and name not in (OTHER, MISSING * is_ordered)
        }
        if len(groups) < 2:
            yield f"{column.name} is much the same in all these rows, so they show no direction."
            continue
        totals = np.array(
            [average + own[:, rows].mean(axis=1) - own.mean(axis=1) for rows in groups.values()]
        )
        scores = ((totals - zero) / (one - zero)).reshape(len(groups), *target.shape)
        answers = target.expected(scores).reshape(len(groups), -1)
        output = int(np.ptp(answers, axis=0).argmax())
        if target.has_interval:
            per = f" per unit of {model.encoder.exposure.name}" if model.encoder.exposure else ""
            what = f"the prediction{per}"
        else:
            what = f"the chance of {label_of(target, output if target.shape else 1)}"
        values, spelt = answers[:, output], amount if target.has_interval else percent
        points = [f"{spelt(value)} where it is {name}" for name, value in zip(groups, values, strict=True)]
        steps = np.diff(values)
        if is_ordered and min(steps[steps > 0].sum(), -steps[steps < 0].sum()) <= _WOBBLE * np.ptp(values):
            more = "Later" if column.kind == "date" else "Higher"
            verb = "raise" if steps.sum() > 0 else "lower"
            yield f"{more} values of {column.name} {verb} {what}: from {points[0]}, to {points[-1]}."
        else:
            lowest, highest = points[values.argmin()], points[values.argmax()]
            yield f"The value of {column.name} moves {what}: from {lowest}, to {highest}."
