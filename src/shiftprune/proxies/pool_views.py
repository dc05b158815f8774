"""All that selection may know about a pool: its predictions on each view, and the slices of each."""

from __future__ import annotations

import functools
import logging
import math
import warnings
import weakref
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from shiftprune.pool import Pool, StoredPool, check_same_training
from shiftprune.pool.foreign.stored import in_one_order
from shiftprune.proxies.geometry import Geometry
from shiftprune.proxies.metrics import Metric
from shiftprune.proxies.slices import Slice, SliceInputs
from shiftprune.proxies.stored import stored_view
from shiftprune.proxies.views import VIEWS, View, ViewRecipe
from shiftprune.proxies.views.importance import FITTED_ROWS, importance_weights
from shiftprune.proxies.views.rows import count_rows, sample_rows, spread_positions
from shiftprune.runtime.autologging import without_autologging
from shiftprune.runtime.errors import InputError, ShiftPruneWarning
from shiftprune.runtime.memory import memory_budget, require_memory
from shiftprune.runtime.progress import progress
from shiftprune.targets import Target
from shiftprune.task.task import Task

# The most rows of any view in a search.
MOST_ROWS = 100_000
_FEWEST_ROWS_AFTER_CUT = 1000
_VIEW_SHARE_OF_BUDGET, _CACHE_SHARE_OF_BUDGET = 0.25, 0.4
_LOW_EFFECTIVE_SHARE = 0.05

logger = logging.getLogger(__name__)


class PoolViews(ABC):
    """A pool's predictions on each view. They depend on the pool and the task, and on no seed."""

    n_members: int
    target: Target

    @staticmethod
    def of(pool: Pool, task: Task) -> PoolViews:
        """Views that are computed on demand, and shared between calls for as long as `pool` lives."""
        check_same_training(pool, task)
        return _ComputedViews(pool, task.without_tests())

    @staticmethod
    def from_predictions(
        probabilities: ArrayLike,
        labels: ArrayLike,
        ood_probabilities: ArrayLike | None = None,
        ood_labels: ArrayLike | None = None,
        task: str | None = None,
    ) -> PoolViews:
        """Stored probabilities shaped (rows, members), which become the `validation` view."""
        given, _ = in_one_order({"the rows": probabilities, "the shifted rows": ood_probabilities})
        probabilities, ood_probabilities = given.values()
        views = {"validation": stored_view(probabilities, labels, task=task)}
        if ood_probabilities is not None or ood_labels is not None:
            views["ood_validation"] = stored_view(ood_probabilities, ood_labels, like=views["validation"])
        return _StoredViews(views)

    @abstractmethod
    def unmet_need(self, part: ViewRecipe | Metric | Slice) -> str | None:
        """What is missing for this view, metric or slice, with the remedy."""

    def view(self, name: str, most_rows: int | None = None) -> View:
        """The view `name`, on a fixed sample of its rows if it has more than `most_rows`."""
        if need := self.unmet_need(VIEWS[name]):
            raise InputError(f"The view {name} needs {need}.")
        return self._view(VIEWS[name], most_rows)

    @abstractmethod
    def assignments(
        self, source: str, slices: Sequence[Slice | None], most_rows: int | None = None
    ) -> list[np.ndarray | None]:
        """Each row's group in each slice, cut from the plain view `source`. `None` stays `None`."""

    @abstractmethod
    def _view(self, recipe: ViewRecipe, most_rows: int | None) -> View: ...


@dataclass
class _Cache:
    """What is kept for one pool. It must not refer to the pool, or the pool would never be freed."""

    views: dict[tuple[str, ViewRecipe, int], View] = field(default_factory=dict)
    row_values: dict[tuple[str, str, int, Any], np.ndarray] = field(default_factory=dict)

    def make_room(self, n_bytes: int) -> None:
        limit = _CACHE_SHARE_OF_BUDGET * memory_budget() - n_bytes
        while self.views and sum(view.predictions.nbytes for view in self.views.values()) > limit:
            del self.views[next(iter(self.views))]


_caches: dict[int, _Cache] = {}


