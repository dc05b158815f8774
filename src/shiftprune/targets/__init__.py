"""The kind of problem that a label poses. Other code asks the `Target`, never how many classes there are."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from shiftprune.targets.base import Kind, Label, Target, Weights
from shiftprune.targets.binary import Binary, sigmoid, weighted_auc
from shiftprune.targets.label_column import LabelColumn
from shiftprune.targets.multiclass import MOST_CLASSES, Multiclass
from shiftprune.targets.regression import Regression

__all__ = [
    "MOST_CLASSES",
    "Binary",
    "Kind",
    "Label",
    "LabelColumn",
    "Multiclass",
    "Regression",
    "Target",
    "Weights",
    "load_target",
    "sigmoid",
    "target_of_classes",
    "weighted_auc",
]


def target_of_classes(classes: Sequence[Label]) -> Target:
    if len(classes) < 2:
        raise ValueError("it has fewer than two classes")
    return Binary(tuple(classes)) if len(classes) == 2 else Multiclass(tuple(classes))


def load_target(header: dict[str, Any]) -> Target:
    """The inverse of `Target.to_dict`."""
    column = LabelColumn.from_dict(header["label_column"]) if "label_column" in header else None
    if "regression" in header:
        return Regression(**header["regression"], column=column)
    target = replace(target_of_classes(header["classes"]), column=column)
    return target.with_threshold(header["threshold"]) if "threshold" in header else target
