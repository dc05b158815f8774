"""Run an experiment: skip what is finished, compute the rest, log it, and report."""

import logging
import shutil
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from shiftprune.evaluation import measure_shift
from shiftprune.experiment.descriptions import cut_facts, dataset_facts, experiment_name
from shiftprune.experiment.jobs import Job, MethodJob, ScreeningJob, flatten, values_tried
from shiftprune.experiment.ledger import Ledger
from shiftprune.experiment.methods import run_method
from shiftprune.experiment.outputs import Published, publish_experiment
from shiftprune.experiment.plan import Plan
from shiftprune.experiment.pools import release_pool
from shiftprune.experiment.refit import refit_jobs
from shiftprune.experiment.screenings import ScreenedProxies, join_parts, run_part
from shiftprune.experiment.wording import as_flags
from shiftprune.experiment.work_folders import claim
from shiftprune.experiment.workers import Call, Failure, Workers, attempt, open_workers
from shiftprune.finishing.rules.constraints import CONSTRAINTS
from shiftprune.runtime.output_folder import OutputFolder
from shiftprune.runtime.progress import count_jobs, progress
from shiftprune.study import open_storage
from shiftprune.task.folds import Backtest
from shiftprune.task.task import Task
from shiftprune.tracking import STORE_ERRORS, Overview, ParentRun, Record, Store

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Options:
    """How to run an experiment. None of these changes a result."""

    workers: int = 1
    dask: str | None = None
    storage: str | None = None
    fresh: bool = False
    out: OutputFolder | None = None
    # For a screening's report: the command that runs a study on the same data and pool.
    run_command: str = ""


def run_experiment(plan: Plan, store: Store, options: Options) -> tuple[ParentRun, Published]:
    """Return the parent run, and what it now holds."""
    if options.storage:
        # Workers that open a new database together would race to create its tables.
        open_storage(options.storage)
    name = experiment_name(plan, dataset_facts(plan))
    remedy = "Finished results are kept. The same command goes on from them, and --fresh starts over."
    with (
        open_workers(options.workers, options.dask) as workers,
        claim(plan.work_folder, fresh=options.fresh),
        store.in_use(remedy),
        ParentRun(store, key=plan.key, kind=plan.command, name=name, fresh=options.fresh) as parent,
    ):
        try:
            _Runner(plan, parent, workers, options).run()
        finally:
            release_pool()
        with progress("Writing the report"):
            published = publish_experiment(store, parent.run_id, plan, options.out)
        if not parent.n_failed:
            shutil.rmtree(plan.work_folder, ignore_errors=True)
    return parent, published


