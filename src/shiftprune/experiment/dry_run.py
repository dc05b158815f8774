"""The jobs of a study, and which of them are finished, without doing any. Plugins are tried on a sample."""

from collections.abc import Sequence

import pandas as pd

from shiftprune.experiment.jobs import Job, ScreeningJob
from shiftprune.experiment.plan import Plan
from shiftprune.experiment.refit import possible_refits
from shiftprune.experiment.rehearsal import rehearse
from shiftprune.experiment.screenings import ScreenedProxies
from shiftprune.experiment.study_file import TopProxies
from shiftprune.task.task import Task
from shiftprune.tracking import Store, fetch_record, find_finished


def list_jobs(plan: Plan, store: Store | None) -> pd.DataFrame:
    """A row for each run that the study would log, with the settings that vary, and its `state`."""
    screenings, proxies = plan.screening_jobs(), ScreenedProxies()
    for job in screenings if plan.command == "run" else ():
        if store and (run := find_finished(store, job.blank_records()[0].key)):
            proxies.add(fetch_record(store, run))

    def choose(entry: TopProxies, sources: Sequence[ScreeningJob], task: Task) -> list[str]:
        unknown_yet = [f"(number {rank} on {entry.screened_on})" for rank in range(1, entry.top + 1)]
        return proxies.choose(entry, sources, task) or unknown_yet

    def is_done(key: str) -> bool:
        waiting = (plan.results_folder / key).exists()
        return store is not None and (waiting or find_finished(store, key) is not None)

    methods = plan.method_jobs(choose)
    rehearse(plan, [job for job in methods if not is_done(job.key)])
    refits = [
        next((job for job in own if is_done(job.key)), own[0]) for own in possible_refits(plan, methods)
    ]
    grid: list[Job] = [*screenings, *methods, *refits]
    rows = []
    for record in (record for job in grid for record in job.blank_records()):
        state = "done" if is_done(record.key) else "to do"
        refit = {"fold": "(refit)"} if record.kind == "refit" else {}
        rows.append({"method": "screening", **record.params, **refit, "state": state})
    jobs = pd.DataFrame(rows)
    varying = [name for name in jobs if name.startswith(("pool.", "search.")) and jobs[name].nunique() > 1]
    varying += [
        name
        for name in jobs
        if name.startswith("settings.") and (jobs.groupby("method")[name].nunique() > 1).any()
    ]
    fold = ["fold"] * ("fold" in jobs)
    return jobs.reindex(
        columns=["dataset", "seed", *fold, "method", "proxy", "size", *varying, "state"]
    ).fillna("")
