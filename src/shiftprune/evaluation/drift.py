"""Compare unlabelled rows with what a model knows of its training rows."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from shiftprune.encoding import Column
from shiftprune.evaluation.changes import Change, find_change, unseen_groups
from shiftprune.evaluation.importance import Effects
from shiftprune.evaluation.time_columns import is_time_column
from shiftprune.model import Model
from shiftprune.model.background import Background, sample_of
from shiftprune.model.grouping import Grouping
from shiftprune.model.histograms import Histogram, distance
from shiftprune.model.model import background_of, time_position
from shiftprune.model.normal_drift import normal_for
from shiftprune.runtime.errors import InputError, ShiftPruneWarning
from shiftprune.runtime.progress import progress
from shiftprune.tables.values import as_list, distinct, find_column, listed, text_of

# The chance that rows drawn like the training rows raise the alarm, in any column.
FALSE_ALARMS = 0.01
FEWEST_ROWS = 30


class Compared(NamedTuple):
    grouping: Grouping
    now: Histogram


class PredictionShift(NamedTuple):
    name: str
    before: Histogram
    now: Histogram
    mean_before: float
    mean_now: float


@dataclass(frozen=True)
class Drift:
    """`columns` are in the order of `table`. There are no `predictions` if the model has none to compare.

    `period` is the unit of the training periods that show what is normal, if any do.
    """

    n_before: int
    n_now: int
    table: pd.DataFrame
    columns: Sequence[Compared]
    predictions: Sequence[PredictionShift]
    period: str | None = None
    tolerance: float | None = None

    @property
    def drifted(self) -> list[str]:
        return self.table["column"][self.table["drifted"]].tolist()

    @property
    def prediction_table(self) -> pd.DataFrame:
        rows = [
            (each.name, each.mean_now, each.mean_before, distance(each.before, each.now))
            for each in self.predictions
        ]
        return pd.DataFrame(rows, columns=["output", "mean", "mean_before", "distance"])


def measure_drift(
    model: Model,
    X: Any,
    reference: Any = None,
    ignore: str | Sequence[str] = (),
    tolerance: float | None = None,
) -> Drift:
    if tolerance is not None and not (isinstance(tolerance, Real) and 0 <= tolerance <= 1):
        raise InputError(f"`tolerance` is a distance from 0 to 1, such as 0.25, not {tolerance!r}.")
    model = model if reference is None else model.with_reference(reference)
    background = background_of(model)
    encoder, frame = model.encoder, model.encoder.as_frame(X)
    ignored = {find_column(name, model.feature_names_in_, "`ignore`") for name in as_list(ignore)}
    selected = encoder.select(frame)
    if not len(frame):
        raise InputError("The table has no rows. Give some to compare.")
    if (fewest := min(len(frame), background.n_rows)) < FEWEST_ROWS:
        message = f"With {fewest} rows on one side, even a broken column may go unnoticed. Give more rows."
        warnings.warn(message, ShiftPruneWarning, stacklevel=3)
    time, usual = time_position(model), None
    if time is not None and background.normals:
        usual = normal_for(background.normals, encoder.columns[time].values(selected[time]))
    compared, rows, level = [], [], FALSE_ALARMS / len(encoder.columns)
    with progress("Comparing", len(selected)) as advance:
        for at, (column, values) in enumerate(zip(encoder.columns, selected, strict=True)):
            grouping = background.columns[at].grouping(column)
            compared.append(Compared(grouping, grouping.count(grouping.groups(values))))
            is_free = at == time or is_time_column(column, grouping.before, values)
            normal = usual.columns[at] if usual else None
            judged_by = normal if normal and (is_free or not _is_far_out(grouping, values)) else None
            change = find_change(*compared[-1], level, is_free, judged_by, tolerance)
            rows.append(_row(*compared[-1], values, change, is_free, column.name in ignored))
            rows[-1]["normal_distance"] = (
                tolerance if tolerance is not None else normal.distance if normal else np.nan
            )
            advance(1)
        table = pd.DataFrame(rows)
        is_stuck = [row["drifted"] and each.nunique() < 2 for row, each in zip(rows, selected, strict=True)]
        table.insert(3, "importance", _importance(model, background, frame, is_stuck))
        table = table.sort_values(["drifted", "importance", "distance"], ascending=False, kind="stable")
        predictions = _prediction_shifts(model, background, sample_of(frame, encoder))
    ordered = [compared[at] for at in table.index]
    return Drift(
        background.n_rows,
        len(frame),
        table.reset_index(drop=True),
        ordered,
        predictions,
        usual.unit if usual else None,
        tolerance,
    )


def _is_far_out(grouping: Grouping, raw: pd.Series) -> bool:
    """A trend leaves the old range every period. Another unit is further out than that range is wide."""
    if not len(marks := grouping.before.marks):
        return False
    values, width = grouping.column.values(raw), marks[-1] - marks[0]
    is_far = (values < marks[0] - width) | (values > marks[-1] + width)
    return bool(is_far.sum() > np.isfinite(values).sum() / 2)


def _row(
    grouping: Grouping, now: Histogram, values: pd.Series, change: Change, free_to_move: bool, ignored: bool
) -> dict[str, Any]:
    column, before = grouping.column, grouping.before
    finding = change.finding
    if change.topic == "unseen" and column.kind == "category" and (new := _unknown_levels(column, values)):
        finding += f" ({listed(new, 3)})"
    if ignored or (free_to_move and not change.matters):
        finding = "; ".join(
            filter(None, ["ignored" if ignored else "a date or counter, free to move", finding])
        )
    unseen = sorted({group % len(now.counts) for group in unseen_groups(column)})
    return {
        "column": column.name,
        "distance": distance(before, now),
        "drifted": change.matters and not ignored,
        "finding": finding,
        "p_value": change.p_value,
        "gaps": now.shares[-1],
        "gaps_before": before.shares[-1],
        "unseen": now.shares[unseen].sum(),
        "unseen_before": before.shares[unseen].sum(),
    }


def _unknown_levels(column: Column, raw: pd.Series) -> list[str]:
    """The commonest first."""
    known = column.all_levels
    codes, values = distinct(raw[known.slots(raw) == len(known.levels)])
    texts = (text_of(values[at]) for at in np.argsort(-np.bincount(codes), kind="stable"))
    return list(filter(None, texts))


def _importance(
    model: Model, background: Background, frame: pd.DataFrame, is_stuck: list[bool]
) -> np.ndarray:
    """The shares that `explain` gives. A stuck or emptied column would seem unused, so it is filled again."""
    if background.leaf_rows is None:
        return np.full(len(is_stuck), np.nan)
    if any(is_stuck):
        made_up = background.made_up_rows(model.encoder, len(frame))
        given = zip(made_up, model.encoder.select(frame), is_stuck, strict=True)
        frame = pd.DataFrame({name: (made_up[name] if stuck else raw).array for name, raw, stuck in given})
    return Effects.of(model, frame).table["share"].sort_index().to_numpy()


def _prediction_shifts(model: Model, background: Background, frame: pd.DataFrame) -> list[PredictionShift]:
    if not background.predictions:
        return []
    outputs = model.target.expected(model._scores(frame)).reshape(len(frame), -1).T
    return [
        PredictionShift(name, before, Histogram.of_numbers(output, before.marks), mean, float(output.mean()))
        for name, before, mean, output in zip(
            model.target.output_names,
            background.predictions,
            background.mean_predictions,
            outputs,
            strict=True,
        )
    ]
