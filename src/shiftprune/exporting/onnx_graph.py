"""A model as an ONNX graph of standard operators, with one input for each raw column."""

from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from shiftprune import __version__
from shiftprune.encoding import Column
from shiftprune.exporting.level_texts import level_texts
from shiftprune.exporting.onnx_nodes import ML_DOMAIN, Graph
from shiftprune.exporting.raw_model import LookUp, RawModel
from shiftprune.model.calibration import MARGIN
from shiftprune.model.linear import LinearPart
from shiftprune.tables.values import MISSING

# Version 3 of the second is the first with thresholds in double precision.
_OPERATOR_SETS = {"": 16, ML_DOMAIN: 3}
_IR_VERSION = 8
_BITS_OF_A_FLOAT = 23


def onnx_model(model: RawModel) -> bytes:
    names = [column.name for column in model.columns]
    graph = Graph(names)
    positions = cache(partial(_positions, graph, model))
    score = _tree_sum(graph, model, positions)
    if model.linear:
        score = graph("Add", score, _looked_up(graph, model, positions, model.linear, model.linear_tables()))
    if model.calibration.scale == "probability":
        score = graph("Log", graph("Div", graph("Add", score, MARGIN), graph("Sub", 1 + MARGIN, score)))
    elif model.calibration.scale == "log":
        score = graph("Log", graph("Add", score, MARGIN))
    score = graph("Mul", score, float(model.calibration.slope))
    score = graph("Add", score, np.array(model.calibration.intercept, float))

    scores = [graph("Gather", score, [at], axis=1) for at in range(model.n_scores)]
    formulas = _Formulas(graph, model.labels)
    answers, outputs = model.target.exported(formulas, scores), []
    if model.interval:
        log_factor = _looked_up(graph, model, positions, model.interval.tables[1], model.width_tables())
        answers[1:] = model.interval.exported(model.target, formulas, answers[0], log_factor)
    for name in (names[at] for at in model.exposures):
        exposure = graph("Where", graph("Greater", name, 0.0), name, np.nan)
        answers = [graph("Mul", each, exposure) for each in answers]
    for name, value in zip(model.answer_names, answers, strict=True):
        dtype = model.labels.dtype if name == "prediction" and len(model.labels) else np.dtype(float)
        # An input and an output cannot share a name.
        while name in names:
            name += "_"
        names.append(graph("Reshape", value, [-1], output=name))
        outputs.append(helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), ["rows"]))
    return _finished(graph, model.columns, outputs)


def level_model(column: Column) -> bytes:
    """Only the part of the graph that looks up a column's levels."""
    graph = Graph([column.name])
    positions = helper.make_tensor_value_info(_level_positions(graph, column), TensorProto.INT64, ["rows"])
    return _finished(graph, [column], [positions])


def _finished(graph: Graph, columns: Sequence[Column], outputs: list[onnx.ValueInfoProto]) -> bytes:
    inputs = [
        helper.make_tensor_value_info(
            column.name, TensorProto.STRING if column.kind == "category" else TensorProto.DOUBLE, ["rows", 1]
        )
        for column in columns
    ]
    return helper.make_model(
        helper.make_graph(graph.nodes, "shiftprune", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid(*pair) for pair in _OPERATOR_SETS.items()],
        ir_version=_IR_VERSION,
        producer_name="shiftprune",
        producer_version=__version__,
        doc_string="Run it with ONNX Runtime. Give dates as days since 1970, and durations as seconds.",
    ).SerializeToString()


def _positions(graph: Graph, model: RawModel, variable: int) -> str:
    """The position of each row's level, or the slot of its calendar part, shaped (rows,)."""
    column = model.columns[variable % len(model.columns)]
    if (cycle := model.cycles.get(variable)) is None:
        return _level_positions(graph, column)
    days, n_slots = graph("Reshape", column.name, [-1]), len(cycle.levels)
    counted = graph("Floor", graph("Mul", graph("Add", days, cycle.offset), float(cycle.slots_a_day)))
    slots = graph("Mod", graph("Cast", counted, to=TensorProto.INT64), n_slots)
    return graph("Where", graph("IsNaN", days), n_slots, slots)


def _level_positions(graph: Graph, column: Column) -> str:
    """Each value's position in `all_levels`, shaped (rows,)."""
    texts, other = level_texts(column), len(column.all_levels.levels)
    texts.setdefault("", other)
    values = graph("Reshape", column.name, [-1])
    # StringNormalizer refuses no rows, so it gets one more. Only the C locale is on every system.
    padded = graph("Concat", np.array(["-"], object), values, axis=0)
    lower = graph("StringNormalizer", padded, case_change_action="LOWER", is_case_sensitive=1, locale="C")
    found = graph(
        "LabelEncoder",
        lower,
        keys_strings=list(texts),
        values_int64s=list(texts.values()),
        default_int64=other,
    )
    missing = graph(
        "LabelEncoder",
        values,
        keys_strings=sorted(MISSING),
        values_int64s=[1] * len(MISSING),
        default_int64=0,
    )
    found = graph("Slice", found, [1], [np.iinfo(np.int64).max])
    return graph("Where", graph("Cast", missing, to=TensorProto.BOOL), texts[""], found)