@dataclass(frozen=True)
class _Runner:
    """Screens first, since proxies may be chosen from the screenings, and then runs the methods."""

    plan: Plan
    parent: ParentRun
    workers: Workers
    options: Options

    def run(self) -> None:
        ledger = Ledger(self.parent, self.plan.results_folder, reuse=not self.options.fresh)
        screenings, proxies = self.plan.screening_jobs(), ScreenedProxies()
        overview = self._describe()
        self._log_order(overview, [*screenings, *self.plan.method_jobs(proxies.choose)])
        self._screen(self._pending(screenings, ledger), ledger)
        if self.plan.command == "run":
            for key in filter(ledger.has, _keys(screenings)):
                proxies.add(ledger.get(key))
        methods = self.plan.method_jobs(proxies.choose)
        with suppress(*STORE_ERRORS):
            self._log_order(overview, [*screenings, *methods])
        pending = self._pending(methods, ledger)
        # Not sooner: what an interrupted run left waiting gets its name from the methods.
        ledger.try_flush()
        self._fit(pending, ledger)
        ledger.flush()
        self._log_order(overview, [*screenings, *methods])
        if overview.refit:
            refits = refit_jobs(self.plan, methods, self.parent.store, self.parent.run_id)
            self._log_order(overview, [*screenings, *methods, *refits])
            self._fit(self._pending(refits, ledger), ledger)
            ledger.flush()

    def _describe(self) -> Overview:
        study, tasks = self.plan.study, self.plan.tasks
        own = {"run": ["proxies", "generations", "baselines", "backtest", "refit"], "screen": ["screening"]}
        names = ["description", "seeds", "sizes", *own[self.plan.command]]
        settings = {"datasets": list(tasks), **{name: getattr(study, name) or None for name in names}}
        shown = flatten(settings) | flatten(study.pools()[0].model_dump() | study.pool, "pool.")
        if self.plan.command == "run":
            shown |= flatten(values_tried(study.searches()), "search.")
            constraints = {name: getattr(study, name) or None for name in CONSTRAINTS}
            shown |= flatten({"rules": self.plan.n_rules, **constraints})
        # `mlflow run` has logged parameters of its own, whose values cannot be replaced.
        self.parent.log_params(
            {f"study.{name}": text for name, text in shown.items() if name != "description"}
        )
        self.parent.log_study(study.model_dump(mode="json", exclude_none=True), study.description)
        cuts = self.plan.cuts
        shifts = {
            name: shift.to_dict() for name in cuts if (shift := measure_shift(cuts[name].with_unlabelled))
        }
        notes = {name: list(map(as_flags, each.notes)) for name, each in cuts.items()}
        backtests = {name: _described(each.backtest) for name, each in cuts.items() if each.backtest}
        refit = any(each.all_rows for each in cuts.values())
        return Overview(
            shown, notes, shifts, run_command=self.options.run_command, backtests=backtests, refit=refit
        )

    def _log_order(self, overview: Overview, jobs: Sequence[Job]) -> None:
        records = [record for job in jobs for record in job.blank_records()]
        self.parent.expect(records, dataset_facts(self.plan), self._compared_metrics(), cut_facts(self.plan))
        replace(overview, order=_keys(jobs)).log(self.parent.store, self.parent.run_id)

    def _compared_metrics(self) -> list[str]:
        """The columns of the table of runs, which is sorted by the first: never a score on test rows."""
        if self.plan.command == "screen":
            return ["top_spearman", "chance_spearman", "n_above_chance", "n_proxies"]
        tasks = self.plan.tasks.values()
        shifted = any("ood_validation" in task.splits for task in tasks)
        tests = ["ood_test"] * any("ood_test" in task.splits for task in tasks)
        splits = ("ood_validation" if shifted else "validation", *tests, "id_test")
        headlines = dict.fromkeys(task.outcome.headline for task in tasks)
        return [*(f"{split}_{headline}" for headline in headlines for split in splits), "n_trees"]

    def _pending(self, jobs: Sequence[Any], ledger: Ledger) -> list[Any]:
        pending = [job for job in jobs if not all(map(ledger.has, _keys([job])))]
        if len(pending) < len(jobs):
            _log.info("%d of %d jobs are already done.", len(jobs) - len(pending), len(jobs))
        return pending

    def _screen(self, jobs: list[ScreeningJob], ledger: Ledger) -> None:
        # A screening is split into parts only if there are more workers than screenings.
        n_parts = max(1, self.workers.count // max(1, len(jobs)))
        calls = [
            self._call(partial(run_part, job, part, n_parts), job) for job in jobs for part in range(n_parts)
        ]
        parts: dict[int, dict[int, Any]] = {}
        advance = count_jobs(len(jobs))
        with closing(self.workers.run(calls)) as finishing:
            for position, result in finishing:
                at, part = divmod(position, n_parts)
                parts.setdefault(at, {})[part] = result
                if len(parts[at]) == n_parts:
                    whole = [result for _, result in sorted(parts.pop(at).items())]
                    failure = next((result for result in whole if isinstance(result, Failure)), None)
                    join = partial(join_parts, jobs[at], whole, pictures=self.plan.study.log.pictures)
                    _settle(jobs[at], failure or attempt(join), ledger)
                    advance(1)

    def _fit(self, jobs: list[MethodJob], ledger: Ledger) -> None:
        calls = [
            self._call(partial(run_method, job, self._checkpoints(job), later=self._later(job)), job)
            for job in jobs
        ]
        advance = count_jobs(len(jobs))
        with closing(self.workers.run(calls)) as finishing:
            for position, result in finishing:
                if _settle(jobs[position], result, ledger):
                    self._journal(jobs[position]).unlink(missing_ok=True)
                advance(1)

    def _call(self, work: Any, job: Job) -> Call:
        return Call(work, self.plan.task_of(job))

    def _later(self, job: MethodJob) -> dict[str, Task]:
        others = [each for each in job.followers if each.dataset_digest != job.dataset_digest]
        return {each.dataset_digest: self.plan.task_of(each) for each in others}

    def _checkpoints(self, job: MethodJob) -> str | None:
        return self.options.storage or (str(self._journal(job)) if self.workers.share_this_disk else None)

    def _journal(self, job: MethodJob) -> Path:
        return self.plan.work_folder / f"{_keys([job])[0]}.journal"


def _described(backtest: Backtest) -> dict[str, Any]:
    folds, skipped = [fold.name for fold in backtest.folds], list(map(as_flags, backtest.skipped))
    return {"column": backtest.column, "unit": backtest.unit, "folds": folds, "skipped": skipped}


def _settle(job: Job, result: list[Record | Failure] | Failure, ledger: Ledger) -> bool:
    """Put a job's outcomes in the ledger, and say whether all of them succeeded."""
    blanks = job.blank_records()
    outcomes = result if isinstance(result, list) else [result] * len(blanks)
    for blank, outcome in zip(blanks, outcomes, strict=True):
        if isinstance(outcome, Failure):
            ledger.add_failure(blank, outcome)
            _log.warning("%s, seed %d failed. %s", blank.name, job.seed, outcome.reason)
        else:
            ledger.add(outcome)
            _log.debug("%s, seed %d: done", blank.name, job.seed)
    with progress("Logging to MLflow"):
        ledger.try_flush()
    return all(isinstance(outcome, Record) for outcome in outcomes)


def _keys(jobs: Sequence[Job]) -> list[str]:
    return [record.key for job in jobs for record in job.blank_records()]
