"""Each node of a tree is a rule: the conditions on the way to it."""

from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from shiftprune.encoding import Column, Encoder
from shiftprune.finishing.rules.rounding import LARGEST, round_threshold
from shiftprune.pool.trees.members import TreeMembers
from shiftprune.pool.trees.paths import BEYOND_ALL, Condition

MOST_CONDITIONS = 4
# It holds for every row, and fills up a shorter rule.
ALWAYS = Condition(0, BEYOND_ALL, False, True)
# To become round, a threshold may pass this share of the rows, and this share of those on its smaller side.
_SLACK, _TAIL_SLACK = 0.005, 0.1
_MOST_LEVELS_NAMED = 12
_VALUES_AT_ONCE = 2**24


@dataclass(frozen=True, eq=False)
class Candidates:
    """The thresholds are round before any rule is chosen, so a printed one is exactly the model's.

    Attributes:
        encoder: The `cuts` of a number or date are its thresholds, which are thus compared in full precision.
        conditions: The first is `ALWAYS`, and the others follow from the commonest down.
        nodes: The positions in `conditions` of each node's own, shaped (nodes, `MOST_CONDITIONS`).
        origins: For each node, the first tree that has it.
    """

    encoder: Encoder
    conditions: Sequence[Condition]
    nodes: np.ndarray
    origins: np.ndarray

    @classmethod
    def of(cls, members: TreeMembers, train: pd.DataFrame, directions: Container[str]) -> Self:
        """A date with a direction loses its calendar parts, which rise and fall."""
        trees, parents = members.trees, members.trees.parents()
        paths = _paths(parents)
        steps = np.unique(paths[paths >= 0])
        roots = np.repeat(trees.starts[:-1], trees.node_counts)
        splits = trees.nodes[parents[steps]]
        is_above = steps != roots[steps] + splits["left"]
        fields = splits["input"] >> 1, splits["threshold"], is_above, is_above == splits["input"] & 1
        codes, found = pd.factorize(
            pd.Series(list(map(Condition, *(each.tolist() for each in fields))), dtype=object)
        )
        encoder, readable = _readable(members.encoder, list(found), train, directions)
        counts = pd.Series(np.bincount(codes)).groupby(pd.Series(readable), sort=False).sum()
        commonest = counts.sort_values(ascending=False, kind="stable").index
        listed = dict.fromkeys([ALWAYS, *commonest, *_filled_dates(encoder).values()])
        places = {each: at for at, each in enumerate(listed)}
        # The last entry stands for the steps that a shorter path lacks.
        of_node = np.zeros(len(parents) + 1, np.int64)
        of_node[steps] = np.array([places[each] for each in readable], np.int64)[codes]
        nodes, firsts = np.unique(np.sort(of_node[paths], axis=1), axis=0, return_index=True)
        origins = np.searchsorted(trees.starts, paths[firsts, 0], "right") - 1
        return cls(encoder, list(places), nodes, origins)

    @property
    def plainer(self) -> dict[int, int]:
        """A threshold of a date may serve only to keep missing dates out of a span of its calendar."""
        filled = {at: self.conditions.index(each) for at, each in _filled_dates(self.encoder).items()}
        return {
            at: filled[each.feature]
            for at, each in enumerate(self.conditions)
            if each.feature in filled and each.threshold < BEYOND_ALL
        }

    def bits(self, rows: pd.DataFrame) -> np.ndarray:
        """For each condition, a bit for each row: whether it holds. Words are filled up with zeros."""
        blocks, step = [], 64 * max(1, _VALUES_AT_ONCE // (64 * self.encoder.n_features))
        for start in range(0, len(rows), step):
            features = np.asfortranarray(self.encoder.transform(rows.iloc[start : start + step]))
            blocks.append([packed(each.holds(features[:, each.feature])) for each in self.conditions])
        return np.hstack(blocks)


def packed(flags: np.ndarray) -> np.ndarray:
    """The last axis, as bits of 64-bit words."""
    octets = np.zeros((*flags.shape[:-1], -(-flags.shape[-1] // 64) * 8), np.uint8)
    octets[..., : -(-flags.shape[-1] // 8)] = np.packbits(flags, axis=-1)
    return octets.view(np.uint64)


def with_used_cuts(
    encoder: Encoder, rules: Sequence[Sequence[Condition]]
) -> tuple[Encoder, list[list[Condition]]]:
    """The same rules, with an encoder that has no other cuts than theirs."""
    columns, renumbered = list(encoder.columns), dict[Condition, Condition]()
    for at, (column, first) in enumerate(zip(encoder.columns, encoder.first_features, strict=True)):
        own = {each for rule in rules for each in rule if each.feature == first}
        if column.kind != "category":
            used = sorted({int(each.threshold) for each in own if each.threshold < BEYOND_ALL})
            columns[at] = replace(column, cuts=tuple(column.cuts[rank] for rank in used))
            ranks = {rank + 0.5: new + 0.5 for new, rank in enumerate(used)}
            renumbered |= {
                each: each._replace(threshold=ranks.get(each.threshold, BEYOND_ALL)) for each in own
            }
    return Encoder(tuple(columns)), [[renumbered.get(each, each) for each in rule] for rule in rules]


def _filled_dates(encoder: Encoder) -> dict[int, Condition]:
    """By the feature of each date with calendar parts, the condition that it is not missing."""
    pairs = zip(encoder.first_features, encoder.columns, strict=True)
    return {first: Condition(first, BEYOND_ALL, False, False) for first, column in pairs if column.calendar}


def _paths(parents: np.ndarray) -> np.ndarray:
    """Each node near enough to its root, and those above it short of the root, filled up with -1."""
    # A root counts as no node, since no condition leads to it.
    above = np.append(np.where(parents[parents] < 0, -1, parents), -1)
    paths = [np.flatnonzero(parents >= 0)]
    for _ in range(MOST_CONDITIONS):
        paths.append(above[paths[-1]])
    return np.column_stack(paths[:-1])[paths[-1] < 0]


def _readable(
    encoder: Encoder, conditions: list[Condition], train: pd.DataFrame, directions: Container[str]
) -> tuple[Encoder, list[Condition]]:
    """Each condition as a person would write it, or `ALWAYS` if it cannot be written or says nothing."""
    by_feature = defaultdict[int, list[Condition]](list)
    for each in conditions:
        by_feature[each.feature].append(each)
    columns, written, feature = (
        list(encoder.without_calendar(directions).columns),
        dict[Condition, Condition](),
        0,
    )
    for at, (raw, first) in enumerate(zip(encoder.select(train), encoder.first_features, strict=True)):
        for offset in range(columns[at].width):
            given = by_feature[first + offset]
            if offset or columns[at].kind == "category":
                own = [_on_levels(columns[at], offset, each) for each in given]
            else:
                columns[at], own = _on_numbers(columns[at], columns[at].values(raw), given)
            written |= {
                old: new._replace(feature=feature) for old, new in zip(given, own, strict=True) if new
            }
            feature += 1
    return Encoder(tuple(columns)), [written.get(each, ALWAYS) for each in conditions]


def _on_levels(column: Column, offset: int, condition: Condition) -> Condition | None:
    by_level = column.level_features(offset)
    holds = condition.holds(by_level)
    # Levels are named from the side that "any other level" is not on. Calendar parts are named as ranges.
    n_named = np.count_nonzero(holds != holds[-1])
    if not n_named or (column.kind == "category" and n_named > _MOST_LEVELS_NAMED):
        return None
    threshold = float(by_level[by_level <= condition.threshold].max())
    return condition._replace(threshold=threshold, holds_if_missing=False)


def _on_numbers(
    column: Column, values: np.ndarray, conditions: list[Condition]
) -> tuple[Column, list[Condition | None]]:
    has_missing = bool(np.isnan(values).any())
    values = np.sort(values[~np.isnan(values)]).clip(-LARGEST, LARGEST)
    features, cut_of = column.feature_of(values), {}
    n_below = {each: int(features.searchsorted(np.float32(each.threshold), "right")) for each in conditions}
    for count in set(n_below.values()) - {0, len(values)}:
        slack = int(min(_SLACK * len(values), _TAIL_SLACK * min(count, len(values) - count)))
        cut_of[count] = round_threshold(values[count - 1 - slack], values[count + slack], column.kind)
    cuts = sorted(set(cut_of.values()))

    def written(condition: Condition, count: int) -> Condition | None:
        # Where training showed no missing value, a tree's way for one is arbitrary, and not worth stating.
        if_missing = condition.holds_if_missing and has_missing
        if count in cut_of:
            return condition._replace(threshold=cuts.index(cut_of[count]) + 0.5, holds_if_missing=if_missing)
        holds_if_filled = condition.is_above == (count == 0)
        is_telling = has_missing and holds_if_filled != if_missing
        return Condition(condition.feature, BEYOND_ALL, if_missing, if_missing) if is_telling else None

    return replace(column, cuts=tuple(cuts)), [written(each, n_below[each]) for each in conditions]
