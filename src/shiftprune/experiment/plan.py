"""A study with its data loaded and checked, and the jobs of its grid."""

import itertools
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, cast

from shiftprune.baselines import REFITTED, BaselineSettings, baseline_named
from shiftprune.baselines.custom import CustomSettings
from shiftprune.baselines.registry import USERS_BASELINES
from shiftprune.baselines.settings import SelectionSettings
from shiftprune.experiment.cache_keys import CacheKeys
from shiftprune.experiment.cuts import Cuts, load_cuts
from shiftprune.experiment.jobs import Job, MethodJob, ScreeningJob, digest, fixed_size
from shiftprune.experiment.pool_grid import PoolGrid, StudyPool, suited_objectives
from shiftprune.experiment.study_file import Logging, Size, StudyFile, TopProxies
from shiftprune.experiment.work_folders import experiments_folder
from shiftprune.finishing.adaptation import FEWEST_ROWS
from shiftprune.finishing.families import teacher_shares
from shiftprune.finishing.intervals import check_level
from shiftprune.finishing.options import changed, finishing_of
from shiftprune.finishing.rules.constraints import CONSTRAINTS, constraint_options, directions_of
from shiftprune.finishing.rules.teaching import rule_count
from shiftprune.pool import PoolSettings, check_pool_fits
from shiftprune.proxies import as_proxy
from shiftprune.report import FROZEN
from shiftprune.runtime.errors import InputError
from shiftprune.screening import check_criterion, check_screenable
from shiftprune.study import (
    MOST_GENERATIONS,
    SEARCHES,
    Generations,
    SearchSettings,
    check_objectives,
    check_search,
)
from shiftprune.task.task import Task

Command = Literal["run", "screen"]
# Names the top proxies of these screenings. It returns nothing while a screening is unfinished.
ChooseProxies = Callable[[TopProxies, Sequence[ScreeningJob], Task], list[str]]

# Only the model to ship is needed, and the page draws the folds together.
_SCORES_ONLY = Logging(models=False, pictures=False)
_LACKED_ROWS = {
    "ood_validation": "A refit trains on the shifted labels, and a fold keeps them for its test.",
    "unlabelled": "A period's fold has only the unlabelled rows that are earlier.",
}


