"""The rules of a model in SQL: one to a line, with levels by name, as `Model.rules` prints them."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from shiftprune.exporting.raw_model import RawModel
from shiftprune.exporting.sql_text import case, comparison, literal


def rule_terms(model: RawModel, names: Sequence[str], values: np.ndarray) -> list[str]:
    """For each rule, its one of the nodes' `values` where it holds, and 0 elsewhere."""
    assert model.rule_leaves is not None
    splits = np.flatnonzero(~model.is_leaf).tolist()
    parents = {int(model.left[node]) + side: node for node in splits for side in (0, 1)}
    terms = []
    for leaf in model.rule_leaves.tolist():
        node, path = leaf, list[tuple[int, bool]]()
        while node in parents:
            path.insert(0, (parents[node], node != model.left[parents[node]]))
            node = parents[node]
        terms.append(case([(_conjunction(model, names, path), literal(values[leaf]))], 0))
    return terms


def _conjunction(model: RawModel, names: Sequence[str], path: list[tuple[int, bool]]) -> str:
    """`path` holds each split, and whether the rule goes right there. Those on one category become one."""
    tests, held = [], defaultdict[int, list[np.ndarray]](list)
    for node, right in path:
        variable, bound = int(model.variable[node]), model.bound[node]
        column = model.columns[at := variable % len(model.columns)]
        if column.kind == "category":
            by_level = np.arange(len(column.all_levels.levels) + 1) if variable == at else model.rates(at)
            held[at].append((by_level == bound if model.is_equality[node] else by_level > bound) == right)
        elif variable != at:
            tests.append(f"{names[variable]} {'>' if right else '<='} {int(bound)}")
        else:
            test = comparison(names[at], bound, right, model.missing_goes_right[node] == right)
            tests.append(f"({test})" if " OR " in test else test)
    for at, each in held.items():
        tests.append(_among(names[at], model.columns[at].all_levels.levels, np.all(each, axis=0)))
    return " AND ".join(tests)


def _among(name: str, levels: Sequence[str], holds: np.ndarray) -> str:
    """The last of `holds` is for any other level."""
    named = [literal(levels[at]) for at in np.flatnonzero(holds != holds[-1]).tolist()]
    if len(named) == 1:
        return f"{name} {'<>' if holds[-1] else '='} {named[0]}"
    return f"{name} {'NOT IN' if holds[-1] else 'IN'} ({', '.join(named)})"
