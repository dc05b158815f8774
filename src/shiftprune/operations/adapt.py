"""Correct a model with labelled rows from a new population."""

from pathlib import Path
from typing import Any

from shiftprune.finishing.adaptation import adapt_to, cross_validated_scores
from shiftprune.model import Model
from shiftprune.model.history import data_of
from shiftprune.model.labelled import labelled_rows
from shiftprune.model.model import with_population
from shiftprune.model.predictor import amended, derived, model_in
from shiftprune.operations.destinations import MODEL, PAGE
from shiftprune.task.splitting import Split


def adapt(model: Model, X: Any, y: Any = None, *, weight: Any = None, group: Any = None) -> Model:
    """A new model of the same size, corrected by labelled rows from the population that it now serves.

    The model keeps its splits and changes its values, by as much as the rows give evidence for.

    Args:
        model: It is left as it is.
        X: A table or a file, with a random sample of at least 10 rows that the model was not trained on.
        y: Each row's label, or the name of their column. By default, the column that it was trained on.
        weight: Each row's weight, or the name of their column.
        group: Each row's group, or the name of their column. A group is held out whole when a regression
            model's interval is renewed.
    """
    model = model_in(model, Model, "adapt")
    return adapted_model(model, labelled_rows(model, X, y, weight=weight, group=group))


def adapted_model(model: Model, rows: Split) -> Model:
    adapted = with_population(adapt_to(model, rows), rows.frame)
    return derived(model, adapted, "adapt", data=data_of(rows, model.encoder))


def adapt_command(address: str, file: Path, out: Path, **columns: Any) -> list[str]:
    from shiftprune.operations.command import ModelInUse
    from shiftprune.report.model_pages.adaptation import BeforeAndAfter

    use = ModelInUse("adapt", address, file, out, writes=[MODEL, PAGE])
    original, rows = use.model, use.labelled(**columns)
    adapted = adapted_model(original, rows)
    outcome = BeforeAndAfter(original, adapted, rows, cross_validated_scores(original, rows))
    adapted = amended(adapted, scores=outcome.scores())
    use.finish(outcome.sections(), model=adapted, params=columns, metrics=outcome.metrics())
    return list(outcome.summary())
