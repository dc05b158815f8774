"""A term for each rule of a model."""

import numpy as np
from scipy import sparse

from shiftprune.finishing.ridge import SparseTerms
from shiftprune.pool.trees import Trees
from shiftprune.pool.trees.paths import Rulebook


class RuleTerms(SparseTerms):
    """Stands in for `NodeTerms` where no other node than a rule's last may get a value."""

    def __init__(self, trees: Trees, rulebook: Rulebook, leaves: np.ndarray) -> None:
        self._trees, self._rulebook = trees, rulebook
        super().__init__(sparse.csr_array(rulebook.positions(trees) == leaves.T, dtype=float))

    def values(self, terms: np.ndarray) -> np.ndarray:
        return self._rulebook.with_effects(self._trees, terms).values
