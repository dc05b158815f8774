"""The study: Optuna's interface over the evolutionary search."""

import logging
import math
import sys
import time
from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from numbers import Real
from typing import Any

import numpy as np
import optuna
import pandas as pd
from numpy.typing import ArrayLike
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from shiftprune.finishing.building import build_model
from shiftprune.finishing.options import FinishingOptions
from shiftprune.finishing.weighting import fit_weights, merged_weights
from shiftprune.model import Model
from shiftprune.model.predictor import amended, having_selected
from shiftprune.pool import Pool
from shiftprune.proxies import Sees
from shiftprune.runtime import notebook
from shiftprune.runtime.errors import InputError
from shiftprune.runtime.options import takes_options
from shiftprune.runtime.progress import progress, progress_is_shown, show_progress
from shiftprune.study.evolution import Evolution
from shiftprune.study.objectives import Values
from shiftprune.study.operators import Ensemble, Individual
from shiftprune.study.record import OWN_PREFIX, SearchRecord, plain
from shiftprune.study.settings import DEFAULT_GENERATIONS, MOST_GENERATIONS, Generations, check_generations
from shiftprune.study.stalling import StallWatch
from shiftprune.task.task import Task

# Release 0.1.0 did not write this key, and its studies go on for as long as they did.
STALLS_KEY = f"{OWN_PREFIX}stalls"
_SEES_KEY = f"{OWN_PREFIX}sees"
_GENERATIONS_PER_CHECKPOINT = 100
_log = logging.getLogger(__name__)

Callback = Callable[["Study", FrozenTrial], None]


@dataclass(frozen=True)
class Generation:
    """What `Study.ask` returns: the candidates of one generation."""

    number: int
    _individuals: list[Individual] = field(repr=False)
    _started: datetime = field(repr=False)
    _n_enqueued: int = field(repr=False)

    @property
    def ensembles(self) -> list[np.ndarray]:
        """Each candidate's member indices."""
        return [np.array(each.members) for each in self._individuals]


