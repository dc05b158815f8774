"""A tree of scikit-learn in our own layout."""

from typing import Any

import numpy as np

from shiftprune.pool.trees.packed import NODE


def converted_nodes(tree: Any, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The nodes of a `tree_` fitted on these features, with siblings side by side, and their values there."""
    splits = np.flatnonzero(tree.children_left >= 0)
    position = np.zeros(tree.node_count, np.int64)
    position[tree.children_left[splits]] = 1 + 2 * np.arange(len(splits))
    position[tree.children_right[splits]] = 2 + 2 * np.arange(len(splits))

    # Rounding a threshold down keeps every single-precision value on the side where it was.
    exact = np.minimum(tree.threshold[splits], np.finfo(np.float32).max)
    rounded = exact.astype(np.float32)
    nodes = np.zeros(tree.node_count, NODE)
    nodes["threshold"], nodes["left"] = np.inf, np.arange(tree.node_count)
    nodes["threshold"][position[splits]] = np.where(rounded > exact, np.nextafter(rounded, -np.inf), rounded)
    missing_goes_right = tree.missing_go_to_left[splits] == 0
    nodes["input"][position[splits]] = 2 * columns[tree.feature[splits]] + missing_goes_right
    nodes["left"][position[splits]] = position[tree.children_left[splits]]
    return nodes, tree.value[np.argsort(position), 0]
