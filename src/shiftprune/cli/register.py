"""The command `register`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from shiftprune.cli.arguments import (
    CHECK_FAILED,
    GroupColumn,
    TargetColumn,
    WeightColumn,
)
from shiftprune.cli.tables import print_answer, print_lines


def register(
    name: Annotated[str, Option(help="The registered model's name.")],
    run_id: Annotated[
        str | None,
        Argument(metavar="[RUN_ID]", help="A run, or a model folder. Default: the latest experiment."),
    ] = None,
    dataset: Annotated[str | None, Option(help="Which dataset, if the experiment has several.")] = None,
    alias: Annotated[str | None, Option(metavar="NAME", help="The alias to move. Default: champion.")] = None,
    if_better: Annotated[
        Path | None,
        Option(metavar="FILE", help="Only if clearly ahead of the alias's model on these labelled rows."),
    ] = None,
    target: TargetColumn = None,
    weight: WeightColumn = None,
    group: GroupColumn = None,
) -> None:
    """Register a model in MLflow, and point an alias at it. Exit status 3 if it is not better."""
    from shiftprune.operations.promote import register_command

    is_registered, verdict, lines = register_command(
        name, run_id, dataset, alias, if_better, target=target, weight=weight, group=group
    )
    if verdict:
        print_answer(verdict)
    print_lines(lines)
    if not is_registered:
        raise Exit(CHECK_FAILED)
