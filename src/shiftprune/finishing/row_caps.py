"""On a huge table, the teacher's boosters and the linear model are fitted to a fixed sample."""

import logging
from dataclasses import replace

import numpy as np

from shiftprune.task.splitting import Split
from shiftprune.task.task import Task

_MOST_ROWS = {"train": 500_000, "validation": 100_000}


def with_capped_rows(task: Task, fitted: str) -> Task:
    """The task, or a sample of its `train` and `validation` rows for fitting what `fitted` names."""
    large = {name: most for name, most in _MOST_ROWS.items() if len(task.splits.get(name, ())) > most}
    if "train" not in large:
        return task
    logging.getLogger(__name__).info(
        f"Fitting {fitted} to {large['train']:,} of the {len(task.splits['train']):,} training rows."
    )
    return replace(
        task,
        splits={**task.splits, **{name: _sample(task.splits[name], most) for name, most in large.items()}},
    )


def _sample(split: Split, n_rows: int) -> Split:
    rows = np.random.default_rng(0).choice(len(split), n_rows, replace=False, shuffle=False)
    if split.labels.dtype.kind != "f":
        # However rare a class is, it keeps a row.
        rows = np.append(rows, np.unique(split.labels, return_index=True)[1])
    return split.take(np.unique(rows))
