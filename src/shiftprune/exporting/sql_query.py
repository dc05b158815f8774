"""A model as one SELECT statement, in the SQL that DuckDB, SQLite and PostgreSQL share."""

from collections.abc import Sequence

import numpy as np

from shiftprune.exporting.raw_model import LookUp, RawModel
from shiftprune.exporting.sql_answers import LOG_FACTOR, answer_steps
from shiftprune.exporting.sql_rules import rule_terms
from shiftprune.exporting.sql_text import (
    EITHER_EXPLAINED,
    Step,
    case,
    comparison,
    double,
    either,
    identifier,
    interpolation,
    literal,
    total,
)
from shiftprune.exporting.sql_variables import variable_names, variable_steps
from shiftprune.model.calibration import MARGIN
from shiftprune.runtime.errors import InputError
from shiftprune.tables.values import listed

# A planner would copy a step's expressions into each of their thousands of uses. A WITH of its own stops
# PostgreSQL from that, and unlike MATERIALIZED lets a filter on a view reach the table. SQLite needs a LIMIT.
_OPENING, _CLOSING = "WITH apart AS (SELECT 1) ", " " + either("LIMIT -1 OFFSET 0", "").rstrip(" ")
# A filter on an answer would be pushed down too, and grow with each step. None is pushed past RANDOM.
_UNFILTERED = "RANDOM() IS NOT NULL"


def query_steps(model: RawModel) -> tuple[list[Step], list[Step]]:
    """The steps that read the columns, and those that go on to the answer."""
    *steps, answers = *_score_steps(model), *answer_steps(model)
    for name in (variable_names(model)[at] for at in model.exposures):
        steps = [step | {name: name} for step in steps]
        answers = {key: case([(f"{name} > 0", f"({each}) * {name}")]) for key, each in answers.items()}
    return variable_steps(model), [*steps, answers]


def statement(steps: Sequence[Step], table: str, keep: Sequence[str] = ()) -> str:
    """Each step is a common table expression that reads the one before it."""
    names = [name.casefold() for name in (*keep, *steps[-1])]
    if twice := [name for name in keep if names.count(name.casefold()) > 1]:
        raise InputError(
            f"The query would return two columns named {listed(twice[:1])}. Drop one from `keep`."
        )
    kept = [f"kept{at}" for at in range(len(keep))]
    # SQLite would take an unknown name in double quotes for a text, unless it has its table before it.
    carried = {alias: f"source.{identifier(name)}" for name, alias in zip(keep, kept, strict=True)}
    source, expressions = ".".join(map(identifier, table.split("."))) + " AS source", []
    for number, step in enumerate(steps[:-1], start=1):
        select = _select(carried | step, source)
        select = _OPENING + select + _CLOSING if number > 1 else select + "\n"
        expressions.append(f"shiftprune_{number} AS ({select})")
        source, carried = f"shiftprune_{number}", {alias: alias for alias in kept}
    answers = {identifier(name): alias for name, alias in zip(keep, kept, strict=True)}
    answers |= {identifier(name): case([(_UNFILTERED, value)]) for name, value in steps[-1].items()}
    return f"WITH\n{EITHER_EXPLAINED}\n" + ",\n".join(expressions) + f"\n{_select(answers, source)}\n"


def _select(step: Step, source: str) -> str:
    passed_on = ", ".join(name for name, value in step.items() if name == value)
    computed = [f"{value} AS {name}" for name, value in step.items() if name != value]
    return "SELECT\n  " + ",\n  ".join(filter(None, [passed_on, *computed])) + f"\nFROM {source}"


def _score_steps(model: RawModel) -> list[Step]:
    names = variable_names(model)
    sums, scores = (_sums_of_rules if model.has_rules else _sums_of_trees)(model, names)
    if model.interval:
        offset = double(literal(float(model.interval.tables[1].intercept)))
        sums[LOG_FACTOR] = total([offset, *_look_ups(model, names, model.width_tables(), 0)])
        scores[LOG_FACTOR] = LOG_FACTOR
    return [sums, scores]


