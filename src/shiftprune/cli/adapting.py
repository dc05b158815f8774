"""The command `adapt`."""

from shiftprune.cli.in_use import (
    GroupColumn,
    LabelledFile,
    ModelAddress,
    OutFolder,
    TargetColumn,
    WeightColumn,
)
from shiftprune.cli.tables import print_lines


def adapt(
    model: ModelAddress,
    file: LabelledFile,
    out: OutFolder,
    target: TargetColumn = None,
    weight: WeightColumn = None,
    group: GroupColumn = None,
) -> None:
    """Correct a model with labelled rows from a new population, and cross-validate the gain."""
    from shiftprune.experiment.destinations import MODEL, PAGE
    from shiftprune.experiment.in_use import ModelInUse
    from shiftprune.finishing.adaptation import adapt_to, cross_validated_scores
    from shiftprune.report.model_pages.adaptation import BeforeAndAfter

    use = ModelInUse("adapt", model, file, out, writes=[MODEL, PAGE])
    original, rows = use.model, use.labelled(target, weight, group)
    adapted = adapt_to(original, rows)
    outcome = BeforeAndAfter(original, adapted, rows, cross_validated_scores(original, rows))
    print_lines(outcome.summary())
    use.finish(
        outcome.sections(),
        model=adapted,
        params={"target": target, "weight": weight, "group": group},
        metrics=outcome.metrics(),
    )
