import pytest

from tests.cli.harness import cli, empty_store, folder

__all__ = ["cli", "empty_store", "folder"]


@pytest.fixture(autouse=True)
def _without_drawing(undrawn):
    """tests/cli and tests/report draw the pictures."""


@pytest.fixture(autouse=True)
def _with_threads(monkeypatch):
    """A fault must also stop the threads that work beside the main one."""
    monkeypatch.setenv("SHIFTPRUNE_THREADS", "2")
