"""The command `monitor`."""

from typing import Annotated

from typer import Exit, Option

from shiftprune.cli.arguments import CHECK_FAILED, ModelAddress, OutFolder, ReferenceFile, UnlabelledFile
from shiftprune.cli.tables import print_answer


def monitor(
    model: ModelAddress,
    file: UnlabelledFile,
    out: OutFolder,
    reference: ReferenceFile = None,
    ignore: Annotated[
        list[str] | None, Option(metavar="COL", help="A column that is expected to move. Repeatable.")
    ] = None,
    fail_on_drift: Annotated[
        bool, Option("--fail-on-drift", help="Exit with status 3 if any column has drifted.")
    ] = False,
    tolerance: Annotated[
        float | None,
        Option(
            metavar="D",
            min=0,
            max=1,
            help="Columns drift beyond this distance, in place of their normal one.",
        ),
    ] = None,
) -> None:
    """Find the columns in which a table differs from a model's training rows."""
    from shiftprune.operations.monitor import monitor_command

    has_drifted, verdict = monitor_command(model, file, out, reference, ignore, tolerance)
    print_answer(verdict)
    if fail_on_drift and has_drifted:
        raise Exit(CHECK_FAILED)