def _tree_sum(graph: Graph, model: RawModel, positions: Callable[[int], str]) -> str:
    """Shaped (rows, scores)."""
    n_columns, is_leaf = len(model.columns), model.is_leaf

    def variable(number: int) -> str:
        at = number % n_columns
        if number // n_columns == 1:
            return graph("Gather", model.rates(at)[:, None], positions(at))
        if number in model.cycles or model.columns[at].kind == "category":
            return graph("Unsqueeze", graph("Cast", positions(number), to=TensorProto.DOUBLE), [1])
        return model.columns[at].name

    if not len(is_leaf):
        shape = graph("Shape", model.columns[0].name)
        return graph("Expand", np.zeros((1, model.n_scores)), shape)
    used, features = np.unique(model.variable, return_inverse=True)
    tree = np.repeat(np.arange(len(model.starts) - 1), np.diff(model.starts))
    node, left = np.arange(len(tree)) - model.starts[tree], model.left - model.starts[tree]
    values = _coarse_and_fine(model)
    n_targets = values.shape[1]
    sums = graph(
        "TreeEnsembleRegressor",
        graph("Concat", *map(variable, used.tolist()), axis=1),
        n_targets=n_targets,
        nodes_treeids=tree.tolist(),
        nodes_nodeids=node.tolist(),
        nodes_featureids=features.tolist(),
        nodes_modes=np.select([is_leaf, model.is_equality], ["LEAF", "BRANCH_NEQ"], "BRANCH_LEQ").tolist(),
        nodes_values_as_tensor=numpy_helper.from_array(np.where(is_leaf, 0.0, model.bound)),
        nodes_truenodeids=np.where(is_leaf, 0, left).tolist(),
        nodes_falsenodeids=np.where(is_leaf, 0, left + 1).tolist(),
        nodes_missing_value_tracks_true=(~model.missing_goes_right & ~is_leaf).astype(int).tolist(),
        target_treeids=tree[is_leaf].repeat(n_targets).tolist(),
        target_nodeids=node[is_leaf].repeat(n_targets).tolist(),
        target_ids=list(range(n_targets)) * len(values),
        target_weights_as_tensor=numpy_helper.from_array(values.ravel()),
    )
    return graph(
        "MatMul", graph("Cast", sums, to=TensorProto.DOUBLE), np.tile(np.eye(model.n_scores), (2, 1))
    )


def _coarse_and_fine(model: RawModel) -> np.ndarray:
    """Each leaf's values in two parts, since the tree operator returns single precision.

    The coarse parts lie on a grid on which their sum is exact. The fine ones are too small to lose anything.
    """
    largest_sum = np.maximum.reduceat(np.abs(model.values).max(axis=1), model.starts[:-1]).sum()
    step, values = 2.0 ** (np.frexp(largest_sum)[1] - _BITS_OF_A_FLOAT), model.values[model.is_leaf]
    coarse = np.round(values / step) * step
    return np.hstack([coarse, values - coarse])


def _looked_up(
    graph: Graph, model: RawModel, positions: Callable[[int], str], part: LinearPart, tables: list[LookUp]
) -> str:
    """The intercept of `part`, plus each of its `tables`."""
    total = graph("Identity", np.array(part.intercept, float))
    for at, knots, values in tables:
        if len(knots):
            name = model.columns[at].name
            line = _interpolation(graph, name, knots, values[:-1])
            total = graph("Add", total, graph("Where", graph("IsNaN", name), values[-1:], line))
        else:
            total = graph("Add", total, graph("Gather", values, positions(at)))
    return total


def _interpolation(graph: Graph, number: str, knots: np.ndarray, values: np.ndarray) -> str:
    if len(knots) == 1:
        return graph("Identity", values)
    # How much of each stretch between two knots lies below the number, from 0 to 1.
    passed = graph("Clip", graph("Div", graph("Sub", number, knots[:-1]), np.diff(knots)), 0.0, 1.0)
    return graph("Add", graph("MatMul", passed, np.diff(values, axis=0)), values[:1])


class _Formulas:
    """Each value is shaped (rows, 1)."""

    def __init__(self, graph: Graph, labels: np.ndarray) -> None:
        self._graph, self._labels = graph, labels

    def add(self, first: str, second: str | float) -> str:
        return self._graph("Add", first, second if isinstance(second, str) else float(second))

    def multiply(self, first: str, second: str | float) -> str:
        return self._graph("Mul", first, second if isinstance(second, str) else float(second))

    def at_least(self, value: str, least: float) -> str:
        return self._graph("Max", value, float(least))

    def exp(self, exponent: str) -> str:
        return self._graph("Exp", exponent)

    def interpolate(self, value: str, knots: np.ndarray, heights: np.ndarray) -> str:
        return _interpolation(self._graph, value, knots, heights[:, None])

    def sigmoid(self, log_odds: str) -> str:
        return self._graph("Div", 1.0, self.add(self.exp(self._graph("Neg", log_odds)), 1))

    def softmax(self, scores: Sequence[str]) -> list[str]:
        shares = self._graph("Softmax", self._graph("Concat", *scores, axis=1), axis=1)
        return [self._graph("Gather", shares, [at], axis=1) for at in range(len(scores))]

    def flagged(self, probability: str, least: float) -> str:
        chosen = self._graph("Cast", self._graph("GreaterOrEqual", probability, least), to=TensorProto.INT64)
        return self._graph("Gather", self._labels, chosen)

    def likeliest(self, probabilities: Sequence[str]) -> tuple[str, str]:
        graph, shares = self._graph, self._graph("Concat", *probabilities, axis=1)
        chosen = graph("ArgMax", shares, axis=1)
        return graph("Gather", self._labels, chosen), graph("GatherElements", shares, chosen, axis=1)
