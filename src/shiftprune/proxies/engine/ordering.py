"""Kernels for metrics that sort or bin the rows.

Row sums are small integers, so a counting sort orders them, once for every group of every slice.
`of_row` is `Groups.of_row`; outputs have one more group than `Groups.count`, for the rows left out.
"""

import numpy as np

from shiftprune.runtime.kernel import kernel


@kernel
def counting_sort(keys: np.ndarray, first_rows: np.ndarray, orders: np.ndarray) -> None:
    """Order the rows by each line of `keys`, ascending. Ties keep their order in `first_rows`."""
    for index in range(len(keys)):
        key, order = keys[index], orders[index]
        low, high = extremes(key)
        starts = np.zeros(high - low + 1, np.uint32)
        for row in range(len(key)):
            starts[np.uint64(key[row] - low)] += 1
        seen = 0
        for at in range(len(starts)):
            seen, starts[at] = seen + starts[at], seen
        for row in first_rows:
            bucket = np.uint64(key[row] - low)
            order[starts[bucket]] = row
            starts[bucket] += 1


@kernel
def extremes(key: np.ndarray) -> tuple[int, int]:
    low = high = key[0]
    for row in range(len(key)):
        low, high = min(low, key[row]), max(high, key[row])
    return int(low), int(high)


@kernel
def count_ordered_pairs(
    sums: np.ndarray, negatives: np.ndarray, positives: np.ndarray, pairs: np.ndarray
) -> None:
    """Count the (negative, positive) pairs in the right order, ties as half. No sort is needed."""
    for index in range(len(sums)):
        key = sums[index]
        low, high = extremes(key)
        below = np.zeros(high - low + 2, np.uint32)
        for row in negatives:
            below[np.uint64(key[row] - low + 1)] += 1
        seen = 0
        for at in range(len(below)):
            seen += below[at]
            below[at] = seen
        doubled = 0
        for row in positives:
            doubled += below[np.uint64(key[row] - low)] + below[np.uint64(key[row] - low + 1)]
        pairs[index, 0] = doubled / 2


@kernel
def weigh_ordered_pairs(
    sums: np.ndarray,
    orders: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    of_row: np.ndarray,
    pairs: np.ndarray,
) -> None:
    """The weighted count within each group. Among ties, `orders` must put negatives first."""
    for index in range(len(sums)):
        key, order, area = sums[index], orders[index], pairs[index]
        below, start = np.zeros(len(area)), 0
        while start < len(order):
            stop = start + 1
            while stop < len(order) and key[order[stop]] == key[order[start]]:
                stop += 1
            # Negatives that tie with positives count half before them, and the other half after.
            is_mixed = labels[order[start]] != labels[order[stop - 1]]
            share = 0.5 if is_mixed else 1.0
            for at in range(start, stop):
                row = order[at]
                weight = weights[row]
                if labels[row]:
                    for column in range(of_row.shape[1]):
                        area[of_row[row, column]] += weight * below[of_row[row, column]]
                else:
                    for column in range(of_row.shape[1]):
                        below[of_row[row, column]] += share * weight
            while is_mixed and not labels[order[start]]:
                row, start = order[start], start + 1
                for column in range(of_row.shape[1]):
                    below[of_row[row, column]] += share * weights[row]
            start = stop


@kernel
def sum_precisions(
    sums: np.ndarray,
    orders: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    of_row: np.ndarray,
    wanted: np.ndarray,
    areas: np.ndarray,
) -> None:
    """Sum the precision at each positive, from the top down, until a weight of `wanted` is recalled."""
    n_groups = areas.shape[1]
    for index in range(len(sums)):
        key, area = sums[index], areas[index]
        seen, hits, counted = np.zeros(n_groups), np.zeros(n_groups), np.zeros(n_groups)
        tied_at = np.zeros(n_groups, np.int64)
        for row in orders[index][::-1]:
            for column in range(of_row.shape[1]):
                group = of_row[row, column]
                recalled = min(hits[group], wanted[group])
                if recalled > counted[group] and tied_at[group] != key[row]:
                    area[group] += (recalled - counted[group]) * hits[group] / seen[group]
                    counted[group] = recalled
                tied_at[group] = key[row]
                seen[group] += weights[row]
                hits[group] += weights[row] * labels[row]
        for group in range(n_groups):
            area[group] += (min(hits[group], wanted[group]) - counted[group]) * hits[group] / seen[group]


@kernel
def sum_largest(
    losses: np.ndarray,
    keys: np.ndarray,
    orders: np.ndarray,
    weights: np.ndarray,
    of_row: np.ndarray,
    wanted: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Total `losses[key]` from the largest key down, until each group has given a weight of `wanted`."""
    for index in range(len(keys)):
        key, total, left = keys[index], totals[index], wanted.copy()
        n_unfilled = len(wanted) - 1
        for row in orders[index][::-1]:
            loss, weight = losses[key[row]], weights[row]
            for column in range(of_row.shape[1]):
                group = of_row[row, column]
                if left[group] > 0:
                    total[group] += min(weight, left[group]) * loss
                    left[group] -= weight
                    n_unfilled -= left[group] <= 0
            if not n_unfilled:
                break


@kernel
def bin_residuals(
    sums: np.ndarray,
    probabilities: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    of_row: np.ndarray,
    residuals: np.ndarray,
) -> None:
    """Total `label - probability` in equal bins of the probability, into (ensembles, bins, groups)."""
    n_bins = residuals.shape[1]
    for index in range(len(sums)):
        key, binned = sums[index], residuals[index]
        for row in range(len(key)):
            probability = probabilities[key[row]]
            # The nudge puts a probability on an edge in the upper bin, however it was rounded.
            at = np.uint64(min(int(probability * n_bins + 1e-9), n_bins - 1))
            residual = weights[row] * (labels[row] - probability)
            for column in range(of_row.shape[1]):
                binned[at, of_row[row, column]] += residual
