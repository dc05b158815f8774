"""What a study optimises: one proxy, two proxies, or a proxy against the ensemble's size."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any, get_args

import numpy as np

from shiftprune.proxies import Direction, PoolViews, Proxy, ProxyLike, Scorer, Sees, as_proxy
from shiftprune.runtime.errors import InputError, ShiftPruneWarning
from shiftprune.study.operators import Ensemble, unpack
from shiftprune.targets import Target
from shiftprune.task.task import Task

COSTS = ("n_trees", "n_nodes")
Objective = Proxy | str
ObjectivesLike = ProxyLike | Sequence[ProxyLike]
Directions = Direction | Sequence[Direction | None] | None
Values = tuple[float, ...]

# Worse than any real value, yet finite, so that NSGA-II's crowding distances stay numbers.
_UNDEFINED = -1e300
_MEMBERS_REMEMBERED = 10_000_000


def check_objectives(
    proxy: ObjectivesLike, task: Task | None, direction: Directions = None, target: Target | None = None
) -> list[Objective]:
    """Resolve one objective or a list of two, refusing what `task` cannot support."""
    wanted: list[Any] = list(proxy) if isinstance(proxy, list | tuple) else [proxy]
    directions: Any = direction if isinstance(direction, list | tuple) else [direction] * len(wanted)
    if not 1 <= len(wanted) <= 2 or len(directions) != len(wanted):
        raise InputError(
            "A study takes one objective or a list of two, with as many directions if any are given."
        )
    if isinstance(direction, list | tuple) and any(
        name in COSTS and way not in (None, "minimize") for name, way in zip(wanted, direction, strict=True)
    ):
        raise InputError(f"{' and '.join(COSTS)} can only be minimised. Give them the direction 'minimize'.")
    objectives: list[Objective] = [
        name if name in COSTS else as_proxy(name, way, task.outcome if task else target)
        for name, way in zip(wanted, directions, strict=True)
    ]
    proxies = [objective for objective in objectives if not isinstance(objective, str)]
    if not proxies:
        raise InputError(
            f"{' and '.join(COSTS)} only count. Pair one with a proxy, as in ['oob/auc', 'n_trees']."
        )
    if len(proxies) == 2 and proxies[0].name == proxies[1].name:
        raise InputError(f"Both objectives are named {proxies[0].name!r}. Give two different ones.")
    if task is not None:
        for each in proxies:
            each.check(task.without_tests())
    return objectives


class Objectives:
    """Scores whole populations, and each distinct ensemble of recent generations only once."""

    def __init__(
        self,
        proxy: ObjectivesLike,
        direction: Directions,
        pool_views: PoolViews,
        node_counts: np.ndarray | None,
        size: int,
    ) -> None:
        self._arguments = proxy, direction, pool_views, node_counts, size
        with warnings.catch_warnings(action="ignore", category=ShiftPruneWarning):
            objectives = check_objectives(proxy, None, direction, pool_views.target)
        if "n_nodes" in objectives and (node_counts is None or not node_counts.all()):
            raise InputError("n_nodes needs a pool of trees. Use n_trees instead.")
        self._objectives, self.pool_views, self._size = objectives, pool_views, size
        self._costs = {"n_trees": np.ones(pool_views.n_members), "n_nodes": node_counts}
        self._remembered: dict[Ensemble, Values] = {}
        self.n_members = pool_views.n_members
        self.names = [each if isinstance(each, str) else each.name for each in objectives]
        self.directions = ["minimize" if isinstance(each, str) else each.direction for each in objectives]
        self.signs = [1.0 if direction == "maximize" else -1.0 for direction in self.directions]
        self.cost_position = next((at for at, name in enumerate(self.names) if name in COSTS), None)
        proxies = [each for each in objectives if not isinstance(each, str)]
        self.sees = most_revealing(*(each.sees for each in proxies))
        self.first_view = proxies[0].terms[0].view.name

    def __reduce__(self) -> tuple[Any, ...]:
        # Proxies are made of closures, so they are pickled as the user gave them.
        return Objectives, self._arguments

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def scorers(self) -> dict[int, Scorer]:
        """The proxies by position. Bound late, so that opening a finished study predicts nothing."""
        return {
            position: each.bind(self.pool_views, self._size)
            for position, each in enumerate(self._objectives)
            if not isinstance(each, str)
        }

    def fitness(self, ensembles: Sequence[Ensemble]) -> list[Values]:
        if len(self._remembered) * self._size > _MEMBERS_REMEMBERED:
            self._remembered.clear()
        unscored = defaultdict(list)
        for ensemble in dict.fromkeys(ensembles):
            if ensemble not in self._remembered:
                unscored[len(ensemble)].append(ensemble)
        for group in unscored.values():
            batch = unpack(b"".join(group)).reshape(len(group), -1)
            values = np.column_stack([self._column(position, batch) for position in range(len(self))])
            self._remembered.update(zip(group, self.to_fitness(values), strict=True))
        return [self._remembered[ensemble] for ensemble in ensembles]

    def to_fitness(self, values: np.ndarray) -> list[Values]:
        """Turn values shaped (ensembles, objectives) so that higher is better and undefined is worst."""
        return list(map(tuple, np.where(np.isfinite(values), values * self.signs, _UNDEFINED).tolist()))

    def to_values(self, fitness: Sequence[float]) -> Values:
        return tuple(
            sign * each if each > _UNDEFINED else np.nan
            for sign, each in zip(self.signs, fitness, strict=True)
        )

    def _column(self, position: int, batch: np.ndarray) -> np.ndarray:
        cost = self._costs.get(self.names[position])
        return self.scorers[position](batch) if cost is None else cost[batch].sum(axis=1, dtype=float)


def most_revealing(*sees: Sees) -> Sees:
    return max(sees, key=get_args(Sees).index)


def is_defined(fitness: Sequence[float]) -> bool:
    return min(fitness) > _UNDEFINED


def smallest_within(gains: np.ndarray, tolerance: float) -> int:
    """The first position whose gain is within `tolerance`, relatively, of the highest."""
    best = gains.max()
    return int(np.argmax(gains >= best - tolerance * abs(best)))
