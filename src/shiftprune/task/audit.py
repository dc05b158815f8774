"""Columns that cannot help, or help suspiciously well. Only training rows are looked at."""

import re

import numpy as np
import pandas as pd

from shiftprune.encoding.encoder import Encoder
from shiftprune.runtime.errors import InputError
from shiftprune.tables.notes import Notes
from shiftprune.tables.values import kind_of, levels_of, listed
from shiftprune.targets.metrics.classes import weighted_auc

_FEWEST_ROWS_TO_JUDGE = 50
_ROWS_JUDGED = 10_000
_UNIQUE_SHARE = 0.95
_GIVEAWAY_AUC = 0.99
_IDENTIFIER_NAME = re.compile(r"(?i:(^|[\W_])(id|key|nbr|no|uid|index))$|[a-z]I[dD]$")


def useful_columns(train: pd.DataFrame, notes: Notes) -> list[str]:
    """Leave out the columns that are empty, constant, or a different text in every row."""
    dropped: dict[str, list[str]] = {"empty": [], "constant": []}
    useful: list[str] = []
    for name, values in train.items():
        if kind_of(values) == "category":
            keys = levels_of(values)[1]
            empty, constant = keys == [""], len(keys) == 1
            if len(keys) > _UNIQUE_SHARE * values.count() >= _FEWEST_ROWS_TO_JUDGE:
                notes.warn(f"Dropped column {name!r}: it differs in nearly every row, like an identifier.")
                continue
        else:
            empty = values.isna().all()
            constant = not values.hasnans and values.min() == values.max()
        (dropped["empty"] if empty else dropped["constant"] if constant else useful).append(name)
    for reason, names in dropped.items():
        if names:
            notes.append(f"Dropped as {reason} in the training rows: {listed(names)}.")
    if not useful:
        raise InputError(
            "No column is left to learn from: each is the target, the domain, dropped, empty, constant or "
            "an identifier. Add feature columns or drop fewer."
        )
    return useful


def warn_of_suspects(
    train: pd.DataFrame, encoded: np.ndarray, encoder: Encoder, time: str | None, notes: Notes
) -> None:
    """Warn of numbers that identify rows, and of columns that tell the label on their own."""
    train, encoded = train.iloc[:_ROWS_JUDGED], encoded[:_ROWS_JUDGED]
    questions = _yes_or_no_questions(encoded)
    if len(train) < _FEWEST_ROWS_TO_JUDGE or not questions:
        return
    for column, values in zip(encoder.columns, encoder.select(train), strict=True):
        if column.kind == "number" and column.name != time and _is_identifier(values):
            notes.warn(
                f"Column {column.name!r} looks like an identifier. Leave it out with `drop`, or name it "
                "as `group` if rows that share a value belong together."
            )
        if column.kind == "category":
            _warn_of_near_twins(column.name, values, notes)
            slots = column.slots(values)
            separation = min(_auc_of_rates(slots, labels) for labels in questions)
        else:
            ranks = pd.Series(column.numbers(values)).rank(pct=True)
            bins = np.ceil(ranks.fillna(0).to_numpy() * 10).astype(int)
            filled = ranks.fillna(0).to_numpy()
            separation = min(max(_auc_of_rates(bins, labels), _auc(filled, labels)) for labels in questions)
        if separation >= _GIVEAWAY_AUC:
            notes.warn(
                f"Column {column.name!r} gives away the label: alone it has an AUC of {separation:.3f}. "
                "If it is not known at prediction time, leave it out with `drop`."
            )


def _yes_or_no_questions(encoded: np.ndarray) -> list[np.ndarray]:
    """0/1 labels that between them tell the label: is it this class, or is it above this quartile?"""
    if encoded.dtype.kind == "f":
        encoded = encoded[:, None] > np.quantile(encoded, [0.25, 0.5, 0.75])
    return [labels for labels in np.atleast_2d(encoded.T).astype(np.uint8) if labels.min() < labels.max()]


def _warn_of_near_twins(name: str, values: pd.Series, notes: Notes) -> None:
    keys = set(levels_of(values)[1]) - {""}
    if twins := sorted(key for key in keys if key[-1] in ".,;" and key[:-1] in keys):
        notes.warn(
            f"Column {name!r} has both {twins[0][:-1]!r} and {twins[0]!r}, which count as different levels. "
            "If they mean the same, spell them alike."
        )


def _is_identifier(raw: pd.Series) -> bool:
    values = raw.dropna().to_numpy(np.float64)
    if len(values) < _FEWEST_ROWS_TO_JUDGE or not np.isfinite(values).all() or (values % 1).any():
        return False
    n_distinct = len(np.unique(values))
    if _IDENTIFIER_NAME.search(str(raw.name)):
        return n_distinct > len(values) / 10 and n_distinct >= _FEWEST_ROWS_TO_JUDGE
    # So many measurements in so narrow a range would include repeats, so these are serial numbers.
    return n_distinct == len(values) and np.ptp(values) < len(values) ** 2 / 20


def _auc_of_rates(groups: np.ndarray, labels: np.ndarray) -> float:
    counts = np.bincount(groups)
    # Groups too small to have a rate of their own would fit any labels.
    rates = np.where(counts >= 5, np.bincount(groups, labels) / np.maximum(counts, 1), labels.mean())
    return _auc(rates[groups], labels)


def _auc(scores: np.ndarray, labels: np.ndarray) -> float:
    auc = weighted_auc(labels, scores)
    return max(auc, 1 - auc)
