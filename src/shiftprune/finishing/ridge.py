"""Ridge regression under the target's loss, for terms that add up to a score."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, minimize
from threadpoolctl import threadpool_limits

from shiftprune.targets import Target, Weights


class Terms(Protocol):
    """A rows-by-terms matrix that is never written out. Several classes have a column of terms each."""

    def __len__(self) -> int:
        """The number of terms."""

    def scores(self, terms: np.ndarray) -> np.ndarray:
        """The matrix times `terms`."""

    def sums(self, by_row: np.ndarray) -> np.ndarray:
        """The transposed matrix times `by_row`."""

    def square_sums(self, by_row: np.ndarray) -> np.ndarray:
        """Like `sums`, with each entry of the matrix squared."""


class SparseTerms:
    """Terms whose matrix is mostly zeros."""

    def __init__(self, matrix: sparse.csr_array) -> None:
        self.matrix = matrix

    def __len__(self) -> int:
        return self.matrix.shape[1]

    def scores(self, terms: np.ndarray) -> np.ndarray:
        return self.matrix @ terms

    def sums(self, by_row: np.ndarray) -> np.ndarray:
        return self.matrix.T @ by_row

    def square_sums(self, by_row: np.ndarray) -> np.ndarray:
        return self.matrix.power(2).T @ by_row

    def gram(self) -> np.ndarray:
        """The matrix times its transpose."""
        return (self.matrix @ self.matrix.T).toarray()


class JoinedTerms:
    """Several sets of terms on the same rows, one after another. The `offsets` are added to their scores."""

    def __init__(self, parts: Sequence[Terms], offsets: np.ndarray | float = 0.0) -> None:
        self._parts, self._offsets = parts, offsets

    def __len__(self) -> int:
        return sum(map(len, self._parts))

    def split(self, terms: np.ndarray) -> list[np.ndarray]:
        return np.split(terms, np.cumsum([len(part) for part in self._parts[:-1]]))

    def scores(self, terms: np.ndarray) -> np.ndarray:
        by_part = [part.scores(own) for part, own in zip(self._parts, self.split(terms), strict=True)]
        return np.sum(by_part, 0) + self._offsets

    def sums(self, by_row: np.ndarray) -> np.ndarray:
        return np.concatenate([part.sums(by_row) for part in self._parts])

    def square_sums(self, by_row: np.ndarray) -> np.ndarray:
        return np.concatenate([part.square_sums(by_row) for part in self._parts])


def fit_ridge(
    target: Target,
    matrix: Terms,
    encoded: np.ndarray,
    penalty: float | np.ndarray,
    centres: np.ndarray,
    *,
    weights: Weights = None,
    start: np.ndarray | None = None,
    most_iterations: int = 60,
    bounds: np.ndarray | None = None,
) -> np.ndarray:
    """The terms that minimise the loss + penalty / 2 * (terms - centres)², searched for from `start`.

    `bounds` holds the lowest value of each term, and then the highest.
    """
    start, by_row = centres if start is None else start, 1.0 if weights is None else weights
    penalties, factors = (np.reshape(each, (-1, *[1] * len(target.shape))) for each in (penalty, by_row))
    # Measuring each term in units of its own curvature evens out those of many rows and those of few.
    units = 1 / np.sqrt(penalties + matrix.square_sums(factors * target.curvatures(matrix.scores(start))))

    def loss(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        changes = scaled.reshape(units.shape) * units
        scores = matrix.scores(centres + changes)
        total = (by_row * target.losses(scores, encoded)).sum() + np.vdot(penalties / 2 * changes, changes)
        gradient = matrix.sums(factors * target.gradients(scores, encoded)) + penalties * changes
        return total, (units * gradient).ravel()

    # SciPy goes through bounds one by one, which is slow for the terms of large trees.
    box = None if bounds is None else Bounds(*((bounds - centres) / units).reshape(2, -1))
    with threadpool_limits(1):
        options = {"maxiter": most_iterations, "ftol": 1e-6, "maxcor": 5}
        first = ((start - centres) / units).ravel()
        found = minimize(loss, first, jac=True, method="L-BFGS-B", bounds=box, options=options)
    terms = centres + units * found.x.reshape(units.shape)
    return terms if bounds is None else terms.clip(*bounds)


def sign_bounds(signs: np.ndarray) -> np.ndarray:
    """Bounds that keep each term on the side of 0 that its sign names. A sign of 0 leaves it free."""
    return np.where([signs > 0, signs < 0], 0, [[-np.inf], [np.inf]])
