"""Labels that come as an array beside the rows, as scikit-learn has them."""

from typing import Any

import numpy as np
import pandas as pd

from shiftprune.runtime.errors import InputError
from shiftprune.tables.notes import Notes
from shiftprune.tables.values import listed
from shiftprune.targets.inferring import check_class_count, checked_kind, infer_kind
from shiftprune.targets.labels import NumberLabelling, label_order


def _as_series(labels: Any) -> pd.Series:
    return pd.Series(np.asarray(labels, object).ravel(), name="y")


def classes_in(labels: Any, task: str | None) -> list[Any]:
    """The training labels' classes, sorted; none for regression."""
    counts = _as_series(labels).value_counts().to_dict()
    kind = infer_kind("The label", counts, are_codes=False) if task is None else checked_kind(task)
    if kind == "binary" and len(counts) > 2:
        raise InputError(f"`task` is binary, but the labels hold {len(counts):,} classes: {listed(counts)}.")
    return [] if kind == "regression" else sorted(distinct_classes(labels, "The label"), key=label_order)


def distinct_classes(labels: Any, name: str) -> list[Any]:
    found = _as_series(labels).dropna().unique().tolist()
    if len(found) < 2:
        held = f"only one class: {listed(found)}" if found else "no class"
        raise InputError(f"{name} holds {held}. It needs two or more.")
    check_class_count(name, len(found))
    return found


def labels_of(answers: Any, classes: list[Any], n_rows: int, split_name: str) -> np.ndarray:
    raw = _as_series(answers)
    if len(raw) != n_rows:
        raise InputError(f"{split_name} has {n_rows:,} rows but {len(raw):,} labels.")
    if not classes:
        values, labelled = NumberLabelling().labels(raw.infer_objects(), split_name, Notes())
        if not labelled.all():
            raise InputError(f"{split_name} has no label for {(~labelled).sum():,} rows. Leave those out.")
        return values
    if len(strays := raw[~raw.isin(classes)].unique()):
        raise InputError(
            f"{split_name} has the label {listed(strays)}, but the classes are "
            f"{listed(classes)}. Remove or relabel those rows."
        )
    # Not `map`, to which True is not 1.
    codes, found = pd.factorize(raw)
    return np.array([classes.index(label) for label in found], np.uint8)[codes]
