"""The pool: many fitted members, of which a study chooses a few."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from shiftprune.data import Encoder, Task
from shiftprune.pool.bags import BAG, HashedBags, ListedBags
from shiftprune.pool.members import Members, load_members
from shiftprune.pool.scales import Scale
from shiftprune.pool.storage import read_arrays, reading, writing
from shiftprune.runtime.errors import InputError
from shiftprune.runtime.kernel import kernel
from shiftprune.runtime.memory import require_memory
from shiftprune.runtime.progress import progress
from shiftprune.runtime.threads import map_blocks

_MEMBERS_PER_BLOCK = 256


class Pool:
    """Fitted members, and the training rows that each one saw. Made by `grow_pool` or `load_pool`.

    Attributes:
        digest: Identifies the pool by its training data, settings and seed.
        scale: What ensembles of these members average: "probability" or "log_odds".
    """

    def __init__(
        self,
        members: Members,
        bags: HashedBags | ListedBags | None,
        *,
        digest: str,
        scale: Scale,
        classes: tuple,
        train_digest: str | None,
        n_train_rows: int,
    ) -> None:
        self.digest, self.scale = digest, scale
        self._members, self._bags, self._classes = members, bags, classes
        self._train_digest, self._n_train_rows = train_digest, n_train_rows

    def __len__(self) -> int:
        return len(self._members)

    def __repr__(self) -> str:
        return f"<Pool of {len(self):,} members>"

    @property
    def node_counts(self) -> np.ndarray:
        """The number of nodes in each member; 0 for a member that is not a tree."""
        return self._members.node_counts

    @property
    def knows_bags(self) -> bool:
        """Whether out-of-bag rows can be told from fitted ones."""
        return self._bags is not None

    def in_bag(self, member: int) -> np.ndarray:
        """The positions in the `train` split of the rows that `member` was fitted on."""
        return np.flatnonzero(self._known_bags().contains(member, np.arange(self._n_train_rows)))

    def predict(self, frame: pd.DataFrame, members: Sequence[int] | np.ndarray | None = None) -> np.ndarray:
        """Each member's score for the positive class, as uint8 shaped (members, rows).

        0 to 255 stands for the probabilities 0 to 1, or for the log-odds -8 to 8; see `scale`.
        """
        chosen = self._members if members is None else subset(self, members, self._members.encoder)
        require_memory(
            len(chosen) * len(frame),
            f"Holding {len(chosen):,} members' predictions on {len(frame):,} rows",
            "lower --pool-size",
        )
        with progress("Predicting with the pool", len(frame)) as advance:
            return chosen.predict_bytes(frame, advance)

    def predict_out_of_bag(
        self, frame: pd.DataFrame, positions: np.ndarray, members: Sequence[int] | np.ndarray | None = None
    ) -> np.ndarray:
        """Like `predict`, for the `train` rows at `positions`, without any member's own fitted rows.

        Where a member was fitted on a row, it gets the mean prediction of those `members` that were not.
        """
        bags, positions = self._known_bags(), np.ascontiguousarray(positions, np.int64)
        if len(positions) != len(frame):
            raise InputError(f"There are {len(frame):,} rows but {len(positions):,} positions.")
        predictions = self.predict(frame, members)
        chosen = np.arange(len(self)) if members is None else np.asarray(members)

        def tally(start: int, stop: int) -> np.ndarray:
            sums = np.zeros((2, len(positions)), np.uint32)
            for index in range(start, stop):
                _add_out_of_bag(predictions[index], bags.contains(chosen[index], positions), sums[0], sums[1])
            return sums

        def replace(start: int, stop: int) -> None:
            for index in range(start, stop):
                _replace_in_bag(predictions[index], bags.contains(chosen[index], positions), stand_in)

        total, count = np.sum(
            map_blocks(tally, len(chosen), max(_MEMBERS_PER_BLOCK, len(chosen) // 16)), axis=0
        )
        # A row in every bag gets the overall mean, which says nothing of its label.
        overall = total.sum() / count.sum() if count.any() else 128
        stand_in = np.rint(np.where(count > 0, total / np.maximum(count, 1), overall)).astype(np.uint8)
        map_blocks(replace, len(chosen), _MEMBERS_PER_BLOCK)
        return predictions

    def save(self, folder: str | PathLike[str]) -> None:
        """Write the pool to `folder`, for `load_pool`."""
        with writing(Path(folder), "pool") as (scratch, header):
            header.update(
                digest=self.digest,
                scale=self.scale,
                classes=list(self._classes),
                n_members=len(self),
                train_digest=self._train_digest,
                n_train_rows=self._n_train_rows,
                members=self._members.save(scratch),
            )
            np.savez(scratch / "bags.npz", **(vars(self._bags) if self._bags else {}))

    def _known_bags(self) -> HashedBags | ListedBags:
        if self._bags is None:
            raise InputError(
                "This pool cannot tell its out-of-bag rows. Use a proxy on the `validation` view."
            )
        return self._bags


def load_pool(folder: str | PathLike[str], *, trusted: Sequence[str] = ()) -> Pool:
    """Open a pool written by `Pool.save`. For `trusted`, see `load_model`."""
    folder = Path(folder)
    with reading(folder, "pool") as header:
        members = load_members(folder, header["members"], trusted)
        arrays = read_arrays(folder / "bags.npz")
        if any(len(array) != len(members) or array.dtype not in (BAG, np.uint8) for array in arrays.values()):
            raise ValueError("its bags do not match its members")
        return Pool(
            members,
            HashedBags(**arrays) if "bags" in arrays else ListedBags(**arrays) if arrays else None,
            digest=header["digest"],
            scale=header["scale"],
            classes=tuple(header["classes"]),
            train_digest=header["train_digest"],
            n_train_rows=header["n_train_rows"],
        )


def subset(pool: Pool, members: Sequence[int] | np.ndarray, encoder: Encoder) -> Members:
    """The members at these indices, detached from the pool."""
    chosen = np.asarray(members)
    if chosen.ndim != 1 or chosen.dtype.kind not in "iu" or not len(chosen):
        raise InputError(f"Members must be a non-empty list of indices, not {members!r:.80}.")
    if chosen.min() < 0 or chosen.max() >= len(pool):
        raise InputError(f"Member indices must be from 0 to {len(pool) - 1:,} for this pool.")
    return pool._members.take(chosen, encoder)


def check_same_training(pool: Pool, task: Task) -> None:
    """Refuse a pool from other training rows: its out-of-bag rows would be wrong without any sign of it."""
    if pool._train_digest not in (None, task.split_digest("train")):
        raise InputError(
            f"This pool was not grown on the training rows of {task.name!r}. Grow one for that task."
        )


@kernel
def _add_out_of_bag(
    predictions: np.ndarray, in_bag: np.ndarray, total: np.ndarray, count: np.ndarray
) -> None:
    for row in range(len(predictions)):
        outside = np.uint32(not in_bag[row])
        total[row] += outside * predictions[row]
        count[row] += outside


@kernel
def _replace_in_bag(predictions: np.ndarray, in_bag: np.ndarray, stand_in: np.ndarray) -> None:
    for row in range(len(predictions)):
        inside = np.uint8(in_bag[row])
        predictions[row] = inside * stand_in[row] + (1 - inside) * predictions[row]
