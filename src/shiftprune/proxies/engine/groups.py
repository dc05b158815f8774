"""The groups of several slices of one view, laid out so that one pass over the rows serves them all."""

from collections.abc import Sequence

import numpy as np

from shiftprune.runtime.kernel import kernel, reordering_kernel

FEWEST_ROWS = 10


class Groups:
    """Groups numbered across slices. An assignment gives each row's group, or -1; `None` is all rows.

    Rows that share their label and every group form a stratum. Totals go from rows to strata to groups, so
    another slice adds work for each stratum, not each row. A label that is a number is in `encoded` alone,
    and its rows count as one class.
    """

    def __init__(
        self, assignments: Sequence[np.ndarray | None], labels: np.ndarray, weights: np.ndarray | None
    ) -> None:
        self.encoded = labels
        self.labels = np.zeros(len(labels), np.uint8) if labels.dtype.kind == "f" else labels
        self.weights = np.ones(len(labels)) if weights is None else weights
        self.is_whole = len(assignments) == 1 and assignments[0] is None
        columns = [
            np.zeros(len(labels), int) if assignment is None else _drop_small_groups(assignment)
            for assignment in assignments
        ]
        self.bounds = np.cumsum([0, *(column.max() + 1 for column in columns)])
        self.count = int(self.bounds[-1])
        # Rows outside a slice go to one spare group, which saves the kernels a branch.
        numbered = [
            np.where(c < 0, self.count, c + first) for c, first in zip(columns, self.bounds[:-1], strict=True)
        ]
        self.of_row = np.column_stack(numbered).astype(np.uint32)
        self._find_strata()
        self.class_weights = self.class_totals(np.ones(len(labels)))
        self.total_weights = self.class_weights.sum(axis=1)
        self._positive_weights = self.weights * labels

    def rows(self, group: int) -> np.ndarray:
        column = np.searchsorted(self.bounds, group, side="right") - 1
        return np.flatnonzero(self.of_row[:, column] == group)

    def totals(self, table: np.ndarray, keys: np.ndarray, factors: np.ndarray | None = None) -> np.ndarray:
        """Weighted totals of `table[label, keys[ensemble, row]]`, shaped (ensembles, groups, 2 classes)."""
        weights = (
            self._stratum_weights if factors is None else self._stratum_weights * factors[self._stratum_rows]
        )
        totals = np.empty((len(keys), 2 * self.count))
        strata = (self._stratum_rows, self._stratum_starts, self._stratum_labels)
        _total_by_stratum(table, keys, weights, *strata, self._group_strata, self._group_starts, totals)
        return totals.reshape(len(keys), self.count, 2)

    def class_totals(self, values: np.ndarray) -> np.ndarray:
        """Weighted totals of one value for each row, shaped (groups, 2 classes)."""
        return self.totals(np.ones((2, 1)), np.zeros((1, len(values)), np.uint16), values)[0]

    def squared_changes(self, table: np.ndarray, keys: np.ndarray, other_keys: np.ndarray) -> np.ndarray:
        """Weighted totals of `(table[keys] - table[other_keys]) ** 2`, shaped (ensembles, groups)."""
        totals = np.zeros((len(keys), self.count + 1))
        _total_squared_changes(table, keys, other_keys, self.weights, self.of_row, totals)
        return totals[:, :-1]

    def whole_moments(self, sums: np.ndarray) -> np.ndarray:
        """Weighted totals over all rows of s, s * label and s * s, shaped (3, ensembles, 1)."""
        moments = np.empty((3, len(sums)))
        _moments(sums, self.weights, self._positive_weights, moments)
        return moments[:, :, None]

    def _find_strata(self) -> None:
        keys = np.column_stack([self.of_row, self.labels])
        order = np.lexsort(keys.T)
        starts = np.flatnonzero(np.r_[True, (keys[order[1:]] != keys[order[:-1]]).any(axis=1)])
        self._stratum_rows = order.astype(np.uint32)
        self._stratum_weights = self.weights[order]
        self._stratum_starts = np.r_[starts, len(order)].astype(np.uint32)
        self._stratum_labels = self.labels[order[starts]]
        targets = (2 * self.of_row[order[starts]] + self._stratum_labels[:, None]).ravel()
        by_target = np.argsort(targets, kind="stable")
        self._group_strata = (by_target // self.of_row.shape[1]).astype(np.uint32)
        self._group_starts = targets[by_target].searchsorted(np.arange(2 * self.count + 1)).astype(np.uint32)


def _drop_small_groups(assignment: np.ndarray) -> np.ndarray:
    names, inverse, sizes = np.unique(assignment, return_inverse=True, return_counts=True)
    kept = (names >= 0) & (sizes >= FEWEST_ROWS)
    return np.where(kept, np.cumsum(kept) - 1, -1)[inverse]


@kernel
def _total_by_stratum(
    table: np.ndarray,
    keys: np.ndarray,
    weights: np.ndarray,
    stratum_rows: np.ndarray,
    stratum_starts: np.ndarray,
    stratum_labels: np.ndarray,
    group_strata: np.ndarray,
    group_starts: np.ndarray,
    totals: np.ndarray,
) -> None:
    # The processor mispredicts the end of each short stratum. Taking four ensembles at once shares that cost.
    stratum_totals = np.empty((len(stratum_labels), 4))
    last = len(keys) - 1
    for first in range(0, len(keys), 4):
        second, third, fourth = min(first + 1, last), min(first + 2, last), min(first + 3, last)
        keys_a, keys_b, keys_c, keys_d = keys[first], keys[second], keys[third], keys[fourth]
        for stratum in range(len(stratum_labels)):
            label = stratum_labels[stratum]
            a = b = c = d = 0.0
            for at in range(np.uint64(stratum_starts[stratum]), np.uint64(stratum_starts[stratum + 1])):
                row, weight = stratum_rows[at], weights[at]
                a += weight * table[label, keys_a[row]]
                b += weight * table[label, keys_b[row]]
                c += weight * table[label, keys_c[row]]
                d += weight * table[label, keys_d[row]]
            stratum_totals[stratum, 0], stratum_totals[stratum, 1] = a, b
            stratum_totals[stratum, 2], stratum_totals[stratum, 3] = c, d
        for group in range(totals.shape[1]):
            a = b = c = d = 0.0
            for at in range(np.uint64(group_starts[group]), np.uint64(group_starts[group + 1])):
                part = group_strata[at]
                a += stratum_totals[part, 0]
                b += stratum_totals[part, 1]
                c += stratum_totals[part, 2]
                d += stratum_totals[part, 3]
            totals[first, group], totals[second, group] = a, b
            totals[third, group], totals[fourth, group] = c, d


@reordering_kernel
def _moments(
    sums: np.ndarray, weights: np.ndarray, positive_weights: np.ndarray, moments: np.ndarray
) -> None:
    for index in range(len(sums)):
        row_sums = sums[index]
        first = positive = second = 0.0
        for row in range(len(weights)):
            value = np.float64(row_sums[row])
            first += weights[row] * value
            positive += positive_weights[row] * value
            second += weights[row] * value * value
        moments[0, index], moments[1, index], moments[2, index] = first, positive, second


@kernel
def _total_squared_changes(
    table: np.ndarray,
    keys: np.ndarray,
    other_keys: np.ndarray,
    weights: np.ndarray,
    of_row: np.ndarray,
    totals: np.ndarray,
) -> None:
    for index in range(len(keys)):
        for row in range(len(weights)):
            change = weights[row] * (table[keys[index, row]] - table[other_keys[index, row]]) ** 2
            for column in range(of_row.shape[1]):
                totals[index, of_row[row, column]] += change
