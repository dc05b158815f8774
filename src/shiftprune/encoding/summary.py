"""The few figures that a column keeps of its training values, to notice later when it arrives broken."""

from dataclasses import dataclass

import numpy as np

# Fewer values than this say little of a column, and their quantiles would be single rows.
FEWEST_VALUES = 20
_MOST_VALUES = 5000


@dataclass(frozen=True)
class Summary:
    """A column's training values in brief.

    Attributes:
        filled_share: The share of values that are not missing values.
        known_share: For a category, the share of the filled values whose level has a feature.
        magnitudes: For a number, what `magnitudes_of` gave.
    """

    filled_share: float
    known_share: float = 1.0
    magnitudes: tuple[float, ...] = ()


def magnitudes_of(values: np.ndarray) -> tuple[float, ...]:
    """The 10th, 50th and 90th percentile of the sizes of values that are not zero, to three digits."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    if len(sizes) < FEWEST_VALUES:
        return ()
    sizes = np.sort(sizes[:: -(-len(sizes) // _MOST_VALUES)])
    return tuple(float(f"{min(sizes[len(sizes) * tenth // 10], 1e308):.3g}") for tenth in (1, 5, 9))
