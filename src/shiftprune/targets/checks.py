"""Whether each split's labels can teach or judge a model."""

from collections.abc import Mapping

import numpy as np

from shiftprune.runtime.errors import InputError
from shiftprune.tables.notes import Notes
from shiftprune.tables.values import listed
from shiftprune.targets import Label, Regression, Target, Weights, target_of_classes

_FEW_ROWS_SHARE = 0.001
_LOW_EFFECTIVE_SHARE = 0.02


def fit_target(classes: tuple[Label, ...], labels: np.ndarray, weights: Weights, notes: Notes) -> Target:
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
    target = Regression.fit(labels)
    distances = np.sort(np.abs(labels - target.centre))
    squares, n_few = (distances / distances[-1]) ** 2, int(np.ceil(_FEW_ROWS_SHARE * len(labels)))
    is_beyond = labels.min() < target.low or labels.max() > target.high
    if is_beyond and (share := squares[-n_few:].sum() / squares.sum()) > 0.5:
        notes.warn(
            f"The target runs from {labels.min():g} to {labels.max():g}, and {n_few:,} of the "
            f"training rows hold {share:.0%} of its variance. They will rule RMSE and R². "
            "Check them for errors, or predict the target's logarithm."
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
