"""Rules that promise to explain what a fit leaves: nodes of the pool, and chosen rules with one edit.

A promise is a quick estimate of the gain. It only decides which rules get an exact look.
"""

from collections.abc import Iterator

import numpy as np

from shiftprune.finishing.rules.candidates import MOST_CONDITIONS, Candidates, packed
from shiftprune.finishing.rules.shortlist import Rule, Shortlist, n_set, rows_of, shared_counts

_PLANES = 4
_MOST_OUTPUTS = 3
_MOST_CONDITIONS_TRIED = 1000
_EDITS_FROM_A_STEM = 2


class Residuals:
    """A fit's errors in a few bits for each row, so that their sum over a rule is a few counts of bits."""

    def __init__(self, errors: np.ndarray, rng: np.random.Generator) -> None:
        if errors.shape[1] > _MOST_OUTPUTS:
            errors = errors @ np.linalg.eigh(errors.T @ errors)[1][:, -_MOST_OUTPUTS:]
        self._lows, self._steps = (
            errors.min(axis=0),
            np.maximum(np.ptp(errors, axis=0), 1e-30) / (2**_PLANES - 1),
        )
        # Rounding up or down at random leaves every sum unbiased.
        levels = ((errors - self._lows) / self._steps + rng.random(errors.shape)).clip(0, 2**_PLANES - 1)
        flags = levels.T.astype(np.uint8)[:, None] >> np.arange(_PLANES, dtype=np.uint8)[:, None] & 1
        self._planes = packed(flags.reshape(-1, len(errors)))

    def squared_sums(
        self, within: np.ndarray, bits: np.ndarray, signs: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Over the rows of each of `bits` that are also `within`: the errors' sum, squared, and the count.

        A sum that goes against its one of `signs` counts as 0.
        """
        counts = shared_counts(np.vstack([within, within & self._planes]), bits)
        levels = 2.0 ** np.arange(_PLANES) @ counts[1:].reshape(-1, _PLANES, len(bits))
        sums = self._steps[:, None] * levels + self._lows[:, None] * counts[0]
        return np.square(sums).sum(axis=0) * (signs * sums[0] >= 0), counts[0]


class Proposals:
    """`origins` holds, for each rule that was proposed, the tree that it descends from."""

    def __init__(self, candidates: Candidates, shortlist: Shortlist) -> None:
        self._candidates, self._shortlist, self.origins = candidates, shortlist, dict[Rule, int]()
        self._bits, self._penalty = shortlist.problem.bits, shortlist.problem.penalty
        self._signs = shortlist.problem.signs
        self._node_signs = self._signs[candidates.nodes].sum(axis=1)
        self._nodes = list(map(tuple, candidates.nodes.tolist()))
        self._node_bits, self._usable = rows_of(self._nodes, self._bits), dict[Rule, Rule]()

    def nodes(self, residuals: Residuals) -> Iterator[Rule]:
        """The most promising first."""
        squares, counts = residuals.squared_sums(self._bits[0], self._node_bits, self._node_signs)
        for at in np.argsort(-squares / (self._spread(counts) + self._penalty), kind="stable"):
            yield from self._checked(self._nodes[at], self._candidates.origins[at])

    def edits(self, residuals: Residuals, rules: list[Rule]) -> Iterator[Rule]:
        """The rules with one condition added or replaced, the most promising first."""
        tried, found = self._bits[:_MOST_CONDITIONS_TRIED], []
        for rule in rules:
            stems = [rule, *(rule[:at] + rule[at + 1 :] for at in range(len(rule)))]
            stem_bits = rows_of(stems, self._bits)
            shared = shared_counts(stem_bits[:1], tried)[0]
            for stem, within in zip(stems, stem_bits, strict=True):
                if len(stem) == MOST_CONDITIONS:
                    continue
                sign, signs = self._signs[list(stem)].sum(), self._signs[: len(tried)]
                squares, counts = residuals.squared_sums(within, tried, sign + signs)
                squares[sign * signs < 0] = 0
                # The rule itself is in the fit, so only the rows on which an edit differs from it are new.
                promises = squares / (
                    np.minimum(self._spread(counts), counts + shared[0] - 2 * shared) + self._penalty
                )
                best = np.argsort(-promises, kind="stable")[:_EDITS_FROM_A_STEM].tolist()
                found += [(-promises[at], (*stem, at), rule) for at in best]
        for _, edited, rule in sorted(found):
            yield from self._checked(edited, self.origins[rule])

    def shortened(self, rules: list[Rule]) -> Iterator[Rule]:
        for rule in rules:
            for at in range(len(rule)):
                yield from self._checked(rule[:at] + rule[at + 1 :], self.origins[rule])

    def _spread(self, counts: np.ndarray) -> np.ndarray:
        return counts * (1 - counts / n_set(self._bits[0]))

    def _checked(self, rule: Rule, origin: int) -> Iterator[Rule]:
        if rule not in self._usable:
            self._usable[rule] = self._shortlist.usable(rule)
        if usable := self._usable[rule]:
            self.origins.setdefault(usable, origin)
            yield usable
