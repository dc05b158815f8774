"""Exact Shapley values of trees, with the raw columns as players.

A row follows the splits on the columns in a coalition, and at any other split divides as the training rows
did (Lundberg et al. 2020). For one leaf, let `s` be 1 if the row passes all of a column's splits on the way,
and `z` the share of training rows that does. Column i's part of the leaf's value is then

    (s_i - z_i) * integral from 0 to 1 of the product over j != i of (z_j + t * (s_j - z_j)) dt.

The integrand is a polynomial, so Gauss-Legendre quadrature is exact with half as many points as the path has
columns. Leaves share the factors of their common ancestors, so one walk over a tree serves them all.
"""

import numpy as np

from shiftprune.pool.trees import Trees
from shiftprune.runtime.kernel import kernel, reordering_kernel
from shiftprune.runtime.progress import Advance
from shiftprune.runtime.threads import map_blocks

_ROWS_PER_BLOCK = 128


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

        map_blocks(work, len(features), _ROWS_PER_BLOCK, advance)


def _quadrature_rules(most_points: int) -> np.ndarray:
    """`rules[n]` holds the points and the weights of the n-point rule from 0 to 1."""
    rules = np.zeros((most_points + 1, 2, most_points))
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


@reordering_kernel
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
    """Visit each tree depth first, with all rows at once. `features` and `out` have the rows last."""
    columns, shares, _, depths, earlier, _ = edges
    n_levels, n_rows = most_depth + 1, np.uint64(features.shape[1])
    # By depth: `s` and `z` for the edge's column, the product of the factors so far, and that product times
    # the value, summed over the leaves below.
    s, z = np.ones((n_levels, features.shape[1])), np.ones(n_levels)
    products = np.ones((n_levels, rules.shape[2], features.shape[1]))
    sums = np.zeros_like(products)
    path, n_visited = np.zeros(n_levels, np.int64), np.zeros(n_levels, np.int64)
    for tree in range(len(n_points)):
        rule, depth = rules[n_points[tree]], 0
        path[0], n_visited[0] = starts[tree], 0 if n_points[tree] else 2
        while depth > 0 or n_visited[0] < 2:
            side = n_visited[depth]
            if side < 2:
                split = nodes[path[depth]]
                node = starts[tree] + split["left"] + side
                n_visited[depth] += 1
                depth += 1
                above, is_leaf = depths[earlier[node]], np.isinf(nodes[node]["threshold"])
                path[depth], n_visited[depth], z[depth] = node, 2 if is_leaf else 0, z[above] * shares[node]
                feature, threshold = split["input"] // 2, split["threshold"]
                if_missing = 1.0 if split["input"] % 2 == side else 0.0
                if_over, value = float(side), values[node] if is_leaf else 0.0
                for row in range(n_rows):
                    x = features[feature, row]
                    passes = if_missing if np.isnan(x) else if_over if x > threshold else 1 - if_over
                    s[depth, row] = s[above, row] * passes
                for point in range(n_points[tree]):
                    # The column's new factor over its old one, for a row that failed before, fails here, or
                    # passes.
                    t = rule[0, point]
                    old = z[above] + t * (1 - z[above])
                    failed, fails = shares[node], z[depth] * (1 - t) / old
                    a, b = fails - failed, t / old
                    for row in range(n_rows):
                        product = products[depth - 1, point, row] * (
                            failed + a * s[above, row] + b * s[depth, row]
                        )
                        products[depth, point, row], sums[depth, point, row] = product, product * value
            else:
                node = path[depth]
                above, column = depths[earlier[node]], columns[node]
                for point in range(n_points[tree]):
                    # Each edge credits its column with (s - z) / factor, and takes back what the edge above
                    # on the same column credits for these leaves.
                    t, weight = rule[0, point], rule[1, point]
                    a = -weight * ((1 - z[above]) / (z[above] + t * (1 - z[above])) + 1 / (1 - t))
                    b = weight * ((1 - z[depth]) / (z[depth] + t * (1 - z[depth])) + 1 / (1 - t))
                    for row in range(n_rows):
                        out[column, row] += sums[depth, point, row] * (a * s[above, row] + b * s[depth, row])
                    for row in range(n_rows):
                        sums[depth - 1, point, row] += sums[depth, point, row]
                depth -= 1
