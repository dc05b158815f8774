"""Screenings as jobs and records, and the proxies that a study takes from them."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from shiftprune import report
from shiftprune.experiment.jobs import ScreeningJob
from shiftprune.experiment.pools import current_pool
from shiftprune.experiment.study_file import TopProxies
from shiftprune.runtime.errors import InputError
from shiftprune.screening import Screening, join_screening, screen_part
from shiftprune.screening.truth import truth_name, truth_term
from shiftprune.task.task import Task
from shiftprune.tracking import SCREENING_FOLDER, Record, read_files, screening_of


def run_part(job: ScreeningJob, part: int, n_parts: int, task: Task) -> Any:
    task, settings = task.without_tests(), job.screening
    options: dict[str, Any] = {"n_ensembles": settings.ensembles, "size": job.size, "truth": settings.truth}
    pool = current_pool(task, job.pool, job.seed)
    return screen_part(pool, task, part, n_parts, proxies=settings.proxies, seed=job.seed, **options)


def join_parts(job: ScreeningJob, parts: list[Any], *, pictures: bool) -> list[Record]:
    screening = join_screening(parts)
    with tempfile.TemporaryDirectory() as scratch:
        screening.save(Path(scratch, SCREENING_FOLDER))
        report.write_csv(screening.proxies, Path(scratch, "proxies.csv"))
        report.write_csv(screening.pairs, Path(scratch, "pairs.csv"))
        files = read_files(Path(scratch))
    if pictures:
        files |= report.screening_pictures({job.dataset: screening})
    metrics = {
        "n_proxies": len(screening.proxies),
        "n_above_chance": int(screening.proxies["above_chance"].sum()),
        "top_spearman": float(screening.proxies["spearman"].iloc[0]),
        "chance_spearman": float(screening.chance["spearman"]),
    }
    return [replace(job.blank_records()[0], metrics=metrics, files=files)]


class ScreenedProxies:
    """The finished screenings of a study."""

    def __init__(self) -> None:
        self._screenings: dict[str, Screening] = {}
        self._chosen: dict[tuple[Any, ...], list[str]] = {}

    def add(self, record: Record) -> None:
        self._screenings[record.key] = screening_of(record)

    def choose(self, entry: TopProxies, jobs: Sequence[ScreeningJob], task: Task) -> list[str]:
        """The best proxies over these screenings that `task` can compute; none while one is missing."""
        keys = [job.blank_records()[0].key for job in jobs]
        if not all(key in self._screenings for key in keys):
            return []
        question = (entry, task.fingerprint(), *keys)
        if question not in self._chosen:
            # Screenings of classes say nothing of the proxies for a number, nor the other way round.
            truth = truth_name(truth_term(jobs[0].screening.truth, task.outcome))
            alike = [self._screenings[key] for key in keys if self._screenings[key].truth == truth]
            if not alike:
                raise InputError(
                    f"No other dataset was screened against {truth}, as {task.name} needs. "
                    "Add one with the same kind of label, or use `screened_on: this_task`."
                )
            average = Screening.average(alike)
            self._chosen[question] = average.top(entry.top, entry.by, task=task.without_tests())
        return self._chosen[question]
