"""A model of rules as two tables, which together are the whole model.

A row's score is the base, plus the effect of each rule that holds, plus each column's effect. That of an
exposure is its logarithm.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby

import numpy as np
import pandas as pd

from shiftprune.encoding import Column
from shiftprune.encoding.column import CalendarPart
from shiftprune.model.calibration import Calibration
from shiftprune.model.explainer import BASE
from shiftprune.model.linear import LinearPart
from shiftprune.pool.members import Members
from shiftprune.pool.trees.members import TreeMembers
from shiftprune.pool.trees.paths import BEYOND_ALL, Condition
from shiftprune.runtime.errors import InputError
from shiftprune.tables.dates import from_days
from shiftprune.tables.values import text_of
from shiftprune.targets import Target

MISSING, OTHER = "(missing)", "(any other)"
_LARGEST_WRITTEN_OUT = 1e15


class RuleTables:
    """Effects are in the target's `effect_unit`, with the calibration folded in."""

    def __init__(
        self, parts: Members, linear: LinearPart | None, calibration: Calibration, target: Target
    ) -> None:
        if not (isinstance(parts, TreeMembers) and parts.rulebook and linear):
            raise InputError("This model is not made of rules. Train one with `rules`, such as rules=50.")
        self.rulebook, self._trees, self._encoder = parts.rulebook, parts.trees, parts.encoder
        self._linear, self._target = linear, target
        zero, one = target.explained(np.array([0.0, 1.0]))
        self._unit, self._base = (
            calibration.slope * (one - zero),
            target.explained(calibration(linear.intercept)),
        )

    def rules(self) -> pd.DataFrame:
        texts = [self._text(rule) for rule in self.rulebook.conditions(self._trees)]
        effects = self._unit * self._trees.values[self.rulebook.positions(self._trees)].astype(float)
        table = self._with_effects(pd.DataFrame({"rule": texts}, dtype="str"), effects)
        table.insert(2, "share", np.array(self.rulebook.shares, float))
        return table

    def curves(self) -> pd.DataFrame:
        lines, effects = [(BASE, "base", "")], [self._base]
        cycles = [name for column in self._encoder.columns for name in column.calendar]
        names = [column.name for column in self._encoder.columns]
        names += [f"{cycle} of {part.name}" for cycle, part in zip(cycles, self._encoder.parts, strict=True)]
        tables = zip(names, self._encoder.term_columns, self._linear.knots, self._linear.values, strict=True)
        for name, column, knots, values in (table for table in tables if table[-1].any()):
            if column.kind != "category":
                texts = dict(enumerate([*(_value_text(column, knot) for knot in knots), MISSING]))
            else:
                levels = self._level_names(column)
                is_own = (values != values[-1]).reshape(len(values), -1).any(axis=1)
                texts = {at: text for at, own in enumerate(levels) if is_own[at] for text in own[:1]}
                texts[len(values) - 1] = OTHER
                # A missing value may count as a level that has a name too.
                if len(levels[slot := column.all_levels.slot(None)]) > 1 and is_own[slot]:
                    texts[slot - len(values)] = MISSING
            lines += [
                (name, "table" if column.kind == "category" else "curve", text) for text in texts.values()
            ]
            effects += list(self._unit * values[list(texts)])
        if exposure := self._encoder.exposure:
            lines, effects = [*lines, (exposure.name, "log", "")], [*effects, np.array(1.0)]
        return self._with_effects(pd.DataFrame(lines, columns=["column", "kind", "value"]), np.array(effects))

    def _with_effects(self, table: pd.DataFrame, effects: np.ndarray) -> pd.DataFrame:
        """Of several classes, `effect` is that on the `class` which is moved most."""
        if effects.ndim == 1:
            return table.assign(effect=effects)
        most = np.abs(effects).argmax(axis=1)
        by_class = {f"effect_{label}": effects[:, at] for at, label in enumerate(self._target.classes)}
        leading = {"effect": effects[np.arange(len(most)), most], "class": self._target.class_array[most]}
        return table.assign(**leading, **by_class)

    def _text(self, rule: Sequence[Condition]) -> str:
        """Conditions on the same number, category or calendar part are written as one."""
        columns, firsts, phrases = self._encoder.feature_columns, self._encoder.first_features, []
        for at, group in groupby(sorted(rule), lambda each: columns[each.feature]):
            column = self._encoder.columns[at]
            by_offset = {
                feature - firsts[at]: list(own) for feature, own in groupby(group, lambda each: each.feature)
            }
            if column.kind == "category":
                phrases.append(_on_levels(column.name, self._level_names(column), _held(column, by_offset)))
                continue
            numbers = by_offset.pop(0, [])
            cycles = {offset: _held(column, {offset: own}) for offset, own in by_offset.items()}
            # A date is missing in all its parts or in none.
            if_missing = all(each.holds_if_missing for each in numbers) and all(
                holds[-1] for holds in cycles.values()
            )
            own = [_on_number(column, numbers, if_missing)] if numbers else []
            own += [_on_cycle(column, offset, holds, if_missing) for offset, holds in cycles.items()]
            phrases += [
                each for each in dict.fromkeys(own) if each != f"{column.name} is not missing"
            ] or own[:1]
        return " and ".join(phrases)

    def _level_names(self, column: Column) -> list[list[str]]:
        """What each slot stands for: a level, `MISSING`, or both. The last one has no name."""
        spelt = self.rulebook.spellings.get(column.name, {})
        names = [[spelt.get(key, key)] if key else [] for key in column.all_levels.levels]
        if not isinstance(column, CalendarPart) and (slot := column.all_levels.slot(None)) < len(names):
            names[slot].append(MISSING)
        return [*names, []]


