"""From a pool and its teacher to the parts of a model of rules."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from numbers import Integral
from typing import NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from shiftprune.encoding import Encoder
from shiftprune.finishing.lesson import Lesson
from shiftprune.finishing.options import FinishingOptions
from shiftprune.finishing.rules.candidates import Candidates, with_used_cuts
from shiftprune.finishing.rules.search import Effort, RuleSearch
from shiftprune.finishing.rules.student import Student
from shiftprune.model.linear import LinearPart
from shiftprune.pool import Pool
from shiftprune.pool.pool import subset
from shiftprune.pool.trees import Trees
from shiftprune.pool.trees.members import TreeMembers
from shiftprune.pool.trees.paths import Rulebook, path_tree
from shiftprune.runtime.errors import InputError
from shiftprune.runtime.progress import progress
from shiftprune.tables.values import as_list, distinct, text_of
from shiftprune.task.task import Task

CONSTRAINED_SIZE, MOST_RULES = 100, 1000
FULL_EFFORT = Effort()
_TREES_READ = 500
_SIZES_ON_THE_FRONT = (0, 5, 10, 25, 50, 100, 200, 500)


class Taught(NamedTuple):
    """`origins` holds, for each rule, the member of the pool that it descends from."""

    parts: TreeMembers
    linear: LinearPart
    origins: np.ndarray


def rule_count(recipe: FinishingOptions, of_trees: bool = True) -> int | None:
    """The number of rules that is asked for, or that a constraint implies."""
    size = recipe.rules
    if size is None and not (as_list(recipe.increasing) or as_list(recipe.decreasing)):
        return None
    if size is not None and (
        isinstance(size, bool) or not isinstance(size, Integral) or not 1 <= size <= MOST_RULES
    ):
        raise InputError(f"`rules` must be a whole number from 1 to {MOST_RULES:,}, not {size!r:.80}.")
    if not of_trees:
        raise InputError(
            "`rules`, `increasing` and `decreasing` need trees: a grown pool with member='tree', or a forest."
        )
    return int(size or CONSTRAINED_SIZE)


def teach_rules(
    pool: Pool, members: np.ndarray, task: Task, lesson: Lesson, size: int, directions: Mapping[str, int]
) -> Taught:
    """At most `size` rules, with the front of the smaller models that the search passed."""
    *_, (_, taught) = ever_more_rules(pool, members, task, lesson, size, directions)
    return taught


def ever_more_rules(
    pool: Pool,
    members: np.ndarray,
    task: Task,
    lesson: Lesson,
    most: int,
    directions: Mapping[str, int],
    effort: Effort = FULL_EFFORT,
) -> Iterator[tuple[int, Taught]]:
    """Ascending sizes, each with what `teach_rules` gives for it."""
    train, validation, target = task.splits["train"].frame, task.splits["validation"], task.outcome
    read = np.array(list(dict.fromkeys([*members.tolist(), *range(min(len(pool), _TREES_READ))])))[
        :_TREES_READ
    ]
    trees = subset(pool, read, task.encoder)
    assert isinstance(trees, TreeMembers)
    with progress("Choosing rules", most) as advance, threadpool_limits(1):
        candidates = Candidates.of(trees, train, directions)
        student = Student(task, lesson, candidates, directions)
        search, points = RuleSearch(candidates, student.problem(), effort), {}
        book = Rulebook([], [], dict(directions), _spellings(candidates.encoder, train), {})
        for size in (*(each for each in _SIZES_ON_THE_FRONT if each < most), most):
            search.grow(size, advance)
            search.evolve()
            rules = search.rules
            effects, linear, fidelity = student.fit(list(rules))
            parts, own, order = _members(candidates, list(rules), effects, student.shares(list(rules)), book)
            scores = parts.weighted_sum(validation.frame, np.ones(len(parts)))
            scores += linear.scores(validation.frame, parts.encoder)
            points[len(parts)] = {
                "rules": len(parts),
                "conditions": int((parts.node_counts // 2).sum()),
                "fidelity": fidelity,
                f"validation_{target.headline}": target.headline_value(
                    validation.labels, scores, validation.weights
                ),
            }
            front = pd.DataFrame(points.values()).round(6).to_dict("list")
            parts = replace(parts, rulebook=replace(own, front=front))
            yield size, Taught(parts, linear, read[np.array(list(rules.values()), int)[order]])


def _members(
    candidates: Candidates,
    rules: list[tuple[int, ...]],
    effects: np.ndarray,
    shares: np.ndarray,
    book: Rulebook,
) -> tuple[TreeMembers, Rulebook, np.ndarray]:
    """The rules as trees, the weightiest first, and their positions. One held at no effect is left out."""
    variances = np.square(effects).sum(axis=tuple(range(1, effects.ndim))) * shares * (1 - shares)
    order = np.argsort(-variances, kind="stable")[: np.count_nonzero(variances)]
    conditions = [sorted(candidates.conditions[each] for each in rules[at]) for at in order]
    encoder, conditions = with_used_cuts(candidates.encoder, conditions)
    paths = list(map(path_tree, conditions))
    book = replace(book, leaves=[leaf for _, leaf in paths], shares=shares[order].tolist())
    trees = Trees.pack([nodes for nodes, _ in paths], encoder.n_features)
    return TreeMembers(encoder, book.with_effects(trees, effects[order])), book, order


def _spellings(encoder: Encoder, train: pd.DataFrame) -> dict[str, dict[str, str]]:
    spellings = {}
    for column, raw in zip(encoder.columns, encoder.select(train), strict=True):
        if column.kind == "category":
            texts = {text.casefold(): text for text in map(text_of, distinct(raw)[1][::-1])}
            spellings[column.name] = {
                key: texts[key] for key in column.all_levels.levels if texts.get(key, key) != key
            }
    return spellings
