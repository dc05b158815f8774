"""Correct a model with labelled rows from a new population."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from shiftprune.evaluation.thresholds import Goal, best_threshold
from shiftprune.finishing.adaptation import adapt_to, cross_validated_scores
from shiftprune.model import Model
from shiftprune.model.history import data_of, threshold_goal
from shiftprune.model.labelled import labelled_rows
from shiftprune.model.model import with_population
from shiftprune.model.predictor import amended, derived, having_seen, model_in, with_history
from shiftprune.operations.destinations import MODEL, PAGE
from shiftprune.operations.seen_rows import warn_if_seen
from shiftprune.runtime.errors import InputError, ShiftPruneWarning
from shiftprune.task.splitting import Split

if TYPE_CHECKING:
    from shiftprune.report.parts.verdict import Verdict


def adapt(model: Model, X: Any, y: Any = None, *, weight: Any = None, group: Any = None) -> Model:
    """A new model of the same size, corrected by labelled rows from the population that it now serves.

    The model keeps its splits and changes its values, by as much as the rows give evidence for. A
    threshold that was chosen for a goal is chosen again.

    Args:
        model: It is left as it is.
        X: A table or a file, with a random sample of at least 10 rows that the model was not trained on.
        y: Each row's label, or the name of their column. By default, the column that it was trained on.
        weight: Each row's weight, or the name of their column.
        group: Each row's group, or the name of their column. A group is held out whole when a regression
            model's interval is renewed.

    Returns:
        The adapted model. Its history has this step, and it knows these rows.

    Raises:
        InputError: If the rows lack a column or the labels, or are too few.
    """
    model = model_in(model, Model, "adapt")
    rows = labelled_rows(model, X, y, weight=weight, group=group)
    warn_if_seen(model, rows, "adapt")
    adapted = adapted_model(model, rows)
    return _with_new_threshold(adapted, rows, lambda: cross_validated_scores(model, rows))


def adapted_model(model: Model, rows: Split) -> Model:
    adapted = with_population(adapt_to(model, rows), rows.frame)
    return having_seen(derived(model, adapted, "adapt", data=data_of(rows, model.encoder)), rows)


def _with_new_threshold(adapted: Model, rows: Split, held_out_scores: Callable[[], np.ndarray]) -> Model:
    """A threshold was fitted to the old probabilities, so its goal is met anew on cross-validated ones."""
    if getattr(adapted.target, "threshold", None) is None:
        return adapted
    obstacle = "It was set by hand or by an earlier release, with no goal. Choose it again on other rows."
    if goal := threshold_goal(adapted._history):
        try:
            chosen = best_threshold(rows, adapted.target.expected(held_out_scores()), Goal(**goal))
        except InputError as error:
            obstacle = str(error)
        else:
            renewed = with_history(adapted.with_threshold(chosen), adapted._history)
            return amended(renewed, settings={"threshold": chosen, "goal": goal})
    message = f"The adapted model keeps the threshold, though its probabilities have moved. {obstacle}"
    warnings.warn(message, ShiftPruneWarning, stacklevel=3)
    return adapted


def adapt_command(address: str, file: Path, out: Path, **columns: Any) -> "Verdict":
    from shiftprune.operations.command import ModelInUse
    from shiftprune.report.model_pages.adaptation import BeforeAndAfter
    from shiftprune.report.model_pages.verdicts.comparison import adaptation_verdict

    use = ModelInUse("adapt", address, file, out, writes=[MODEL, PAGE])
    original, rows = use.model, use.labelled(**columns)
    adapted, held_out = adapted_model(original, rows), cross_validated_scores(original, rows)
    adapted = _with_new_threshold(adapted, rows, lambda: held_out)
    outcome = BeforeAndAfter(original, adapted, rows, held_out)
    adapted = amended(adapted, scores=outcome.scores())
    return use.finish(
        adaptation_verdict(
            outcome.assessment, outcome.loss_change, (original, adapted), use.steps, use.is_seen
        ),
        outcome.sections(),
        outcome.summary(),
        model=adapted,
        params=columns,
        metrics=outcome.metrics(),
    )
