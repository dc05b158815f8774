"""The genetic encoding and its operators, in the form that DEAP calls them.

Like DEAP's own operators, these draw from the global `random`.
"""

import random
from collections.abc import Iterable

from deap import base

Ensemble = frozenset[int]


class _OneObjective(base.Fitness):
    weights = (1.0,)


class _TwoObjectives(base.Fitness):
    weights = (1.0, 1.0)


class Individual:
    """The paper's bit string, held as the set of its ones. Its fitness is a tuple where higher is better."""

    __slots__ = ("fitness", "members")

    def __init__(self, members: Iterable[int], n_objectives: int = 1) -> None:
        self.members: Ensemble = frozenset(members)
        self.fitness = _OneObjective() if n_objectives == 1 else _TwoObjectives()

    def clone(self) -> "Individual":
        twin = Individual(self.members, len(self.fitness.weights))
        twin.fitness.wvalues = self.fitness.wvalues
        return twin


def crossover(first: Individual, second: Individual) -> tuple[Individual, Individual]:
    """Both children keep the shared members; the others are shuffled and dealt back to the parents' sizes."""
    if first.members is second.members or not (unshared := sorted(first.members ^ second.members)):
        return first, second
    shared = first.members.difference(unshared)
    random.shuffle(unshared)
    cut = len(first.members) - len(shared)
    first.members, second.members = shared.union(unshared[:cut]), shared.union(unshared[cut:])
    return first, second


def mutate(individual: Individual, n_members: int) -> tuple[Individual]:
    """Replace one member with one from outside the ensemble."""
    if len(individual.members) < n_members:
        individual.members ^= {_insider(individual.members), _outsider(individual.members, n_members)}
    return (individual,)


def mutate_or_resize(individual: Individual, n_members: int, max_size: int) -> tuple[Individual]:
    """Replace, remove or add one member: the mutation when size is itself an objective."""
    change, size = random.choice((-1, 0, 1)), len(individual.members)
    if change == 0 or not 1 <= size + change <= max_size:
        return mutate(individual, n_members)
    individual.members ^= {
        _insider(individual.members) if change < 0 else _outsider(individual.members, n_members)
    }
    return (individual,)


def _insider(members: Ensemble) -> int:
    # Sorted, because a set's order depends on its history, which a checkpoint does not keep.
    return random.choice(sorted(members))


def _outsider(members: Ensemble, n_members: int) -> int:
    while (candidate := random.randrange(n_members)) in members:
        pass
    return candidate