def _sums_of_trees(model: RawModel, names: Sequence[str]) -> tuple[Step, Step]:
    trees, calibration = _TreeWriter(model, names), model.calibration
    offsets = np.broadcast_to(model.linear.intercept if model.linear else 0.0, model.n_scores)
    sums, scores = {}, {}
    for at, intercept in enumerate(np.broadcast_to(calibration.intercept, model.n_scores)):
        terms = [double(literal(offsets[at])), *trees.expressions(model.values[:, at])]
        terms += _look_ups(model, names, model.linear_tables(), at)
        sums[name := f"sum{at}"] = total(terms)
        if calibration.scale == "probability":
            name = f"LN(({name} + {literal(MARGIN)}) / ({literal(1 + MARGIN)} - {name}))"
        elif calibration.scale == "log":
            name = f"LN({name} + {literal(MARGIN)})"
        scores[f"score{at}"] = f"{literal(calibration.slope)} * {name} + {literal(intercept)}"
    return sums, scores


def _sums_of_rules(model: RawModel, names: Sequence[str]) -> tuple[Step, Step]:
    """The calibration and the label's units are folded in, so that each effect is the printed one."""
    assert model.linear
    zero, one = model.target.explained(np.array([0.0, 1.0]))
    unit, bases = model.calibration.slope * (one - zero), model.calibration(model.linear.intercept)
    tables = [(at, knots, unit * values) for at, knots, values in model.linear_tables()]
    sums, scores = {}, {}
    for at, base in enumerate(np.ravel(model.target.explained(bases))):
        terms = [*rule_terms(model, names, unit * model.values[:, at]), *_look_ups(model, names, tables, at)]
        sums[name := f"sum{at}"] = total([double(literal(base)), *terms])
        is_score = (zero, one) == (0, 1)
        scores[f"score{at}"] = name if is_score else f"({name} - {literal(zero)}) / {literal(one - zero)}"
    return sums, scores


def _look_ups(model: RawModel, names: Sequence[str], tables: list[LookUp], output: int) -> list[str]:
    gap = "\n        " if model.has_rules else " "

    def by_level(at: int, values: np.ndarray) -> str:
        levels, own = model.level_names(at) or range(len(values)), np.flatnonzero(values != values[-1])
        branches = ((literal(levels[each]), literal(values[each])) for each in own.tolist())
        return case(branches, literal(values[-1]), names[at], gap)

    return [
        interpolation(names[at], knots, values[:, output], gap)
        if len(knots)
        else by_level(at, values[:, output])
        for at, knots, values in tables
    ]


class _TreeWriter:
    """A CASE goes on with WHEN into one child of each split, and nests a new CASE only for the other.

    Nesting the shallower child keeps even a very deep tree within the limits of SQLite's parser.
    """

    def __init__(self, model: RawModel, names: Sequence[str]) -> None:
        self._model, self._names, self._is_leaf = model, names, model.is_leaf
        self._branches = dict[int, tuple[str, int, int]]()
        nesting = [0] * len(model.left)
        for node in np.flatnonzero(~self._is_leaf)[::-1].tolist():
            left = int(model.left[node])
            nested, continued = sorted([left, left + 1], key=nesting.__getitem__)
            nesting[node] = max(nesting[nested] + 1, nesting[continued])
            self._branches[node] = self._condition(nested, node), nested, continued

    def expressions(self, values: np.ndarray) -> list[str]:
        def written(node: int) -> str:
            branches = []
            while node in self._branches:
                condition, nested, node = self._branches[node]
                branches.append((condition, written(nested)))
            return case(branches, literal(values[node]))

        return list(map(written, self._model.starts[:-1].tolist()))

    def _condition(self, child: int, node: int) -> str:
        """Holds for the rows that go from a node to this child of it."""
        model = self._model
        variable, bound, right = model.variable[node], model.bound[node], child != model.left[node]
        name = self._names[variable]
        if model.is_equality[node]:
            return f"{name} {'=' if right else '<>'} {int(bound)}"
        may_be_missing = variable < len(model.columns) and model.columns[variable].kind != "category"
        return comparison(name, bound, right, may_be_missing and model.missing_goes_right[node] == right)
