"""Does the drift matter? The verdict of `monitor`. Without labels it can judge the columns alone."""

import numpy as np
import pandas as pd

from shiftprune.evaluation.changes import percent
from shiftprune.evaluation.drift import FEWEST_ROWS, Drift
from shiftprune.model import Model
from shiftprune.report.model_pages.verdicts import words
from shiftprune.report.model_pages.verdicts.next_steps import NEW_ROWS, NextSteps
from shiftprune.report.model_pages.verdicts.words import amount, counted, sentences
from shiftprune.report.parts.verdict import BROKEN, GOOD, UNCLEAR, Step, Verdict
from shiftprune.tables.values import listed

# With less than this share of the model's effects, columns hardly move its predictions.
_SLIGHT = 0.05
# A column is lost once this much more of it is empty, or holds codes that the model does not know.
_LOST = 0.5
_MOST_NAMED = 3


def drift_verdict(
    drift: Drift, model: Model, frame: pd.DataFrame, usual: pd.Series | None, steps: NextSteps
) -> Verdict:
    """`usual` is each column's share of the effects on rows like the earlier ones, if that is known."""
    table = drift.table.assign(kind=[each.grouping.column.kind for each in drift.columns])
    # An emptied or recoded column seems unused on these rows.
    table["weight"] = np.fmax(table["importance"], np.nan if usual is None else table["column"].map(usual))
    moved = table[table["drifted"]].sort_values("weight", ascending=False, kind="stable")
    emptied = moved["gaps"] - moved["gaps_before"] >= _LOST
    recoded = (moved["kind"] == "category") & (moved["unseen"] - moved["unseen_before"] >= _LOST)
    lost, names = moved[emptied | recoded], listed(moved["column"], _MOST_NAMED)
    again = steps.command("monitor", NEW_ROWS, "drift")
    label = steps.evaluate(
        "Mend the file if it is faulty. If the change is real, label some rows and score the model:"
    )
    if lost["weight"].sum() >= _SLIGHT:
        word, advice = BROKEN, Step("Mend the file, or whatever makes it, and check again:", again)
        claim = (
            f"The model relies on {listed(lost['column'], _MOST_NAMED)}, but many of these rows have no "
            "value there that it knows."
        )
    elif len(moved) and not moved["weight"].sum(min_count=1) < _SLIGHT:
        word, advice = UNCLEAR, label
        matters = "may matter" if moved["weight"].isna().all() else "matters"
        claim = f"The drift {matters}: the model relies on {names}. Only labels can tell if it is worse."
    elif min(drift.n_now, drift.n_before) < FEWEST_ROWS:
        word, advice = UNCLEAR, Step("Gather more rows, and check again:", again)
        claim = (
            f"With {counted(min(drift.n_now, drift.n_before), 'row')}, even a broken column may go unnoticed."
        )
    else:
        word = GOOD
        claim = (
            f"The model hardly uses what has drifted: {names}." if len(moved) else "No column has drifted."
        )
        advice = steps.evaluate(
            "Drift cannot show a change in the outcome itself. When labels arrive, score the model:"
        )
    changes = [f"{row['column']}: {row['finding']}." for row in moved.head(_MOST_NAMED).to_dict("records")]
    compared = (
        f"Against {_earlier(model)}, {len(moved) or 'none'} of {counted(len(table), 'column')} drifted."
    )
    findings = {
        "Changes": "\n".join([compared, *changes]),
        "Weight": _weight(moved),
        "Decisions": _predictions(drift, model, frame),
    }
    return Verdict(word, claim, findings, [advice])


def _earlier(model: Model) -> str:
    names = {"adapt": "the rows that it was adapted to", "reference": "the reference rows"}
    return next(
        (names[step["action"]] for step in model._history[::-1] if step["action"] in names),
        "the training rows",
    )


def _weight(moved: pd.DataFrame) -> str:
    if np.isnan(now := moved["importance"].sum(min_count=1)):
        return ""
    usual = min(1.0, moved["weight"].sum())
    more = f", and usually for up to {percent(usual)}" * bool(usual > now + _SLIGHT)
    return f"What drifted accounts for {percent(min(1.0, now))} of what moves the predictions{more}."


def _predictions(drift: Drift, model: Model, frame: pd.DataFrame) -> str:
    if not drift.predictions:
        return ""
    moved, target = (
        max(drift.predictions, key=lambda each: abs(each.mean_now - each.mean_before)),
        model.target,
    )
    spelt = amount if target.has_interval else percent
    mean = f"The average {moved.name} is {spelt(moved.mean_now)}, and was {spelt(moved.mean_before)}."
    if (least := getattr(target, "least_flagged", None)) is None:
        return mean
    flagged = np.mean(target.expected(model._scores(frame)) >= least)
    # The earlier probabilities are known only as counts at and between their deciles.
    marks, shares = moved.before.marks, moved.before.shares
    first = 2 * int(np.searchsorted(marks, least))
    bounds = dict.fromkeys(f"{shares[start:].sum():.0%}" for start in (first + 1, first))
    return sentences(
        mean,
        f"From a probability of {words.threshold_of(target)}, it flags {percent(flagged)} of these rows as "
        f"{words.label_of(target)}, and flagged {' to '.join(bounds)} before.",
    )
