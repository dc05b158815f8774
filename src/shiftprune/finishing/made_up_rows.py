"""Rows that show a model's answers where the real rows are few."""

import numpy as np
import pandas as pd

from shiftprune.task.splitting import Split
from shiftprune.task.task import Task

# The chance that a made-up row takes a column's value from another row.
_SWAPPED_SHARE, _SWAPPED_SHARE_AHEAD = 0.4, 0.3
# How often a row's chance halves from the latest training rows back to the earliest.
_HALVINGS_OF_ROWS, _HALVINGS_OF_TIMES = 8, 32
_TIMELESS_SHARE = 0.25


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


def rows_ahead(task: Task, n_rows: int, rng: np.random.Generator) -> pd.DataFrame:
    """Swapped rows where a student's errors would cost most: at unusual labels, and at the latest times."""
    train, target = task.splits["train"], task.outcome
    encoded = target.encode(train.labels)
    usual = np.broadcast_to(target.link(np.average(encoded, 0, train.weights)), encoded.shape)
    sizes = 1 + np.sqrt(2 * np.maximum(target.losses(usual, encoded), 0))
    recent, latest = (recency(train, each) for each in (_HALVINGS_OF_ROWS, _HALVINGS_OF_TIMES))
    recent += _TIMELESS_SHARE

    def drawn(chances: np.ndarray, size: int) -> np.ndarray:
        return rng.choice(len(train), size, p=chances / chances.sum())

    bases, donors, columns = drawn(recent * sizes, n_rows), drawn(recent, n_rows), {}
    for name, raw in train.frame.items():
        if target.column and name == target.column.time:
            rows = np.where(rng.random(n_rows) < _TIMELESS_SHARE, bases, drawn(latest, n_rows))
        else:
            rows = np.where(rng.random(n_rows) < _SWAPPED_SHARE_AHEAD, rng.permutation(donors), bases)
        columns[name] = raw.take(rows).reset_index(drop=True)
    return pd.DataFrame(columns, copy=False)


def recency(rows: Split, halvings: int) -> np.ndarray:
    """Weights with a mean of 1, which halve this often from the latest rows back to the earliest."""
    if rows.times is None:
        return np.ones(len(rows))
    weights = 2 ** (halvings * pd.Series(rows.times).rank(pct=True).to_numpy())
    return weights / weights.mean()
