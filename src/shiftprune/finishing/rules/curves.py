"""The linear part of a model of rules: a bent line for each number and a table for each category.

Bends follow what each column does alone, which leaves the rules for what columns do together.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from shiftprune.encoding import Column, Encoder
from shiftprune.finishing.ridge import SparseTerms
from shiftprune.finishing.rules.rounding import roundest
from shiftprune.model.linear import LinearPart

# A knot may move by this share of the way to its nearest neighbour, to become round.
_KNOT_SLACK = 0.3
# The mass of a point whose value must not change.
_FIXED = 1e12


class CurveTerms(SparseTerms):
    """The intercept, and a term for each value in the tables of `linear`.

    A column with a direction has a term for each rise between two knots instead, so that a sign can bound it.

    Attributes:
        centres: The terms that give `linear`, with any rise against a direction left out.
        signs: The side of 0 on which each term must stay, or 0 if it is free.
    """

    def __init__(
        self,
        linear: LinearPart,
        encoder: Encoder,
        rows: pd.DataFrame,
        directions: Mapping[str, int],
        *,
        keeps_ties: bool = False,
    ) -> None:
        """With `keeps_ties`, a column without effect stays so, and so does a level that counts as "other"."""
        self._linear, self._entries, self._bases = linear, [], []
        centres, signs = [np.asarray(linear.intercept)[None]], [np.zeros(1)]
        tables = zip(
            encoder.term_columns, encoder.select_terms(rows), linear.knots, linear.values, strict=True
        )
        for column, raw, knots, values in tables:
            direction = directions.get(column.name, 0)
            is_free = np.ones(len(values), bool)
            if keeps_ties and not (len(knots) and values.any()):
                is_free = np.append(_by_entry(values[:-1] != values[-1]).any(axis=1), values.any())
            basis, own_signs = _ties(is_free), np.zeros(is_free.sum())
            if direction and is_free.all():
                basis, own_signs[1:-1] = _rises(len(knots)), direction
                rises = direction * np.maximum(direction * np.diff(values[:-1]), 0)
                values = np.concatenate([values[:1], rises, values[-1:]])
            self._entries.append(_entries(column, raw, knots))
            self._bases.append(basis)
            centres.append(values[is_free])
            signs.append(own_signs)
        self.centres, self.signs = np.concatenate(centres), np.concatenate(signs)
        blocks = [entries @ basis for entries, basis in zip(self._entries, self._bases, strict=True)]
        super().__init__(sparse.hstack([sparse.csr_array(np.ones((len(rows), 1))), *blocks], format="csr"))

    def masses(self, by_row: np.ndarray) -> list[np.ndarray]:
        """For each column, how much of `by_row` falls on each value of its table."""
        return [entries.T @ by_row for entries in self._entries]

    def linear_part(self, terms: np.ndarray) -> LinearPart:
        by_column = np.split(terms[1:], np.cumsum([basis.shape[1] for basis in self._bases[:-1]]))
        values = [basis @ own for basis, own in zip(self._bases, by_column, strict=True)]
        return replace(self._linear, intercept=np.array(terms[0]), values=values)


def with_round_knots(linear: LinearPart, encoder: Encoder) -> LinearPart:
    """Nearly the same curves, read off at round knots."""
    rounded = list(map(_round_knots, encoder.term_columns, linear.knots))
    values = [
        np.concatenate([_interpolated(new, old, own), own[-1:]]) if len(new) else own
        for new, old, own in zip(rounded, linear.knots, linear.values, strict=False)
    ]
    return replace(linear, knots=rounded, values=values)


def simplified(linear: LinearPart, masses: list[np.ndarray], price: float) -> LinearPart:
    """Without the knots, levels and columns that each save less than `price` of squared error."""
    intercept, all_knots, all_values = np.array(linear.intercept), [], []
    for knots, values, own in zip(linear.knots, linear.values, masses, strict=True):
        mean = np.average(values, 0, own)
        if own @ _squares(values - mean) <= price:
            knots, values = knots[:1], np.zeros_like(values[:2] if len(knots) else values)
            intercept = intercept + mean
        elif len(knots):
            kept = _needed_knots(knots, values[:-1], own[:-1], price, keeps_ends=True)
            knots, values = knots[kept], values[[*kept, -1]]
        else:
            losses, values = own * _squares(values - values[-1]), values.copy()
            order = np.argsort(losses, kind="stable")
            # Each of many rare levels may be worth little, and all of them together much.
            values[order[np.cumsum(losses[order]) <= price]] = values[-1]
        all_knots.append(knots)
        all_values.append(values)
    return LinearPart(intercept, all_knots, all_values)


def centred(linear: LinearPart, masses: list[np.ndarray]) -> LinearPart:
    """The same scores from tables whose mean is 0. A missing number that was never seen has no effect."""
    means = [np.average(values, 0, own) for values, own in zip(linear.values, masses, strict=True)]
    tables = [values - mean for values, mean in zip(linear.values, means, strict=True)]
    for knots, values, own in zip(linear.knots, tables, masses, strict=True):
        if len(knots) and not own[-1]:
            values[-1] = 0
    return replace(linear, intercept=np.array(linear.intercept + sum(means)), values=tables)


def carried_on(
    linear: LinearPart, trend: LinearPart, inside: LinearPart, directions: Sequence[int], price: float
) -> LinearPart:
    """Curves that go on beyond the knots of `inside` as `trend` does, where that is worth `price` a knot."""
    all_knots, all_values = list(linear.knots), list(linear.values)
    for at, (knots, values) in enumerate(zip(linear.knots, linear.values, strict=True)):
        for side in (-1, 1) if len(knots) > 1 else ():
            ordered = slice(None, None, side)
            own, edge = all_knots[at][ordered], inside.knots[at][ordered][-1]
            beyond = trend.knots[at][ordered]
            # What was never negative needs no knots there.
            is_beyond = (side * beyond > side * edge) & ((beyond >= 0) | (inside.knots[at][0] < 0))
            further = np.append(edge, beyond[is_beyond])
            rises = np.diff(_interpolated(further, trend.knots[at], trend.values[at]), axis=0)
            rises = np.where(side * directions[at] * rises < 0, 0, rises)
            heights = np.cumsum([np.zeros_like(values[0]), *rises], axis=0) + values[:-1][ordered][-1]
            kept = _needed_knots(side * further, heights, np.append(_FIXED, np.ones(len(rises))), price)
            if len(kept) > 1:
                new = kept[int(edge == own[-1]) :]
                all_knots[at] = np.append(own, further[new])[ordered]
                curve = np.concatenate([all_values[at][:-1][ordered], heights[new]])[ordered]
                all_values[at] = np.concatenate([curve, values[-1:]])
    return replace(linear, knots=all_knots, values=all_values)


def _round_knots(column: Column, knots: np.ndarray) -> np.ndarray:
    if len(knots) < 2:
        return knots
    gaps = np.pad(np.diff(knots), 1, "edge")
    slacks = _KNOT_SLACK * np.minimum(gaps[:-1], gaps[1:])
    ranges = zip(knots - slacks, knots + slacks, strict=True)
    return np.array([roundest(low, high, column.kind) for low, high in ranges])


def _interpolated(points: np.ndarray, knots: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.apply_along_axis(lambda own: np.interp(points, knots, own), 0, values[:-1])


def _needed_knots(
    knots: np.ndarray, values: np.ndarray, masses: np.ndarray, price: float, *, keeps_ends: bool = False
) -> list[int]:
    """Drop the knot that is missed least, for as long as that is cheap."""
    outputs = _by_entry(values).T

    def error(kept: list[int]) -> float:
        return sum(masses @ (np.interp(knots, knots[kept], own[kept]) - own) ** 2 for own in outputs)

    kept = list(range(len(knots)))
    while len(kept) > 1 + keeps_ends:
        places = range(keeps_ends, len(kept) - keeps_ends)
        fewer = min((kept[:at] + kept[at + 1 :] for at in places), key=error)
        if error(fewer) - error(kept) > price:
            break
        kept = fewer
    return kept


def _entries(column: Column, raw: pd.Series, knots: np.ndarray) -> sparse.csr_array:
    """Each row's weight on each value of the column's table. A number is shared between two knots."""
    if column.kind == "category":
        places, n_values = column.all_levels.slots(raw).astype(float), len(column.all_levels.levels) + 1
    else:
        numbers, n_values = column.values(raw), len(knots) + 1
        places = np.where(np.isnan(numbers), len(knots), np.interp(numbers, knots, np.arange(len(knots))))
    fractions, lower = np.modf(places)
    weights = np.column_stack([1 - fractions, fractions]).ravel()
    touched = np.column_stack([lower, np.ceil(places)]).astype(np.int32).ravel()
    starts = np.arange(0, len(weights) + 1, 2, dtype=np.int32)
    return sparse.csr_array((weights, touched, starts), (len(raw), n_values))


def _ties(is_free: np.ndarray) -> sparse.csr_array:
    """From terms to values. Those that are not free share the last term, if there is any."""
    n_terms = is_free.sum()
    if not n_terms:
        return sparse.csr_array((len(is_free), 0))
    terms = np.where(is_free, np.cumsum(is_free), n_terms) - 1
    return sparse.csr_array((np.ones(len(terms)), terms, np.arange(len(terms) + 1)), (len(terms), n_terms))


def _rises(n_knots: int) -> sparse.csr_array:
    """From the first knot's value, each rise after it and the value for missing, to the values."""
    basis = np.tri(n_knots + 1)
    basis[-1, :-1] = 0
    return sparse.csr_array(basis)


def _by_entry(values: np.ndarray) -> np.ndarray:
    return values if values.ndim == 2 else values[:, None]


def _squares(differences: np.ndarray) -> np.ndarray:
    return np.square(_by_entry(differences)).sum(axis=1)
