"""A choice of rules with its joint least-squares fit, and the exact worth of each step away from it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from shiftprune.finishing.rules.shortlist import Shortlist

_LEAST_SQUARE = 1e-6


@dataclass(frozen=True, eq=False)
class Subset:
    """Adding or removing a rule is an update of rank one, as in stepwise regression.

    Attributes:
        chosen: Positions in the shortlist.
        price: What each condition adds to the `cost`, so that one that explains little is left out.
        inverse: Of the chosen rules' Gram matrix.
        loadings: Each rule of the shortlist regressed on the chosen ones, shaped (chosen, shortlist).
        squares, sums: As in the shortlist, for the part of each rule that the chosen ones do not explain.
        error: The sum of squared errors, with ridge regression's penalty.
    """

    shortlist: Shortlist
    chosen: list[int]
    price: float
    inverse: np.ndarray
    loadings: np.ndarray
    effects: np.ndarray
    squares: np.ndarray
    sums: np.ndarray
    error: float

    @classmethod
    def of(cls, shortlist: Shortlist, chosen: Sequence[int], price: float) -> Self:
        chosen, gram = list(chosen), shortlist.gram(chosen)
        inverse = np.linalg.inv(gram[:, chosen])
        loadings, effects = inverse @ gram, inverse @ shortlist.sums[chosen]
        squares, sums = shortlist.squares - (gram * loadings).sum(axis=0), shortlist.sums - gram.T @ effects
        error = np.square(shortlist.problem.errors).sum() - np.vdot(effects, shortlist.sums[chosen])
        return cls(shortlist, chosen, price, inverse, loadings, effects, squares, sums, float(error))

    def __len__(self) -> int:
        return len(self.chosen)

    @property
    def cost(self) -> float:
        return self.error + self.price * self.shortlist.lengths[self.chosen].sum()

    def gains(self, without: int | None = None) -> np.ndarray:
        """How much each rule would lower the cost, if it were added or took the place `without`."""
        squares, sums, loss = self.squares, self.sums, 0.0
        if without is not None:
            squares, sums, loss = self._if_removed(without)
            loss -= self.price * self.shortlist.lengths[self.chosen[without]]
        gains = np.einsum("ij,ij->i", sums, sums) / np.maximum(squares, _LEAST_SQUARE)
        gains -= self.price * self.shortlist.lengths + loss
        gains[self.shortlist.signs * sums[:, 0] < 0] = gains[self.chosen] = -np.inf
        return gains

    def adding(self, rule: int) -> Self:
        gram, square = self.shortlist.gram([rule])[0], max(self.squares[rule], _LEAST_SQUARE)
        loading, effect = (gram - gram[self.chosen] @ self.loadings) / square, self.sums[rule] / square
        # The new rule's own part: the rule less what the chosen ones explain of it.
        own = np.append(-self.loadings[:, rule], 1)
        inverse, loadings, effects = (
            np.outer(own, own / square),
            np.outer(own, loading),
            np.outer(own, effect),
        )
        inverse[:-1, :-1] += self.inverse
        loadings[:-1] += self.loadings
        effects[:-1] += self.effects
        return replace(
            self,
            chosen=[*self.chosen, rule],
            inverse=inverse,
            loadings=loadings,
            effects=effects,
            squares=self.squares - square * loading**2,
            sums=self.sums - np.outer(square * loading, effect),
            error=self.error - square * effect @ effect,
        )

    def removing(self, place: int) -> Self:
        others = np.arange(len(self)) != place
        shares = self.inverse[others, place] / self.inverse[place, place]
        inverse, loadings, effects = (
            each[others] - np.outer(shares, each[place])
            for each in (self.inverse, self.loadings, self.effects)
        )
        squares, sums, loss = self._if_removed(place)
        chosen = self.chosen[:place] + self.chosen[place + 1 :]
        return type(self)(
            self.shortlist,
            chosen,
            self.price,
            inverse[:, others],
            loadings,
            effects,
            squares,
            sums,
            self.error + loss,
        )

    def within_bounds(self) -> Self:
        """Without the rules whose effects others have turned against their signs."""
        subset = self
        while (margins := subset.shortlist.signs[subset.chosen] * subset.effects[:, 0]).min(initial=0) < 0:
            subset = subset.removing(int((margins / np.sqrt(subset.inverse.diagonal())).argmin()))
        return subset

    def grown(self, size: int) -> Self:
        """Add the best rule again and again: orthogonal least squares."""
        subset = self
        # A bound can throw out as many rules as are added.
        for _ in range(2 * (size - len(self))):
            if len(subset) == size or not (gains := subset.gains()).max(initial=0) > 0:
                break
            subset = subset.adding(int(gains.argmax())).within_bounds()
        return subset

    def shrunk(self, size: int) -> Self:
        """Remove the rule that is missed least, again and again."""
        subset = self.within_bounds()
        while len(subset) > size:
            losses = np.square(subset.effects).sum(axis=1) / subset.inverse.diagonal()
            savings = subset.price * subset.shortlist.lengths[subset.chosen]
            subset = subset.removing(int((losses - savings).argmin())).within_bounds()
        return subset

    def swapped(self) -> Self:
        """Offer each rule's place, once, to the best rule outside."""
        subset = self
        for rule in self.chosen:
            if rule in subset.chosen:
                gains = subset.gains(place := subset.chosen.index(rule))
                if gains.max() > self.price / 10:
                    changed = subset.removing(place).adding(int(gains.argmax()))
                    subset = min(subset, changed.within_bounds().grown(len(self)), key=lambda each: each.cost)
        return subset

    def _if_removed(self, place: int) -> tuple[np.ndarray, np.ndarray, float]:
        """The `squares`, the `sums` and the rise of the `error`."""
        loading, effect, square = self.loadings[place], self.effects[place], 1 / self.inverse[place, place]
        sums = self.sums + loading[:, None] * (square * effect)
        return self.squares + square * loading**2, sums, square * effect @ effect
