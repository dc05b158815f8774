"""The command `explain`."""

from shiftprune.cli.arguments import ModelAddress, OutFolder, ReferenceFile, UnlabelledFile
from shiftprune.cli.tables import print_answer


def explain(
    model: ModelAddress, file: UnlabelledFile, out: OutFolder, reference: ReferenceFile = None
) -> None:
    """Show which columns move a model's predictions, and which way."""
    from shiftprune.operations.explain import explain_command

    print_answer(explain_command(model, file, out, reference))
