"""The command `explain`."""

from shiftprune.cli.arguments import ModelAddress, OutFolder, ReferenceFile, UnlabelledFile


def explain(
    model: ModelAddress, file: UnlabelledFile, out: OutFolder, reference: ReferenceFile = None
) -> None:
    """Show which columns move a model's predictions, and which way."""
    from shiftprune.operations.explain import explain_command

    print(explain_command(model, file, out, reference))
