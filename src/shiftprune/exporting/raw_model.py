"""A model restated on raw values in double precision, so that an export needs no encoded features."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from shiftprune.encoding import Column
from shiftprune.encoding.cycles import Cycle
from shiftprune.model import Model
from shiftprune.model.calibration import Calibration
from shiftprune.model.interval import Interval
from shiftprune.model.linear import LinearPart
from shiftprune.pool.trees.members import TreeMembers
from shiftprune.runtime.errors import InputError
from shiftprune.targets import Target

_LARGEST = np.finfo(np.float32).max

# A variable's number, any knots, and values shaped (entries, outputs), as a `LinearPart` has them.
LookUp = tuple[int, np.ndarray, np.ndarray]


@dataclass(frozen=True)
class RawModel:
    """The trees test *variables*. Variable `i` is column `i`: its number, its days since 1970, or its level's
    position in `all_levels`. Variable `len(columns) + i` is the rate of that level, and
    `(2 + k) * len(columns) + i` the slot of a date's calendar part `k`.

    Attributes:
        starts: Tree `t` has the nodes `starts[t]:starts[t + 1]`.
        left: Each node's left child, which the right one follows. A leaf has its own position.
        variable, bound, is_equality: A row goes right if its variable exceeds the bound, or with
            `is_equality` if it equals the bound.
        missing_goes_right: Where a row goes if its variable is missing, which only numbers and dates can be.
        values: Each node's value times its tree's weight, shaped (nodes, scores).
        rule_leaves: In a model of rules, the one leaf of each tree that has a value.
    """

    columns: tuple[Column, ...]
    starts: np.ndarray
    left: np.ndarray
    variable: np.ndarray
    bound: np.ndarray
    is_equality: np.ndarray
    missing_goes_right: np.ndarray
    values: np.ndarray
    linear: LinearPart | None
    calibration: Calibration
    target: Target
    interval: Interval | None
    rule_leaves: np.ndarray | None

    @classmethod
    def of(cls, model: Model) -> Self:
        if not isinstance(model, Model):
            raise InputError(
                f"A {type(model).__name__} cannot be exported. Give a shiftprune Model, such as "
                "study.best_model(), an estimator's model_, or the ensemble in a run's model folder."
            )
        if not isinstance(model._parts, TreeMembers):
            raise InputError(
                "Only a model made of trees can be exported, and this one holds other estimators. "
                "Serve it with MLflow, or prune a pool of trees or a forest."
            )
        trees, columns = model._parts.trees, model.encoder.columns
        features, thresholds = trees.nodes["input"] >> 1, trees.nodes["threshold"]
        variable = model.encoder.feature_columns[features]
        bound, is_equality = _double_bounds(thresholds), np.zeros(len(features), bool)
        first_features = np.cumsum([0, *(column.width for column in columns)])
        for at, column in enumerate(columns):
            own = np.flatnonzero(variable == at)
            if column.calendar:
                part = features[own] - first_features[at] - 1
                variable[own[part >= 0]] += (2 + part[part >= 0]) * len(columns)
                own = own[part < 0]
            if column.cuts:
                # A rank exceeds t if the value exceeds cut number floor(t).
                cuts = np.array([-np.inf, *column.cuts, np.inf])
                bound[own] = cuts[np.floor(thresholds[own].clip(-1, len(column.cuts))).astype(int) + 1]
            elif column.kind == "category":
                level = features[own] - first_features[at]
                is_rate = level == (column.width - 1 if column.rates else -1)
                variable[own[is_rate]] += len(columns)
                own, level = own[~is_rate], level[~is_rate]
                bound[own], is_equality[own] = _level_tests(level, thresholds[own], len(column.levels))
        weights = np.repeat(model.weights, trees.node_counts)
        return cls(
            columns,
            trees.starts,
            trees.nodes["left"] + np.repeat(trees.starts[:-1], trees.node_counts),
            variable,
            bound,
            is_equality,
            trees.nodes["input"] & 1 == 1,
            weights[:, None] * trees.values.reshape(len(weights), int(np.prod(model.target.shape))),
            model._linear,
            model._calibration,
            model.target,
            model.interval,
            model._parts.rulebook.positions(trees) if model._parts.rulebook else None,
        )

    @property
    def n_scores(self) -> int:
        return self.values.shape[1]

    def level_names(self, variable: int) -> Sequence[str] | None:
        """The query of a model of rules is for people too, so it holds a category's levels by name."""
        is_category = variable < len(self.columns) and self.columns[variable].kind == "category"
        return self.columns[variable].all_levels.levels if is_category and self.has_rules else None

    @property
    def has_rules(self) -> bool:
        return self.rule_leaves is not None

    @property
    def is_leaf(self) -> np.ndarray:
        return self.left == np.arange(len(self.left))

    @property
    def used_variables(self) -> set[int]:
        tabled = (at for at, _, _ in [*self.linear_tables(), *self.width_tables()])
        return {*self.variable[~self.is_leaf].tolist(), *tabled, *self.exposures}

    @property
    def exposures(self) -> list[int]:
        """The position of the column that multiplies the answers, if there is one."""
        return [at for at, column in enumerate(self.columns) if column.is_exposure]

    @property
    def used_columns(self) -> dict[int, Column]:
        """The columns that the answer depends on, by position."""
        used = sorted({variable % len(self.columns) for variable in self.used_variables})
        return {at: self.columns[at] for at in used}

    @property
    def answer_names(self) -> list[str]:
        return list(self.target.prediction_table(np.zeros((0, *self.target.shape))).columns)

    @property
    def labels(self) -> np.ndarray:
        """The classes in one type: text, if they have several."""
        classes = self.target.class_array
        return np.array([str(label) for label in classes], object) if classes.dtype == object else classes

    @property
    def cycles(self) -> dict[int, Cycle]:
        """The cycle of each variable that is a calendar part, in the order of the encoder's `parts`."""
        return {
            (2 + k) * len(self.columns) + at: part.cycle
            for at, column in enumerate(self.columns)
            for k, part in enumerate(column.parts)
        }

    def rates(self, at: int) -> np.ndarray:
        """The rate of each level of column `at`, rounded as the trees see it."""
        rates = self.columns[at].rates
        return np.array(rates.values if rates else (), np.float32).astype(float)

    def linear_tables(self) -> list[LookUp]:
        """Those of the linear part, with an output for each score."""
        variables = [*range(len(self.columns)), *self.cycles]
        tables = zip(variables, self.linear.knots, self.linear.values, strict=True) if self.linear else ()
        return [(at, knots, values.reshape(len(values), -1)) for at, knots, values in tables if values.any()]

    def width_tables(self) -> list[LookUp]:
        """The interval's `tables`, on these columns. The interval has its own, which know fewer levels."""
        if not self.interval:
            return []
        (encoder, part), names, tables = self.interval.tables, [each.name for each in self.columns], []
        for own, knots, values in zip(encoder.columns, part.knots, part.values, strict=True):
            at = names.index(own.name)
            if own.kind == "category":
                values = values[[*map(own.slot, self.columns[at].all_levels.levels), -1]]
            tables.append((at, knots, values[:, None]))
        return tables


def _double_bounds(thresholds: np.ndarray) -> np.ndarray:
    """The largest doubles that do not exceed `thresholds` once they are rounded to single precision."""
    bounds, passable = np.full(len(thresholds), np.inf), thresholds < _LARGEST
    below = thresholds[passable]
    middle = (below.astype(float) + np.nextafter(below, _LARGEST)) / 2
    bounds[passable] = np.where(middle.astype(np.float32) > below, np.nextafter(middle, -np.inf), middle)
    return bounds


def _level_tests(levels: np.ndarray, thresholds: np.ndarray, n_levels: int) -> tuple[np.ndarray, np.ndarray]:
    """Tests of 0/1 features as tests of the level's position. Feature `n_levels` covers all later ones."""
    always, never, is_other = thresholds < 0, thresholds >= 1, levels == n_levels
    bounds = np.select([always, never, is_other], [-np.inf, np.inf, n_levels - 0.5], levels)
    return bounds, ~(always | never | is_other)
