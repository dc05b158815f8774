"""The raw rows behind a view, and the pool's predictions on them."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from shiftprune.pool import Pool, StoredPool
from shiftprune.targets import Weights
from shiftprune.task.splitting import Split
from shiftprune.task.task import Task
from shiftprune.task.weights import scaled

_BYTES_PER_PREDICTION_CALL = 2**28
_TRIAL_ROWS = 2000


@dataclass(frozen=True, eq=False)
class RawRows:
    frame: pd.DataFrame
    labels: np.ndarray
    domains: np.ndarray | None
    # The leading rows are these rows of `train`, and are to be predicted out of bag.
    bag_positions: np.ndarray
    weights: Weights = None
    # By split, which of its rows these are.
    positions: dict[str, np.ndarray] = field(default_factory=dict)
    times: np.ndarray | None = None

    def predict(self, pool: Pool, frame: pd.DataFrame) -> np.ndarray:
        """Predict `frame`, which is these rows or a perturbed copy, as `Pool.predict` does."""
        if isinstance(pool, StoredPool) and not pool.has_members:
            return pool.stored(self.positions)
        n_bagged = len(self.bag_positions)
        if not n_bagged:
            return pool.predict(frame)
        # Filled in pieces, because joining two finished halves would double the peak of memory.
        predictions = np.empty((*pool._shape, len(pool), len(frame)), np.uint8)
        step = max(1, _BYTES_PER_PREDICTION_CALL // predictions[..., 0].size)
        for start in range(0, n_bagged, step):
            piece = slice(start, min(start + step, n_bagged))
            predictions[..., piece] = pool.predict_out_of_bag(frame.iloc[piece], self.bag_positions[piece])
        for start in range(n_bagged, len(frame), step):
            predictions[..., start : start + step] = pool.predict(frame.iloc[start : start + step])
        return predictions


def count_rows(task: Task, source: str) -> int:
    if source == "target":
        return 0 if task.unlabelled is None else len(task.unlabelled)
    return sum(len(split.labels) for split in _splits(task, source))


def sample_rows(task: Task, source: str, most: int) -> RawRows:
    """At most `most` rows of a split, of `oob` or of `target`, in their order."""
    chosen = spread_positions(count_rows(task, source), most)
    if source == "target":
        assert task.unlabelled is not None
        frame = task.unlabelled.iloc[chosen].reset_index(drop=True)
        return RawRows(frame, np.zeros(len(frame), np.uint8), None, chosen[:0], None, {"unlabelled": chosen})
    splits = _splits(task, source)
    n_first = len(splits[0].labels)
    picks = list(zip(splits, (chosen[chosen < n_first], chosen[chosen >= n_first] - n_first), strict=False))
    domains = [split.domains[rows] for split, rows in picks if split.domains is not None]
    times = [split.times[rows] for split, rows in picks if split.times is not None]
    return RawRows(
        frame=pd.concat([split.frame.iloc[rows] for split, rows in picks], ignore_index=True),
        labels=np.concatenate([split.labels[rows] for split, rows in picks]),
        domains=np.concatenate(domains) if len(domains) == len(picks) else None,
        bag_positions=picks[0][1] if source == "oob" else chosen[:0],
        weights=scaled(np.concatenate([split.row_weights[rows] for split, rows in picks])),
        positions={name: rows for name, (_, rows) in zip(_split_names(task, source), picks, strict=True)},
        times=np.concatenate(times) if len(times) == len(picks) else None,
    )


def missing_column(function: Callable[[pd.DataFrame], object], task: Task) -> str | None:
    """Try a user's function, which may be meant for another task, to see if it asks for an absent column."""
    try:
        function(sample_rows(task, "train", _TRIAL_ROWS).frame)
    except KeyError as error:
        return (
            f"the column {error}, which this task lacks. Check the name in the function that you registered"
        )
    return None


def spread_positions(n_rows: int, most: int) -> np.ndarray:
    """A fixed random choice of at most `most` positions, ascending. A larger choice contains a smaller."""
    if n_rows <= most:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(0).permutation(n_rows)[:most])


def _splits(task: Task, source: str) -> list[Split]:
    return [task.splits[name] for name in _split_names(task, source)]


def _split_names(task: Task, source: str) -> list[str]:
    names = ("train", "validation") if source == "oob" else (source,)
    return [name for name in names if name in task.splits]
