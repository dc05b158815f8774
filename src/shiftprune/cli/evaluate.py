"""The command `evaluate`."""

from typing import Annotated

from typer import Option

from shiftprune.cli.arguments import (
    GroupColumn,
    LabelledFile,
    ModelAddress,
    OutFolder,
    TargetColumn,
    WeightColumn,
)
from shiftprune.cli.tables import print_answer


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
    from shiftprune.operations.evaluate import evaluate_command

    print_answer(evaluate_command(model, file, out, by, against, target=target, weight=weight, group=group))
