"""A model as one SELECT statement, in the SQL that DuckDB, SQLite and PostgreSQL share."""

from collections.abc import Sequence

import numpy as np

from shiftprune.exporting.raw_model import RawModel
from shiftprune.exporting.sql_answers import answer_steps
from shiftprune.exporting.sql_text import case, double, identifier, literal, total
from shiftprune.exporting.sql_variables import Step, variable_steps
from shiftprune.model.calibration import MARGIN
from shiftprune.runtime.errors import InputError
from shiftprune.tables.values import listed


def sql_query(model: RawModel, table: str, keep: Sequence[str]) -> str:
    """Each step is a common table expression that reads the one before it."""
    names = [name.casefold() for name in (*keep, *model.answer_names)]
    if twice := [name for name in keep if names.count(name.casefold()) > 1]:
        raise InputError(
            f"The query would return two columns named {listed(twice[:1])}. Drop one from `keep`."
        )
    used = {*model.variable[~model.is_leaf].tolist(), *(at for at, _, _ in model.linear_tables())}
    steps = [*variable_steps(model, used), *_score_steps(model), *answer_steps(model)]
    kept = [f"kept{at}" for at in range(len(keep))]
    # SQLite would take an unknown name in double quotes for a text, unless it has its table before it.
    carried = [f"source.{identifier(name)} AS {alias}" for name, alias in zip(keep, kept, strict=True)]
    source, expressions = ".".join(map(identifier, table.split("."))) + " AS source", []
    for number, step in enumerate(steps[:-1], start=1):
        select = _select([*carried, *(f"{value} AS {name}" for name, value in step.items())], source)
        # Otherwise the planner copies a step's expressions into each of their thousands of uses.
        expressions.append(f"shiftprune_{number} AS MATERIALIZED (\n{select}\n)")
        source, carried = f"shiftprune_{number}", kept
    answers = [*zip(keep, kept, strict=True), *steps[-1].items()]
    select = _select([f"{value} AS {identifier(name)}" for name, value in answers], source)
    return "WITH " + ",\n".join(expressions) + f"\n{select}\n"


def _select(columns: Sequence[str], source: str) -> str:
    return "SELECT\n  " + ",\n  ".join(columns or ["0 AS nothing_read"]) + f"\nFROM {source}"


def _score_steps(model: RawModel) -> list[Step]:
    trees, calibration = _TreeWriter(model), model.calibration
    offsets = np.broadcast_to(model.linear.intercept if model.linear else 0.0, model.n_scores)
    sums, scores = {}, {}
    for at, intercept in enumerate(np.broadcast_to(calibration.intercept, model.n_scores)):
        terms = [double(literal(offsets[at])), *trees.expressions(model.values[:, at])]
        for column, knots, values in model.linear_tables():
            is_category = model.columns[column].kind == "category"
            terms.append(
                case(enumerate(map(literal, values[:-1, at])), literal(values[-1, at]), f"v{column}")
                if is_category
                else _interpolation(f"v{column}", knots, values[:, at])
            )
        sums[name := f"sum{at}"] = total(terms)
        if calibration.scale == "probability":
            name = f"LN(({name} + {literal(MARGIN)}) / ({literal(1 + MARGIN)} - {name}))"
        scores[f"score{at}"] = f"{literal(calibration.slope)} * {name} + {literal(intercept)}"
    return [sums, scores]


class _TreeWriter:
    """A CASE goes on with WHEN into one child of each split, and nests a new CASE only for the other.

    Nesting the shallower child keeps even a very deep tree within the limits of SQLite's parser.
    """

    def __init__(self, model: RawModel) -> None:
        self._roots, self._branches = model.starts[:-1].tolist(), dict[int, tuple[str, int, int]]()
        nesting = [0] * len(model.left)
        for node in np.flatnonzero(~model.is_leaf)[::-1].tolist():
            left = int(model.left[node])
            nested, continued = sorted([left, left + 1], key=nesting.__getitem__)
            nesting[node] = max(nesting[nested] + 1, nesting[continued])
            self._branches[node] = _condition(model, node, nested != left), nested, continued

    def expressions(self, values: np.ndarray) -> list[str]:
        def written(node: int) -> str:
            branches = []
            while node in self._branches:
                condition, nested, node = self._branches[node]
                branches.append((condition, written(nested)))
            return case(branches, literal(values[node]))

        return [written(root) for root in self._roots]


def _condition(model: RawModel, node: int, right: bool) -> str:
    """Holds for the rows that go right at this node, or for those that go left."""
    variable, bound = model.variable[node], model.bound[node]
    if model.is_equality[node]:
        return f"v{variable} {'=' if right else '<>'} {int(bound)}"
    if np.isinf(bound):
        tests = [f"v{variable} IS NOT NULL"] * bool((bound < 0) == right)
    else:
        # SQLite can misread the last bit of a number that is written with the fewest digits.
        tests = [f"v{variable} {'>' if right else '<='} {bound:.16e}"]
    may_be_missing = variable < len(model.columns) and model.columns[variable].kind != "category"
    if may_be_missing and model.missing_goes_right[node] == right:
        tests.append(f"v{variable} IS NULL")
    return " OR ".join(tests) or "1 = 0"


def _interpolation(name: str, knots: np.ndarray, values: np.ndarray) -> str:
    branches = [(f"{name} IS NULL", literal(values[-1]))]
    branches += [(f"{name} <= {literal(knot)}", literal(values[0])) for knot in knots[:1]]
    for low, high, start, end in zip(knots, knots[1:], values, values[1:], strict=False):
        line = f"{literal(start)} + ({name} - {literal(low)}) * {literal((end - start) / (high - low))}"
        branches.append((f"{name} < {literal(high)}", line))
    return case(branches, literal(values[-2]))
