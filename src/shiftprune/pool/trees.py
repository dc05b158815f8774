"""Many trees packed into one array, and their predictions."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from shiftprune.runtime.errors import InputError
from shiftprune.runtime.kernel import kernel
from shiftprune.runtime.progress import Advance
from shiftprune.runtime.threads import map_blocks

# A row moves to node `left + (x > threshold)`, counted from the tree's root. `input` is twice the feature,
# plus one if missing values go right. A leaf points at itself and has an infinite threshold.
NODE = np.dtype([("input", "<u4"), ("threshold", "<f4"), ("left", "<u4"), ("value", "<f4")], align=True)

_ROWS_PER_BLOCK = 1024
_LARGEST = np.finfo(np.float32).max
_index = np.uint64


class Trees:
    """Trees over the same features. Tree `t` is `nodes[starts[t]:starts[t + 1]]`, parents before children."""

    def __init__(self, nodes: np.ndarray, starts: np.ndarray, n_features: int) -> None:
        # The kernels index without bounds checks, so nothing unchecked may reach them.
        if problem := _find_problem(nodes, starts, n_features):
            raise InputError(f"The trees are damaged: {problem}.")
        self.nodes, self.starts, self.n_features = nodes, starts, n_features

    @classmethod
    def pack(cls, trees: Sequence[np.ndarray], n_features: int) -> "Trees":
        starts = np.cumsum([0, *map(len, trees)], dtype=np.int64)
        # Joining bytes skips NumPy's slow field-by-field copy of records.
        return cls(np.concatenate([tree.view(np.uint8) for tree in trees]).view(NODE), starts, n_features)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, tree: int) -> np.ndarray:
        return self.nodes[self.starts[tree] : self.starts[tree + 1]]

    @property
    def node_counts(self) -> np.ndarray:
        return np.diff(self.starts)

    def parents(self) -> np.ndarray:
        """The position in `nodes` of each node's parent; -1 for a root."""
        left = self.nodes["left"] + np.repeat(self.starts[:-1], self.node_counts)
        splits = np.flatnonzero(left != np.arange(len(left)))
        parents = np.full(len(left), -1)
        parents[left[splits]] = parents[left[splits] + 1] = splits
        return parents

    def take(self, chosen: Iterable[int]) -> "Trees":
        return Trees.pack([self[tree] for tree in chosen], self.n_features)

    def with_values(self, values: np.ndarray) -> "Trees":
        nodes = self.nodes.copy()
        nodes["value"] = values
        return Trees(nodes, self.starts, self.n_features)

    def predict_bytes(self, features: np.ndarray, advance: Advance | None = None) -> np.ndarray:
        """Each tree's probability for each row as 0..255, shaped (trees, rows)."""
        out = np.empty((len(self), len(features)), np.uint8)
        trees, features = self._arrays, self._checked(features)
        map_blocks(
            lambda a, b: _write_bytes(trees, features[a:b], out, a), len(features), _ROWS_PER_BLOCK, advance
        )
        return out

    def weighted_sum(self, features: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The sum over trees of weight times leaf value, shaped (rows,)."""
        out = np.zeros(len(features))
        trees, features = self._arrays, self._checked(features)
        map_blocks(
            lambda a, b: _add_values(trees, features[a:b], weights, out[a:b]), len(out), _ROWS_PER_BLOCK
        )
        return out

    def leaves(self, features: np.ndarray) -> np.ndarray:
        """The position in `nodes` of the leaf that each row reaches, shaped (trees, rows)."""
        out = np.empty((len(self), len(features)), np.uint32)
        trees, features = self._arrays, self._checked(features)
        map_blocks(lambda a, b: _write_leaves(trees, features[a:b], out, a), len(features), _ROWS_PER_BLOCK)
        return out

    @cached_property
    def _arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.nodes, self.starts, _depths(self.nodes, self.starts)

    def _checked(self, features: np.ndarray) -> np.ndarray:
        if features.ndim != 2 or features.shape[1] != self.n_features:
            raise InputError(f"Expected rows of {self.n_features} features, not shape {features.shape}.")
        return np.ascontiguousarray(features, np.float32)


def _find_problem(nodes: np.ndarray, starts: np.ndarray, n_features: int) -> str:
    if nodes.dtype != NODE or nodes.ndim != 1 or starts.dtype != np.int64 or starts.ndim != 1:
        return "their arrays have the wrong type or shape"
    if len(starts) < 2 or starts[0] != 0 or starts[-1] != len(nodes) or (starts[1:] <= starts[:-1]).any():
        return "their offsets do not divide the nodes"
    tree = _first_unsound_tree(nodes, starts, n_features)
    return f"tree {tree} has a node that points outside it or holds no number" if tree >= 0 else ""


@kernel
def _first_unsound_tree(nodes: np.ndarray, starts: np.ndarray, n_features: int) -> int:
    for tree in range(len(starts) - 1):
        n_nodes = starts[tree + 1] - starts[tree]
        for index in range(n_nodes):
            node = nodes[starts[tree] + index]
            is_leaf = node["left"] == index and node["threshold"] == np.inf
            is_split = index < node["left"] < n_nodes - 1 and not np.isnan(node["threshold"])
            if not ((is_leaf or is_split) and node["input"] < 2 * n_features and np.isfinite(node["value"])):
                return tree
    return -1


@kernel
def _depths(nodes: np.ndarray, starts: np.ndarray) -> np.ndarray:
    depths = np.zeros(len(starts) - 1, np.int64)
    for tree in range(len(depths)):
        node_depth = np.zeros(starts[tree + 1] - starts[tree], np.int64)
        for index in range(len(node_depth)):
            left = nodes[starts[tree] + index]["left"]
            if left != index:
                node_depth[left] = node_depth[left + 1] = node_depth[index] + 1
                depths[tree] = max(depths[tree], node_depth[left])
    return depths


@kernel
def _inputs(features: np.ndarray) -> np.ndarray:
    """Two copies of each feature, with NaN lowest and highest, so that a step is one comparison."""
    # The padding keeps a row's inputs out of one another's cache sets.
    inputs = np.empty((2 * features.shape[1], len(features) + 8), np.float32)
    for feature in range(features.shape[1]):
        for row in range(len(features)):
            value = features[row, feature]
            present = min(value, _LARGEST)
            inputs[2 * feature, row] = -np.inf if np.isnan(value) else present
            inputs[2 * feature + 1, row] = np.inf if np.isnan(value) else present
    return inputs


@kernel
def _descend(tree: np.ndarray, depth: int, inputs: np.ndarray, reached: np.ndarray) -> None:
    """Move all rows down one level at a time: no branches, and the rows' loads overlap."""
    root = tree[0]
    root_input, root_left, root_threshold = inputs[root["input"]], root["left"], root["threshold"]
    for row in range(len(reached)):
        reached[row] = root_left + np.uint32(root_input[row] > root_threshold)
    for _ in range(depth - 1):
        for row in range(_index(len(reached))):
            node = tree[reached[row]]
            reached[row] = node["left"] + np.uint32(inputs[node["input"], row] > node["threshold"])


@kernel
def _write_bytes(trees: tuple, features: np.ndarray, out: np.ndarray, first_row: int) -> None:
    nodes, starts, depths = trees
    inputs, reached = _inputs(features), np.empty(len(features), np.uint32)
    for index in range(len(depths)):
        tree, written = nodes[starts[index] : starts[index + 1]], out[index, first_row:]
        _descend(tree, depths[index], inputs, reached)
        for row in range(len(reached)):
            written[row] = np.uint8(tree[reached[row]]["value"] * np.float32(255) + np.float32(0.5))


@kernel
def _add_values(trees: tuple, features: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    nodes, starts, depths = trees
    inputs, reached = _inputs(features), np.empty(len(features), np.uint32)
    for index in range(len(depths)):
        tree, weight = nodes[starts[index] : starts[index + 1]], weights[index]
        _descend(tree, depths[index], inputs, reached)
        for row in range(len(reached)):
            out[row] += weight * tree[reached[row]]["value"]


@kernel
def _write_leaves(trees: tuple, features: np.ndarray, out: np.ndarray, first_row: int) -> None:
    nodes, starts, depths = trees
    inputs, reached = _inputs(features), np.empty(len(features), np.uint32)
    for index in range(len(depths)):
        _descend(nodes[starts[index] : starts[index + 1]], depths[index], inputs, reached)
        for row in range(len(reached)):
            out[index, first_row + row] = starts[index] + reached[row]
