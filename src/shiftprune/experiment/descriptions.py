"""An experiment's datasets in words, for its runs and its report."""

from pathlib import Path

import numpy as np
import pandas as pd

from shiftprune.datasets.catalogue import CATALOGUE
from shiftprune.experiment.cuts import Cuts
from shiftprune.experiment.plan import Plan
from shiftprune.experiment.study_file import Dataset
from shiftprune.tables.values import as_list, text_of
from shiftprune.task.periods import spell_time
from shiftprune.task.splitting import SHIFTED
from shiftprune.task.task import Task
from shiftprune.tracking import DatasetFacts

_MOST_VALUES_NAMED = 3
_COMPARISONS = ("<", ">", "!=")


def dataset_facts(plan: Plan) -> dict[str, DatasetFacts]:
    datasets = dict.fromkeys(plan.study.datasets)
    return {
        name: _facts(
            dataset, cuts.task, _shifts_of_folds(cuts).get(cuts.task) or shift_in_words(dataset, cuts.task)
        )
        for dataset, (name, cuts) in zip(datasets, plan.cuts.items(), strict=True)
    }


def cut_facts(plan: Plan) -> dict[tuple[str, str], DatasetFacts]:
    """By dataset and digest, those of the folds, the refits and the seeds' own cuts."""
    return {
        (name, task.fingerprint()): _facts(
            dataset,
            task,
            shift_in_words(dataset, task) if cuts.by_seed else _shifts_of_folds(cuts).get(task, ""),
        )
        for dataset, (name, cuts) in zip(dict.fromkeys(plan.study.datasets), plan.cuts.items(), strict=True)
        for task in cuts.tasks
        if task is not cuts.task
    }


def _facts(dataset: Dataset, task: Task, shift: str) -> DatasetFacts:
    rows = {split: len(rows) for split, rows in task.splits.items()}
    return DatasetFacts(Path(dataset.data).name, task.target, shift, rows, task.encoder.columns)


def _shifts_of_folds(cuts: Cuts) -> dict[Task, str]:
    column = cuts.backtest.column if cuts.backtest else ""
    return {task: f"{column} = {fold.name}" for fold in cuts.folds for task in (fold.task, fold.kept) if task}


def experiment_name(plan: Plan, facts: dict[str, DatasetFacts]) -> str:
    """The study's own name, or else its datasets with their shifts. A screening says that it is one."""
    shifts = {
        name: f"backtest by {cuts.backtest.column}"
        if cuts.backtest and cuts.reported_fold
        else facts[name].shift
        for name, cuts in plan.cuts.items()
    }
    name = plan.study.name or ", ".join(
        f"{name} ({shift})" if shift else name for name, shift in shifts.items()
    )
    is_marked = plan.command == "run" or "screen" in (plan.study.name or "").lower()
    return name if is_marked else f"Screening of {name}"


def domain_column(dataset: Dataset) -> str:
    options = _options(dataset)
    return str(options.get("domain", options.get("time", "domain")))


def shift_in_words(dataset: Dataset, task: Task) -> str:
    """Which rows are the shifted ones, such as `hospital = east` or `year >=2020`."""
    options, shifted = _options(dataset), task.splits.get("ood_test")
    if shifted is None:
        return ""
    if "ood_data" in options:
        return f"the rows of {Path(str(options['ood_data'])).name}"
    column = task.outcome.column
    if column and shifted.times is not None and "ood" not in options:
        start = min(np.min(np.asarray(task.splits[name].times)) for name in SHIFTED)
        return f"{column.time} >={spell_time(start, column.time_is_date)}"
    found = [] if shifted.domains is None else pd.Series(shifted.domains).value_counts().index
    values = [text_of(value) for value in as_list(options.get("ood")) or found]
    if not values:
        return "the task's own shifted rows"
    n_more = len(values) - _MOST_VALUES_NAMED
    listed = ", ".join(values[:_MOST_VALUES_NAMED]) + f" and {n_more:,} more" * (n_more > 0)
    return f"{domain_column(dataset)} {'' if listed.startswith(_COMPARISONS) else '= '}{listed}"


def _options(dataset: Dataset) -> dict[str, object]:
    named = CATALOGUE[dataset.data].options if dataset.data in CATALOGUE else {}
    return {**named, **{name: value for name, value in dataset.model_dump().items() if value}}
