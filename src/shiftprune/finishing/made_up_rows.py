"""Rows that show a model's answers where the real rows are few."""

import numpy as np
import pandas as pd

# The chance that a made-up row takes a column's value from another row.
_SWAPPED_SHARE = 0.4


def with_made_up_rows(
    frame: pd.DataFrame, real: np.ndarray, n_made_up: int, rng: np.random.Generator
) -> pd.DataFrame:
    """The rows at `real`, and then rows of `frame` with some of their values swapped."""
    bases = rng.integers(len(frame), size=n_made_up)

    def column(values: pd.Series) -> pd.Series:
        swapped = rng.random(n_made_up) < _SWAPPED_SHARE
        donors = np.where(swapped, rng.integers(len(frame), size=n_made_up), bases)
        return values.take(np.append(real, donors)).reset_index(drop=True)

    return pd.DataFrame({name: column(values) for name, values in frame.items()}, copy=False)
