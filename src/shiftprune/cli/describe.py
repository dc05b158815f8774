"""The command `describe`."""

from shiftprune.cli.arguments import ModelAddress, OutFolder
from shiftprune.cli.tables import print_answer


def describe(model: ModelAddress, out: OutFolder) -> None:
    """Write the one page that a reviewer asks for: data, scores, effects, limits and history."""
    from shiftprune.operations.describe import describe_command

    print_answer(describe_command(model, out))