class _ComputedViews(PoolViews):
    def __init__(self, pool: Pool, task: Task) -> None:
        self._pool, self._task, self.n_members, self.target = pool, task, len(pool), task.outcome
        self._bytes_a_row = len(pool) * math.prod(task.outcome.shape)
        if id(pool) not in _caches:
            _caches[id(pool)] = _Cache()
            weakref.finalize(pool, _caches.pop, id(pool))
        self._cache = _caches[id(pool)]
        self._rows = functools.partial(sample_rows, task)
        self._geometry = functools.cache(lambda: Geometry(task))

    def __reduce__(self) -> tuple[Any, ...]:
        return _ComputedViews, (self._pool, self._task)

    def unmet_need(self, part: ViewRecipe | Metric | Slice) -> str | None:
        if isinstance(part, ViewRecipe) and part.source == "oob" and not self._pool.knows_bags:
            return "each member's fitted rows, which this pool does not know. Use the validation view"
        need = part.unmet_need(self._task)
        if not need and isinstance(part, ViewRecipe) and isinstance(self._pool, StoredPool):
            return self._pool.unmet_need(self._task, part.source, is_perturbed=part.perturb is not None)
        return need

    def assignments(
        self, source: str, slices: Sequence[Slice | None], most_rows: int | None = None
    ) -> list[np.ndarray | None]:
        n_rows = self._n_rows(source, most_rows)
        inputs = SliceInputs(
            self._predict(VIEWS[source], n_rows), lambda: self._rows(source, n_rows), self._geometry
        )
        return [
            self._per_row(source, n_rows, cut, functools.partial(_assign, cut, inputs)) if cut else None
            for cut in slices
        ]

    def _view(self, recipe: ViewRecipe, most_rows: int | None) -> View:
        source, n_rows = recipe.source, self._n_rows(recipe.source, most_rows)
        view = self._predict(VIEWS[source], n_rows)
        if recipe.weighted:
            weights = self._per_row(source, n_rows, recipe, lambda: self._weigh(view, source))
            return replace(view, weights=weights)
        if recipe.perturb:
            return replace(self._predict(recipe, n_rows), unperturbed=view.predictions)
        return view

    def _n_rows(self, source: str, most_rows: int | None) -> int:
        wanted = min(count_rows(self._task, source), most_rows or MOST_ROWS)
        fewest = min(wanted, _FEWEST_ROWS_AFTER_CUT)
        purpose = f"Scoring {self.n_members:,} members on {fewest:,} rows"
        require_memory(fewest * self._bytes_a_row / _VIEW_SHARE_OF_BUDGET, purpose, "lower `n_trees`")
        return min(wanted, rows_within_budget(self._bytes_a_row))

    def _predict(self, recipe: ViewRecipe, n_rows: int) -> View:
        key = (self._task.fingerprint(), recipe, n_rows)
        view = self._cache.views.pop(key, None)
        if view is None:
            if not recipe.perturb and n_rows < (n_available := count_rows(self._task, recipe.source)):
                logger.info(f"The {recipe.name} view is a sample of {n_rows:,} of its {n_available:,} rows.")
            self._cache.make_room(n_rows * self._bytes_a_row)
            rows = self._rows(recipe.source, n_rows)
            rng = np.random.default_rng(zlib.crc32(recipe.name.encode()))
            frame = recipe.perturb(rows.frame.copy(), self._task, rng) if recipe.perturb else rows.frame
            with progress(f"Predicting the {recipe.name} rows"):
                predictions = rows.predict(self._pool, frame)
            train = self._task.splits["train"]
            shares = np.average(self.target.member_labels(train.labels), 0, train.weights)
            view = View.of(self.target, predictions, rows.labels, shares, self._pool.scale, rows.weights)
            view = replace(view, domains=rows.domains, times=rows.times)
        # Inserted last, so that `make_room` evicts the least recently used view first.
        self._cache.views[key] = view
        return view

    def _per_row(
        self, source: str, n_rows: int, part: object, compute: Callable[[], np.ndarray]
    ) -> np.ndarray:
        key = (self._task.fingerprint(), source, n_rows, part)
        if key not in self._cache.row_values:
            self._cache.row_values[key] = compute()
        return self._cache.row_values[key]

    def _weigh(self, view: View, source: str) -> np.ndarray:
        frames = (self._rows(source, view.n_rows).frame, self._rows("target", FITTED_ROWS).frame)
        weights = importance_weights(*map(self._geometry().points, frames))
        if view.weights is not None:
            weights = weights * view.weights / (weights * view.weights).mean()
        effective = replace(view, weights=weights).effective_rows
        notice = (
            f"The {view.n_rows:,} weighted {source} rows have an effective sample size of {effective:,.0f}."
        )
        logger.info(notice)
        if effective < _LOW_EFFECTIVE_SHARE * view.n_rows:
            remedy = "The populations barely overlap, so an unweighted proxy is safer."
            warnings.warn(f"{notice} {remedy}", ShiftPruneWarning, stacklevel=2)
        return weights


class _StoredViews(PoolViews):
    def __init__(self, views: dict[str, View]) -> None:
        self._views, self.n_members = views, views["validation"].predictions.shape[-2]
        self.target = views["validation"].target

    def unmet_need(self, part: ViewRecipe | Metric | Slice) -> str | None:
        if isinstance(part, Metric) and not part.needs_origins:
            return part.unmet_by(self.target)
        is_stored = isinstance(part, ViewRecipe) and part.name in self._views
        if is_stored or (isinstance(part, Slice) and part.needs == "labels"):
            return None
        return (
            "more than stored predictions. Use a proxy such as validation/brier, or give a pool and its task"
        )

    def assignments(
        self, source: str, slices: Sequence[Slice | None], most_rows: int | None = None
    ) -> list[np.ndarray | None]:
        return [_assign(cut, SliceInputs(self.view(source, most_rows))) if cut else None for cut in slices]

    def _view(self, recipe: ViewRecipe, most_rows: int | None) -> View:
        view = self._views[recipe.name]
        if most_rows is None or view.n_rows <= most_rows:
            return view
        return view.take(spread_positions(view.n_rows, most_rows))


def rows_within_budget(bytes_a_row: int) -> int:
    """The most rows that a view may have before the memory budget makes it a sample."""
    return int(_VIEW_SHARE_OF_BUDGET * memory_budget() / bytes_a_row)


def _assign(cut: Slice, inputs: SliceInputs) -> np.ndarray:
    # threadpoolctl limits only the libraries that are already loaded.
    import sklearn.cluster  # noqa: F401

    with threadpool_limits(1), without_autologging():
        return cut.assign(inputs)
