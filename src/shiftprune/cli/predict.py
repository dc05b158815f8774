"""The command `predict`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from shiftprune.cli.arguments import (
    ModelAddress,
    ReferenceFile,
)


def predict(
    model: ModelAddress,
    file: Annotated[Path, Argument(help="The rows, in a table of any size.")],
    out: Annotated[Path, Option(metavar="FILE", help="The CSV or Parquet file to write.")],
    keep: Annotated[
        list[str] | None, Option(metavar="COL", help="Copy this column, such as an id. Repeatable.")
    ] = None,
    reasons: Annotated[
        int, Option(metavar="N", min=0, help="Add the N columns that move each prediction most.")
    ] = 0,
    reference: ReferenceFile = None,
    direction: Annotated[
        Literal["up", "down"] | None, Option(help="Only the reasons that raised, or lowered, the score.")
    ] = None,
    wording: Annotated[
        Path | None, Option(metavar="FILE", help="Your own text for each column's reason: column,text.")
    ] = None,
) -> None:
    """Write each row's prediction, with its probabilities or its interval."""
    from shiftprune.operations.predict import predict_command

    n_rows = predict_command(model, file, out, keep or (), reasons, reference, direction, wording)
    print(f"Wrote {n_rows:,} predictions to {out}")
