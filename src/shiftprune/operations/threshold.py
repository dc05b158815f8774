"""Choose the probability from which a model flags a row."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from shiftprune.evaluation.answers import own_answers
from shiftprune.evaluation.assessment import Assessment
from shiftprune.evaluation.thresholds import Goal, best_threshold
from shiftprune.model.history import data_of
from shiftprune.model.labelled import labelled_rows
from shiftprune.model.predictor import (
    CHOSEN_THRESHOLDS,
    AnyPredictor,
    Predictor,
    amended,
    having_seen,
    model_in,
)
from shiftprune.operations.destinations import MODEL, PAGE
from shiftprune.operations.seen_rows import warn_if_seen
from shiftprune.targets import Answers
from shiftprune.task.splitting import Split

if TYPE_CHECKING:
    from shiftprune.report.parts.verdict import Verdict


def choose_threshold(
    model: Predictor,
    X: Any,
    y: Any = None,
    *,
    recall: float | None = None,
    precision: float | None = None,
    alert_rate: float | None = None,
    cost: tuple[float, float] | None = None,
    weight: Any = None,
) -> float:
    """The threshold that meets one goal on these rows, for `Model.with_threshold`.

    Args:
        model: A model of two classes, or a fitted estimator.
        X: A table, or the path of one. Its rows should be new to the model.
        y: The labels, or their column. By default, the column that the model was trained on.
        recall: Flag the fewest rows that include this share of the positives.
        precision: Find the most positives while this share of the flagged rows is positive.
        alert_rate: Flag at most this share of the rows.
        cost: Minimise the total of these costs of a false positive and a false negative.
        weight: Each row's weight, or their column.

    Returns:
        The probability from which a row counts as positive.

    Raises:
        InputError: If the model has no two classes, if not exactly one goal is given, or if no threshold
            meets it.
    """
    goal = Goal(recall, precision, alert_rate, cost)
    model = model_in(model, Predictor, "choose_threshold")  # type: ignore[type-abstract]
    model.target.with_threshold(0.5)
    rows = labelled_rows(model, X, y, weight=weight)
    warn_if_seen(model, rows, "threshold")
    chosen = best_threshold(rows, model.predict_proba(rows.frame)[:, 1], goal)
    CHOSEN_THRESHOLDS.setdefault(model, {})[chosen] = _with_choice(model, chosen, goal, rows)._history
    return chosen


def _with_choice(model: AnyPredictor, threshold: float, goal: Goal, rows: Split) -> AnyPredictor:
    data, settings = data_of(rows, model.encoder), {"goal": vars(goal)}
    return having_seen(amended(model.with_threshold(threshold), data=data, settings=settings), rows)


def threshold_command(address: str, file: Path, out: Path, goal: Goal, **columns: Any) -> "Verdict":
    from shiftprune.operations.command import ModelInUse
    from shiftprune.report.model_pages.assessment import decisions_in_words, threshold_sections
    from shiftprune.report.model_pages.verdicts.comparison import threshold_verdict

    use = ModelInUse("threshold", address, file, out, writes=[MODEL, PAGE])
    model = use.predictor
    model.target.with_threshold(0.5)
    rows = use.labelled(**columns)
    before = own_answers(model, rows.frame)
    chosen = best_threshold(rows, before.expected, goal)
    after = Answers(before.expected, before.expected >= chosen)
    assessment = Assessment(model.target, rows, {"after": after, "before": before})
    lines = [f"The threshold for {goal} is {chosen:.4g}.", decisions_in_words(assessment.table.iloc[0])]
    rates = {
        name: value
        for name, value in assessment.metrics.items()
        if name in ("recall", "precision", "alert_rate")
    }
    others = {name: value for name, value in assessment.metrics.items() if name in ("auc", "n_rows")}
    return use.finish(
        threshold_verdict(assessment, model, chosen, goal, use.steps, use.is_seen),
        threshold_sections(assessment, chosen, lines),
        lines,
        model=amended(_with_choice(model, chosen, goal, rows), scores={"fitted": rates}),
        params={"goal": goal, **columns},
        metrics={"threshold": chosen, **rates, **others},
    )
