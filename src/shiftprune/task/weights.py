"""Row weights, checked and scaled."""

from typing import Any

import numpy as np

from shiftprune.runtime.errors import InputError
from shiftprune.targets import Weights


def checked_weights(values: Any, n_rows: int, name: str) -> np.ndarray:
    """One finite weight of zero or more for each row. `name` is what messages call them."""
    try:
        weights = np.asarray(values, np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{name} must hold numbers.") from None
    if weights.shape != (n_rows,):
        raise InputError(f"{name} must have one weight for each of {n_rows:,} rows, not {weights.shape}.")
    for fault, rows in (("missing or infinite", ~np.isfinite(weights)), ("negative", weights < 0)):
        if rows.any():
            raise InputError(
                f"{name} is {fault} in {rows.sum():,} of the rows. Give every row a weight of zero or more."
            )
    if not weights.any():
        raise InputError(f"{name} is zero in every row. Give some rows a weight above zero.")
    return weights


def scaled(weights: Weights) -> Weights:
    """With a mean of 1, so that their unit never matters. Equal weights are no weights."""
    if weights is None or not len(weights) or weights.min() == weights.max():
        return None
    shares = weights / weights.max()
    return shares / shares.mean()
