"""What a search is given."""

import math
from copy import copy
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from shiftprune.proxies import Sees, View
from shiftprune.proxies.views import VIEWS
from shiftprune.runtime.errors import InputError
from shiftprune.study.objectives import Objectives, most_revealing
from shiftprune.targets import Kind

# Half a gigabyte of floats.
_MOST_PREDICTIONS = 2**27
# How much of the study's proxy a search depends on.
Reads = Literal["proxy", "rows", "nothing"]


class SearchProblem:
    """Choose at most `size` of a pool's `n_members`. A function from `register_search` is given one.

    Methods that take `view` read the rows of that view, by default the one of the study's proxy. A view
    with more than 2**27 predictions is sampled.

    Attributes:
        kind: "binary", "multiclass" or "regression".
        size: The most distinct members to choose.
        n_members: The size of the pool.
        rng: A NumPy generator, made from the study's seed.
        sees: What has been read so far: "source", "target_features" or "target_labels".
    """

    kind: Kind
    size: int
    n_members: int
    rng: np.random.Generator
    sees: Sees

    def __init__(self, objectives: Objectives, size: int, seed: int, reads: Reads = "proxy") -> None:
        self.size, self.n_members, self.rng = size, objectives.n_members, np.random.default_rng(seed)
        self.sees = "source" if reads == "nothing" else objectives.sees
        self._objectives, self._reads = objectives, reads
        self._target = objectives.pool_views.target
        self.kind = self._target.kind

    def score(self, ensembles: ArrayLike) -> np.ndarray:
        """The proxy for member indices shaped (ensembles, members), turned so that higher is better.

        It is -inf where the proxy is undefined. Score many ensembles in one call: that is much faster.
        """
        if self._reads != "proxy":
            raise InputError(f"This search calls score, so register it without reads={self._reads!r}.")
        gains = self._objectives.signs[0] * self._objectives.scorers[0](ensembles)
        return np.where(np.isfinite(gains), gains, -np.inf)

    def has_view(self, view: str) -> bool:
        """Whether the data allows this view, such as "target" for the unlabelled shifted rows."""
        return self._objectives.pool_views.unmet_need(VIEWS[view]) is None

    def predictions(self, view: str | None = None) -> np.ndarray:
        """Each member's probability or number, shaped (members, rows) or (members, rows, classes)."""
        return self._view(view).member_predictions()

    def labels(self, view: str | None = None) -> np.ndarray:
        """What a perfect member would predict, shaped like one member's `predictions`."""
        if not VIEWS[self._name(view)].has_labels:
            raise InputError("The target rows have no labels. Use a proxy on the oob or validation view.")
        rows = self._view(view)
        self.sees = most_revealing(self.sees, VIEWS[self._name(view)].sees)
        # A view holds classes as their positions, and numbers on the members' scale.
        labels = (
            self._target.encode(rows.labels) if self._target.shape else self._target.in_units(rows.labels)
        )
        return labels.astype(np.float32)

    def weights(self, view: str | None = None) -> np.ndarray:
        """Each row's weight, with a mean of 1."""
        rows = self._view(view)
        return np.ones(rows.n_rows) if rows.weights is None else rows.weights.copy()

    def domains(self, view: str | None = None) -> np.ndarray | None:
        """Each row's value in the domain column, or None if these rows have none."""
        return copy(self._view(view).domains)

    def times(self, view: str | None = None) -> np.ndarray | None:
        """Each row's time, with dates as days since 1970, or None if these rows have none."""
        return copy(self._view(view).times)

    def _name(self, view: str | None) -> str:
        if view is None and self._reads == "nothing":
            raise InputError("This search is registered to read nothing of the proxy, so name the view.")
        return view or self._objectives.first_view

    def _view(self, view: str | None) -> View:
        name = self._name(view)
        if VIEWS[name].sees != "source":
            self.sees = most_revealing(self.sees, "target_features")
        most_rows = _MOST_PREDICTIONS // (self.n_members * math.prod(self._target.shape))
        return self._objectives.pool_views.view(name, max(1, most_rows))
