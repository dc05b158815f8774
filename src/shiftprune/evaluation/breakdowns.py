"""A method's test results in each shifted domain, and in each group of the columns that `by` named."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from shiftprune.evaluation.assessment import Assessment
from shiftprune.evaluation.subgroups import DOMAIN
from shiftprune.targets import Target
from shiftprune.targets.metrics.evaluation import Evaluation
from shiftprune.task.splitting import TEST_SPLITS
from shiftprune.task.task import Task


def breakdown_columns(task: Task) -> dict[str, dict[str, pd.Series]]:
    """By test split, the columns to break its results down by. Splits without any are left out."""
    found = {}
    for name in filter(task.splits.__contains__, reversed(TEST_SPLITS)):
        split = task.splits[name]
        domains = pd.Series(split.domains if name == "ood_test" else None)
        if columns := ({DOMAIN: domains} if domains.nunique(dropna=False) > 1 else {}) | dict(split.by):
            found[name] = columns
    return found


def results_by_group(
    target: Target, task: Task, evaluations: Mapping[str, Evaluation]
) -> list[dict[str, Any]]:
    """A result for each split and group, as strict JSON. `evaluations` are from `evaluate_splits`."""
    results = []
    for name, columns in breakdown_columns(task).items():
        scores = evaluations[name].scores
        assert scores is not None
        assessment = Assessment(target, task.splits[name], {"": target.answers(scores)})
        for result in assessment.by_groups(columns):
            defined = {key: value for key, value in result.items() if key != "model" and not pd.isna(value)}
            results.append({"split": name, **defined})
    return results
