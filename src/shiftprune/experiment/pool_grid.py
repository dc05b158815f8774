"""A study's pools as its jobs take them. Stored predictions are read and checked before any work."""

from collections.abc import Sequence

from shiftprune.experiment.cuts import Cuts
from shiftprune.experiment.jobs import JobPool, fixed_size
from shiftprune.experiment.stored_pools import LoadedSettings, StoredSettings, load_predictions
from shiftprune.experiment.study_file import StudyFile
from shiftprune.pool import PoolSettings
from shiftprune.proxies import DEFAULT_PROXY, PoolViews
from shiftprune.runtime.errors import InputError
from shiftprune.screening.candidates import choose_terms
from shiftprune.study import check_objectives
from shiftprune.task.task import Task

StudyPool = PoolSettings | StoredSettings


class PoolGrid:
    def __init__(self, study: StudyFile, *, runs: bool, screens: bool) -> None:
        self._study, self._runs, self._screens = study, runs, screens
        self.all = study.pools()
        self.grown = [pool for pool in self.all if isinstance(pool, PoolSettings)]
        self._stored = [pool for pool in self.all if isinstance(pool, StoredSettings)]
        self._loaded: dict[tuple[StoredSettings, str, int], LoadedSettings] = {}
        for pool in self._stored:
            self._check_settings(pool)

    def load(self, cuts: Cuts, objectives: Sequence[tuple[str, ...]]) -> None:
        """Read one dataset's predictions, and refuse those that lack what these objectives need."""
        name = cuts.task.name
        for pool in self._stored:
            by_place = {}
            for seed in self._study.seeds:
                folder, task = pool.folder(name, seed), cuts.of_seed(seed)
                if (folder, task) not in by_place:
                    by_place[folder, task] = load_predictions(pool, folder, task)
                    self._check_loaded(by_place[folder, task], task, objectives)
                self._loaded[pool, name, seed] = by_place[folder, task]

    def of(self, pool: StudyPool, dataset: str, seed: int) -> JobPool:
        return pool if isinstance(pool, PoolSettings) else self._loaded[pool, dataset, seed]

    def _check_settings(self, pool: StoredSettings) -> None:
        study = self._study
        asked = [f"--{name}" for name in ("adapt", "backtest", "refit") if getattr(study, name)]
        if "blend" in study.baselines and "baselines" in study.model_fields_set and not self.grown:
            asked.append("The baseline blend")
        if asked and self._runs:
            raise InputError(f"{asked[0]} needs models, and the pool is of stored predictions. Leave it out.")
        for field, varies in (("{dataset}", len(set(study.datasets)) > 1), ("{seed}", study.resplit)):
            if varies and field not in pool.predictions:
                raise InputError(
                    f"The rows differ by {field[1:-1]}, so put {field} in the path of `predictions`."
                )

    def _check_loaded(self, pool: LoadedSettings, task: Task, objectives: Sequence[tuple[str, ...]]) -> None:
        for size in self._study.sizes:
            if fixed_size(size, pool) + self._screens > pool.n_trees:
                raise InputError(
                    f"The stored predictions for {task.name} are of {pool.n_trees:,} members, too few for "
                    f"{'random ' * self._screens}ensembles of {fixed_size(size, pool):,}. Lower --size."
                )
        views = PoolViews.of(pool.adopted(task), task)
        if self._screens:
            choose_terms(self._study.screening.proxies, views.unmet_need)
        for names in objectives if self._runs else ():
            for objective in check_objectives(suited_objectives(names, pool, task), task):
                if objective == "n_nodes":
                    raise InputError("n_nodes needs a pool of trees. Use n_trees instead.")
                for term in () if isinstance(objective, str) else objective.terms:
                    if need := term.unmet_need(views.unmet_need):
                        raise InputError(f"The proxy {term.name} needs {need.partition('. ')[0]}.")


def suited_objectives(names: tuple[str, ...], pool: JobPool, task: Task) -> tuple[str, ...]:
    """Without out-of-fold predictions, the default proxy is the one that `create_study` takes."""
    if isinstance(pool, PoolSettings) or "train" in pool.found.by_split:
        return names
    return tuple(
        f"validation/{task.outcome.squared_error}" if name == DEFAULT_PROXY else name for name in names
    )