class Plan:
    """Loads the data and checks the settings, so that mistakes are reported before the long work."""

    def __init__(self, study: StudyFile, command: Command, frames: Mapping[str, Any] | None = None) -> None:
        """`frames` are tables in memory, each of which replaces the file that its option names."""
        self.study, self.command = study, command
        self._baselines, self._searches = study.chosen_baselines(), study.searches()
        self._screened = [entry for entry in study.proxies if isinstance(entry, TopProxies)]
        self._screens = command == "screen" or bool(self._screened)
        self._pools = PoolGrid(study, runs=command == "run", screens=self._screens)
        self.n_rules = rule_count(finishing_of(study)) if command == "run" else None
        self._check_settings()
        self.cuts: dict[str, Cuts] = {}
        for dataset in dict.fromkeys(study.datasets):
            cuts = load_cuts(dataset, study, command == "run", frames or {})
            if (name := cuts.task.name) in self.cuts:
                raise InputError(f"Two datasets are named {name!r}. Give each a `name` in a study file.")
            self._check_cuts(cuts)
            self._pools.load(cuts, self._named_objectives(cuts.task))
            self.cuts[name] = cuts
        self.tasks = {name: cuts.task for name, cuts in self.cuts.items()}
        self._by_digest = {
            (name, task.fingerprint()): task for name, cuts in self.cuts.items() for task in cuts.tasks
        }
        check_level(study.interval, *(task.outcome for task in self.tasks.values()))
        self.name = study.name or ", ".join(self.tasks)
        # Data counts by its content, wherever the file is.
        unset = (name for name in CONSTRAINTS if not getattr(study, name))
        settings = study.model_dump(mode="json", exclude={"datasets", "description", "search", *unset})
        settings = {name: value for name, value in settings.items() if value is not None}
        self._cache_keys = CacheKeys()
        self.key = digest(
            [
                command,
                list(self._by_digest),
                settings,
                self._pools.all,
                self._searches,
                self._baselines,
                *self._all_key_parts(),
            ]
        )
        self.work_folder = experiments_folder() / self.key
        self.results_folder = self.work_folder / "results"

    def screening_jobs(self) -> list[ScreeningJob]:
        """The whole grid for `screen`. For `run`, the first size of each cut, if any proxy is screened."""
        seeds, sizes = self.study.seeds, self.study.sizes
        if self.command == "run":
            seeds, sizes = (
                (tuple(map(self._screening_seed, seeds)), sizes[:1]) if self._screened else ((), ())
            )
        grid = itertools.product(self.tasks, seeds, self._pools.all, sizes)
        return _distinct([self._screening(*point) for point in grid])

    def method_jobs(self, choose: ChooseProxies) -> list[MethodJob]:
        """The jobs in working order, with those that share a pool side by side."""
        jobs, study = list[MethodJob](), self.study
        for bare in self._bare_jobs() if self.command == "run" else ():
            if self.tasks[bare.dataset].outcome.has_interval:
                bare = replace(bare, finishing=self._finishing(bare, "interval"))
            for pool, size, search in itertools.product(self._pools.all, study.sizes, self._searches):
                sized = replace(bare, pool=self._pools.of(pool, bare.dataset, bare.seed), size=size)
                proxies = self._proxies(bare.dataset, bare.seed, pool, choose)
                jobs += self._on_proxies(
                    [replace(self._searching(sized, search), **each) for each in proxies]
                )
                # A baseline that searches on a proxy of its own always evolves.
                if search.evolves or not any(each.evolves for each in self._searches):
                    evolved = self._searching(sized, search.as_evolution())
                    jobs += self._baseline_jobs(evolved, "pool", without="proxy")
            jobs += self._baseline_jobs(bare, without="pool")
        return _distinct(list(map(self.keyed, jobs)))

    def task_of(self, job: Job) -> Task:
        return self._by_digest[job.dataset, job.dataset_digest]

    def keyed(self, job: MethodJob) -> MethodJob:
        """The job and its followers, each with its key_parts filled in."""
        followers = tuple(map(self.keyed, job.followers))
        job = self._cache_keys.of_method(job, self.task_of(job))
        return replace(job, followers=followers, key_parts=self._key_parts(job))

    def _bare_jobs(self) -> Iterator[MethodJob]:
        """One for each dataset, seed and fold."""
        for (dataset, cuts), seed in itertools.product(self.cuts.items(), self.study.seeds):
            reported = MethodJob(**self._identity(dataset, seed), method="pruned", log=self.study.log)
            for fold in cuts.folds:
                if fold is not cuts.reported_fold:
                    yield _in_fold(reported, fold.name, fold.task)
            yield replace(reported, fold=cuts.reported_fold.name if cuts.reported_fold else None)

    def _searching(self, job: MethodJob, search: SearchSettings) -> MethodJob:
        generations: Generations = self.study.generations if search.evolves else 1
        if generations == "auto" and not search.can_stall:
            generations = MOST_GENERATIONS
        return replace(job, search=search.deciding(), generations=generations)

    def _proxies(
        self, dataset: str, seed: int, pool: StudyPool, choose: ChooseProxies
    ) -> Iterator[dict[str, Any]]:
        study = self.study
        for entry in study.proxies:
            if not isinstance(entry, TopProxies):
                names = suited_objectives(entry, self._pools.of(pool, dataset, seed), self.tasks[dataset])
                yield {"objectives": _full_names(names, self.tasks[dataset])}
                continue
            here = entry.screened_on == "this_task"
            sources = [name for name in self.tasks if (name == dataset) == here]
            screenings = [
                self._screening(name, self._screening_seed(seed), pool, study.sizes[0]) for name in sources
            ]
            for rank, proxy in enumerate(choose(entry, screenings, self.tasks[dataset]), 1):
                yield {
                    "objectives": (proxy,),
                    "screened": "here" if here else "elsewhere",
                    "screened_rank": rank,
                }

    def _on_proxies(self, searched: list[MethodJob]) -> Iterator[MethodJob]:
        """A search runs once for all the proxies that are the same to it, under the first that was named."""
        firsts: dict[Hashable, MethodJob] = {}
        for job in sorted(searched, key=lambda job: bool(job.screened)):
            firsts.setdefault(_as_read(job), job)
        for job in searched:
            yield from [self._with_followers(job)] if firsts[_as_read(job)] is job else ()
            yield from self._baseline_jobs(job, "proxy", without="search")

    def _with_followers(self, searched: MethodJob) -> MethodJob:
        """`pruned` with all that is made from its search."""
        assert searched.pool is not None
        pruned = replace(searched, finishing=self._finishing(searched, "weighted"))
        taught = replace(
            searched, finishing=self._finishing(searched, "teacher"), families=self.study.taught_baselines()
        )
        followers = [replace(pruned, method="refined")] if self.study.refine else []
        distills = not self.n_rules if self.study.distill is None else self.study.distill
        if distills and searched.pool.member == "tree":
            followers.append(replace(taught, method="distilled"))
        if self.n_rules:
            finishing = {**taught.finishing, "rules": self.n_rules, **self._constraints(self.task_of(taught))}
            followers.append(replace(taught, method="rules", finishing=finishing))
        if self.study.adapt:
            followers += self._kept_from([pruned, *followers][-1])
        followers += self._baseline_jobs(taught, "proxy", "search")
        return replace(pruned, followers=tuple(followers))

    def _kept_from(self, start: MethodJob) -> list[MethodJob]:
        """`adapted`, and in a backtest `frozen`. Over time, both keep the model of the first fold."""
        frozen, adapted = (
            replace(start, method=each, adapted_from=start.method) for each in (FROZEN, "adapted")
        )
        backtest = self.cuts[start.dataset].backtest
        if backtest is None or start.fold is None:
            return [adapted]
        if not backtest.is_in_time:
            return [_in_fold(frozen, start.fold, self.task_of(start)), adapted]
        folds = backtest.folds if start.fold == backtest.folds[0].name else ()
        return [
            _in_fold(job, fold.name, fold.kept) for fold in folds if fold.kept for job in (frozen, adapted)
        ]

    def _finishing(self, job: MethodJob, *names: str) -> dict[str, Any]:
        """The job's own options, and those of `names` that the study sets."""
        teacher = self.study.teacher and teacher_shares(self.study.teacher)
        options = changed(finishing_of(self.study, teacher=teacher))
        return {**job.finishing, **{name: options[name] for name in names if name in options}}

    def _constraints(self, task: Task) -> dict[str, list[str]]:
        options = constraint_options(directions_of(finishing_of(self.study), task))
        return {option: names for option, names in options.items() if names}

    def _baseline_jobs(self, beside: MethodJob, *needing: str, without: str = "") -> Iterator[MethodJob]:
        """The baselines with these needs, each with only as much of `beside` as it needs."""
        for name, settings in ((name, each) for name, grid in self._baselines.items() for each in grid):
            if name == "blend" and not isinstance(beside.pool, PoolSettings):
                continue
            needs, reads_labels = baseline_named(name).needs, baseline_named(name).sees == "target_labels"
            if reads_labels and beside.fold and "ood_validation" not in self.task_of(beside).splits:
                continue
            if set(needing) <= set(needs) and without not in needs:
                unneeded: dict[str, Any] = {
                    need: None for need in ("pool", "size", "search") if need not in needs
                }
                is_bound = baseline_named(name).takes_constraints
                constraints = self._constraints(self.task_of(beside)) if is_bound else {}
                yield replace(
                    beside,
                    **unneeded,
                    finishing={**beside.finishing, **constraints},
                    method=name,
                    baseline=settings,
                    objectives=beside.objectives
                    if "proxy" in needs
                    else _objectives(settings, self.tasks[beside.dataset]),
                    generations=beside.generations if "search" in needs else None,
                )

    def _screening(self, dataset: str, seed: int, pool: StudyPool, size: Size) -> ScreeningJob:
        settings, own = self.study.screening, self._pools.of(pool, dataset, seed)
        job = ScreeningJob(
            **self._identity(dataset, seed), pool=own, size=fixed_size(size, own), screening=settings
        )
        job = self._cache_keys.of_screening(job, self.cuts[dataset].of_seed(seed))
        return replace(job, key_parts=self._key_parts(job))

    def _screening_seed(self, seed: int) -> int:
        """The ood_validation of one seed's cut is among the test rows of another's."""
        return seed if self.study.resplit else self.study.seeds[0]

    def _key_parts(self, job: Job) -> tuple[tuple[str, str], ...]:
        return (*job.key_parts, *self.cuts[job.dataset].key_parts(job.seed))

    def _all_key_parts(self) -> list[tuple[str, str]]:
        methods = [each for job in self.method_jobs(lambda *_: []) for each in (job, *job.followers)]
        jobs: list[Job] = [*self.screening_jobs(), *methods]
        return sorted({each for job in jobs for each in job.key_parts})

    def _identity(self, dataset: str, seed: int) -> dict[str, Any]:
        rows = self.cuts[dataset].of_seed(seed).fingerprint()
        return {"dataset": dataset, "dataset_digest": rows, "seed": seed}

    def _named_objectives(self, task: Task | None = None) -> list[tuple[str, ...]]:
        named = [entry for entry in self.study.proxies if not isinstance(entry, TopProxies)]
        baselines = itertools.chain(*self._baselines.values())
        return [*named, *filter(None, (_objectives(each, task) for each in baselines))]

    def _check_settings(self) -> None:
        for size, pool in itertools.product(self.study.sizes, self._pools.grown):
            if size != "auto" and size > pool.n_trees:
                raise InputError(
                    f"The ensemble size {size:,} is above the pool's {pool.n_trees:,} trees. "
                    "Lower --size or raise --pool-size."
                )
            if self._screens and fixed_size(size, pool) == pool.n_trees:
                raise InputError(
                    "Random ensembles as large as the pool cannot differ. Lower --size or raise --pool-size."
                )
        for objectives in self._named_objectives():
            check_objectives(objectives, None)
        n_objectives = max(1 if isinstance(entry, TopProxies) else len(entry) for entry in self.study.proxies)
        for search in self._searches if self.command == "run" else ():
            check_search(search, n_objectives)
        others = {pool.member for pool in self._pools.all} - {"tree"}
        for_trees = ("refine", "distill", "teacher", "rules", *CONSTRAINTS)
        for option in for_trees if self.command == "run" and others else ():
            if getattr(self.study, option):
                raise InputError(
                    f"--{option} needs `member: tree`, not {min(others)}. Leave one of them out."
                )
        is_taught = self.study.distill is not False or self.n_rules or "blend" in self._baselines
        if self.study.teacher is not None and not is_taught:
            raise InputError("`teacher` is what `distill` teaches, and that is off. Leave one of them out.")
        for entry in self._screened if self.command == "run" else ():
            if self.study.backtest:
                raise InputError(
                    "A screening reads labels that the folds of --backtest must not know. "
                    "Screen first, on other rows, and name the proxy."
                )
            check_criterion(entry.by)
            if entry.screened_on == "other_tasks" and len(set(self.study.datasets)) < 2:
                raise InputError("`screened_on: other_tasks` needs two datasets or more. Add another.")

    def _check_cuts(self, cuts: Cuts) -> None:
        others = {f"The fold {fold.name}": fold.task for fold in cuts.folds}
        for task in () if cuts.reported_fold else dict.fromkeys(map(cuts.of_seed, self.study.seeds)):
            self._check_task(task)
            self._check_shifted_rows(task)
        for where, task in (others | ({"The refit": cuts.all_rows} if cuts.all_rows else {})).items():
            try:
                self._check_task(task)
                for name in self.study.taught_baselines() if "ood_validation" not in task.splits else ():
                    if baseline_named(name).sees == "target_labels":
                        raise InputError(f"The teacher's family {name} reads ood_validation.")
            except InputError as error:
                why = [text for rows, text in _LACKED_ROWS.items() if rows in str(error)]
                raise InputError(
                    " ".join([f"{where} of {task.name} cannot be fitted. {error}", *why])
                ) from None

    def _check_task(self, task: Task) -> None:
        for pool in self._pools.grown:
            check_pool_fits(task, pool)
        if self.n_rules:
            self._constraints(task)
        for objectives in self._named_objectives(task) if self.command == "run" else ():
            check_objectives(objectives, task)
        grids = self._baselines | {name: [each] for name, each in self.study.taught_baselines().items()}
        for name in filter(USERS_BASELINES.__contains__, grids if self.command == "run" else ()):
            for settings in grids[name]:
                USERS_BASELINES[name].check(cast(CustomSettings, settings), task)

    def _check_shifted_rows(self, task: Task) -> None:
        needs_labels = self.command == "run" and (self.study.adapt or REFITTED in self._baselines)
        if needs_labels and (n_rows := len(task.splits.get("ood_validation", ()))) < FEWEST_ROWS:
            raise InputError(
                f"{'--adapt' if self.study.adapt else REFITTED} needs at least {FEWEST_ROWS} labelled rows "
                f"in ood_validation, a tenth of the shifted rows, and {task.name} has {n_rows}. Name shifted "
                "rows with `ood` or `ood_data`, or give a file of them to the command adapt."
            )
        if self._screens:
            check_screenable(task, self.study.screening.truth, self.study.screening.proxies)


def _as_read(job: MethodJob) -> Hashable:
    """As much of the job's proxy as its search depends on. The proxy also chooses a size of `auto`."""
    assert job.search is not None
    reads = "proxy" if job.search.evolves or job.size == "auto" else SEARCHES[job.search.algorithm].reads
    if reads == "nothing":
        return None
    if reads == "proxy" or job.screened:
        return job.objectives, job.screened, job.screened_rank
    return as_proxy(job.objectives[0]).terms[0].view.name


def _in_fold(job: MethodJob, fold: str, task: Task) -> MethodJob:
    return replace(job, kind="fold", fold=fold, dataset_digest=task.fingerprint(), log=_SCORES_ONLY)


def _objectives(baseline: BaselineSettings, task: Task | None) -> tuple[str, ...]:
    if not isinstance(baseline, SelectionSettings):
        return ()
    return _full_names((baseline.proxy_for(task.outcome) if task else baseline.proxy,), task)


def _full_names(objectives: tuple[str, ...], task: Task | None) -> tuple[str, ...]:
    return tuple(each if isinstance(each, str) else each.name for each in check_objectives(objectives, task))


def _distinct(jobs: list[Any]) -> list[Any]:
    return list({job.blank_records()[0].key: job for job in jobs}.values())
