"""Whether one column's values are spread otherwise than before, by more than chance and by enough to matter.

Each question, such as "how many are missing?" or "how many are under 40?", gets Fisher's exact test, which
holds for any number of rows. Bonferroni's correction then covers all the questions.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from shiftprune.encoding import Column
from shiftprune.model.grouping import Grouping
from shiftprune.model.histograms import Histogram, distance
from shiftprune.model.normal_drift import Normal
from shiftprune.tables.dates import from_days

LEAST_DISTANCE = 0.1
# A smaller change matters if one share grows or shrinks by this factor, and by these parts of all rows or of
# the rows that lack the column's commonest value.
_STARK_FACTOR, _LEAST_STEP, _LEAST_STEP_OF_THE_REST = 4, 0.02, 0.2


class Question(NamedTuple):
    """How many of the rows `among` are in the `groups`? Both pick groups of a histogram."""

    topic: Literal["gaps", "unseen", "spread"]
    name: str
    groups: slice | list[int]
    among: slice = slice(-1)


@dataclass(frozen=True)
class Change:
    """`finding` tells the clearest change that chance cannot explain, and `topic` is its question's."""

    p_value: float
    matters: bool = False
    topic: str = ""
    finding: str = ""


def find_change(
    grouping: Grouping,
    now: Histogram,
    level: float,
    only_missing: bool = False,
    normal: Normal | None = None,
    tolerance: float | None = None,
) -> Change:
    """`level` is the accepted chance of finding a change where there is none.

    No change matters that is within `normal`. With a `tolerance`, the distance alone says what matters.
    """
    from scipy.stats import hypergeom

    before = grouping.before
    asked = [each for each in _questions(grouping) if each.topic == "gaps" or not only_missing]
    counts = np.array([before.counts, now.counts])
    hits = np.array([counts[:, each.groups].sum(axis=1) for each in asked]).T
    totals = np.array([counts[:, each.among].sum(axis=1) for each in asked]).T
    urn = totals.sum(axis=0), hits.sum(axis=0), totals[1]
    tails = np.nan_to_num(np.minimum(hypergeom.cdf(hits[1], *urn), hypergeom.sf(hits[1] - 1, *urn)), nan=1)
    p_values = np.minimum(1, 2 * len(asked) * tails)
    if not (proven := p_values < level).any():
        return Change(float(p_values.min()))

    shares = hits / np.maximum(totals, 1)
    low, high = shares.min(axis=0), shares.max(axis=0)
    least_step = min(_LEAST_STEP, _LEAST_STEP_OF_THE_REST * (1 - before.shares.max()) or _LEAST_STEP)
    by_a_factor = (high >= _STARK_FACTOR * low) | (1 - low >= _STARK_FACTOR * (1 - high))
    steps = (high - low) * (totals / counts.sum(axis=1, keepdims=True)).max(axis=0)
    stark = proven & by_a_factor & (steps >= least_step)
    far = steps[0] if only_missing else distance(before, now)
    weighty = proven if far >= LEAST_DISTANCE else stark
    if tolerance is not None:
        weighty = proven & (far > tolerance)
    elif normal:
        usual = {"gaps": normal.missing, "unseen": normal.unseen, "spread": np.inf}
        is_unusual = high - low > np.array([usual[each.topic] for each in asked])
        if grouping.column.kind == "number":
            # No period had values here, as between the steps of a count.
            is_unusual |= (hits[0] == 0) & np.array(
                [each.topic == "spread" and isinstance(each.groups, list) for each in asked]
            )
        if only_missing or far <= normal.distance:
            weighty = is_unusual & (stark | (proven & (steps >= LEAST_DISTANCE)))
    # Missing and unseen values point to a cause, so they come first unless they are a small part of it.
    telling = np.array([3 if each.topic != "spread" else 1 for each in asked])
    at = int(np.argmax(steps * telling * (weighty if weighty.any() else proven)))
    among = "filled rows" if asked[at].topic != "gaps" and counts[:, -1].any() else "rows"
    finding = f"{asked[at].name} in {percent(shares[1, at])} of {among}, was {percent(shares[0, at])}"
    return Change(float(p_values.min()), bool(weighty.any()), asked[at].topic, finding)


def unseen_groups(column: Column) -> list[int]:
    """The groups of the levels that the model does not know, or of the values out of range."""
    return [-2] if column.kind == "category" else [0, -2]


def group_names(grouping: Grouping) -> list[str]:
    column, marks = grouping.column, grouping.before.marks
    if column.kind == "category":
        n_bands = len(grouping.before.counts) - len(grouping.levels) - 2
        bands = [f"(rare, rate {band + 1} of {n_bands})" for band in range(n_bands)]
        return [
            *grouping.levels,
            *(bands if n_bands > 1 else ["(rare levels)"]),
            "(other levels)",
            "(missing)",
        ]
    if not len(marks):
        return ["(any value)", "(missing)"]
    spelt = [spell(column, mark) for mark in marks]
    inner = [name for low, high in pairwise(spelt) for name in (f"between {low} and {high}", high)]
    return [f"under {spelt[0]}", spelt[0], *inner, f"over {spelt[-1]}", "(missing)"]


def spell(column: Column, value: float) -> str:
    if column.kind == "date":
        return str(from_days(np.array([value]))[0].astype("datetime64[D]"))
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:.4g}"


def percent(share: float) -> str:
    return f"{share:.0%}" if share in (0, 1) or 0.095 <= share <= 0.95 else f"{share:.1%}"


def _questions(grouping: Grouping) -> Iterator[Question]:
    yield Question("gaps", "gaps", [-1], slice(None))
    column, marks, names = grouping.column, grouping.before.marks, group_names(grouping)
    if column.kind == "category":
        yield Question("unseen", "unknown levels", unseen_groups(column))
        if grouping.by_rate is not None:
            for part in (1, 2, 3):
                highest = grouping.by_rate[len(grouping.by_rate) * part // 4 :]
                yield Question("spread", "levels with a high mean label", highest.tolist())
        for at, name in enumerate(names[:-2]):
            yield Question("spread", repr(name) if at < len(grouping.levels) else "some rare levels", [at])
    elif len(marks):
        ends = " to ".join(dict.fromkeys([names[1], names[-3]]))
        yield Question("unseen", f"outside {ends}", unseen_groups(column))
        for at in range(1, len(names) - 2):
            is_mark = at % 2 == 1
            yield Question("spread", f"equal to {names[at]}" if is_mark else names[at], [at])
            if is_mark:
                yield Question("spread", f"over {names[at]}", slice(at + 1, -1))
