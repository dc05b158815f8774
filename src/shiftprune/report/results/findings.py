"""Everything that a report can show, as plain data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import pandas as pd

from shiftprune.evaluation import METRICS, Shift, WeakSpot
from shiftprune.report.parts.headlines import R2
from shiftprune.screening import Screening

RESULT_COLUMNS = (
    "dataset",
    "seed",
    "method",
    "proxy",  # "" where the method has none
    "size",  # trees in the fitted model
    "sees",
    "split",
    *METRICS,
    "seconds",  # to fit or select, pool aside
    "file_bytes",
    "asked_size",  # the setting as text, "100" or "auto"; "" for boosters and the full pool
    "pool",  # text that tells the experiment's pool settings apart, seed aside; "" for boosters only
    "max_row_share",  # NaN for boosters
    "max_feature_share",
    "screened",  # where the proxy was chosen: "here", "elsewhere", or "" if the user named it
    "screened_rank",  # 1 for the top proxy of that screening; 0 if the user named it
    "run_id",
    "search",  # the algorithm unless it is evolution, and its settings that vary; "" if there are none
    "setting",  # further settings that vary within the method, in a report on several experiments
    "shift",  # which rows are the shifted ones
    "split_seed",
)
# Starts a note on the data that is a warning.
WARNED = "Warning: "
# What names a run in the tables that break its results down.
RUN_COLUMNS = ["dataset", "seed", "method", "proxy", "size", "sees", "run_id"]


def results_table(rows: Sequence[Mapping[str, Any]] = ()) -> pd.DataFrame:
    """`RESULT_COLUMNS` and `evaluation`. The metrics of regression join or replace those of classes."""
    present = {name for row in rows for name in row} or set(METRICS)
    metrics = [name for name in dict.fromkeys([*METRICS, *R2.metrics]) if name in present]
    start = RESULT_COLUMNS.index(METRICS[0])
    columns = [*RESULT_COLUMNS[:start], *metrics, *RESULT_COLUMNS[start + len(METRICS) :], "evaluation"]
    return pd.DataFrame(rows, columns=columns)


@dataclass(frozen=True)
class Decision:
    """The run whose model to deploy for one dataset.

    Attributes:
        reason: By what rule it was chosen.
        advice: Names a baseline that is better still.
        folder: Holds a copy of the model, beside the page.
        commands: Register and serve it. There are none if no model was logged.
        weak_spots: None if they were not looked for.
        refit: Says so if the model to deploy repeats this run on all rows.
    """

    run_id: str
    reason: str
    advice: str = ""
    folder: str = ""
    commands: Sequence[str] = ()
    weak_spots: list[WeakSpot] | None = None
    refit: str = ""


@dataclass(frozen=True)
class Folds:
    """One dataset's backtest by `column`, whose folds are each a `unit`, such as a month or a site.

    `results` has the rows of `ood_test`, fold by fold, with the column `fold`. `skipped` explains the others.
    """

    column: str
    unit: str
    results: pd.DataFrame
    skipped: Sequence[str] = ()


@dataclass(frozen=True)
class Findings:
    """What an experiment found. Any part may be empty, and the report leaves its section out.

    Attributes:
        title: The experiment's name.
        run_id, finished: Its parent run, if it is one experiment, and when the last result was logged.
        results: A row for each run and split, as `results_table` makes it.
        fitness: By run id, the best fitness so far: indexed by generation, a column named for each objective.
        fronts: By run id, the Pareto front of a search with two objectives: a column for each, and `kept`.
        screenings: By dataset.
        shifts: By dataset.
        notes: By dataset, what was inferred, dropped or warned of.
        failures: One line for each job that failed.
        settings: Names and values to list at the end, such as versions and search settings.
        shifted_rows: By dataset, which rows are the shifted ones, such as `hospital = east`.
        decisions: One for each dataset of each experiment.
        run_command: Runs a study on the data and pool that were screened.
        subgroups: By run id, its results in each shifted domain and each group of `by`.
        backtests: By dataset.
        members: By run id, the weight of each named member, where the pool is of stored predictions.
        intervals: By run id, the `sentences` of its interval, and `coverage_by_size` for its `splits`.
        printouts: By run id, the fields of the `Printout` of a model of rules.
    """

    title: str = "shiftprune"
    results: pd.DataFrame = field(default_factory=results_table)
    fitness: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    fronts: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    screenings: Mapping[str, Screening] = field(default_factory=dict)
    shifts: Mapping[str, Shift] = field(default_factory=dict)
    notes: Mapping[str, Sequence[str]] = field(default_factory=dict)
    failures: Sequence[str] = ()
    settings: Mapping[str, object] = field(default_factory=dict)
    shifted_rows: Mapping[str, str] = field(default_factory=dict)
    decisions: Sequence[Decision] = ()
    run_command: str = ""
    n_experiments: int = 1
    run_id: str = ""
    finished: datetime | None = None
    printouts: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    subgroups: Mapping[str, Sequence[Mapping[str, Any]]] = field(default_factory=dict)
    members: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    backtests: Mapping[str, Folds] = field(default_factory=dict)
    intervals: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
