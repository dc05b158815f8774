"""The evolutionary search: a DEAP toolbox, with elitism for one objective and NSGA-II for two."""

import base64
import json
import operator
import zlib
from collections.abc import Sequence
from random import Random

import numpy as np
from deap import base, tools
from numpy.typing import ArrayLike

from shiftprune.runtime.errors import InputError
from shiftprune.runtime.progress import progress
from shiftprune.study.local_search import greedy_start, local_search
from shiftprune.study.objectives import Objectives, Values, is_defined, smallest_within
from shiftprune.study.operators import Ensemble, Individual, crossover, mutate, pack, tournaments
from shiftprune.study.settings import SearchSettings

_fitness_of = operator.attrgetter("fitness.wvalues")


class Evolution:
    """Alternates `propose` and `accept`. A generation depends on its number, parents and seed alone."""

    def __init__(self, objectives: Objectives, size: int, seed: int, settings: SearchSettings) -> None:
        self.objectives, self.size, self.seed, self.settings = objectives, size, seed, settings
        self.generation, self.sees = 0, objectives.sees
        self.population: list[Individual] = []
        self._toolbox = base.Toolbox()
        self._toolbox.register("clone", Individual.clone)
        self._toolbox.register("select", tournaments, size=settings.tournament_size)
        self._toolbox.register("mate", crossover)
        max_size = None if objectives.cost_position is None else size
        self._toolbox.register("mutate", mutate, n_members=objectives.n_members, max_size=max_size)

    @property
    def is_exhausted(self) -> bool:
        """Whether further generations could find nothing new."""
        return False

    def propose(self) -> list[Individual]:
        if not self.population:
            return self._first_generation()
        toolbox, draws = self._toolbox, self._draws(self.generation)
        offspring = list(map(toolbox.clone, toolbox.select(self.population, self.settings.population, draws)))
        for first, second in zip(offspring[::2], offspring[1::2], strict=False):
            draws.random()  # DEAP's `varAnd` draws here, and stored studies replay its sequence.
            toolbox.mate(first, second, draws)
        chance = self.settings.mutation_probability
        return [toolbox.mutate(child, draws) if draws.random() < chance else child for child in offspring]

    def accept(self, offspring: list[Individual], fitness: Sequence[Values] | None = None) -> None:
        """Rank the offspring, by the objectives unless `fitness` is given, into the next population."""
        if fitness is None:
            fitness = self.objectives.fitness([each.ensemble for each in offspring])
        for individual, each in zip(offspring, fitness, strict=True):
            individual.fitness.wvalues = each
        if len(self.objectives) == 1:
            # The sort is stable, so the best so far stays first until something beats it.
            survivors = tools.selBest(self.population[:1] + offspring, len(offspring), "fitness.wvalues")
        else:
            survivors = self._ranked(self.population + offspring)
        self.population, self.generation = survivors[: self.settings.population], self.generation + 1

    def checked_ensemble(self, members: ArrayLike) -> Ensemble:
        """An ensemble from outside, which the operators must be able to breed from."""
        chosen, n_members = np.asarray(members), self.objectives.n_members
        is_list = chosen.ndim == 1 and chosen.size and chosen.dtype.kind in "iu"
        if not is_list or not 0 <= chosen.min() <= chosen.max() < n_members:
            raise InputError(
                f"An ensemble is a list of member indices from 0 to {n_members - 1:,}, not {members!r:.80}."
            )
        fewest = self.size if self.objectives.cost_position is None else 1
        if not fewest <= len(np.unique(chosen)) == len(chosen) <= self.size:
            raise InputError(
                f"This study's ensembles have {'at most ' * (fewest < self.size)}{self.size:,} members, "
                f"each once. This one has {len(chosen):,}, of which {len(np.unique(chosen)):,} differ."
            )
        return pack(chosen.tolist())

    def front(self) -> list[Individual]:
        """The ensembles that no other beats in every objective, best in the first objective first."""
        front: list[Individual] = []
        for individual in sorted(self.population, key=_fitness_of, reverse=True):
            fitness = _fitness_of(individual)
            if is_defined(fitness) and (not front or fitness[-1] > _fitness_of(front[-1])[-1]):
                front.append(individual)
        return front

    def best(self) -> Individual | None:
        """With a size objective, the smallest within tolerance; with two proxies, the nearest to ideal."""
        if len(self.objectives) == 1:
            return next((each for each in self.population[:1] if is_defined(_fitness_of(each))), None)
        front, cost = self.front(), self.objectives.cost_position
        if len(front) < 2:
            return next(iter(front), None)
        if cost is not None:
            front.sort(key=lambda each: -_fitness_of(each)[cost])
            gains = np.array([_fitness_of(each)[1 - cost] for each in front])
            return front[smallest_within(gains, self.settings.size_tolerance)]
        fitness = np.array([_fitness_of(each) for each in front])
        return front[np.hypot(*((fitness.max(axis=0) - fitness) / np.ptp(fitness, axis=0)).T).argmin()]

    def checkpoint(self) -> str:
        population = [[each.members, each.fitness.wvalues] for each in self.population]
        return base64.b64encode(zlib.compress(json.dumps([self.generation, population]).encode(), 1)).decode()

    def restore(self, checkpoint: str) -> None:
        """Move on to the state in `checkpoint`, unless the search is already as far."""
        generation, stored = json.loads(zlib.decompress(base64.b64decode(checkpoint)))
        population = [Individual(pack(members), len(self.objectives)) for members, _ in stored]
        for individual, (members, fitness) in zip(population, stored, strict=True):
            if not all(isinstance(each, int) and 0 <= each < self.objectives.n_members for each in members):
                raise ValueError("a member is not in the pool")
            individual.fitness.values = fitness
        if generation > self.generation:
            self.population, self.generation = population, generation

    def _draws(self, generation: int) -> Random:
        return Random(f"{self.seed}/{generation}")

    def _ranked(self, individuals: list[Individual]) -> list[Individual]:
        """NSGA-II's order: by front, then the least crowded first."""
        distinct = list({each.ensemble: each for each in individuals}.values())
        ranked = []
        for front in tools.sortLogNondominated(distinct, self.settings.population):
            tools.emo.assignCrowdingDist(front)
            ranked += sorted(front, key=lambda each: -each.fitness.crowding_dist)
        return ranked

    def _first_generation(self) -> list[Individual]:
        objectives, count = self.objectives, self.settings.population
        sizes = [self.size] * count
        if objectives.cost_position is not None:
            sizes = np.linspace(self.size, 1, count).round().astype(int).tolist()
        draws = self._draws(0)
        ensembles = [draws.sample(range(objectives.n_members), size) for size in sizes]
        starts = self._improved_starts(ensembles[0])
        if self.settings.start == "greedy":
            ensembles = [starts[index % len(starts)][:size] for index, size in enumerate(sizes)]
        else:
            ensembles[: len(starts)] = starts
        individuals = [Individual(pack(members), len(objectives)) for members in ensembles]
        seen: set[Ensemble] = set()
        draws = self._draws(-1)
        for individual in individuals:
            if individual.ensemble in seen:
                self._toolbox.mutate(individual, draws)
            seen.add(individual.ensemble)
        return individuals

    def _improved_starts(self, random_start: list[int]) -> list[list[int]]:
        """One ensemble for each proxy, after the greedy start and the swaps that the settings ask for."""
        settings, objectives = self.settings, self.objectives
        greedy = settings.start == "greedy"
        # When size is an objective, smaller starts are prefixes of the greedy order, which swaps would spoil.
        swaps = settings.swaps if objectives.cost_position is None else 0
        if not greedy and not swaps:
            return []
        starts = []
        for position, scorer in objectives.scorers.items():
            with progress("Choosing a start", greedy * self.size + swaps) as advance:
                sign = objectives.signs[position]
                search = local_search(scorer, sign, objectives.n_members, self.seed, settings.tabu)
                start = greedy_start(search, scorer, self.size, advance) if greedy else random_start
                starts.append(search.swap(start, swaps, advance))
        return starts
