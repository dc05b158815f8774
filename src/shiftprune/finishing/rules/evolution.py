"""Evolve a choice of rules past the point where no single swap helps."""

from dataclasses import dataclass
from random import Random

from deap import base, tools

from shiftprune.finishing.rules.subset import Subset

_POPULATION = 6
_TOURNAMENT = 2
_MOST_CHANGED = 8


class _Fitness(base.Fitness):
    weights = (-1.0,)


@dataclass
class _Individual:
    subset: Subset

    def __post_init__(self) -> None:
        self.fitness = _Fitness((self.subset.cost,))


def evolve(start: Subset, size: int, n_generations: int, draws: Random) -> Subset:
    """Each child is improved by swaps before it is judged, and the best of parents and children survive."""
    toolbox = base.Toolbox()
    toolbox.register("select", _tournament, draws=draws)
    toolbox.register("mate", _crossover, size=size, draws=draws)
    toolbox.register("mutate", _mutation, size=size, draws=draws)
    population = [_Individual(start)]
    for _ in range(n_generations if len(start) else 0):
        for _ in range(_POPULATION):
            child = toolbox.mutate(toolbox.mate(toolbox.select(population), toolbox.select(population)))
            population.append(_Individual(child.swapped()))
        distinct = {frozenset(each.subset.chosen): each for each in population}
        population = tools.selBest(list(distinct.values()), _POPULATION)
    return population[0].subset


def _tournament(population: list[_Individual], draws: Random) -> Subset:
    """DEAP's own draws from the global `random`, which any thread may disturb."""
    return tools.selBest(draws.choices(population, k=_TOURNAMENT), 1)[0].subset


def _crossover(first: Subset, second: Subset, size: int, draws: Random) -> Subset:
    """The best among the rules of one parent and some of the other's."""
    others = sorted(set(second.chosen) - set(first.chosen))
    for rule in draws.sample(others, min(len(others), _MOST_CHANGED)):
        first = first.adding(rule)
    return first.shrunk(size)


def _mutation(subset: Subset, size: int, draws: Random) -> Subset:
    """Either too many rules, cut back; or a rule and those most like it, replaced."""
    n_changed = draws.randint(2, _MOST_CHANGED)
    if draws.random() < 0.5 or len(subset) < 2:
        return subset.grown(size + n_changed).shrunk(size)
    inverse = subset.inverse
    likeness = inverse[draws.randrange(len(subset))] ** 2 / inverse.diagonal()
    for place in sorted(likeness.argsort()[-n_changed:].tolist(), reverse=True):
        subset = subset.removing(place)
    return subset.within_bounds().grown(size)
