"""Monotone constraints. A model obeys one for every possible row if each of its rules and curves does."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from shiftprune.encoding import Encoder
from shiftprune.finishing.column_terms import ColumnScales
from shiftprune.finishing.options import FinishingOptions
from shiftprune.finishing.ridge import sign_bounds
from shiftprune.model.linear import LinearPart
from shiftprune.pool.trees.members import TreeMembers
from shiftprune.pool.trees.paths import BEYOND_ALL, Condition
from shiftprune.runtime.errors import InputError
from shiftprune.tables.values import as_list, find_column
from shiftprune.task.task import Task

CONSTRAINTS = {"increasing": 1, "decreasing": -1}


def directions_of(recipe: FinishingOptions, task: Task) -> dict[str, int]:
    """1 for each `increasing` column and -1 for each `decreasing` one, named as the table names them."""
    kinds, directions = {column.name: column.kind for column in task.encoder.columns}, dict[str, int]()
    for option, direction in CONSTRAINTS.items():
        for given in as_list(getattr(recipe, option)):
            name = find_column(given, kinds, f"`{option}`", "It must be one that the model reads.")
            if task.outcome.shape:
                raise InputError(
                    f"`{option}` {name!r} needs one score that can rise or fall, and this label has "
                    f"{task.outcome.shape[0]} classes. Name one of them with `positive`, or leave it out."
                )
            if kinds[name] == "category":
                raise InputError(
                    f"`{option}` needs a number or a date, and {name!r} is a category, whose levels have no "
                    "order. Write them as numbers, or leave it out."
                )
            if task.encoder.exposure and name == task.encoder.exposure.name:
                raise InputError(
                    f"`{option}` {name!r} is the `exposure`, to which every prediction is in proportion. "
                    "Leave it out."
                )
            if directions.setdefault(name, direction) != direction:
                raise InputError(f"{name!r} is both `increasing` and `decreasing`. Choose one of them.")
    return dict(sorted(directions.items()))


def constraint_options(directions: Mapping[str, int]) -> dict[str, list[str]]:
    """The inverse of `directions_of`."""
    return {
        option: [name for name, own in directions.items() if own == direction]
        for option, direction in CONSTRAINTS.items()
    }


def demanded_signs(
    encoder: Encoder, conditions: Sequence[Condition], directions: Mapping[str, int]
) -> np.ndarray:
    """For each condition, the sign that the effect of a rule with it must have, or 0 if any will do."""
    by_feature = np.array([directions.get(column.name, 0) for column in encoder.columns])[
        encoder.feature_columns
    ]
    ways = [(1 if each.is_above else -1) * (each.threshold < BEYOND_ALL) for each in conditions]
    return by_feature[[each.feature for each in conditions]] * np.array(ways, int)


class MonotoneCorrection:
    """Keeps the correction of a model of rules within its constraints.

    Attributes:
        scales: Those given, but a constrained column's term stretches its own curve, which can thus go flat.
    """

    def __init__(self, parts: TreeMembers, linear: LinearPart, scales: ColumnScales) -> None:
        assert parts.rulebook
        self._rulebook, encoder = parts.rulebook, parts.encoder
        directions, rules = parts.rulebook.directions, parts.rulebook.conditions(parts.trees)
        self._effects = parts.trees.values[parts.rulebook.positions(parts.trees)].astype(float)
        self._rule_signs = np.sign([demanded_signs(encoder, rule, directions).sum() for rule in rules])
        self._directions = [directions.get(column.name, 0) for column in encoder.term_columns]
        ranks, places = list(scales.ranks), np.cumsum([1, *scales.widths])
        self._slopes, self._slope_signs = np.zeros((2, places[-1]))
        for at in np.flatnonzero(self._directions).tolist():
            curve, direction = linear.values[at][:-1], self._directions[at]
            self._slopes[places[at]], self._slope_signs[places[at]] = direction * curve.std(), direction
            if np.ptp(curve) > 1e-9:
                ranks[at] = (curve - curve.mean()) / self._slopes[places[at]]
        self.scales = replace(scales, ranks=ranks)

    def bounds(self, of_rules: float, of_curves: float) -> np.ndarray:
        """For the rules' terms and then the columns', once the model's own are multiplied by these."""
        own = np.append(of_rules * self._effects, of_curves * self._slopes)
        return sign_bounds(np.append(self._rule_signs, self._slope_signs)) - own

    def exact(self, parts: TreeMembers, linear: LinearPart) -> tuple[TreeMembers, LinearPart]:
        """Without the tiny steps against a constraint that rounding leaves where a bound was reached."""
        effects = parts.trees.values[self._rulebook.positions(parts.trees)]
        trees = self._rulebook.with_effects(parts.trees, effects.clip(*sign_bounds(self._rule_signs)))
        values = [
            np.append(way * np.maximum.accumulate(way * own[:-1]), own[-1]) if way else own
            for way, own in zip(self._directions, linear.values, strict=True)
        ]
        return replace(parts, trees=trees), replace(linear, values=values)
