"""The rules under consideration, and the inner products that least squares needs of them.

A rule is one bit for each row, so an inner product is a count of bits. Rows are drawn in proportion to their
weights beforehand, and here count alike.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from shiftprune.runtime.kernel import borrowing_kernel

# Ascending positions among the candidates' conditions.
Rule = tuple[int, ...]

_RULES_AT_ONCE = 128
# A rule must hold for this many training rows, or in a small table for this share of them.
_FEWEST_ROWS, _LEAST_SHARE = 20, 0.02


class Problem(NamedTuple):
    """What a search for rules is given.

    Attributes:
        bits, training_bits: Each condition on the rows that are fitted, and on real training rows.
        signs: For each condition, the sign that it demands of a rule's effect, or 0.
        curves: Orthonormal columns that span the linear part, which is refitted along with any rules.
        errors: What the linear part leaves unexplained, shaped (rows, outputs).
        penalty: Ridge regression's, in rows.
        least_price: The squared error that a condition must explain, however little is left.
        plainer: For some conditions, a plainer one to take their place where that changes no training row.
    """

    bits: np.ndarray
    training_bits: np.ndarray
    signs: np.ndarray
    curves: np.ndarray
    errors: np.ndarray
    penalty: float
    least_price: float = 0.0
    plainer: Mapping[int, int] = {}


class Shortlist:
    """`sums` holds each rule's product with the errors, and `squares` that with itself."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.rules = problem, list[Rule]()
        self._dense = np.hstack([problem.curves, problem.errors], dtype=np.float32)
        self.bits, self._products = problem.bits[:0], np.zeros((0, self._dense.shape[1]))
        self._fewest_rows = max(1, min(_FEWEST_ROWS, _LEAST_SHARE * n_set(problem.training_bits[0])))
        self.renew([], [])

    def renew(self, kept: Sequence[int], added: Iterable[Rule]) -> None:
        """Keep the rules at these positions, in this order, and add the others."""
        rules = [self.rules[at] for at in kept]
        self.rules = list(dict.fromkeys([*rules, *added]))
        bits = rows_of(self.rules[len(rules) :], self.problem.bits)
        products = [
            self._unpacked(bits[start : start + _RULES_AT_ONCE]) @ self._dense
            for start in range(0, len(bits), _RULES_AT_ONCE)
        ]
        self.bits = np.concatenate([self.bits[list(kept)], bits])
        self._products = np.concatenate([self._products[list(kept)], *products])
        self._on_curves, self.sums = map(np.copy, np.hsplit(self._products, [self.problem.curves.shape[1]]))
        self.squares = n_set(self.bits) - np.square(self._on_curves).sum(axis=1) + self.problem.penalty
        self.signs = np.sign([self.problem.signs[list(rule)].sum() for rule in self.rules])
        self.lengths = np.array([len(rule) for rule in self.rules])
        self._gram_rows: dict[int, np.ndarray] = {}

    def usable(self, rule: Iterable[int]) -> Rule:
        """Without conditions that change no training row. Empty if it is too rare, or needs both signs."""
        kept, bits = sorted(set(rule) - {0}), self.problem.training_bits
        rows = np.bitwise_and.reduce(bits[[0, *kept]])
        if n_set(rows) < self._fewest_rows:
            return ()
        for condition in kept[::-1]:
            others = [each for each in kept if each != condition]
            if np.array_equal(np.bitwise_and.reduce(bits[[0, *others]]), rows):
                kept = others
            elif (plain := self.problem.plainer.get(condition)) and np.array_equal(
                np.bitwise_and.reduce(bits[[plain, *others]]), rows
            ):
                kept = sorted([plain, *others])
        return () if {-1, 1} <= set(self.problem.signs[kept].tolist()) else tuple(kept)

    def gram(self, chosen: Sequence[int]) -> np.ndarray:
        """The products of these rules with every rule, once the curves have explained what they can."""
        if new := [at for at in chosen if at not in self._gram_rows]:
            rows = shared_counts(self.bits[new], self.bits) - self._on_curves[new] @ self._on_curves.T
            rows[np.arange(len(new)), new] += self.problem.penalty
            self._gram_rows.update(zip(new, rows, strict=True))
        return np.array([self._gram_rows[at] for at in chosen]).reshape(len(chosen), len(self.rules))

    def residuals(self, chosen: list[int], effects: np.ndarray) -> np.ndarray:
        """The errors that are left once these rules have these effects, and the curves are refitted."""
        fitted = self._unpacked(self.bits[chosen]).T @ effects.astype(np.float32)
        overlap = (self._on_curves[chosen].T @ effects).astype(np.float32)
        return self.problem.errors - fitted + self.problem.curves @ overlap

    def _unpacked(self, bits: np.ndarray) -> np.ndarray:
        return unpacked(bits, len(self._dense)).astype(np.float32)


def rows_of(rules: Sequence[Rule], bits: np.ndarray) -> np.ndarray:
    """The bits of rules, given those of the conditions."""
    rows = np.empty((len(rules), bits.shape[1]), np.uint64)
    for own, rule in zip(rows, rules, strict=True):
        np.bitwise_and.reduce(bits[[0, *rule]], out=own)
    return rows


def unpacked(bits: np.ndarray, n_rows: int) -> np.ndarray:
    return np.unpackbits(bits.view(np.uint8), axis=-1, count=n_rows)


def n_set(bits: np.ndarray) -> np.ndarray:
    return np.bitwise_count(bits).sum(axis=-1, dtype=np.int64)


def shared_counts(few: np.ndarray, many: np.ndarray) -> np.ndarray:
    """For each pair of bit sets, the number of rows that are in both."""
    counts = np.empty((len(few), len(many)))
    _count_shared(few, many, counts)
    return counts


@borrowing_kernel
def _count_shared(few: np.ndarray, many: np.ndarray, counts: np.ndarray) -> None:
    pairs, fours, eights = (
        np.uint64(0x5555555555555555),
        np.uint64(0x3333333333333333),
        np.uint64(0x0F0F0F0F0F0F0F0F),
    )
    one, two, four, octets, top = (
        np.uint64(1),
        np.uint64(2),
        np.uint64(4),
        np.uint64(0x0101010101010101),
        np.uint64(56),
    )
    # A few of the first kind stay in the fastest cache while all of the second pass by.
    for start in range(0, len(few), 8):
        for second in range(len(many)):
            for first in range(start, min(start + 8, len(few))):
                total, a, b = np.uint64(0), few[first], many[second]
                for word in range(len(a)):
                    # The compiler knows this idiom, and emits the processor's own instruction for it.
                    x = a[word] & b[word]
                    x -= (x >> one) & pairs
                    x = (x & fours) + ((x >> two) & fours)
                    total += (((x + (x >> four)) & eights) * octets) >> top
                counts[first, second] = total
