"""Whether each split's labels can teach or judge a model."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from shiftprune.runtime.errors import InputError, unknown
from shiftprune.tables.notes import Notes
from shiftprune.tables.values import key_of, listed
from shiftprune.targets import LOSSES, Label, Regression, Target, Weights, target_of_classes

_LARGE_SKEW, _LARGE_COUNT, _MANY_ZEROS = 1.0, 1000, 0.1
_FEW_ROWS_SHARE = 0.001
_LOW_EFFECTIVE_SHARE = 0.02


def checked_loss(loss: object, task: object, exposure: object) -> tuple[str | None, Any]:
    """The name of the loss, and the `task` that follows from it."""
    name = None if loss is None else key_of(loss)
    if name is not None and name not in LOSSES:
        raise unknown("`loss`", loss, LOSSES)
    if name is not None and task is not None and key_of(task) != "regression":
        raise InputError(f"`loss` is for a number, but `task` is {task}. Leave one of them out.")
    if exposure is not None and name in (None, "squared"):
        raise InputError("`exposure` needs a `loss`: poisson for a count, or tweedie for an amount.")
    return name, "regression" if name else task


def _better_loss(labels: np.ndarray) -> str:
    is_skewed = np.mean(((labels - labels.mean()) / labels.std()) ** 3) > _LARGE_SKEW
    if labels.min() < 0 or not is_skewed:
        return ""
    if not (labels % 1).any() and np.median(labels) <= _LARGE_COUNT:
        return "The target looks like a count. The `loss` poisson may suit it better."
    has_zeros = np.mean(labels == 0) > _MANY_ZEROS
    return "The target looks like an amount that is often 0. The `loss` tweedie may suit it better." * bool(
        has_zeros
    )


def fit_target(
    classes: tuple[Label, ...], labels: np.ndarray, weights: Weights, notes: Notes, loss: str | None = None
) -> Target:
    """Regression, if there are no classes. Warns where a few rows outweigh all the others."""
    if weights is not None and (share := 1 / np.square(weights).mean()) < _LOW_EFFECTIVE_SHARE:
        notes.warn(
            f"The weights are so uneven that the {len(labels):,} training rows count as about "
            f"{share * len(labels):,.0f}. Check the largest ones."
        )
    if classes:
        return target_of_classes(classes)
    if labels.min() == labels.max():
        raise InputError(
            f"The target is {labels[0]:g} in every training row, so there is nothing to predict."
        )
    if loss not in (None, "squared"):
        return LOSSES[loss].fit(labels)
    target = Regression.fit(labels)
    if loss is None and (advice := _better_loss(labels)):
        notes.append(advice)
    distances = np.sort(np.abs(labels - target.centre))
    squares, n_few = (distances / distances[-1]) ** 2, int(np.ceil(_FEW_ROWS_SHARE * len(labels)))
    is_beyond = labels.min() < target.low or labels.max() > target.high
    if is_beyond and (share := squares[-n_few:].sum() / squares.sum()) > 0.5:
        notes.warn(
            f"The target runs from {labels.min():g} to {labels.max():g}, and {n_few:,} of the "
            f"training rows hold {share:.0%} of its variance. They will rule RMSE and R². "
            "Check them for errors, or try a `loss` for counts and amounts."
        )
    return target


def check_labels(labels_by_split: Mapping[str, np.ndarray], classes: tuple[Label, ...], notes: Notes) -> None:
    """Refuse a split whose labels are all the same, and note one that lacks some of several classes."""
    for name, labels in labels_by_split.items():
        present = np.unique(labels)
        remedy = "more shifted rows or another `ood`" if name.startswith("ood") else "more rows"
        if not len(present):
            raise InputError(f"The {name} split holds no rows. Give {remedy}.")
        if len(present) == 1 and not classes:
            raise InputError(
                f"The target is {present[0]:g} in all {len(labels):,} rows of the {name} split. "
                f"It must vary in every split: give {remedy}."
            )
        if len(present) == 1:
            raise InputError(
                f"The {name} split holds only one class, {classes[present[0]]!r}, in its {len(labels):,} "
                f"rows. Every split needs {'both classes' if len(classes) == 2 else 'two or more'}: "
                f"give {remedy}."
            )
        if len(present) < len(classes):
            absent = [label for at, label in enumerate(classes) if at not in present]
            notes.append(f"The {name} split lacks {listed(absent)}, so its AUC covers the other classes.")
