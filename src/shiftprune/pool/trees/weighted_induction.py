"""Grow one tree for several classes, a number, or weighted rows. Two plain classes use `induction`.

A split lowers the weighted squared error of the labels most, which for classes is the Gini rule. A histogram
slot holds a tally, which packs a row count and a weight, and then a sum of weighted labels for each output.
All are integers, so that subtracting one histogram from another is exact.
"""

import numpy as np

from shiftprune.pool.trees.bins import BinnedRows
from shiftprune.pool.trees.induction import last_left_bin, list_slots, partition
from shiftprune.pool.trees.packed import NODE
from shiftprune.runtime.kernel import kernel

_ROW = 1 << 32
_WEIGHT = _ROW - 1
_TOTAL_WEIGHT, _LABEL_STEPS = 2**30, 2**20
_index = np.uint64


def grow_weighted_tree(
    binned: BinnedRows,
    labels: np.ndarray,
    weights: np.ndarray,
    rows: np.ndarray,
    features: np.ndarray,
    *,
    shape: tuple[int, ...],
    max_depth: int,
    min_leaf_rows: int,
    shrinkage: float = 0.0,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the nodes, and each node's mean label shaped (nodes, *shape).

    `labels` and `weights` are those of `rows`. With a `shape`, a label is a class's position. Without, it is
    a number from 0 to 1.
    """
    steps = np.maximum(np.rint(weights * (_TOTAL_WEIGHT / weights.sum())), 1).astype(np.int64)
    outputs = 1 + labels.astype(np.uint32) if shape else np.ones(len(rows), np.uint32)
    amounts = steps * (_LABEL_STEPS if shape else np.rint(labels * float(_LABEL_STEPS)).astype(np.int64))
    nodes = np.zeros(min(2 ** (max_depth + 1), 2 * (len(rows) // min_leaf_rows) + 1), NODE)
    values = np.empty((len(nodes), shape[0] if shape else 1))
    n_nodes = _grow(
        nodes,
        values,
        (binned.bins, binned.first_slot, binned.upper_edge),
        (*list_slots(binned, rows, features), _ROW + steps, outputs, amounts),
        rows,
        features,
        max_depth,
        min_leaf_rows,
        float(shrinkage),
    )
    return nodes[:n_nodes].copy(), values[:n_nodes].reshape(n_nodes, *shape) / _LABEL_STEPS


@kernel
def _grow(
    nodes: np.ndarray,
    values: np.ndarray,
    table: tuple,
    sample: tuple,
    rows: np.ndarray,
    features: np.ndarray,
    max_depth: int,
    min_leaf_rows: int,
    shrinkage: float,
) -> int:
    bins, all_first_slot, upper_edge = table
    _, _, first_slot, _, tallies, outputs, amounts = sample
    width = 1 + values.shape[1]
    order, spare = np.empty(len(rows), np.uint32), np.empty(len(rows), np.uint32)
    totals, scratch = np.zeros((len(nodes) + 1, width), np.int64), np.empty(width, np.int64)
    for position in range(len(rows)):
        order[position] = position
        totals[0, 0] += tallies[position]
        totals[0, outputs[position]] += amounts[position]
    for at in range(1, width):
        values[0, at - 1] = totals[0, at] / (totals[0, 0] & _WEIGHT)

    # Depth first. The node at height h of the stack owns histograms[h], and its rows are a run of `order`.
    histograms = np.empty((max_depth + 2, width, first_slot[-1]), np.int64)
    _count(histograms[0], sample, order, totals[0])
    stack, n_nodes = [(0, 0, 0)], 1
    while stack:
        index, depth, begin = stack.pop()
        node, histogram, total = nodes[index], histograms[len(stack)], totals[index]
        node["threshold"], node["left"] = np.inf, index
        if depth == max_depth or total[0] >> 32 < 2 * min_leaf_rows:
            continue
        position, slot, missing_right = _best_split(
            histogram, first_slot, total, min_leaf_rows, scratch, totals[n_nodes]
        )
        if position < 0:
            continue

        feature, last_bin = features[position], last_left_bin(histogram[0], first_slot, position, slot)
        node["input"], node["left"] = 2 * feature + missing_right, n_nodes
        node["threshold"] = upper_edge[all_first_slot[feature] + last_bin]
        for at in range(width):
            totals[n_nodes + 1, at] = total[at] - totals[n_nodes, at]
        damping = 1 + shrinkage / (total[0] >> 32)
        for child in range(n_nodes, n_nodes + 2):
            for at in range(1, width):
                step = totals[child, at] / (totals[child, 0] & _WEIGHT) - total[at] / (total[0] & _WEIGHT)
                values[child, at - 1] = values[index, at - 1] + step / damping

        n_left = totals[n_nodes, 0] >> 32
        larger, smaller = (n_nodes, depth + 1, begin), (n_nodes + 1, depth + 1, begin + n_left)
        if 2 * n_left < total[0] >> 32:
            larger, smaller = smaller, larger
        n_nodes += 2
        if depth + 1 < max_depth and totals[larger[0], 0] >> 32 >= 2 * min_leaf_rows:
            missing_bin = -1 if missing_right else first_slot[position + 1] - first_slot[position] - 1
            partition(
                order[begin : begin + (total[0] >> 32)], spare, rows, bins[feature], last_bin, missing_bin
            )
            counted, few = histograms[len(stack) + 1], totals[smaller[0]]
            _count(counted, sample, order[smaller[2] : smaller[2] + (few[0] >> 32)], few)
            for at in range(width):
                for slot in range(histogram.shape[1]):
                    histogram[at, slot] -= counted[at, slot]
        stack.append(larger)
        stack.append(smaller)
    return n_nodes


@kernel
def _count(histogram: np.ndarray, sample: tuple, run: np.ndarray, total: np.ndarray) -> None:
    start, slots, first_slot, common_bin, tallies, outputs, amounts = sample
    for at in range(len(total)):
        for slot in range(histogram.shape[1]):
            histogram[at, slot] = 0
    for position in run:
        tally, output, amount = tallies[position], outputs[position], amounts[position]
        for entry in range(start[position], start[position + _index(1)]):
            histogram[0, slots[entry]] += tally
            histogram[output, slots[entry]] += amount
    for at in range(len(total)):
        for feature in range(len(common_bin)):
            rest = total[at]
            for used in range(_index(first_slot[feature]), _index(first_slot[feature + 1])):
                rest -= histogram[at, used]
            histogram[at, _index(first_slot[feature] + common_bin[feature])] = rest


@kernel
def _best_split(
    histogram: np.ndarray,
    first_slot: np.ndarray,
    total: np.ndarray,
    min_leaf_rows: int,
    sums: np.ndarray,
    best_left: np.ndarray,
) -> tuple[int, int, bool]:
    """The feature's position (-1 if no split helps), the last left slot, and whether NaN goes right.

    The left child's totals are written to `best_left`.
    """
    n_rows, weight, width = total[0] >> 32, float(total[0] & _WEIGHT), _index(len(total))
    best_gain, best_feature, best_slot, missing_right = 0.0, -1, 0, False
    for feature in range(len(first_slot) - 1):
        missing_slot = first_slot[feature + 1] - 1
        has_missing = histogram[0, missing_slot] != 0
        for missing_on_left in range(1 + has_missing):
            left = missing_on_left * histogram[0, missing_slot]
            for at in range(_index(1), width):
                sums[at] = missing_on_left * histogram[at, missing_slot]
            for slot in range(first_slot[feature], missing_slot):
                if histogram[0, _index(slot)] == 0:
                    continue
                left += histogram[0, _index(slot)]
                if n_rows - (left >> 32) < min_leaf_rows:
                    break
                left_weight, squares = float(left & _WEIGHT), 0.0
                for at in range(_index(1), width):
                    sums[at] += histogram[at, _index(slot)]
                    squares += (sums[at] * weight - total[at] * left_weight) ** 2
                spread = left_weight * (weight - left_weight)
                if squares > best_gain * spread and left >> 32 >= min_leaf_rows:
                    best_gain, best_feature, best_slot, sums[0] = squares / spread, feature, slot, left
                    for at in range(width):
                        best_left[at] = sums[at]
                    missing_right = not missing_on_left if has_missing else 2 * (left >> 32) < n_rows
    return best_feature, best_slot, missing_right
