"""A pool of the user's own models, of any families, or of their stored predictions."""

import hashlib
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from shiftprune.pool.foreign.estimators import Classifier, EstimatorMembers
from shiftprune.pool.foreign.inputs import OriginalInputs, own_names
from shiftprune.pool.foreign.rare_events import are_flattened, rare_share_of, sampled_probabilities
from shiftprune.pool.foreign.stored import (
    AbsentMembers,
    StoredPool,
    as_scores,
    checked_predictions,
    in_one_order,
)
from shiftprune.pool.pool import Pool
from shiftprune.runtime.errors import InputError, ShiftPruneWarning
from shiftprune.task.task import Task

_ROWS_IN_DIGEST = 1000


def adopt_pool(
    members: Sequence[Classifier] | Mapping[str, Any], task: Task, *, out_of_fold: Any = None
) -> Pool:
    """Make a pool of models that you fitted, or of their predictions, for `screen` and `create_study`.

    Args:
        members: A list of estimators of any families, fitted on the raw columns of the task's `train` rows.
            Or a dict of their predictions, with any of the keys "train" (out of fold), "validation",
            "ood_validation" and "unlabelled". Each is shaped (rows, members), or (rows, members, classes).
            Frames are matched by their columns' names.
        task: The rows.
        out_of_fold: With estimators, their out-of-fold predictions on `train`, which give the `oob` view.

    Returns:
        A pool of those members, in their order.

    Raises:
        InputError: If a member cannot predict the task's rows, or the predictions do not match them in shape
            or range.

    Example:
        >>> import shiftprune as sp
        >>> task = sp.Task.from_splits({"train": ([[1], [2], [3], [4]], [0, 0, 1, 1])})
        >>> sp.adopt_pool({"train": [[0.1, 0.4], [0.2, 0.6], [0.7, 0.5], [0.9, 0.8]]}, task)
        <Pool of 2 members>
    """
    if not isinstance(task, Task) or not isinstance(members, list | tuple | Mapping) or not members:
        raise InputError(
            "Expected a Task, and a Pool, a list of fitted estimators or a dict of predictions by split, not "
            f"{type(task).__name__} and {type(members).__name__}. For a forest or a bare matrix, use prune."
        )
    given = {} if out_of_fold is None else {"train": out_of_fold}
    given |= members if isinstance(members, Mapping) else {}
    given, names = in_one_order(given)
    matrices = {name: checked_predictions(name, given[name], task) for name in sorted(given)}
    counts = {name: matrix.shape[1] for name, matrix in matrices.items()}
    held: EstimatorMembers | AbsentMembers
    if isinstance(members, Mapping):
        held = AbsentMembers(task.encoder, np.zeros(max(counts.values()), int))
    else:
        held, names = _held(members, task), None
    for name in (name for name, count in counts.items() if count != len(held)):
        raise InputError(
            f"There are {len(held):,} members, but predictions of {counts[name]:,} for {name}. "
            "Give the same members in the same order."
        )
    pool = plain = _pool(held, matrices, task)
    if (share := rare_share_of(task)) is not None:
        sampled = [sampled_probabilities(held, task)] if isinstance(held, EstimatorMembers) else []
        if any(are_flattened(each, share) for each in (*sampled, *matrices.values())):
            pool = _pool(held, matrices, task, share)
            pool._in_earlier_releases = plain
    pool._names = plain._names = names
    return pool


def _pool(
    held: EstimatorMembers | AbsentMembers,
    matrices: Mapping[str, np.ndarray],
    task: Task,
    rare_share: float | None = None,
) -> Pool:
    stored, sample = {name: as_scores(each, task.outcome, rare_share) for name, each in matrices.items()}, b""
    if isinstance(held, EstimatorMembers):
        held = held if rare_share is None else replace(held, voting="log_odds", prior=rare_share)
        # This also shows at once whether every member can read the task's rows.
        sample = held.predict_bytes(task.splits["train"].frame.head(_ROWS_IN_DIGEST)).tobytes()
    digest = hashlib.sha256(sample + b"".join(map(np.ndarray.tobytes, stored.values()))).hexdigest()
    fields: dict[str, Any] = {
        "digest": digest[:32],
        "scale": task.outcome.member_scale() if rare_share is None else "log_odds",
        "classes": task.classes,
        "train_digest": task.split_digest("train"),
        "n_train_rows": len(task.splits["train"]),
    }
    if isinstance(held, EstimatorMembers) and not stored:
        return Pool(held, None, **fields)
    return StoredPool(held, stored, task, **fields)


def as_pool(pool: Any, task: Task) -> Pool:
    return pool if isinstance(pool, Pool) and isinstance(task, Task) else adopt_pool(pool, task)


def _held(estimators: Sequence[Classifier], task: Task) -> EstimatorMembers:
    frame, names = (
        task.splits["train"].frame,
        [f"Member {at} ({type(each).__name__})" for at, each in enumerate(estimators)],
    )
    by_position = [at for at, each in enumerate(estimators) if _knows_positions(names[at], each, task)]
    columns = [
        _columns(name, each, frame.columns.tolist()) for name, each in zip(names, estimators, strict=True)
    ]
    inputs = OriginalInputs.fit(frame, frame, task.encoder, named=True)
    outputs = task.outcome.member_outputs(task.classes)
    return EstimatorMembers(
        task.encoder, inputs, list(estimators), columns, by_position=by_position, **outputs
    )


def _knows_positions(name: str, estimator: Classifier, task: Task) -> bool:
    """Whether it was fitted on a split's `labels`, as XGBoost must be, rather than on the classes' names."""
    classes = getattr(estimator, "classes_", None)
    own, positions = (
        set(() if classes is None else np.asarray(classes, object).tolist()),
        range(len(task.classes)),
    )
    if not hasattr(estimator, "predict") and not hasattr(estimator, "predict_proba"):
        raise InputError(f"{name} cannot predict. Give fitted estimators.")
    if own == set(task.classes):
        if own == set(positions) and list(task.classes) != list(positions):
            warnings.warn(
                f"{name} is taken to know the table's own labels. If it was fitted on a split's labels, "
                f"where 1 stands for {task.classes[1]!r}, its predictions are the wrong way round.",
                ShiftPruneWarning,
                stacklevel=2,
            )
        return False
    if own == set(positions):
        return True
    remedy = "Fit it on this task's labels." if own else "Give a classifier, and call its fit() first."
    raise InputError(
        f"{name} has the classes {sorted(own, key=str)}, but the task has {list(task.classes)}. {remedy}"
    )


def _columns(name: str, estimator: Classifier, names: list[Any]) -> list[int] | None:
    own = own_names(estimator, names)
    if lacking := [str(each) for each in own if each not in names]:
        raise InputError(
            f"{name} was fitted on {lacking[:5]}, which the task lacks. Fit it on task.splits['train'].frame."
        )
    return [names.index(each) for each in own] if own and own != names else None
