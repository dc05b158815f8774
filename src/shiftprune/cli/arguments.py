"""The arguments that the commands on a saved model share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

# The exit status of a check that said no.
CHECK_FAILED = 3

ModelAddress = Annotated[str, Argument(help="A model folder, or models:/NAME@champion.")]
LabelledFile = Annotated[Path, Argument(help="A table of labelled rows that the model has not seen.")]
UnlabelledFile = Annotated[Path, Argument(help="A table with the model's columns. It needs no labels.")]
ReferenceFile = Annotated[
    Path | None,
    Option(
        metavar="FILE", help="Rows that stand for the training rows. A model of release 0.1.0 needs them."
    ),
]
OutFolder = Annotated[Path, Option(metavar="DIR", help="The folder to write to.")]
TargetColumn = Annotated[
    str | None, Option(metavar="COL", help="The labels. Default: the column that the model was trained on.")
]
WeightColumn = Annotated[
    str | None, Option(metavar="COL", help="Each row's weight. Default: as in training, if FILE has it.")
]
GroupColumn = Annotated[
    str | None,
    Option(metavar="COL", help="Intervals resample these groups. Default: as in training, if FILE has it."),
]
