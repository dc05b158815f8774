"""A method's test results in each shifted domain, and in each group of the columns that `by` named."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from shiftprune.evaluation.assessment import Assessment
from shiftprune.evaluation.subgroups import DOMAIN
from shiftprune.targets import Target
from shiftprune.targets.metrics.evaluation import Evaluation
from shiftprune.task.periods import divide_into_periods
from shiftprune.task.splitting import TEST_SPLITS
from shiftprune.task.task import Task

_FEWEST_PERIODS = 3


def breakdown_columns(task: Task) -> dict[str, dict[str, pd.Series]]:
    """By test split, the columns to break its results down by. Splits without any are left out."""
    found = {}
    for name in filter(task.splits.__contains__, reversed(TEST_SPLITS)):
        split = task.splits[name]
        domains = pd.Series(_shifted_domains(task) if name == "ood_test" else None)
        if columns := ({DOMAIN: domains} if domains.nunique(dropna=False) > 1 else {}) | dict(split.by):
            found[name] = columns
    return found


def _shifted_domains(task: Task) -> np.ndarray | None:
    """Without a domain column, the periods of the time column stand in."""
    split, column = task.splits["ood_test"], task.outcome.column
    if split.domains is not None or split.times is None or column is None:
        return split.domains
    periods = divide_into_periods(split.times, column.time_is_date, _FEWEST_PERIODS)
    return np.array(periods.names, object)[periods.of(split.times)]


def results_by_group(
    target: Target, task: Task, evaluations: Mapping[str, Evaluation]
) -> list[dict[str, Any]]:
    """A result for each split and group, as strict JSON. `evaluations` are from `evaluate_splits`."""
    results = []
    for name, columns in breakdown_columns(task).items():
        answers = evaluations[name].answers
        assert answers is not None
        assessment = Assessment(target, task.splits[name], {"": answers})
        for result in assessment.by_groups(columns):
            defined = {key: value for key, value in result.items() if key != "model" and not pd.isna(value)}
            results.append({"split": name, **defined})
    return results
