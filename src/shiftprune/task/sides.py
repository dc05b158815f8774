"""The source, shifted and validation rows of a task, and their cut into splits."""

import itertools
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from shiftprune.encoding.column import Column
from shiftprune.runtime.errors import InputError
from shiftprune.tables.notes import Notes
from shiftprune.tables.values import levels_of, listed
from shiftprune.targets import Label
from shiftprune.targets.labels import UNKNOWN
from shiftprune.task.shift import shifted_rows
from shiftprune.task.splitting import HELD_OUT_SHARE, SHIFTED, SOURCE, SPLITS, TEST_SPLITS, Split, cut_rows
from shiftprune.task.times import (
    check_times_vary,
    cut_in_time,
    point_to_time,
)
from shiftprune.task.weights import scaled

# Enough to stop a booster and to calibrate, and for a 90% interval to cover 90% give or take 0.7%.
_CALIBRATION_ROWS, _CALIBRATION_ROWS_OF_A_CLASS = 2000, 200


@dataclass
class Side:
    """One of the labelled tables, and which of its rows are still in use."""

    columns: dict[str, pd.Series]
    labels: np.ndarray
    used: np.ndarray
    weights: np.ndarray | None
    times: np.ndarray | None
    groups: np.ndarray | None = None

    @property
    def used_times(self) -> np.ndarray:
        assert self.times is not None
        return self.times[self.used]

    def used_before(self, time: float) -> np.ndarray:
        assert self.times is not None
        return self.used & (self.times < time)


def shift_by_domain(sides: dict[str, Side], domain: str, ood: list[Any], notes: Notes) -> None:
    main = sides["source"]
    shifted = shifted_rows(main.columns[domain], ood)
    if n_unplaced := int((main.columns[domain].isna() & ~shifted).sum()):
        notes.append(f"{n_unplaced:,} rows have no {domain!r}; they count as source rows.")
    sides["shifted"], main.used = replace(main, used=main.used & shifted), main.used & ~shifted
    point_to_time(main.columns[domain], main.used, sides["shifted"].used, notes)
    own = sides.get("validation")
    if (
        own
        and domain in own.columns
        and (shifted := shifted_rows(own.columns[domain], ood, strict=False)).any()
    ):
        notes.warn(f"Left out {shifted.sum():,} `validation` rows, which `ood` marks as shifted.")
        own.used &= ~shifted


def shift_by_time(sides: dict[str, Side], time: Column, ood: list[Any], notes: Notes) -> None:
    main = sides["source"]
    check_times_vary(time, main.used_times)
    shifted, start = cut_in_time(main.columns[time.name], main.used, ood, notes)
    sides["shifted"], main.used = replace(main, used=shifted), main.used_before(start)
    if own := sides.get("validation"):
        if n_late := np.count_nonzero(own.used & ~own.used_before(start)):
            notes.warn(f"Left out {n_late:,} `validation` rows, which are not earlier than the shifted rows.")
        own.used = own.used_before(start)


def separate_groups(sides: dict[str, Side], group: str, notes: Notes) -> None:
    """Number the groups, and keep each on one side only: shifted before validation before source."""
    codes, keys = levels_of(pd.concat([part.columns[group].astype(object) for part in sides.values()]))
    # A row without a group is a group of its own.
    codes = np.where(codes == 0, len(keys) + np.arange(len(codes)), codes) if keys[0] == "" else codes
    ends = np.cumsum([len(part.labels) for part in sides.values()])
    numbered = dict(zip(sides, np.split(codes, ends[:-1]), strict=True))
    taken = np.empty(0, int)
    for side in filter(sides.__contains__, ("ood_test", "shifted", "ood_validation", "validation", "source")):
        part = sides[side]
        part.groups = numbered[side]
        spanning = part.used & np.isin(part.groups, taken)
        part.used = part.used & ~spanning
        if spanning.any() and not part.used.any():
            raise InputError(
                f"Every {group!r} of the {side} rows is also among the shifted or validation rows, so "
                "groups cannot be kept apart. Use `drop` for that column instead of `group`."
            )
        if spanning.any():
            notes.warn(
                f"Left out {spanning.sum():,} {side} rows whose {group!r} is also in a held-out split."
            )
        taken = np.union1d(taken, part.groups[part.used])


