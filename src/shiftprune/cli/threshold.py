"""The command `threshold`."""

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
from shiftprune.runtime.errors import InputError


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
    from shiftprune.operations.threshold import Goal, threshold_command

    goal = Goal(recall, precision, alert_rate, None if cost is None else _costs(cost))
    print_answer(threshold_command(model, file, out, goal, target=target, weight=weight, group=group))


def _costs(text: str) -> tuple[float, float]:
    try:
        false_positive, false_negative = map(float, text.split(":"))
    except ValueError:
        raise InputError(f"--cost takes two numbers as FP:FN, such as 1:5, not {text!r}.") from None
    return false_positive, false_negative
