"""A term for each node of some trees. A leaf's value is the sum of the terms on the way to it."""

import functools
from collections.abc import Callable

import numpy as np

from shiftprune.pool.trees import Trees
from shiftprune.runtime.kernel import kernel
from shiftprune.runtime.threads import map_blocks

_ROWS_PER_BLOCK = 8192
_TREES_PER_BLOCK = 8
_Method = Callable[["NodeTerms", np.ndarray], np.ndarray]


def _for_each_class(method: _Method) -> _Method:
    """Let a method of one vector also take a matrix, column by column."""

    @functools.wraps(method)
    def by_column(self: "NodeTerms", given: np.ndarray) -> np.ndarray:
        if given.ndim == 1:
            return method(self, given)
        return np.column_stack([method(self, column) for column in np.ascontiguousarray(given.T)])

    return by_column


class NodeTerms:
    def __init__(self, trees: Trees, leaves: np.ndarray) -> None:
        """`leaves` are those that the rows reach, as `Trees.leaves` gives them."""
        self._leaves, self.parents = leaves, trees.parents()

    def __len__(self) -> int:
        return len(self.parents)

    @_for_each_class
    def values(self, terms: np.ndarray) -> np.ndarray:
        return _sum_down(self.parents, terms)

    @_for_each_class
    def terms_of(self, values: np.ndarray) -> np.ndarray:
        """The inverse of `values`: each node's step from its parent."""
        return values - np.where(self.parents < 0, 0, values[self.parents])

    @_for_each_class
    def scores(self, terms: np.ndarray) -> np.ndarray:
        values, out = self.values(terms), np.zeros(self._leaves.shape[1])
        map_blocks(lambda a, b: _gather(self._leaves, values, a, out[a:b]), len(out), _ROWS_PER_BLOCK)
        return out

    @_for_each_class
    def sums(self, by_row: np.ndarray) -> np.ndarray:
        """The sum of `by_row` over the rows that pass through each node."""
        out = np.zeros(len(self.parents))
        map_blocks(lambda a, b: _scatter(self._leaves[a:b], by_row, out), len(self._leaves), _TREES_PER_BLOCK)
        return _sum_up(self.parents, out)

    # A row passes through a node or does not, and 0 and 1 are their own squares.
    square_sums = sums

    def gram(self) -> np.ndarray:
        """The matrix times its transpose: for each two rows, the number of nodes that both pass through."""
        out = np.zeros((self._leaves.shape[1],) * 2)
        map_blocks(lambda a, b: _count_shared(self.parents, self._leaves, a, b, out), len(out), 64)
        return out + np.tril(out, -1).T


@kernel
def _sum_down(parents: np.ndarray, terms: np.ndarray) -> np.ndarray:
    values = terms.copy()
    for node, parent in enumerate(parents):
        if parent >= 0:
            values[node] += values[parent]
    return values


@kernel
def _sum_up(parents: np.ndarray, sums: np.ndarray) -> np.ndarray:
    for node in range(len(parents) - 1, -1, -1):
        if parents[node] >= 0:
            sums[parents[node]] += sums[node]
    return sums


@kernel
def _gather(leaves: np.ndarray, values: np.ndarray, first_row: int, out: np.ndarray) -> None:
    """Four trees at a time, added in their order, so that a row's sum is loaded and stored less often."""
    n_grouped = len(leaves) - len(leaves) % 4
    for tree in range(0, n_grouped, 4):
        a, b = leaves[tree, first_row:], leaves[tree + 1, first_row:]
        c, d = leaves[tree + 2, first_row:], leaves[tree + 3, first_row:]
        for row in range(len(out)):
            out[row] = out[row] + values[a[row]] + values[b[row]] + values[c[row]] + values[d[row]]
    for tree in range(n_grouped, len(leaves)):
        reached = leaves[tree, first_row:]
        for row in range(len(out)):
            out[row] += values[reached[row]]


@kernel
def _scatter(leaves: np.ndarray, by_row: np.ndarray, out: np.ndarray) -> None:
    """Four trees at a time, since an addition to a leaf has to wait for the one before."""
    n_grouped = len(leaves) - len(leaves) % 4
    for tree in range(0, n_grouped, 4):
        for row in range(len(by_row)):
            value = by_row[row]
            for leaf in (
                leaves[tree, row],
                leaves[tree + 1, row],
                leaves[tree + 2, row],
                leaves[tree + 3, row],
            ):
                out[leaf] += value
    for tree in range(n_grouped, len(leaves)):
        for row in range(len(by_row)):
            out[leaves[tree, row]] += by_row[row]


@kernel
def _count_shared(parents: np.ndarray, leaves: np.ndarray, start: int, stop: int, out: np.ndarray) -> None:
    for row in range(start, stop):
        on_path = np.zeros(len(parents))
        for node in leaves[:, row].astype(np.int64):
            while node >= 0:
                on_path[node] = 1
                node = parents[node]
        _gather(leaves, _sum_down(parents, on_path), 0, out[row, : row + 1])
