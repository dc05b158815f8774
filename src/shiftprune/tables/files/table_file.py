"""What the reader of each form gives."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Protocol

import pandas as pd


class TableFile(Protocol):
    """An open table.

    Attributes:
        mark: The decimal mark that the first rows of a text file prove, if they prove one.
        likely_mark: The decimal mark that usually goes with its separator.
    """

    names: list[str]
    mark: str
    likely_mark: str

    @property
    def notes(self) -> list[str]:
        """What was skipped or assumed."""

    def keep_text(self, positions: Mapping[int, Collection[str]]) -> None:
        """Say, before reading, which columns are categories whatever they look like, and their levels."""

    def batches(self, positions: Sequence[int], as_numbers: Sequence[bool]) -> Iterator[list[pd.Series]]:
        """Some columns, a batch of rows at a time. Text becomes numbers only where `as_numbers` allows."""

    def columns(self) -> Iterator[pd.Series]:
        """Every column, whole."""
