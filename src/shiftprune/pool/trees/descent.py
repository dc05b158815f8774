"""Predict by walking down the trees: the way for a few rows, or for large trees."""

import numpy as np

from shiftprune.encoding.compact import CompactRows
from shiftprune.pool.trees.outputs import Outputs, write_outputs
from shiftprune.runtime.kernel import borrowing_kernel

ROWS_PER_BLOCK = 1024

_LARGEST = np.finfo(np.float32).max
_index = np.uint64


def predict(trees: tuple, features: np.ndarray, outputs: Outputs, first_row: int) -> None:
    """`trees` are the nodes, where each tree starts, and each one's depth."""
    # The padding keeps a row's inputs out of one another's cache sets.
    inputs = np.empty((2 * features.shape[1], len(features) + 8), np.float32)
    _predict(trees, features, inputs, np.empty(len(features), np.uint32), outputs, first_row)


def sum_of_one_row(trees: tuple, row: CompactRows, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted sum of leaf `values`, shaped (scores, 1). Untested features are never made."""
    sums, reached = np.zeros((len(values), 1)), np.zeros(len(weights), np.uint32)
    # numba finds the type of a named tuple in Python, which would take longer than the walk.
    _walk_one_row(trees, tuple(row.layout), row.variables.ravel(), reached, values, weights, sums)
    return sums


@borrowing_kernel
def _walk_one_row(
    trees: tuple,
    layout: tuple,
    variables: np.ndarray,
    reached: np.ndarray,
    values: np.ndarray,
    weights: np.ndarray,
    sums: np.ndarray,
) -> None:
    (nodes, starts, depths), (variable, is_level, low, high) = trees, layout
    deepest = 0
    for depth in depths:
        deepest = max(deepest, depth)
    # All trees move down one level at a time, so that their loads overlap.
    for level in range(deepest):
        for tree in range(len(depths)):
            if level < depths[tree]:
                node = nodes[starts[tree] + reached[tree]]
                feature = node["input"] >> 1
                value = variables[variable[feature]]
                flag = np.float32((value > low[feature]) & (value <= high[feature]))
                if_missing = np.float32(np.inf if node["input"] & 1 else -np.inf)
                number = if_missing if np.isnan(value) else min(value, _LARGEST)
                reached[tree] = node["left"] + ((flag if is_level[feature] else number) > node["threshold"])
    for score in range(len(sums)):
        for tree in range(len(depths)):
            sums[score, 0] += weights[tree] * values[score, starts[tree] + reached[tree]]


@borrowing_kernel
def _predict(
    trees: tuple,
    features: np.ndarray,
    inputs: np.ndarray,
    reached: np.ndarray,
    outputs: Outputs,
    first_row: int,
) -> None:
    nodes, starts, depths = trees
    # Two copies of each feature, with NaN lowest and highest, make a step one comparison.
    for feature in range(features.shape[1]):
        for row in range(len(features)):
            value = features[row, feature]
            present = _LARGEST if value > _LARGEST else value
            inputs[2 * feature, row] = -np.inf if np.isnan(value) else present
            inputs[2 * feature + 1, row] = np.inf if np.isnan(value) else present
    for number in range(len(depths)):
        # All rows move down one level at a time: no branches, and the rows' loads overlap.
        tree = nodes[starts[number] :]
        root = tree[0]
        root_input, root_left, root_threshold = inputs[root["input"]], root["left"], root["threshold"]
        for row in range(len(reached)):
            reached[row] = root_left + np.uint32(root_input[row] > root_threshold)
        for _ in range(depths[number] - 1):
            for row in range(_index(len(reached))):
                node = tree[reached[row]]
                reached[row] = node["left"] + np.uint32(inputs[node["input"], row] > node["threshold"])
        write_outputs(outputs, number, starts[number], reached, first_row, len(reached))
