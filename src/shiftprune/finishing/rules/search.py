"""Choose rules: greedy steps among the pool's nodes, then swaps and edits, then evolution."""

from collections.abc import Iterator
from itertools import islice
from random import Random
from typing import NamedTuple

import numpy as np

from shiftprune.finishing.rules.candidates import Candidates
from shiftprune.finishing.rules.evolution import evolve
from shiftprune.finishing.rules.proposals import Proposals, Residuals
from shiftprune.finishing.rules.shortlist import Problem, Rule, Shortlist
from shiftprune.finishing.rules.subset import Subset
from shiftprune.runtime.progress import Advance

# Every search passes through these sizes, so a smaller one is the start of a larger one.
_SIZES = (5, 10, 15, 20, 25, 35, 50, 70, 100, 125, 150, 200, 250, 300, 400, 500, 600, 700, 850, 1000)
_NODES_A_ROUND, _EDITS_A_ROUND, _SPARE_RULES = 150, 150, 500
_RULES_EDITED_A_ROUND = 40
# A condition must explain this share of the error that is left, divided by the number of rules.
_PRICE = 0.02


class Effort(NamedTuple):
    """The steps after the greedy ones, which a benchmark can leave out."""

    swaps: bool = True
    edits: bool = True
    generations: int = 8


class RuleSearch:
    def __init__(self, candidates: Candidates, problem: Problem, effort: Effort) -> None:
        self._shortlist, self._effort = Shortlist(problem), effort
        self._proposals, self._rng = Proposals(candidates, self._shortlist), np.random.default_rng(0)
        self._subset, self._size = Subset.of(self._shortlist, [], 0), 0

    def grow(self, size: int, advance: Advance) -> None:
        """To at most `size` rules: fewer, if no further one explains anything."""
        for step in sorted(each for each in {*_SIZES, size} if self._size < each <= size):
            # The second round has proposals for what the first one left.
            for goal in ((self._size + step + 1) // 2, step, step)[: 2 + self._effort.swaps]:
                self._subset = self._renewed(goal).grown(goal)
                if self._effort.swaps:
                    self._subset = self._subset.swapped()
            advance(step - self._size)
            self._size = step

    def evolve(self) -> None:
        self._subset = evolve(self._subset, self._size, self._effort.generations, Random(0))

    @property
    def rules(self) -> dict[Rule, int]:
        """The chosen ones, each with the tree that it descends from."""
        rules = [self._shortlist.rules[at] for at in self._subset.chosen]
        return {rule: self._proposals.origins[rule] for rule in rules}

    def _renewed(self, size: int) -> Subset:
        """The same choice, on a shortlist whose least useful rules have made way for new proposals."""
        subset, shortlist, proposals = self._subset, self._shortlist, self._proposals
        worth = np.max([subset.gains(), *map(subset.gains, range(len(subset)))], axis=0)
        spare = np.argsort(-worth, kind="stable")[: min(_SPARE_RULES, np.isfinite(worth).sum())]
        known = set(shortlist.rules)

        def new(rules: Iterator[Rule], count: int) -> list[Rule]:
            return list(islice((rule for rule in rules if rule not in known), count))

        residuals = Residuals(shortlist.residuals(subset.chosen, subset.effects), self._rng)
        added = new(proposals.nodes(residuals), _NODES_A_ROUND)
        if self._effort.edits:
            edited = [
                shortlist.rules[at] for at in self._rng.permutation(subset.chosen)[:_RULES_EDITED_A_ROUND]
            ]
            added += [*proposals.shortened(edited), *new(proposals.edits(residuals, edited), _EDITS_A_ROUND)]
        shortlist.renew([*subset.chosen, *spare.tolist()], added)
        price = max(_PRICE * subset.error / size, shortlist.problem.least_price)
        return Subset.of(shortlist, range(len(subset)), price)
