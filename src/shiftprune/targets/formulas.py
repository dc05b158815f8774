"""The operations in which a target writes its link for an export."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np


class Formulas(Protocol):
    """Each takes and gives expressions of the export's own language, with one value for each row."""

    def add(self, first: str, second: str | float) -> str: ...

    def multiply(self, first: str, second: str | float) -> str: ...

    def at_least(self, value: str, least: float) -> str: ...

    def exp(self, exponent: str) -> str: ...

    def interpolate(self, value: str, knots: np.ndarray, heights: np.ndarray) -> str:
        """As `np.interp`: straight between the knots, and flat beyond them."""

    def sigmoid(self, log_odds: str) -> str: ...

    def softmax(self, scores: Sequence[str]) -> list[str]: ...

    def flagged(self, probability: str, least: float) -> str:
        """The second of two classes where the probability reaches `least`, and else the first."""

    def likeliest(self, probabilities: Sequence[str]) -> tuple[str, str]:
        """The first class with the highest probability, and that probability."""
