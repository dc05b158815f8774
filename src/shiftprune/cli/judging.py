"""The commands `evaluate` and `threshold`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from shiftprune.cli.in_use import (
    GroupColumn,
    LabelledFile,
    ModelAddress,
    OutFolder,
    TargetColumn,
    WeightColumn,
)
from shiftprune.cli.tables import print_lines
from shiftprune.runtime.errors import InputError

_RESULTS = "results.csv"
_RATES = ("recall", "precision", "alert_rate")


def evaluate(
    model: ModelAddress,
    file: LabelledFile,
    out: OutFolder,
    by: Annotated[
        list[str] | None, Option(metavar="COL", help="Also score each group of this column. Repeatable.")
    ] = None,
    against: Annotated[
        list[str] | None, Option(metavar="MODEL", help="Compare with any MLflow model. Repeatable.")
    ] = None,
    target: TargetColumn = None,
    weight: WeightColumn = None,
    group: GroupColumn = None,
) -> None:
    """Score a saved model on a labelled table, overall and by group."""
    from shiftprune.evaluation.assessment import assess
    from shiftprune.experiment.destinations import PAGE
    from shiftprune.experiment.in_use import ModelInUse, open_any_model
    from shiftprune.report.model_pages.assessment import evaluation_sections, summary

    use = ModelInUse("evaluate", model, file, out, writes=[_RESULTS, PAGE], reads=map(Path, against or ()))
    rivals = {address: open_any_model(address) for address in against or ()}
    assessment = assess(model, use.predictor, file, use.labelled(target, weight, group, by or ()), rivals)
    print_lines(summary(assessment))
    use.finish(
        evaluation_sections(assessment),
        tables={_RESULTS: assessment.table},
        params={"by": by, "against": against, "target": target, "weight": weight, "group": group},
        metrics=assessment.metrics,
    )


def threshold(
    model: ModelAddress,
    file: LabelledFile,
    out: OutFolder,
    recall: Annotated[float | None, Option(metavar="R", help="Find this share of the positives.")] = None,
    precision: Annotated[
        float | None, Option(metavar="P", help="This share of the flagged rows must be positive.")
    ] = None,
    alert_rate: Annotated[float | None, Option(metavar="A", help="Flag at most this share of rows.")] = None,
    cost: Annotated[
        str | None, Option(metavar="FP:FN", help="The costs of a false positive and a false negative.")
    ] = None,
    target: TargetColumn = None,
    weight: WeightColumn = None,
    group: GroupColumn = None,
) -> None:
    """Choose the probability from which a row is flagged, and store it in a copy of the model."""
    from shiftprune.evaluation.answers import Answers, own_answers
    from shiftprune.evaluation.assessment import Assessment
    from shiftprune.evaluation.thresholds import Goal, best_threshold
    from shiftprune.experiment.destinations import MODEL, PAGE
    from shiftprune.experiment.in_use import ModelInUse
    from shiftprune.report.model_pages.assessment import decisions_in_words, threshold_sections

    goal = Goal(recall, precision, alert_rate, None if cost is None else _costs(cost))
    use = ModelInUse("threshold", model, file, out, writes=[MODEL, PAGE])
    use.predictor.target.with_threshold(0.5)
    rows = use.labelled(target, weight, group)
    before = own_answers(use.predictor, rows.frame)
    chosen = best_threshold(rows, before.expected, goal)
    after = Answers(before.expected, before.expected >= chosen)
    assessment = Assessment(use.predictor.target, rows, {"after": after, "before": before})
    lines = [f"The threshold for {goal} is {chosen:.4g}.", decisions_in_words(assessment.table.iloc[0])]
    print_lines(lines)
    use.finish(
        threshold_sections(assessment, chosen, lines),
        model=use.predictor.with_threshold(chosen),
        params={"goal": goal, "target": target, "weight": weight, "group": group},
        metrics={"threshold": chosen, **{name: assessment.metrics[name] for name in _RATES}},
    )


def _costs(text: str) -> tuple[float, float]:
    try:
        false_positive, false_negative = map(float, text.split(":"))
    except ValueError:
        raise InputError(f"--cost takes two numbers as FP:FN, such as 1:5, not {text!r}.") from None
    return false_positive, false_negative
