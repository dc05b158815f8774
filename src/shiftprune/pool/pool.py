"""The pool: many fitted members, of which a study chooses a few."""

import math
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from shiftprune.encoding import Encoder
from shiftprune.pool.bags import BAG, HashedBags, ListedBags
from shiftprune.pool.members import Members, load_members
from shiftprune.pool.out_of_bag import hide_fitted_rows
from shiftprune.pool.scales import Scale
from shiftprune.pool.storage import read_arrays, reading, writing
from shiftprune.pool.trees.members import TreeMembers
from shiftprune.runtime.errors import InputError
from shiftprune.runtime.memory import require_memory
from shiftprune.runtime.progress import progress
from shiftprune.tables.frames import TableLike
from shiftprune.targets import target_of_classes
from shiftprune.task.task import Task


class Pool:
    """Fitted members, and the training rows that each one saw. Made by `grow_pool` or `load_pool`.

    Attributes:
        digest: Identifies the pool by its training data, settings and seed.
        scale: What ensembles of these members average: "probability", "log_odds" or, in regression, "value".
    """

    # The arguments of `grow_pool`, if it made this pool.
    _call: dict[str, Any] | None = None

    # The columns of the frames that held the members' predictions.
    _names: list[Any] | None = None
    # Of a study's stored predictions, by split. Only the chosen members' are read, to score them.
    _unrounded: dict[str, np.ndarray] | None = None
    # What the same call gave before rare events were held as log-odds.
    _in_earlier_releases: "Pool | None" = None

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

    @property
    def _shape(self) -> tuple[int, ...]:
        """That of one member's score for one row."""
        return target_of_classes(self._classes).shape if self._classes else ()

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
        _checked_members([member], len(self))
        return np.flatnonzero(self._known_bags().contains(member, np.arange(self._n_train_rows)))

    def predict(self, frame: TableLike, members: Sequence[int] | np.ndarray | None = None) -> np.ndarray:
        """Each member's score for the positive class, as uint8 shaped (members, rows).

        0 to 255 stands for the probabilities 0 to 1, or for the log-odds -8 to 8; see `scale`. In regression
        it stands for the usual range of the label. Several classes give the shape (classes, members, rows).
        """
        return self._predict(self._members.encoder.as_frame(frame), members, None)

    def predict_out_of_bag(
        self, frame: TableLike, positions: np.ndarray, members: Sequence[int] | np.ndarray | None = None
    ) -> np.ndarray:
        """Like `predict`, for the `train` rows at `positions`, without any member's own fitted rows.

        Where a member was fitted on a row, it gets the mean prediction of those `members` that were not.
        Its other log-odds or values are stretched away from that mean, to make up for the rows hidden.
        """
        bags, positions = self._known_bags(), np.ascontiguousarray(positions, np.int64)
        frame = self._members.encoder.as_frame(frame)
        if len(positions) != len(frame):
            raise InputError(f"There are {len(frame):,} rows but {len(positions):,} positions.")
        if len(positions) and not 0 <= positions.min() <= positions.max() < self._n_train_rows:
            raise InputError(f"Positions in the `train` split must be from 0 to {self._n_train_rows - 1:,}.")
        predictions = self._predict(frame, members, positions)
        chosen = np.arange(len(self)) if members is None else np.asarray(members)

        # Probabilities and votes have no room to be stretched.
        shares = (
            bags.shares[chosen]
            if self.scale != "probability" and isinstance(bags, HashedBags)
            else np.zeros(len(chosen))
        )
        for output in np.ndindex(predictions.shape[:-2]):
            hide_fitted_rows(predictions[output], lambda at: bags.contains(chosen[at], positions), shares)
        return predictions

    def save(self, folder: str | PathLike[str]) -> None:
        """Write the pool to `folder`, for `load_pool`."""
        with writing(Path(folder), "pool") as (scratch, header):
            header.update(
                digest=self.digest,
                scale=self.scale,
                classes=list(self._classes),
                format_version=1 if len(self._classes) == 2 else 2,
                n_members=len(self),
                train_digest=self._train_digest,
                n_train_rows=self._n_train_rows,
                members=self._members.save(scratch),
            )
            np.savez(scratch / "bags.npz", **(vars(self._bags) if self._bags else {}))

    def _predict(
        self, frame: pd.DataFrame, members: Sequence[int] | np.ndarray | None, positions: np.ndarray | None
    ) -> np.ndarray:
        chosen = self._members if members is None else subset(self, members, self._members.encoder)
        require_memory(
            len(chosen) * len(frame) * math.prod(self._shape),
            f"Holding {len(chosen):,} members' predictions on {len(frame):,} rows",
            "lower `n_trees`",
        )
        with progress("Predicting with the pool", len(frame)) as advance:
            # Only trees are given level rates, which differ for training rows.
            if isinstance(chosen, TreeMembers):
                return chosen.predict_bytes(frame, advance, positions)
            return chosen.predict_bytes(frame, advance)

    def _known_bags(self) -> HashedBags | ListedBags:
        if self._bags is None:
            raise InputError("This pool cannot tell its out-of-bag rows. Use a proxy on the validation view.")
        return self._bags


def load_pool(folder: str | PathLike[str], *, trusted: Sequence[str] = ()) -> Pool:
    """Open a pool written by `Pool.save`. For `trusted`, see `load_model`.

    Returns:
        The pool.

    Raises:
        InputError: If the folder holds no pool, a damaged one, or one of a later release.
    """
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
    """The members at these indices, detached from the pool, reading values as the task's `encoder` does."""
    own = pool._members.encoder
    return pool._members.take(_checked_members(members, len(pool)), encoder.with_features_of(own))


def _checked_members(members: Sequence[int] | np.ndarray, n_members: int) -> np.ndarray:
    chosen = np.asarray(members)
    if chosen.ndim != 1 or chosen.dtype.kind not in "iu" or not len(chosen):
        raise InputError(f"Members must be a non-empty list of indices, not {members!r:.80}.")
    if chosen.min() < 0 or chosen.max() >= n_members:
        raise InputError(f"Member indices must be from 0 to {n_members - 1:,} for this pool.")
    return chosen


def check_same_training(pool: Pool, task: Task) -> None:
    """Refuse a pool from other training rows: its out-of-bag rows would be wrong without any sign of it."""
    if pool._train_digest not in (None, task.split_digest("train")):
        raise InputError(
            f"This pool was not grown on the training rows of {task.name!r}. Grow one for that task."
            + task.encoder.earlier_reading
        )
