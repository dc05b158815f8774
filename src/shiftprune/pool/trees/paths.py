"""A rule is a tree with one path: the leaf at its end holds the rule's effect, and every other node 0."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from shiftprune.pool.trees.packed import NODE, Trees

# No value is above it, so a split here parts the missing values from all others.
BEYOND_ALL = float(np.finfo(np.float32).max)


class Condition(NamedTuple):
    """Holds where the feature is above the threshold, or where it is not."""

    feature: int
    threshold: float
    is_above: bool
    holds_if_missing: bool

    def holds(self, values: np.ndarray) -> np.ndarray:
        passes = values > self.threshold if self.is_above else values <= self.threshold
        return passes | np.isnan(values) if self.holds_if_missing else passes


@dataclass(frozen=True)
class Rulebook:
    """What makes trees with one path a model of rules.

    Attributes:
        leaves: For each tree, the position in it of the leaf with the effect.
        shares: For each tree, the share of the training rows that reach that leaf.
        directions: 1 for each column with which the score never falls, and -1 where it never rises.
        spellings: For each category, how the training table wrote those levels that differ from their keys.
        front: How smaller models did when this one was trained, as the columns of a table.
    """

    leaves: Sequence[int]
    shares: Sequence[float]
    directions: Mapping[str, int]
    spellings: Mapping[str, Mapping[str, str]]
    front: Mapping[str, Sequence[float]]

    @classmethod
    def from_dict(cls, stored: dict[str, Any], trees: Trees) -> Self:
        rulebook = cls(**stored)
        sizes = zip(rulebook.leaves, rulebook.shares, trees.node_counts, strict=True)
        if not all(0 < leaf < n_nodes for leaf, _, n_nodes in sizes):
            raise ValueError("its rules do not match its trees")
        return rulebook

    def positions(self, trees: Trees) -> np.ndarray:
        """Of the leaves with the effects, in `trees.nodes`."""
        return trees.starts[:-1] + np.array(self.leaves, np.int64)

    def with_effects(self, trees: Trees, effects: np.ndarray) -> Trees:
        values = np.zeros((len(trees.nodes), *effects.shape[1:]))
        values[self.positions(trees)] = effects
        return trees.with_values(values)

    def conditions(self, trees: Trees) -> list[list[Condition]]:
        """The inverse of `path_tree`, for each tree."""
        parents, rules = trees.parents(), []
        for root, node in zip(trees.starts, self.positions(trees), strict=False):
            rule: list[Condition] = []
            while node != root:
                given, threshold, left, _ = trees.nodes[parents[node]].tolist()
                is_above = bool(node != root + left)
                rule.insert(0, Condition(given >> 1, threshold, is_above, is_above == given & 1))
                node = parents[node]
            rules.append(rule)
        return rules


def path_tree(rule: Sequence[Condition]) -> tuple[np.ndarray, int]:
    """The tree's nodes, and the leaf that a row reaches if all the conditions hold."""
    nodes, at = np.zeros(2 * len(rule) + 1, NODE), 0
    nodes["threshold"], nodes["left"] = np.inf, np.arange(len(nodes))
    for step, each in enumerate(rule):
        missing_goes_right = each.is_above == each.holds_if_missing
        nodes[at] = 2 * each.feature + missing_goes_right, each.threshold, 2 * step + 1, 0
        at = 2 * step + 1 + each.is_above
    return nodes, at
