"""Pools whose predictions on a task's rows were made elsewhere."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any, NoReturn

import numpy as np
from narwhals.dependencies import is_into_dataframe

from shiftprune.encoding import Encoder
from shiftprune.pool.pool import Pool
from shiftprune.pool.scales import cast_votes
from shiftprune.runtime.errors import InputError, unknown
from shiftprune.tables.frames import TableLike, as_frame
from shiftprune.tables.values import listed
from shiftprune.targets import Target
from shiftprune.task.splitting import TEST_SPLITS
from shiftprune.task.task import Task

_NO_MEMBERS = (
    "Stored predictions hold no members to predict with or to make a model of. Use the study's best_weights, "
    "or give adopt_pool the fitted estimators."
)


@dataclass(frozen=True)
class AbsentMembers:
    encoder: Encoder
    node_counts: np.ndarray

    def __len__(self) -> int:
        return len(self.node_counts)

    def take(self, *_: object) -> NoReturn:
        raise InputError(_NO_MEMBERS)

    predict_bytes = take


class StoredPool(Pool):
    """`stored` holds, by split, what `Pool.predict` would give. That of `train` is out of fold."""

    def __init__(self, members: Any, stored: dict[str, np.ndarray], task: Task, **fields: Any) -> None:
        super().__init__(members, None, **fields)
        self._stored, self._row_digests = stored, {name: task.split_digest(name) for name in stored}

    @property
    def has_members(self) -> bool:
        return not isinstance(self._members, AbsentMembers)

    @property
    def knows_bags(self) -> bool:
        return "train" in self._stored

    def predict_out_of_bag(
        self, frame: TableLike, positions: np.ndarray, members: Sequence[int] | np.ndarray | None = None
    ) -> np.ndarray:
        return self.stored({"train": positions}, members)

    def stored(self, rows: Mapping[str, np.ndarray], members: Any = None) -> np.ndarray:
        """The predictions at these positions of each split, side by side."""
        for name in rows.keys() - self._stored.keys():
            raise InputError(
                f"This pool has no stored predictions on the {name} rows. Give them to adopt_pool."
            )
        chosen = slice(None) if members is None else np.asarray(members)
        return np.concatenate(
            [self._stored[name][..., chosen, :].take(at, -1) for name, at in rows.items()], -1
        )

    def unmet_need(self, task: Task, source: str, *, is_perturbed: bool) -> str | None:
        """What is missing for a view of the rows `source`, with the remedy."""
        if self.has_members and source != "oob":
            return None
        if is_perturbed or source == "train":
            return "predictions that were not stored. Use the plain oob or validation view"
        needed = {"oob": ["train", "validation"], "target": ["unlabelled"]}.get(source, [source])
        for name in ["train"] if self.has_members else filter(_row_counts(task).get, needed):
            if self._row_digests.get(name) != task.split_digest(name):
                return f"stored predictions on this task's {name} rows. Give them to adopt_pool"
        return None

    def save(self, folder: str | PathLike[str]) -> None:
        raise InputError("A pool with stored predictions is not saved. Keep those, and adopt them again.")


def in_one_order(given: Mapping[str, Any]) -> tuple[dict[str, Any], list[Any] | None]:
    """The predictions with the columns of every frame in the order of the first, and that frame's names.

    Arrays, and frames that share no name with the first, are taken by position.
    """
    frames = {split: as_frame(each) for split, each in given.items() if is_into_dataframe(each)}
    ordered, names = dict(given), next((frame.columns.tolist() for frame in frames.values()), None)
    if names is None or len(set(names)) < len(names):
        return ordered, None
    for split, frame in frames.items():
        own = frame.columns.tolist()
        if len(own) == len(names) and set(own) == set(names):
            ordered[split] = frame[names]
        elif any(name != wanted and name in names for name, wanted in zip(own, names, strict=False)):
            differing = [name for name in (*names, *own) if (name in names) != (name in own)]
            raise InputError(
                f"The predictions for {split} and for {next(iter(frames))} have different columns: "
                f"{listed(differing or own)}. Give the same members under the same names."
            )
    return ordered, names


def as_scores(matrix: np.ndarray, target: Target, rare_share: float | None = None) -> np.ndarray:
    """Bytes as `Pool.predict` shapes them. With the share of a rare event, they stand for log-odds."""
    scores = target.member_scores(matrix.T.astype(np.float64, copy=False))
    scores = scores if rare_share is None else cast_votes(scores, "log_odds", rare_share)
    return np.rint(255 * scores.clip(0, 1)).astype(np.uint8, order="C")


def checked_predictions(name: str, predictions: Any, task: Task) -> np.ndarray:
    counts, target = _row_counts(task), task.outcome
    if name not in counts:
        raise unknown("split", name, counts, "Selection never reads the test splits." * (name in TEST_SPLITS))
    try:
        matrix = np.asarray(predictions, np.float64)
    except (TypeError, ValueError):
        raise InputError(f"The predictions for {name} must be an array of numbers.") from None
    matrix = matrix[..., 1] if matrix.shape[2:] == (len(target.classes),) == (2,) else matrix
    if (
        matrix.ndim < 2
        or not matrix.size
        or (len(matrix), *matrix.shape[2:]) != (counts[name], *target.shape)
    ):
        expected = ", ".join(map(str, (counts[name], "members", *target.shape)))
        raise InputError(
            f"The predictions for {name} must be shaped ({expected}), in the order of that split's rows, "
            f"not {matrix.shape}."
        )
    if wanted := target.fault_in(matrix):
        raise InputError(f"The predictions for {name} must be {wanted}, with none missing.")
    return matrix


def _row_counts(task: Task) -> dict[str, int]:
    counts = {name: len(split) for name, split in task.without_tests().splits.items()}
    return counts if task.unlabelled is None else counts | {"unlabelled": len(task.unlabelled)}