def _held(column: Column, by_offset: Mapping[int, Iterable[Condition]]) -> np.ndarray:
    """For each slot, whether all the conditions hold."""
    return np.all(
        [each.holds(column.level_features(at)) for at, own in by_offset.items() for each in own], axis=0
    )


def _on_levels(name: str, levels: list[list[str]], holds: np.ndarray) -> str:
    named = [text for at in np.flatnonzero(holds != holds[-1]) for text in levels[at]]
    quoted = [json.dumps(text, ensure_ascii=False) for text in named if text != MISSING]
    verbs = ("is not", "is none of") if holds[-1] else ("is", "is one of")
    return f"{name} {verbs[len(named) > 1]} {', '.join(quoted + ['missing'] * (MISSING in named))}"


def _on_cycle(column: Column, offset: int, holds: np.ndarray, if_missing: bool) -> str:
    names = [column.parts[offset - 1].levels[at] for at in np.flatnonzero(holds[:-1])]
    if not names:
        return f"{column.name} is missing"
    if holds[:-1].all():
        return f"{column.name} is not missing"
    span = f"{names[0]} to {names[-1]}" if len(names) > 1 else names[0]
    phrase = f"{column.calendar[offset - 1]} of {column.name} is {span}"
    return f"({phrase} or missing)" if if_missing else phrase


def _on_number(column: Column, conditions: Sequence[Condition], if_missing: bool) -> str:
    lows, highs = ([each.threshold for each in conditions if each.is_above == side] for side in (True, False))
    low, high = max(lows, default=None), min(highs, default=BEYOND_ALL)
    if low == BEYOND_ALL or (low is not None and low >= high):
        return f"{column.name} is missing"
    if low is None and high == BEYOND_ALL:
        return f"{column.name} is not missing"
    # A threshold is a rank among the cuts.
    first, last = (
        None if each in (None, BEYOND_ALL) else _value_text(column, column.cuts[int(each or 0)])
        for each in (low, high)
    )
    phrase = (
        f"{column.name} > {first}"
        if last is None
        else f"{f'{first} < ' if first else ''}{column.name} <= {last}"
    )
    return f"({phrase} or missing)" if if_missing else phrase


def _value_text(column: Column, value: float) -> str:
    if column.kind == "date":
        return text_of(pd.Timestamp(from_days(np.array([value]))[0])).replace("T", " ")
    return text_of(value) if abs(value) < _LARGEST_WRITTEN_OUT else repr(float(value))
