"""Exact Shapley values of trees, with the raw columns as players.

A row follows the splits on the columns in a coalition, and at any other split divides as the training rows
did (Lundberg et al. 2020). For one leaf, let `s` be 1 if the row passes all of a column's splits on the way,
and `z` the share of training rows that does. Column i's part of the leaf's value is then

    (s_i - z_i) * integral from 0 to 1 of the product over j != i of (z_j + t * (s_j - z_j)) dt.

The integrand is a polynomial, so Gauss-Legendre quadrature is exact with half as many points as the path has
columns. Leaves share the factors of their common ancestors, so one walk over a tree serves them all: at each
point t, a split multiplies the product by some f(t) on its left and by 1 - f(t) on its right, and its column
gains the integral of f'(t) times the product above it times the difference between its two sides.
"""

import numpy as np

from shiftprune.pool.trees import Trees
from shiftprune.runtime.kernel import kernel, reordering_kernel
from shiftprune.runtime.progress import Advance
from shiftprune.runtime.threads import map_blocks

# Rows and points taken at once. They are constants so that the loops over them unroll and vectorise.
_ROWS, _POINTS = 128, 5


class TreeShap:
    def __init__(self, trees: Trees, feature_columns: np.ndarray, leaf_rows: np.ndarray) -> None:
        """`leaf_rows` counts the training rows that end in each node, so it is 0 for a split."""
        parents = trees.parents()
        self._trees = trees
        columns = feature_columns[trees.nodes["input"][parents] // 2]
        self._edges = _describe_edges(parents, columns, leaf_rows.astype(float))
        _, _, reach, depths, _, n_players = self._edges
        self.leaf_shares = np.where(np.isinf(trees.nodes["threshold"]), reach, 0)
        self._depth = depths.max(initial=0)
        self._n_points = (np.maximum.reduceat(n_players, trees.starts[:-1]) + 1) // 2
        self._rules = _quadrature_rules(self._n_points.max(initial=0))

    def add_to(
        self, out: np.ndarray, features: np.ndarray, values: np.ndarray, advance: Advance | None = None
    ) -> None:
        """Add to `out`, shaped (rows, columns), the Shapley values for these `values` of the nodes."""
        nodes, starts, values = self._trees.nodes, self._trees.starts, np.ascontiguousarray(values, float)

        def work(a: int, b: int) -> None:
            block, found = np.ascontiguousarray(features[a:b].T), np.zeros(out[a:b].shape[::-1])
            _walk(nodes, starts, values, self._edges, self._n_points, self._rules, self._depth, block, found)
            out[a:b] += found.T

        map_blocks(work, len(features), _ROWS, advance)


def _quadrature_rules(most_points: int) -> np.ndarray:
    """`rules[n]` holds the points and the weights of the n-point rule from 0 to 1, then weights of 0."""
    rules = np.zeros((most_points + 1, 2, most_points + _POINTS))
    rules[:, 0] = 0.5
    for n_points in range(1, most_points + 1):
        points, weights = np.polynomial.legendre.leggauss(n_points)
        rules[n_points, :, :n_points] = (points + 1) / 2, weights / 2
    return rules


@kernel
def _describe_edges(parents: np.ndarray, columns: np.ndarray, rows: np.ndarray) -> tuple:
    """For the edge into each node: its column; the share of its parent's rows and of all rows that take it;
    its depth; the last edge above it on the same column, or else the root; and the columns on its path.
    """
    n_nodes = len(parents)
    for node in range(n_nodes - 1, -1, -1):
        if parents[node] >= 0:
            rows[parents[node]] += rows[node]
    shares, reach = np.ones(n_nodes), np.ones(n_nodes)
    depths, earlier, n_players = np.zeros(n_nodes, np.int64), np.arange(n_nodes), np.zeros(n_nodes, np.int64)
    for node in range(n_nodes):
        parent = above = parents[node]
        if parent < 0:
            continue
        shares[node] = rows[node] / rows[parent] if rows[parent] else 0.5
        reach[node], depths[node] = reach[parent] * shares[node], depths[parent] + 1
        while parents[above] >= 0 and columns[above] != columns[node]:
            above = parents[above]
        earlier[node], n_players[node] = above, n_players[parent] + (parents[above] < 0)
    return columns, shares, reach, depths, earlier, n_players


@kernel
def _walk(
    nodes: np.ndarray,
    starts: np.ndarray,
    values: np.ndarray,
    edges: tuple,
    n_points: np.ndarray,
    rules: np.ndarray,
    most_depth: int,
    features: np.ndarray,
    out: np.ndarray,
) -> None:
    """Visit the splits depth first, with all rows at once. `features` and `out` have the rows last."""
    columns, shares, _, depths, earlier, _ = edges
    n_levels, n_rows = most_depth + 1, np.uint64(features.shape[1])
    # By depth: `s` and `z` for the edge into the split; `s` for its left edge, less the share that training
    # sent there; and the product of the factors so far.
    s, z, surprises = np.ones((n_levels, _ROWS)), np.ones(n_levels), np.zeros((n_levels, _ROWS))
    products = np.ones((n_levels, _POINTS * _ROWS))
    # By depth and side: the sum of the leaves below, each times its factors from there. The first stays 1.
    sums = np.ones((2 * n_levels, _POINTS * _ROWS))
    path, sides_done = np.zeros(n_levels, np.int64), np.zeros(n_levels, np.int64)
    for tree in range(len(n_points)):
        for first in range(0, n_points[tree], _POINTS):
            t, weights = _five(rules[n_points[tree], 0], first), _five(rules[n_points[tree], 1], first)
            path[0], sides_done[0], depth = starts[tree], 0, 0
            while depth >= 0:
                split, side = nodes[path[depth]], sides_done[depth]
                left = starts[tree] + split["left"]
                above, share = depths[earlier[left]], shares[left]
                sides_done[depth] += 1
                if side == 0:
                    feature, threshold = split["input"] // 2, split["threshold"]
                    is_left_if_missing = split["input"] % 2 == 0
                    for row in range(n_rows):
                        x = features[feature, row]
                        passes = (x <= threshold) | (np.isnan(x) & is_left_if_missing)
                        surprises[depth, row] = s[above, row] * ((1.0 if passes else 0.0) - share)
                if side < 2 and np.isinf(nodes[left + side]["threshold"]):
                    continue
                pulls, slopes = _rates(t, weights, z[above])
                at_split = products[depth], surprises[depth], pulls
                if side < 2:
                    own_share, sign = shares[left + side], 1.0 - 2 * side
                    for row in range(n_rows):
                        s[depth + 1, row] = own_share * s[above, row] + sign * surprises[depth, row]
                    _descend(at_split, own_share, sign, features.shape[1], products[depth + 1])
                    depth += 1
                    path[depth], sides_done[depth], z[depth] = left + side, 0, z[above] * own_share
                    continue
                results = out[columns[left]], sums[2 * depth + sides_done[depth - 1] - 1 if depth else 1]
                is_leaf = np.isinf(nodes[left]["threshold"]), np.isinf(nodes[left + 1]["threshold"])
                if is_leaf[0] and is_leaf[1]:
                    _join_leaves(at_split, share, slopes, values[left], values[left + 1], results)
                else:
                    lefts = (sums[0], values[left]) if is_leaf[0] else (sums[2 * depth + 2], 1.0)
                    rights = (sums[0], values[left + 1]) if is_leaf[1] else (sums[2 * depth + 3], 1.0)
                    _join(at_split, share, slopes, lefts, rights, results)
                depth -= 1


@reordering_kernel
def _descend(at_split: tuple, share: float, sign: float, n_rows: int, out: np.ndarray) -> None:
    """The products on one side of a split."""
    products, surprises, pulls = at_split
    for row in range(min(n_rows, _ROWS)):
        surprise = sign * surprises[row]
        for point in range(_POINTS):
            out[point * _ROWS + row] = products[point * _ROWS + row] * (share + pulls[point] * surprise)


@reordering_kernel
def _join(at_split: tuple, share: float, slopes: tuple, left: tuple, right: tuple, results: tuple) -> None:
    """Credit a split's column, and sum its sides. Each side is its sums and a factor for them."""
    (products, surprises, pulls), (credits, sums) = at_split, results
    (lefts, left_factor), (rights, right_factor) = left, right
    for row in range(min(len(credits), _ROWS)):
        surprise, credit = surprises[row], 0.0
        for point in range(_POINTS):
            at = point * _ROWS + row
            on_right = right_factor * rights[at]
            difference = left_factor * lefts[at] - on_right
            credit += slopes[point] * products[at] * difference
            sums[at] = on_right + (share + pulls[point] * surprise) * difference
        credits[row] += surprise * credit


@reordering_kernel
def _join_leaves(
    at_split: tuple, share: float, slopes: tuple, left: float, right: float, results: tuple
) -> None:
    """`_join` for two leaves, whose difference is one number."""
    (products, surprises, pulls), (credits, sums) = at_split, results
    for row in range(min(len(credits), _ROWS)):
        step, credit = surprises[row] * (left - right), 0.0
        for point in range(_POINTS):
            credit += slopes[point] * products[point * _ROWS + row]
            sums[point * _ROWS + row] = right + share * (left - right) + pulls[point] * step
        credits[row] += step * credit


@kernel
def _five(values: np.ndarray, at: int) -> tuple:
    return values[at], values[at + 1], values[at + 2], values[at + 3], values[at + 4]


@kernel
def _rates(t: tuple, weights: tuple, z: float) -> tuple:
    """At each point, f(t) less the share, and the weighted f'(t), for a surprise of 1."""
    inverses = (
        1 / (z + t[0] * (1 - z)),
        1 / (z + t[1] * (1 - z)),
        1 / (z + t[2] * (1 - z)),
        1 / (z + t[3] * (1 - z)),
        1 / (z + t[4] * (1 - z)),
    )
    return _times(t, inverses), _times(_times(weights, (z, z, z, z, z)), _times(inverses, inverses))


@kernel
def _times(a: tuple, b: tuple) -> tuple:
    return a[0] * b[0], a[1] * b[1], a[2] * b[2], a[3] * b[3], a[4] * b[4]
