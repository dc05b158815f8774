import pytest

from tests.cli.harness import cli, empty_store, folder

__all__ = ["cli", "empty_store", "folder"]


@pytest.fixture(autouse=True)
def _without_drawing(undrawn):
    """tests/cli and tests/report draw the pictures."""
