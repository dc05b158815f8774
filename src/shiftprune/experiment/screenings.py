"""Screenings as jobs and records, and the proxies that a study takes from them."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from shiftprune.data import Task
from shiftprune.experiment.cells import ScreeningCell
from shiftprune.experiment.pools import current_pool
from shiftprune.experiment.study_file import ScreeningSettings, TopProxies
from shiftprune.tracking import SCREENING_FOLDER, Record, read_files, screening_of


def check_screening(task: Task, settings: ScreeningSettings, entries: Sequence[TopProxies]) -> None:
    from shiftprune.screening import check_screenable

    check_screenable(task, settings.truth, settings.proxies)


def screening_parts(cell: ScreeningCell, n_parts: int) -> list[Callable[[Task], Any]]:
    return [partial(_screen_part, cell, part, n_parts) for part in range(n_parts)]


def _screen_part(cell: ScreeningCell, part: int, n_parts: int, task: Task) -> Any:
    from shiftprune.screening import screen_part

    task, settings = task.without_tests(), cell.screening
    options = {"size": cell.size, "seed": cell.seed, "truth": settings.truth, "proxies": settings.proxies}
    pool = current_pool(task, cell.pool, cell.seed)
    return screen_part(pool, task, part, n_parts, n_ensembles=settings.ensembles, **options)


def join_parts(cell: ScreeningCell, task: Task, parts: list[Any], pictures: bool) -> Record:
    from shiftprune.screening import join_screening

    with tempfile.TemporaryDirectory() as scratch:
        join_screening(parts).save(Path(scratch, SCREENING_FOLDER))
        return replace(cell.blank_records()[0], files=read_files(Path(scratch)))


class ScreenedProxies:
    """The finished screenings of a study."""

    def __init__(self) -> None:
        self._screenings: dict[str, Any] = {}

    def add(self, record: Record) -> None:
        self._screenings[record.key] = screening_of(record)

    def choose(self, entry: TopProxies, cells: Sequence[ScreeningCell]) -> list[str]:
        """The best proxies over these screenings; none while one of them is missing."""
        from shiftprune.screening import Screening

        keys = [cell.blank_records()[0].key for cell in cells]
        if not all(key in self._screenings for key in keys):
            return []
        return Screening.average([self._screenings[key] for key in keys]).top(entry.top, by=entry.by)
