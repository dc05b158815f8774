"""The command `adapt`."""

from shiftprune.cli.arguments import (
    GroupColumn,
    LabelledFile,
    ModelAddress,
    OutFolder,
    TargetColumn,
    WeightColumn,
)
from shiftprune.cli.tables import print_answer


def adapt(
    model: ModelAddress,
    file: LabelledFile,
    out: OutFolder,
    target: TargetColumn = None,
    weight: WeightColumn = None,
    group: GroupColumn = None,
) -> None:
    """Correct a model with labelled rows from a new population, and cross-validate the gain."""
    from shiftprune.operations.adapt import adapt_command

    print_answer(adapt_command(model, file, out, target=target, weight=weight, group=group))
