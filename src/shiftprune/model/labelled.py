"""Labelled rows for a fitted model, from a file or a frame, read as its training table was."""

import logging
import warnings
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from shiftprune.encoding.column import Column
from shiftprune.encoding.conforming import read_like
from shiftprune.model.predictor import Predictor
from shiftprune.runtime.errors import InputError, ShiftPruneWarning, unknown
from shiftprune.tables.files import open_table_file
from shiftprune.tables.notes import Notes
from shiftprune.tables.values import as_list, key_of, levels_of, listed
from shiftprune.targets import LabelColumn, Target
from shiftprune.targets.labels import UNKNOWN, labelling_of
from shiftprune.task.exposure import as_rates
from shiftprune.task.splitting import Split
from shiftprune.task.weights import checked_weights, scaled

_log = logging.getLogger(__name__)


def labelled_rows(
    model: Predictor,
    rows: Any,
    y: Any = None,
    *,
    weight: Any = None,
    group: Any = None,
    by: str | Sequence[str] = (),
) -> Split:
    """The rows that have a label and a weight above zero, with labels as `model.target` numbers them.

    They have `times` if the model has a time column and so has the table; a missing time is NaN.

    Args:
        model: Its columns are read, and its own label, weight and group columns where none are given.
        rows: The path of a table, or any table.
        y, weight, group: Each is a column's name, or a value for each row.
        by: Further columns to keep, in the result's `by`.
    """
    known = model.target.column or LabelColumn("")
    if y is None and not known.name:
        raise InputError("This model does not record its label column. Name it with `target`.")
    roles = {"target": known.name if y is None else y, "weight": weight, "group": group}
    usual = {"weight": known.weight, "group": known.group}
    roles |= {role: name for role, name in usual.items() if roles[role] is None}
    wanted = [
        labelling_of(model.target).column(name)
        if role == "target"
        else Column(name, "number" if role == "weight" else "category")
        for role, name in [*roles.items(), *(("by", str(name)) for name in as_list(by))]
        if isinstance(name, str)
    ]
    time = Column(known.time or "", "date" if known.time_is_date else "number")
    wanted[:0] = [time] if known.time else []
    columns = {key_of(column.name): column for column in reversed([*model.encoder.columns, *wanted])}
    features = [column.name for column in model.encoder.columns]
    if isinstance(roles["target"], str) and key_of(roles["target"]) in map(key_of, features):
        raise InputError(f"{roles['target']!r} is an input of the model. Name the labels with `target`.")
    table = read_like(rows, model.encoder.columns, list(columns.values()), features, "The table")

    def values_of(role: str, value: Any) -> pd.Series:
        if not isinstance(value, str):
            return _one_for_each_row(value, len(table), "y" if role == "target" else role)
        if columns[key_of(value)].name not in table:
            remedy = "Name the column of labels with `target`." if role == "target" else ""
            raise unknown(f"`{role}` column", value, _header(rows, model), remedy)
        return table[columns[key_of(value)].name]

    for role, given in (("weight", weight), ("group", group)):
        if given is None and (name := usual[role]) and columns[key_of(name)].name not in table:
            _log.info("The table has no column %r, which was the %s in training.", name, role)
            roles[role] = None
    labels, used = _labels(model.target, values_of("target", roles["target"]))
    weights = None
    if roles["weight"] is not None:
        values = Column("weight", "number").values(values_of("weight", roles["weight"]))
        weights = checked_weights(np.where(used, values, 0), len(used), "The `weight`")
        used = weights > 0
    kept = np.flatnonzero(used)
    model.target.check_labels(labels[kept], "The table")
    split = Split(
        table[features].iloc[kept].reset_index(drop=True),
        labels[kept],
        None,
        kept,
        None if weights is None else scaled(weights[kept]),
        None if roles["group"] is None else _numbered(values_of("group", roles["group"]))[kept],
        {str(name): values_of("by", str(name)).iloc[kept].reset_index(drop=True) for name in as_list(by)},
        time.values(table[time.name])[kept] if time.name in table else None,
    )
    return as_rates(split, model.encoder, "The table")


def _labels(target: Target, values: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    labels, used = labelling_of(target).labels(values, "The table", Notes())
    if target.classes and (exact := values.isin(target.classes).to_numpy()).any():
        # From Python, classes may differ only in their letter case, or be a word that means "missing".
        labels[exact] = values[exact].map({label: at for at, label in enumerate(target.classes)})
        used = used | exact
    if n_unlabelled := np.count_nonzero(~used):
        _log.info("Left out %s rows without a label.", f"{n_unlabelled:,}")
    if target.classes and (new := labels == UNKNOWN).any():
        warnings.warn(
            f"Left out {new.sum():,} of the {used.sum():,} labelled rows, whose class the model does not "
            f"know: {listed(values[new].unique())}. Its classes are {listed(target.classes)}.",
            ShiftPruneWarning,
            stacklevel=4,
        )
        used = used & ~new
    if not used.any():
        raise InputError(f"No row has a label that the model knows in {values.name!r}. Give labelled rows.")
    return labels, used


def _one_for_each_row(values: Any, n_rows: int, name: str) -> pd.Series:
    raw = pd.Series(np.asarray(values, object).ravel(), name=name).infer_objects()
    if len(raw) != n_rows:
        raise InputError(f"The table has {n_rows:,} rows, but {name} has {len(raw):,} values.")
    return raw


def _numbered(groups: pd.Series) -> np.ndarray:
    """A row without a group is a group of its own."""
    codes, keys = levels_of(groups)
    return np.where(codes == 0, len(keys) + np.arange(len(codes)), codes) if keys[0] == "" else codes


def _header(rows: Any, model: Predictor) -> list[str]:
    if not isinstance(rows, str | PathLike):
        return list(map(str, model.encoder.as_frame(rows).columns))
    with open_table_file(Path(rows).expanduser()) as file:
        return file.names
