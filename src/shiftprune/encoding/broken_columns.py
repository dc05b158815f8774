"""Warn of columns that arrive empty, in another unit or with other codes. A model would predict regardless.

Only gross changes count: ordinary shift is what the models are for.
"""

import warnings
from collections.abc import Iterable
from contextlib import AbstractContextManager, suppress
from contextvars import ContextVar

import numpy as np
import pandas as pd

from shiftprune.encoding.column import Column
from shiftprune.encoding.compact import CompactRows
from shiftprune.encoding.encoder import Encoder
from shiftprune.encoding.summary import FEWEST_VALUES, Summary, magnitudes_of
from shiftprune.runtime.context import holding
from shiftprune.runtime.errors import InputError, ShiftPruneWarning
from shiftprune.tables.values import distinct, listed, text_of

_MOST_ROWS = 1000
# Of the share of values that were filled, or known, in training: how little must be left.
_FILLED_LEFT, _KNOWN_LEFT = 0.05, 0.5
# Typical values this many times larger or smaller, or this far clear of the old range, are in another unit.
_TYPICAL_FACTOR, _RANGE_FACTOR = 5, 2

_reported: ContextVar[set[str]] = ContextVar("reported columns")


def each_column_once(except_for: Iterable[Column] = ()) -> AbstractContextManager[None]:
    """Inside this block a column is warned of at most once, and those of `except_for` never."""
    return holding(_reported, {column.name for column in except_for})


def mark_reported(name: str) -> None:
    _reported.get(set()).add(name)


def warn_of_broken_columns(
    encoder: Encoder, frame: pd.DataFrame, rows: CompactRows | None = None
) -> set[str]:
    """Give one warning that names all such columns, judging by a sample of the rows.

    `rows` are the same rows, if they have been read already. They clear most columns at a glance.
    Return the columns that need no further warning.
    """
    reported = _reported.get(set())
    if len(frame) < FEWEST_VALUES or len(reported) == len(encoder.columns):
        return reported
    sample = np.arange(len(frame))
    if len(frame) > _MOST_ROWS:
        sample = np.random.default_rng(0).choice(len(frame), _MOST_ROWS, replace=False)
    suspects = range(len(encoder.columns)) if rows is None else _suspects(encoder, rows, sample)
    selected = encoder.select(frame) if suspects else []
    names_by_fault: dict[str, list[str]] = {}
    for column, values in ((encoder.columns[at], selected[at].iloc[sample]) for at in suspects):
        # The sample may lack the one value that settles how a column of text is spelt.
        with suppress(InputError):
            if column.name not in reported and (fault := _fault(column, values)):
                names_by_fault.setdefault(fault, []).append(column.name)
                reported.add(column.name)
    if names_by_fault:
        faults = "; ".join(f"{fault} in {listed(names, 20)}" for fault, names in names_by_fault.items())
        warnings.warn(
            f"These rows are unlike the training rows: {faults}. The predictions may be poor, so check how "
            "the rows were exported.",
            ShiftPruneWarning,
            stacklevel=4,
        )
    return reported


def _suspects(encoder: Encoder, rows: CompactRows, sample: np.ndarray) -> list[int]:
    """Which columns may have a fault. Among levels, a missing value looks like some other level."""
    suspects, variables, numbers = [], rows.variables[:, sample], rows.numbers[:, sample]
    for at, (column, place) in enumerate(zip(encoder.columns, encoder.reader.variable_of, strict=True)):
        summary = column.summary or _cautious_summary(column)
        if column.kind == "category":
            levels, slots = column.all_levels, variables[place]
            surely_filled = slots != levels.slot(None)
            known = surely_filled & (slots < len(levels.levels))
            known = known[surely_filled] if "" in column.levels else known
            is_odd = _fell_short(known, _known_when_fresh(column), _KNOWN_LEFT)
        else:
            surely_filled, is_odd = ~np.isnan(numbers[place]), _is_rescaled(numbers[place], summary)
        if is_odd or _fell_short(surely_filled, summary.filled_share, _FILLED_LEFT):
            suspects.append(at)
    return suspects


def _fault(column: Column, raw: pd.Series) -> str:
    summary = column.summary or _cautious_summary(column)
    if column.kind == "category":
        codes, levels = distinct(raw)
        filled = np.array([text_of(level) != "" for level in levels])[codes]
    else:
        values = column.values(raw)
        filled = ~np.isnan(values)
    if _fell_short(filled, summary.filled_share, _FILLED_LEFT):
        return "nearly every cell is empty"
    if column.kind == "category":
        known = column.all_levels.slots(raw) < len(column.all_levels.levels)
        known_share = _known_when_fresh(column)
        return "most codes are unknown" if _fell_short(known[filled], known_share, _KNOWN_LEFT) else ""
    return "the numbers seem to be in another unit" if _is_rescaled(values, summary) else ""


def _known_when_fresh(column: Column) -> float:
    """The share of fresh values whose level should be known.

    Training overstates it, since its rows chose the levels: little where most are known, and many times over
    among names. With counts spread as by chance, the square is close.
    """
    in_training = column.rates or column.summary
    return in_training.known_share**2 if in_training else _cautious_summary(column).known_share


def _fell_short(hits: np.ndarray, usual_share: float, share_left: float) -> bool:
    expected = usual_share * len(hits)
    return expected >= FEWEST_VALUES and bool(hits.sum() < share_left * expected)


def _is_rescaled(values: np.ndarray, summary: Summary) -> bool:
    # One value repeated is a question about that value, such as partial dependence asks.
    if not summary.magnitudes or not (now := magnitudes_of(values)) or np.nanmin(values) == np.nanmax(values):
        return False
    (old_low, old_typical, old_high), (low, typical, high) = summary.magnitudes, now
    return (
        typical > max(old_high, old_typical * _TYPICAL_FACTOR)
        or typical < min(old_low, old_typical / _TYPICAL_FACTOR)
        or low > old_high * _RANGE_FACTOR
        or high < old_low / _RANGE_FACTOR
    )


def _cautious_summary(column: Column) -> Summary:
    """For a model of release 0.1.0, which kept none: shares lower than training is likely to have had."""
    was_complete = column.kind == "category" and "" not in column.levels + column.lookalikes
    known_share = 1.0 if not column.has_other else 0.2 if len(column.levels) < 100 else 0.02
    return Summary(1.0 if was_complete else 0.2, known_share)
