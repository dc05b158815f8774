"""Score a model on labelled rows."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from shiftprune.evaluation.assessment import assess
from shiftprune.model.labelled import labelled_rows
from shiftprune.model.predictor import Predictor, model_in
from shiftprune.operations.destinations import INTERVALS, PAGE, RESULTS
from shiftprune.operations.opening import open_any_model
from shiftprune.operations.seen_rows import Seen, as_read_by, warn_if_seen
from shiftprune.task.splitting import Split

if TYPE_CHECKING:
    from shiftprune.report.parts.verdict import Verdict


def evaluate(
    model: Predictor,
    X: Any,
    y: Any = None,
    *,
    by: str | Sequence[str] = (),
    against: Any = (),
    weight: Any = None,
    group: Any = None,
) -> pd.DataFrame:
    """Score a model on labelled rows. The result has a row for each model and group, with all rows first.

    For a number, its `attrs["intervals"]` shows how well the interval holds by the size of the prediction.

    Args:
        model: A shiftprune model, or a fitted estimator.
        X: A table, or the path of one. Its rows should be new to the model.
        y: The labels, or their column. By default, the column that the model was trained on.
        by: Columns of `X` to break the results down by. The model need not use them.
        against: A fitted model of any library that takes `X`'s columns, a list of them, or a dict by name.
            In their rows, `difference` is the AUC or R² of `model` minus their own.
        weight: Each row's weight, or their column.
        group: Each row's group, or their column. Intervals then resample groups.

    Returns:
        The metrics, with their 95% intervals.

    Raises:
        InputError: If the rows lack a column or the labels, or a model in `against` cannot predict them.
    """
    model = model_in(model, Predictor, "evaluate", "Others go in `against`.")  # type: ignore[type-abstract]
    if not isinstance(against, Mapping):
        rivals = against if isinstance(against, list | tuple) else [against]
        against = {f"{type(each).__name__} {at + 1}": each for at, each in enumerate(rivals)}
    rows = labelled_rows(model, X, y, weight=weight, group=group, by=by)
    warn_if_seen(model, rows, "evaluate")
    assessment = assess("model", model, X, rows, against)
    _seen_by_rivals(against, model, X, rows)
    if lines := assessment.interval_lines:
        assessment.table.attrs["intervals"] = lines
    return assessment.table


def _seen_by_rivals(rivals: Mapping[str, Any], model: Predictor, table: Any, rows: Split) -> list[Seen]:
    return [
        warn_if_seen(own, as_read_by(own, model, table, rows), "evaluate", name)
        for name, rival in rivals.items()
        if isinstance(own := getattr(rival, "model_", rival), Predictor)
    ]


def evaluate_command(
    address: str, file: Path, out: Path, by: list[str] | None, against: list[str] | None, **columns: Any
) -> "Verdict":
    from shiftprune.operations.command import ModelInUse
    from shiftprune.report.model_pages.assessment import evaluation_sections, summary
    from shiftprune.report.model_pages.verdicts.health import evaluation_verdict

    writes = [RESULTS, INTERVALS, PAGE]
    use = ModelInUse("evaluate", address, file, out, writes=writes, reads=map(Path, against or ()))
    rivals = {each: open_any_model(each) for each in against or ()}
    assessment = assess(address, use.predictor, file, use.labelled(by=by or (), **columns), rivals)
    use.seen += _seen_by_rivals(rivals, use.predictor, file, assessment.rows)
    intervals = {INTERVALS: pd.DataFrame(assessment.interval_lines)} if assessment.coverages else {}
    return use.finish(
        evaluation_verdict(assessment, use.predictor._history, use.steps, use.is_seen),
        evaluation_sections(assessment, use.predictor.interval),
        summary(assessment),
        tables={RESULTS: assessment.table, **intervals},
        params={"by": by, "against": against, **columns},
        metrics=assessment.metrics,
    )
