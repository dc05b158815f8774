"""Greedy selection and swaps for any proxy."""

from weakref import WeakKeyDictionary

import numpy as np

from shiftprune.pool import Pool
from shiftprune.proxies import PoolViews, Scorer, View, as_proxy
from shiftprune.runtime.progress import Advance, progress
from shiftprune.study.newton import NewtonSearch
from shiftprune.study.squared_error import Output, SquaredErrorSearch
from shiftprune.study.tabu import tabu_swaps
from shiftprune.task.task import Task

_FRESH_CANDIDATES = 400
_CARRIED_CANDIDATES = 100
_FAILED_SWAPS_BEFORE_STOPPING = 10
# A closed form picks in one order whatever the seed, so a search's start serves the greedy baseline too.
_GREEDY_ORDERS: WeakKeyDictionary[View, dict[tuple[str, bool], list[int]]] = WeakKeyDictionary()


class SampledSearch:
    """For proxies with no closed form: each step scores the last step's runners-up and a fresh sample."""

    def __init__(self, scorer: Scorer, sign: float, n_members: int, seed: int) -> None:
        self._scorer, self._sign, self._n_members = scorer, sign, n_members
        self._rng = np.random.default_rng(seed)
        self._runners_up = np.empty(0, np.int64)

    def greedy(self, size: int, advance: Advance) -> list[int]:
        members: list[int] = []
        for _ in range(size):
            members.append(self._best_addition(members)[0])
            advance(1)
        return members

    def swap(self, members: list[int], most: int, advance: Advance) -> list[int]:
        """Try to replace the member that would be missed least, then the next, for up to `most` swaps."""
        members, failures = list(members), 0
        while most and len(members) > 1 and failures < min(_FAILED_SWAPS_BEFORE_STOPPING, len(members)):
            without = [members[:position] + members[position + 1 :] for position in range(len(members))]
            others = without[np.argsort(-self._gains(np.array(without)), kind="stable")[failures]]
            joining, gain = self._best_addition(others)
            failures += 1
            if gain > self._gains(np.array([members]))[0]:
                members, most, failures = [*others, joining], most - 1, 0
                advance(1)
        return members

    def _best_addition(self, members: list[int]) -> tuple[int, float]:
        fresh = self._rng.permutation(np.setdiff1d(np.arange(self._n_members), members))[:_FRESH_CANDIDATES]
        candidates = np.setdiff1d(np.union1d(fresh, self._runners_up), members)
        gains = self._gains(np.column_stack([np.tile(members, (len(candidates), 1)), candidates]))
        ranked = np.argsort(-gains, kind="stable")
        self._runners_up = candidates[ranked[:_CARRIED_CANDIDATES]]
        return int(candidates[ranked[0]]), float(gains[ranked[0]])

    def _gains(self, ensembles: np.ndarray) -> np.ndarray:
        gains = self._sign * self._scorer(np.sort(ensembles.astype(np.int32)))
        return np.where(np.isfinite(gains), gains, -np.inf)


class TabuSearch(SampledSearch):
    """The same greedy selection, with swaps that can leave a local optimum."""

    def swap(self, members: list[int], most: int, advance: Advance) -> list[int]:
        return tabu_swaps(self._gains, self._n_members, members, most, self._rng, advance)


LocalSearch = SquaredErrorSearch | NewtonSearch | SampledSearch


def local_search(scorer: Scorer, sign: float, n_members: int, seed: int, tabu: bool = False) -> LocalSearch:
    """A closed-form search where the proxy allows it, else the sampled one. `sign` is +1 to maximise."""
    if (target := scorer.squared_error) is not None:
        view = target.view
        weights = np.ones(len(view.labels)) if view.weights is None else view.weights
        if view.scale != "log_odds" and target.loss == "brier":
            return SquaredErrorSearch(
                [Output(part.predictions, part.labels, weights, target.calibrated) for part in view.parts]
            )
        if view.scale == "log_odds" or target.calibrated:
            return NewtonSearch(target, weights)
    return (TabuSearch if tabu else SampledSearch)(scorer, sign, n_members, seed)


def greedy_start(search: LocalSearch, scorer: Scorer, size: int, advance: Advance) -> list[int]:
    members = search.greedy(size, advance)
    if (target := scorer.squared_error) and not isinstance(search, SampledSearch):
        _GREEDY_ORDERS.setdefault(target.view, {})[target.loss, target.calibrated] = list(members)
    return members


def greedy_ensemble(pool: Pool, task: Task, proxy: str, size: int, seed: int) -> np.ndarray:
    """The members that forward selection picks, in the order picked."""
    chosen = as_proxy(proxy, target=task.outcome)
    scorer = chosen.bind(PoolViews.of(pool, task), size)
    if target := scorer.squared_error:
        known = _GREEDY_ORDERS.get(target.view, {}).get((target.loss, target.calibrated), [])
        if len(known) >= size:
            return np.array(known[:size])
    search = local_search(scorer, 1 if chosen.direction == "maximize" else -1, len(pool), seed)
    with progress("Selecting greedily", size) as advance:
        return np.array(search.greedy(size, advance))