def keep_source_classes(
    sides: dict[str, Side], target: str, classes: tuple[Label, ...], notes: Notes
) -> tuple[Label, ...]:
    """Leave out the rows of any class that the source rows lack, and number the classes that remain."""
    if len(classes) <= 2:
        return classes
    kept = np.unique(sides["source"].labels[sides["source"].used])
    if len(kept) < 2:
        held = f"only one class, {classes[kept[0]]!r}" if len(kept) else "no labels"
        raise InputError(f"The source rows hold {held}. Give more rows, or another `ood`.")
    positions = np.full(256, UNKNOWN, np.uint8)
    positions[kept] = np.arange(len(kept))
    for side, part in sides.items():
        part.labels = positions[part.labels]
        if (new := part.used & (part.labels == UNKNOWN)).any():
            notes.warn(
                f"Left out {new.sum():,} of the {part.used.sum():,} {side} rows, whose class is not among "
                f"the source rows: {listed(part.columns[target][new].unique())}. No model could predict it, "
                "and the results cover the other classes."
            )
            part.used = part.used & ~new
    return tuple(classes[at] for at in kept)


def cut_sides(
    sides: dict[str, Side],
    features: list[str],
    domain: str | None,
    by: list[str],
    classes: tuple[Label, ...],
    notes: Notes,
    *,
    tests: bool = True,
    seed: int = 0,
) -> dict[str, Split]:
    """A side that has a split's name stays whole. Without `tests`, `train` takes all the rows that it can."""
    rows: dict[str, tuple[Side, np.ndarray]] = {}
    for side, part in sides.items():
        used = np.flatnonzero(part.used)
        cuts = {side: used}
        if side not in SPLITS:
            names = SHIFTED if side == "shifted" else tuple(name for name in SOURCE if name not in sides)
            share = HELD_OUT_SHARE
            if not tests:
                names, share = ("train", "validation"), _calibration_share(part.labels[used], len(classes))
            cuts, is_stratified = cut_rows(names, used, part.labels, part.groups, classes, share, seed)
            if is_stratified:
                notes.append(f"The {side} rows were cut class by class, to share out the rare ones.")
        rows |= {name: (part, positions) for name, positions in cuts.items()}
    columns: dict[str, dict[str, Any]] = {name: {} for name in rows}
    kept_by: dict[str, dict[str, pd.Series]] = {name: {} for name in rows}
    for name, column in itertools.product(filter(rows.__contains__, TEST_SPLITS), by):
        part, positions = rows[name]
        if column in part.columns:
            kept_by[name][column] = part.columns[column].iloc[positions].reset_index(drop=True)
        else:
            notes.warn(f"The rows of {name} have no column {column!r}, so their results are not given by it.")
    for feature in features:
        for name, (part, positions) in rows.items():
            columns[name][feature] = part.columns[feature].array.take(positions)
        # Freed as it goes, or a large table would be held twice.
        for part in sides.values():
            part.columns.pop(feature, None)
    splits = {}
    for name in filter(rows.__contains__, SPLITS):
        part, positions = rows[name]
        domains = np.asarray(part.columns[domain])[positions] if domain in part.columns else None
        weights = None if part.weights is None else scaled(part.weights[positions])
        frame = pd.DataFrame(columns[name], copy=False)
        groups = None if part.groups is None else part.groups[positions]
        times = None if part.times is None else part.times[positions]
        splits[name] = Split(
            frame, part.labels[positions], domains, positions, weights, groups, kept_by[name], times
        )
    return splits


def _calibration_share(labels: np.ndarray, n_classes: int) -> float:
    rarest = min((np.count_nonzero(labels == at) for at in range(n_classes)), default=len(labels))
    wanted = max(_CALIBRATION_ROWS / len(labels), _CALIBRATION_ROWS_OF_A_CLASS / max(1, int(rarest)))
    return min(HELD_OUT_SHARE, wanted)
