"""Grow one Gini tree from histograms.

A tally packs a row count and a count of positives into one integer, so adding a row is one addition.
Indices in the inner loops are unsigned, which spares numba its check for negative ones.
"""

import numpy as np

from shiftprune.pool.trees.bins import BinnedRows
from shiftprune.pool.trees.packed import NODE
from shiftprune.runtime.kernel import borrowing_kernel

_ROW = 1 << 32
_POSITIVES = _ROW - 1
_index = np.uint64
_FOUR = _index(4)


def grow_tree(
    binned: BinnedRows,
    labels: np.ndarray,
    rows: np.ndarray,
    features: np.ndarray,
    *,
    max_depth: int,
    min_leaf_rows: int,
    balanced: bool = False,
    shrinkage: float = 0.0,
) -> np.ndarray:
    """Return the nodes of a tree fitted on `rows` and `features`. Of equal splits, the first feature's wins.

    `shrinkage` damps the step from each node to its children by `1 + shrinkage / rows in the node`.
    """
    start, slots, first_slot, common_bin = list_slots(binned, rows, features)
    nodes = np.empty(min(2 ** (max_depth + 1), 2 * (len(rows) // min_leaf_rows) + 1), NODE)
    order, spare, tallies = (np.empty(len(rows), kind) for kind in (np.uint32, np.uint32, np.int64))
    histograms, stack = (np.empty((max_depth + 2, width), np.int64) for width in (first_slot[-1], 4))
    n_nodes = _grow(
        nodes,
        (binned.bins, binned.first_slot, binned.upper_edge, np.ascontiguousarray(labels, np.uint8)),
        (start, slots, tallies, first_slot, common_bin),
        (order, spare, histograms, stack),
        rows,
        features,
        max_depth,
        min_leaf_rows,
        bool(balanced),
        float(shrinkage),
    )
    return nodes[:n_nodes].copy()


def list_slots(binned: BinnedRows, rows: np.ndarray, features: np.ndarray) -> tuple[np.ndarray, ...]:
    """Where each row's list starts, the lists of slots, each feature's first slot, and its commonest bin."""
    # The tree's own slots are numbered from 1, so that 0 can mean "not this tree's".
    first_slot = np.append(1, 1 + np.cumsum(np.diff(binned.first_slot)[features]))
    common_bin, start = binned.common_bin[features], np.empty(len(rows) + 1, np.uint64)
    slots = np.empty(len(rows) * len(features) + 4, binned.row_slots.dtype)
    if len(features) * binned.bins.shape[1] < len(binned.row_slots):
        _gather_from_columns(binned.bins, common_bin, rows, features, first_slot, start, slots)
    else:
        renumbered = np.zeros(binned.first_slot[-1], slots.dtype)
        listed = (binned.first_slot, binned.row_start, binned.row_slots, renumbered)
        _gather_from_rows(listed, rows, features, first_slot, start, slots)
    # `_count` reads past the end of a list, and adds 0 there.
    slots[start[-1] :][:4] = 0
    return start, slots, first_slot, common_bin


@borrowing_kernel
def _four(values: np.ndarray, at: np.uint64) -> tuple:
    """A load that follows a store to a computed place may have to wait for it, so hot loops load ahead."""
    return values[at], values[at + _index(1)], values[at + _index(2)], values[at + _index(3)]


@borrowing_kernel
def _gather_from_rows(
    listed: tuple,
    rows: np.ndarray,
    features: np.ndarray,
    first_slot: np.ndarray,
    start: np.ndarray,
    slots: np.ndarray,
) -> None:
    """List the slots of the tree's own rows and features. The quicker way for one-hot tables."""
    all_first_slot, row_start, row_slots, renumbered = listed
    for position in range(len(features)):
        for offset in range(first_slot[position + 1] - first_slot[position]):
            renumbered[all_first_slot[features[position]] + offset] = first_slot[position] + offset
    filled = _index(0)
    for position in range(len(rows)):
        start[position] = filled
        for entry in range(_index(row_start[rows[position]]), _index(row_start[rows[position] + 1])):
            slot = renumbered[row_slots[entry]]
            slots[filled] = slot
            filled += _index(slot != 0)
    start[-1] = filled


@borrowing_kernel
def _gather_from_columns(
    bins: np.ndarray,
    common_bin: np.ndarray,
    rows: np.ndarray,
    features: np.ndarray,
    first_slot: np.ndarray,
    start: np.ndarray,
    slots: np.ndarray,
) -> None:
    """The same lists, for tables where a row has more entries than the tree has features."""
    filled = _index(0)
    for position, row in enumerate(rows):
        start[position] = filled
        for at in range(len(features)):
            row_bin = bins[_index(features[at]), row]
            slots[filled] = first_slot[at] + row_bin
            filled += _index(row_bin != common_bin[at])
    start[-1] = filled


@borrowing_kernel
def _grow(
    nodes: np.ndarray,
    table: tuple,
    sample: tuple,
    scratch: tuple,
    rows: np.ndarray,
    features: np.ndarray,
    max_depth: int,
    min_leaf_rows: int,
    balanced: bool,
    shrinkage: float,
) -> int:
    bins, all_first_slot, upper_edge, labels = table
    order, spare, histograms, stack = scratch
    tallies, first_slot, total = sample[2], sample[3], 0
    for position in range(len(rows)):
        order[position], tallies[position] = position, _ROW + labels[rows[position]]
        total += tallies[position]
    n_positive, positive_weight = total & _POSITIVES, 1.0
    if balanced and 0 < n_positive < len(rows):
        positive_weight = (len(rows) - n_positive) / n_positive

    # Depth first. The node at height h of the stack owns histograms[h], and its rows are a run of `order`.
    _count(histograms[0], sample, order, total)
    nodes[0]["value"] = _positive_share(total, positive_weight)
    stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3] = 0, 0, 0, total
    n_nodes = height = 1
    while height:
        height -= 1
        index, depth, begin, total = stack[height, 0], stack[height, 1], stack[height, 2], stack[height, 3]
        node, histogram = nodes[index], histograms[height]
        node["input"], node["threshold"], node["left"] = 0, np.inf, index
        if not _can_split(total, depth, max_depth, min_leaf_rows):
            continue
        position, last_bin, missing_right, left = _best_split(
            histogram, first_slot, total, min_leaf_rows, positive_weight
        )
        if position < 0:
            continue

        feature, right = features[position], total - left
        node["input"] = 2 * feature + missing_right
        node["threshold"] = upper_edge[all_first_slot[feature] + last_bin]
        node["left"] = n_nodes
        share, damping = _positive_share(total, positive_weight), 1 + shrinkage / (total >> 32)
        nodes[n_nodes]["value"] = node["value"] + (_positive_share(left, positive_weight) - share) / damping
        nodes[n_nodes + 1]["value"] = (
            node["value"] + (_positive_share(right, positive_weight) - share) / damping
        )

        larger, smaller = (
            (n_nodes, depth + 1, begin, left),
            (n_nodes + 1, depth + 1, begin + (left >> 32), right),
        )
        if left < right:
            larger, smaller = smaller, larger
        n_nodes += 2
        if _can_split(left, depth + 1, max_depth, min_leaf_rows) or _can_split(
            right, depth + 1, max_depth, min_leaf_rows
        ):
            missing_bin = first_slot[position + 1] - first_slot[position] - 1
            run = order[begin : begin + (total >> 32)]
            partition(run, spare, rows, bins[feature], last_bin, -1 if missing_right else missing_bin)
            # Only the smaller child is counted; the larger one keeps what is left of the parent.
            counted = histograms[height + 1]
            _count(counted, sample, order[smaller[2] : smaller[2] + (smaller[3] >> 32)], smaller[3])
            for slot in range(len(histogram)):
                histogram[slot] -= counted[slot]
        stack[height, 0], stack[height, 1], stack[height, 2], stack[height, 3] = larger
        height += 1
        stack[height, 0], stack[height, 1], stack[height, 2], stack[height, 3] = smaller
        height += 1
    return n_nodes


@borrowing_kernel
def _can_split(tally: int, depth: int, max_depth: int, min_leaf_rows: int) -> bool:
    return depth < max_depth and tally >> 32 >= 2 * min_leaf_rows and 0 < tally & _POSITIVES < tally >> 32


@borrowing_kernel
def _positive_share(tally: int, positive_weight: float) -> float:
    positives = tally & _POSITIVES
    return positive_weight * positives / (positive_weight * positives + (tally >> 32) - positives)


@borrowing_kernel
def _count(histogram: np.ndarray, sample: tuple, run: np.ndarray, total: int) -> None:
    start, slots, tallies, first_slot, common_bin = sample
    for cleared in range(len(histogram)):
        histogram[cleared] = 0
    for position in run:
        tally = tallies[position]
        entry, stop = start[position], start[position + _index(1)]
        while entry < stop:
            a, b, c, d = _four(slots, entry)
            histogram[a] += tally
            histogram[b] += tally * (entry + _index(1) < stop)
            histogram[c] += tally * (entry + _index(2) < stop)
            histogram[d] += tally * (entry + _index(3) < stop)
            entry += _FOUR
    for feature in range(len(common_bin)):
        first, stop = _index(first_slot[feature]), _index(first_slot[feature + 1])
        # Every feature has two slots, and most have three.
        rest, slot = total - histogram[first] - histogram[first + _index(1)], first + _index(2)
        if stop - first == _index(3):
            rest -= histogram[slot]
        else:
            for later in range(slot, stop):
                rest -= histogram[later]
        histogram[first + _index(common_bin[feature])] = rest


@borrowing_kernel
def _best_split(
    histogram: np.ndarray, first_slot: np.ndarray, total: int, min_leaf_rows: int, positive_weight: float
) -> tuple[int, int, bool, int]:
    """The feature's position (-1 if no split helps), the last left bin, where NaN goes, the left tally."""
    n_rows, extra_weight = total >> 32, positive_weight - 1
    n_positive = total & _POSITIVES
    weight = n_rows + extra_weight * n_positive
    best_gain, best_feature, best_slot, best_left, missing_right = 0.0, -1, 0, 0, False
    for feature in range(len(first_slot) - 1):
        missing_slot = first_slot[feature + 1] - 1
        missing = histogram[_index(missing_slot)]
        for missing_on_left in range(1 + (missing != 0)):
            left = missing if missing_on_left else 0
            # Without missing values, a cut after the last bin would leave nothing on its right.
            for slot in range(first_slot[feature], missing_slot - (missing == 0)):
                tally = histogram[_index(slot)]
                left += tally
                # The fall in Gini impurity, up to a factor that is the same for every split of this node.
                left_weight = (left >> 32) + extra_weight * (left & _POSITIVES)
                surplus = float((left & _POSITIVES) * n_rows - n_positive * (left >> 32))
                spread = left_weight * (weight - left_weight)
                # The rarely true test comes first, so that the others cost no mispredicted branch.
                if surplus * surplus > best_gain * spread:
                    if tally == 0 or left >> 32 < min_leaf_rows or n_rows - (left >> 32) < min_leaf_rows:
                        continue
                    best_gain, best_feature, best_slot, best_left = (
                        surplus * surplus / spread,
                        feature,
                        slot,
                        left,
                    )
                    # Where no row was missing, a missing value later follows the majority.
                    missing_right = not missing_on_left if missing else 2 * (left >> 32) < n_rows
    if best_feature < 0:
        return -1, 0, False, 0
    return (
        best_feature,
        last_left_bin(histogram, first_slot, best_feature, best_slot),
        missing_right,
        best_left,
    )


@borrowing_kernel
def last_left_bin(tallies: np.ndarray, first_slot: np.ndarray, feature: int, last_used: int) -> int:
    """The cut goes midway through any empty bins after the slot `last_used`."""
    missing_slot, next_used = first_slot[feature + 1] - 1, last_used + 1
    while next_used < missing_slot and tallies[next_used] == 0:
        next_used += 1
    last_slot = missing_slot - 1 if next_used == missing_slot else (last_used + next_used - 1) // 2
    return last_slot - first_slot[feature]


@borrowing_kernel
def partition(
    run: np.ndarray, spare: np.ndarray, rows: np.ndarray, bins: np.ndarray, last_bin: int, also_left: int
) -> None:
    """Move the left child's rows to the front, in order and without a branch to mispredict."""
    n_left = n_right = _index(0)
    at = _index(0)
    while at + _FOUR <= _index(len(run)):
        a, b, c, d = _four(run, at)
        bin_a, bin_b, bin_c, bin_d = bins[rows[a]], bins[rows[b]], bins[rows[c]], bins[rows[d]]
        for position, row_bin in ((a, bin_a), (b, bin_b), (c, bin_c), (d, bin_d)):
            goes_left = _index((row_bin <= last_bin) | (row_bin == also_left))
            run[n_left] = spare[n_right] = position
            n_left += goes_left
            n_right += _index(1) - goes_left
        at += _FOUR
    for rest in range(at, _index(len(run))):
        position = run[rest]
        row_bin = bins[rows[position]]
        goes_left = _index((row_bin <= last_bin) | (row_bin == also_left))
        run[n_left] = spare[n_right] = position
        n_left += goes_left
        n_right += _index(1) - goes_left
    for moved in range(n_right):
        run[n_left + _index(moved)] = spare[moved]
