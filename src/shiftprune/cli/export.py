"""The command `export`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from shiftprune.cli.arguments import (
    ModelAddress,
)


def export(
    model: ModelAddress,
    out: Annotated[Path, Option(metavar="FILE", help="The file to write.")],
    format: Annotated[
        str | None, Option(metavar="onnx|sql", help="Default: the ending of --out.", show_default=False)
    ] = None,
    table: Annotated[
        str | None, Option(metavar="NAME", help="The table that the query reads. Default: input_rows.")
    ] = None,
    keep: Annotated[
        list[str] | None, Option(metavar="COL", help="A column for the query to return too. Repeat for more.")
    ] = None,
) -> None:
    """Write a model as an ONNX graph or a SQL query, from raw columns to the answer."""
    from shiftprune.operations.export import export_command

    export_command(model, out, format, table, keep or [])
    print(f"Wrote {out}")
