"""The arrays behind a screening: enough to rank its proxies, to fit pairs and to average it with others."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from shiftprune.screening.criteria import CRITERIA, SPEARMAN


@dataclass(frozen=True, eq=False)
class Scores:
    """Every array's last axis runs over the proxies, which are in the order of their names."""

    names: np.ndarray
    natural_directions: np.ndarray  # indices into DIRECTIONS
    choosing: np.ndarray  # (DIRECTIONS, CRITERIA, proxies)
    held_out: np.ndarray  # (DIRECTIONS, CRITERIA, proxies)
    shuffled: np.ndarray  # (shuffles, DIRECTIONS, CRITERIA, proxies), on the choosing half

    @staticmethod
    def join(parts: "Sequence[Scores]") -> "Scores":
        """The scores of all the proxies of `parts`."""
        arrays = {key: np.concatenate([vars(part)[key] for part in parts], axis=-1) for key in vars(parts[0])}
        return Scores(**arrays).of(np.sort(arrays["names"]))

    @staticmethod
    def average(parts: "Sequence[Scores]") -> "Scores":
        """The mean scores of the proxies that all of `parts` have."""
        shared = [part.of(common([part.names for part in parts])) for part in parts]
        keys = ("choosing", "held_out", "shuffled")
        means = (np.mean([vars(part)[key] for part in shared], axis=0) for key in keys)
        return Scores(shared[0].names, shared[0].natural_directions, *means)

    def of(self, names: np.ndarray) -> "Scores":
        order = np.argsort(self.names)
        positions = order[np.searchsorted(self.names, names, sorter=order)]
        return Scores(*(array[..., positions] for array in vars(self).values()))

    def rank(self, by: str = "spearman") -> tuple[np.ndarray, np.ndarray]:
        """The usable proxies' positions, best first on the choosing half, and each one's direction."""
        criterion = CRITERIA.index(by)
        scores, tie_breaks = self.choosing[:, criterion], self.choosing[:, SPEARMAN]
        # Precision takes few values, so ties are common. Spearman settles them.
        directions = np.where(
            scores[0] == scores[1], tie_breaks[1] > tie_breaks[0], scores[1] > scores[0]
        ).astype(int)
        everyone = np.arange(len(self.names))
        order = np.lexsort((-tie_breaks[directions, everyone], -scores[directions, everyone]))
        order = order[self.usable[order]]
        return order, directions[order]

    @property
    def usable(self) -> np.ndarray:
        return np.isfinite(self.choosing[0, SPEARMAN] + self.held_out[0, SPEARMAN])


def common(name_lists: Sequence[np.ndarray]) -> np.ndarray:
    return reduce(np.intersect1d, name_lists)