class Study:
    """A search for the best ensemble, recorded as one Optuna trial for each generation.

    Made by `create_study` or `load_study`. It can be pickled, with its pool and task.
    """

    def __init__(
        self, record: optuna.Study, evolution: Evolution, pool: Pool | None, task: Task | None
    ) -> None:
        self._record = SearchRecord(record, evolution)
        self._evolution, self._objectives = evolution, evolution.objectives
        self._pool, self._task = pool, task
        self._enqueued: list[Ensemble] = []
        self._stopping = False
        self._record.catch_up()

    def __repr__(self) -> str:
        return f"<Study on {' and '.join(self._objectives.names)}, at generation {self.n_generations:,}>"

    def _repr_html_(self) -> str:
        names = zip(self._objectives.names, self.directions, strict=True)
        facts = [
            ("Goal", " and ".join(f"{direction.name.lower()} {name}" for name, direction in names)),
            ("Data", f"{self._task.name}, of which it sees: {self.sees}" if self._task else ""),
            (
                "Search",
                f"{self._evolution.settings.algorithm}, at generation {self.n_generations:,}",
            ),
        ]
        if self._evolution.best() is None:
            return notebook.card("A study with no result yet", [*facts, ("Next", "study.optimize()")])
        pool = f" of {len(self._pool):,}" if self._pool is not None else ""
        best = f"{self.best_value:,.6g}, with {len(self.best_ensemble):,}{pool} members"
        front = self.pareto_front().drop(columns="members") if len(self._objectives) > 1 else None
        title = "A study" if self.study_name.startswith("no-name-") else f"The study {self.study_name}"
        return notebook.card(title, [*facts, ("Best", best)], front)

    @property
    def optuna_study(self) -> optuna.Study:
        """The record, for `optuna.visualization` and the like."""
        self._record.flush()
        return self._record.stored

    @property
    def study_name(self) -> str:
        return self._record.stored.study_name

    @property
    def direction(self) -> StudyDirection:
        return self._record.stored.direction

    @property
    def directions(self) -> list[StudyDirection]:
        return self._record.stored.directions

    @property
    def user_attrs(self) -> dict[str, Any]:
        stored = self._record.stored.user_attrs
        return {key: value for key, value in stored.items() if not key.startswith(OWN_PREFIX)}

    def set_user_attr(self, key: str, value: Any) -> None:
        """Keep a value with the study. A database or a journal takes what JSON can hold."""
        if not isinstance(key, str) or key.startswith(OWN_PREFIX):
            raise InputError(
                f"An attribute's key is text that does not start with {OWN_PREFIX!r}, not {key!r}."
            )
        self._record.stored.set_user_attr(key, plain(value))

    @property
    def n_generations(self) -> int:
        """The number of generations finished so far."""
        return self._evolution.generation

    @property
    def size(self) -> int:
        """The ensembles' size; the largest allowed if size is an objective."""
        return self._evolution.size

    @property
    def sees(self) -> Sees:
        """What the selection reads: "source", "target_features" or "target_labels"."""
        return self._record.stored.user_attrs.get(_SEES_KEY, self._evolution.sees)

    def optimize(
        self,
        n_generations: Generations | None = DEFAULT_GENERATIONS,
        timeout: float | None = None,
        callbacks: Iterable[Callback] | None = None,
        show_progress_bar: bool = False,
        *,
        n_trials: int | None = None,
    ) -> None:
        """Run `n_generations` more, or until `timeout` seconds pass or a callback calls `stop`.

        "auto" runs until 50 generations in a row find nothing better, or the study has 1,000. From a random
        start it runs 1,000. None sets no limit.

        Each callback is called as `callback(study, trial)` after every generation, and the attributes that it
        sets on either are kept. `n_trials` is Optuna's name for `n_generations`.
        """
        if n_trials is not None:
            if n_generations not in (DEFAULT_GENERATIONS, None):
                raise InputError("n_trials is another name for n_generations. Give only one of them.")
            n_generations = n_trials
        if n_generations is not None:
            check_generations(n_generations, fewest=0)
        if not isinstance(timeout, Real | None):
            raise InputError(f"timeout must be a number of seconds, not {timeout!r}.")
        if callable(callbacks):
            raise InputError("callbacks must be a list of functions, as in callbacks=[function].")
        self._record.catch_up()
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        count = MOST_GENERATIONS if n_generations == "auto" else n_generations
        first, watch = self.n_generations, None
        last = math.inf if count is None else first + count
        if n_generations == "auto" and self._record.stored.user_attrs.get(STALLS_KEY):
            watch = StallWatch(self._record.trials())

        def next_generation() -> Generation | None:
            is_over = not self._enqueued and (self._evolution.is_exhausted or (watch and watch.is_over))
            return None if is_over or self.n_generations >= last else self._breed()

        callbacks, self._stopping = list(callbacks or ()), False
        with show_progress(show_progress_bar or progress_is_shown()):
            # Bred before the bar opens, so that the slow greedy start shows its own progress.
            generation = next_generation()
            step = "Evolving" if self._evolution.settings.evolves else "Scoring the selection"
            with progress(step, None if watch else count) as advance:
                while generation is not None:
                    trial = self._finish(generation, None, callbacks)
                    advance(1)
                    if watch:
                        watch.add(trial)
                    generation = None if self._stopping or time.monotonic() >= deadline else next_generation()
        if self.n_generations > first:
            self._record.save_checkpoint()
        if watch and watch.stalled:
            _log.info(watch.notice)
            if show_progress_bar and not _log.isEnabledFor(logging.INFO):
                print(watch.notice, file=sys.stderr)

    def enqueue_ensemble(self, members: ArrayLike) -> None:
        """Add an ensemble of your own, as member indices, to the next generation."""
        self._enqueued.append(self._evolution.checked_ensemble(members))

    def stop(self) -> None:
        """From a callback: end `optimize` after the current generation."""
        self._stopping = True

    def ask(self) -> Generation:
        """Breed the next generation. Asking again before `tell` gives the same one."""
        self._record.catch_up()
        return self._breed()

    def tell(self, generation: Generation, values: Any = None) -> FrozenTrial:
        """Finish a generation, with your own `values` or, by default, the study's proxy.

        `values` is shaped (ensembles,), or (ensembles, 2) for two objectives. NaN never wins.
        """
        self._record.catch_up()
        if generation.number != self.n_generations:
            raise InputError(f"Generation {generation.number} is already told. Call ask() for the next one.")
        if values is None:
            return self._finish(generation, None)
        checked = self._checked_values(values, len(generation._individuals))
        return self._finish(generation, self._objectives.to_fitness(checked))

    @property
    def best_trial(self) -> FrozenTrial:
        """The first trial that reached the best ensemble; with two objectives, the chosen trade-off."""
        return self._record.first_trials_of([self._best()])[0]

    @property
    def best_trials(self) -> list[FrozenTrial]:
        """The Pareto front. A point that no generation recorded as its own has the number -1."""
        return self._record.first_trials_of(self._evolution.front())

    @property
    def best_value(self) -> float:
        """The best ensemble's value in the first objective."""
        return self._objectives.to_values(self._best().fitness.wvalues)[0]

    @property
    def best_ensemble(self) -> np.ndarray:
        """The best ensemble's member indices, ascending. Some searches name a member more than once."""
        return np.array(self._best().members)

    def best_weights(self, *, fit: bool = True) -> pd.Series:
        """A weight for each member of the best ensemble, indexed by member. They sum to 1.

        A member is its position, or its column's name if the pool is of predictions stored in frames.

        With `fit`, they are those of `best_model(weighted=True)`. Without, they are the search's own: equal,
        unless it chose a member more than once.
        """
        members = self.best_ensemble
        assert self._pool is not None and self._task is not None, "only `prune` makes a study without them"
        weights = merged_weights(members, fit_weights(self._pool, self._task, members) if fit else None)
        names = self._pool._names
        return weights if names is None else weights.rename(names.__getitem__)

    @takes_options(FinishingOptions)
    def best_model(self, **options: Any) -> Model:
        """The best ensemble as a calibrated model that stands alone. By default its members are averaged."""
        if self._pool is None or self._task is None:
            raise InputError("Stored predictions hold no members to make a model of. Use best_ensemble.")
        search = {"proxy": self._objectives.names, "sees": self.sees, "seed": self._evolution.seed}
        search |= {"generations": self.n_generations, **self._evolution.settings.model_dump()}
        model = build_model(self._pool, self._task, self.best_ensemble, **options)
        return having_selected(amended(model, settings={"search": search}), self._task, self.sees)

    @property
    def trials(self) -> list[FrozenTrial]:
        return self.get_trials()

    def get_trials(
        self, deepcopy: bool = True, states: Container[TrialState] | None = None
    ) -> list[FrozenTrial]:
        """One trial for each generation. Takes the options of Optuna's method of this name."""
        return self._record.trials(deepcopy, states)

    def trials_dataframe(self, **options: Any) -> pd.DataFrame:
        """One row for each generation. Takes the options of Optuna's method of this name."""
        return self.optuna_study.trials_dataframe(**options)

    def pareto_front(self) -> pd.DataFrame:
        """One row for each point of the front: a column for each objective, and `members`."""
        front = self._evolution.front()
        values = [self._objectives.to_values(each.fitness.wvalues) for each in front]
        table = pd.DataFrame(values, columns=self._objectives.names)
        return table.assign(members=[each.members for each in front])

    def _breed(self) -> Generation:
        started, enqueued = (
            datetime.now(),
            [Individual(each, len(self._objectives)) for each in self._enqueued],
        )
        return Generation(self.n_generations, self._evolution.propose() + enqueued, started, len(enqueued))

    def _finish(
        self, generation: Generation, told: list[Values] | None, callbacks: Iterable[Callback] = ()
    ) -> FrozenTrial:
        if self._evolution.sees != self._objectives.sees:
            self._record.stored.set_user_attr(_SEES_KEY, self._evolution.sees)
        self._evolution.accept(generation._individuals, told)
        del self._enqueued[: generation._n_enqueued]
        # A replay could not recover told values or enqueued ensembles, so they are saved at once.
        if told is not None or generation._n_enqueued or generation.number % _GENERATIONS_PER_CHECKPOINT == 0:
            self._record.save_checkpoint()
        with self._record.adding(generation._started) as trial:
            for callback in callbacks:
                callback(self, trial)
        return trial

    def _best(self) -> Individual:
        best = self._evolution.best()
        if best is not None:
            return best
        if not self.n_generations:
            raise InputError("No generation has finished yet. Call optimize() first.")
        raise InputError(f"{' with '.join(self._objectives.names)} is never defined here. Use another proxy.")

    def _checked_values(self, values: Any, count: int) -> np.ndarray:
        try:
            array = np.asarray(values, float)
        except (TypeError, ValueError) as error:
            raise InputError(f"The values must be numbers: {error}") from None
        expected = (count, len(self._objectives))
        if array.shape != expected and (array.shape, 1) != ((count,), expected[1]):
            raise InputError(
                f"Expected values shaped {expected}, one row for each ensemble, not {array.shape}."
            )
        return array.reshape(expected)
