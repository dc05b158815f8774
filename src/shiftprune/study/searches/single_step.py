"""A named search in the shape of an evolution, whose first generation is all that it finds."""

import numpy as np
from threadpoolctl import threadpool_limits

from shiftprune.runtime.autologging import without_autologging
from shiftprune.runtime.errors import InputError
from shiftprune.runtime.progress import progress
from shiftprune.study.evolution import Evolution
from shiftprune.study.operators import Individual, pack
from shiftprune.study.searches.problem import SearchProblem
from shiftprune.study.searches.registry import SEARCHES


class SingleStep(Evolution):
    @property
    def is_exhausted(self) -> bool:
        return bool(self.population)

    def propose(self) -> list[Individual]:
        if self.population:
            return [self.population[0].clone()]
        name = self.settings.algorithm
        problem = SearchProblem(self.objectives, self.size, self.seed, SEARCHES[name].reads)
        # Bound first, so that the search's limit of one thread does not slow the pool's predicting.
        _ = self.objectives.scorers
        with progress(f"Searching with {name}"), threadpool_limits(1), without_autologging():
            found = SEARCHES[name].select(problem, **self.settings.options)
        self.sees = problem.sees
        return [Individual(pack(self._checked(found)))]

    def _checked(self, found: object) -> list[int]:
        members, n_members = (
            np.asarray(list(found) if isinstance(found, set) else found),
            self.objectives.n_members,
        )
        is_list = members.ndim == 1 and members.size and members.dtype.kind in "iu"
        if not is_list or not 0 <= members.min() <= members.max() < n_members:
            raise InputError(
                f"The search {self.settings.algorithm} must return a list of member indices from 0 to "
                f"{n_members - 1:,}, not {found!r:.80}."
            )
        if (count := len(np.unique(members))) > self.size:
            raise InputError(
                f"The search {self.settings.algorithm} chose {count:,} members. Return at most problem.size, "
                f"which is {self.size:,}."
            )
        return members.tolist()
