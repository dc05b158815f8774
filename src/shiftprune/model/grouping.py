"""The groups in which a column's later values are compared with its earlier ones.

They follow what a model can tell apart. Values that are close to a mark go down the same branches as the
mark, and rare levels reach a model mainly through their rates.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from shiftprune.encoding import Column
from shiftprune.model.histograms import Histogram, distance, level_slots, number_groups

COMMON_SHARE = 0.01
_N_BANDS, _FEWEST_LEVELS_BANDED = 5, 10
# How far values may have been nudged off the marks, as shares of the way to the next mark.
_NUDGES = (0.03, 0.1, 0.25)


@dataclass(frozen=True, eq=False)
class Grouping:
    """A number's groups are those of its histogram.

    A category's are its `levels`, one or more bands of rare levels by rising rate, unknown and missing.

    Attributes:
        before: The earlier rows in these groups.
        of_slot: The group of each of `level_slots`.
        by_rate: The groups of known levels by rising rate, if the model has rates.
    """

    column: Column
    before: Histogram
    levels: tuple[str, ...] = ()
    of_slot: np.ndarray | None = None
    by_rate: np.ndarray | None = None

    @classmethod
    def of_levels(cls, column: Column, stored: Histogram, trained: np.ndarray, counted: np.ndarray) -> Self:
        """`trained` and `counted` are the rows of each known level in training, and behind `stored`."""
        n_levels, known = len(column.levels), column.all_levels.levels
        is_filled = np.array([level != "" for level in known], bool)
        trained, counted = trained * is_filled, counted * is_filled
        of_slot = np.minimum(np.arange(len(known)), n_levels)
        levels, counts, by_rate = column.levels, stored.counts, None
        if column.rates:
            rates = np.array(column.rates.values[:-1])
            is_rare = (trained < COMMON_SHARE * trained.sum()) | (of_slot == n_levels)
            if np.count_nonzero(trained[is_rare]) >= _FEWEST_LEVELS_BANDED:
                common, rare = np.flatnonzero(~is_rare), np.flatnonzero(is_rare)
                bands = _bands(rates[rare], trained[rare])
                of_slot[common], of_slot[rare] = np.arange(len(common)), len(common) + bands
                by_band = np.bincount(bands, counted[rare], _N_BANDS)
                n_rare = counts[:-2].sum() - counts[common].sum()
                by_band = np.rint(n_rare * by_band / (by_band.sum() or 1)).astype(int)
                levels = tuple(known[at] for at in common)
                counts = np.concatenate([counts[common], by_band, counts[-2:]])
            sums, sizes = (np.bincount(of_slot, each) for each in (trained * rates, trained))
            by_rate = np.flatnonzero(sizes)[np.argsort(sums[sizes > 0] / sizes[sizes > 0], kind="stable")]
        of_slot = np.append(of_slot, [len(counts) - 2, len(counts) - 1])
        return cls(column, Histogram(stored.marks, counts), levels, of_slot, by_rate)

    def groups(self, raw: pd.Series) -> np.ndarray:
        """The group of each value."""
        if self.of_slot is not None:
            return self.of_slot[level_slots(self.column, raw)]
        values = self.column.values(raw)
        best = number_groups(values, self.before.marks)
        least = distance(self.before, self.count(best))
        for nudge in _NUDGES:
            groups = number_groups(values, self.before.marks, nudge)
            # Only if a nudge explains most of the change. Otherwise the groups would not be those of before.
            if (found := distance(self.before, self.count(groups))) < least / 2:
                best, least = groups, found
        return best

    def count(self, groups: np.ndarray) -> Histogram:
        return Histogram(self.before.marks, np.bincount(groups, minlength=len(self.before.counts)))


def _bands(rates: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Each level's band. The bands hold about as many rows each."""
    order = np.argsort(rates, kind="stable")
    middles = (np.cumsum(rows[order]) - rows[order] / 2) / rows.sum()
    return np.minimum(middles * _N_BANDS, _N_BANDS - 1).astype(int)[np.argsort(order)]
