"""Results for each value of a column, such as each hospital, and the worst of them."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from shiftprune.runtime.errors import InputError, ShiftPruneWarning
from shiftprune.tables.table import Table
from shiftprune.tables.values import kind_of, levels_of, text_of

ALL_ROWS, DOMAIN, MISSING, OTHER = "(all)", "(domain)", "(missing)", "(other)"
_MOST_GROUPS, _FEW_GROUPS, _N_RANGES = 50, 12, 5
_ROWS_OF_A_USEFUL_GROUP = 100


def subgroups(values: pd.Series) -> Iterator[tuple[str, np.ndarray]]:
    """Each group's name and the positions of its rows. Every row is in one group.

    Numbers and dates with many values are cut into fifths. Of many texts, the rarest share a group.
    """
    codes, keys = levels_of(values)
    typed, n_values = typed_if_possible(values), len(keys) - (keys[0] == "")
    is_many = n_values > _MOST_GROUPS or n_values > max(_FEW_GROUPS, len(values) / _ROWS_OF_A_USEFUL_GROUP)
    if is_many and kind_of(typed) != "category":
        fifths = (typed.rank(method="min") - 1) * _N_RANGES // typed.count()
        for _, rows in sorted(typed.groupby(fifths).indices.items()):
            yield spell_range([typed.iloc[rows].min(), typed.iloc[rows].max()]), rows
        missing = np.flatnonzero(typed.isna())
    else:
        counts = np.bincount(codes) * np.array([key != "" for key in keys])
        kept = np.sort(np.argsort(-counts, kind="stable")[: min(n_values, _MOST_GROUPS)])
        found = [np.flatnonzero(codes == code) for code in kept]
        if kind_of(typed) != "category":
            ranks = typed.rank(na_option="bottom").to_numpy()
            found.sort(key=lambda rows: ranks[rows[0]])
        yield from ((text_of(values.iloc[rows[0]]), rows) for rows in found)
        if n_values > _MOST_GROUPS:
            yield OTHER, np.flatnonzero(~np.isin(codes, kept) & (counts[codes] > 0))
        missing = np.flatnonzero(counts[codes] == 0)
    if len(missing):
        yield MISSING, missing


def mark_worst(groups: Sequence[dict[str, Any]], judged: Sequence[bool]) -> None:
    """Set `worst` in the results of one column's groups. None is the worst unless two are `judged`."""
    rivals = [group for group, is_judged in zip(groups, judged, strict=True) if is_judged]
    worst = max(rivals, key=_badness) if len(rivals) > 1 else None
    for group in groups:
        group["worst"] = group is worst


def group_metric(metrics: Mapping[str, Any]) -> str:
    """What groups are compared by. R² would say more about a group's spread than about the model."""
    return "auc" if pd.isna(metrics.get("rmse")) else "rmse"


def _badness(metrics: Mapping[str, Any]) -> float:
    return metrics["rmse"] if group_metric(metrics) == "rmse" else -metrics["auc"]


def typed_if_possible(values: pd.Series) -> pd.Series:
    """A column that the model does not use arrives as text, which may spell numbers or dates."""
    with warnings.catch_warnings(), suppress(InputError):
        warnings.simplefilter("ignore", ShiftPruneWarning)
        return Table.infer([("by", values)]).columns["by"]
    return values


def spell_range(ends: Sequence[object]) -> str:
    return " to ".join(dict.fromkeys(map(_spelt, ends)))


def _spelt(value: object) -> str:
    return f"{value:.6g}" if isinstance(value, float) and not value.is_integer() else text_of(value)
