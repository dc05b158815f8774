"""The options of `run` and `screen`, beside those of the table and of finishing.

Their flags, and the keywords of `shiftprune.run`, are made from these.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from shiftprune.finishing.options import FinishingOptions
from shiftprune.runtime.options import SWITCH, option
from shiftprune.task.options import TableOptions


@dataclass(frozen=True, kw_only=True)
class SharedOptions:
    pool_size: int | None = option("N", "Trees in the pool.", flag=int)
    seed: int | Sequence[int] | None = option("S", "Seeds the pool and the search.", several=True, flag=int)
    out: str | PathLike[str] | None = option("DIR", "Write the tables and the report here too.", flag=Path)
    memory: str | None = option("SIZE", "The memory budget of each job, such as 4GB.")
    workers: int | None = option("N", "Local processes to share the work.", flag=int)
    dask: str | None = option("ADDRESS", "Do the work on this Dask cluster.")
    plugin: str | Sequence[str] | None = option(
        "FILE|MODULE", "Python code that registers parts.", several=True
    )
    dry_run: bool | None = option("", "Check the study and list its jobs, with what is done.", flag=SWITCH)
    fresh: bool | None = option("", "Compute every job again, in a new parent run.", flag=SWITCH)


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    size: int | str | Sequence[int | str] | None = option("K|auto", "Trees to keep.", several=True)
    proxy: str | Sequence[str] | None = option("NAME", "The search's fitness.", several=True)
    against: str | None = option("NAME", "A second objective: a proxy, n_trees or n_nodes.")
    generations: int | str | None = option("G|auto", "Generations of each search. Default: until it stalls.")
    search: str | Sequence[str] | None = option(
        "NAME", "evolution, or a pruner such as caruana.", several=True
    )
    baselines: str | Sequence[str] | None = option(
        "NAME,NAME|none", "Default: all but no_pool, xgboost_refitted, random_forest and lightgbm."
    )
    tuning_trials: int | None = option("N", "Optuna trials for each booster.", flag=int)
    adapt: bool | None = option(
        "", "Also adapt the model to the labels of ood_validation, as `adapted`.", flag=bool
    )
    backtest: int | None = option(
        "K", "Judge every method on the K latest periods, or on K groups of sites.", flag=int
    )
    refit: bool | None = option(
        "", "Ship a model trained on all labelled rows. A backtest implies it.", flag=bool
    )
    storage: str | None = option("URL", "Keep the searches in this Optuna storage.")


@dataclass(frozen=True, kw_only=True)
class ScreenOptions:
    size: Sequence[int] | None = option("K", "Trees in each random ensemble.", several=True, flag=int)
    ensembles: int | None = option("N", "Random ensembles to score.", flag=int)
    truth: str | None = option("METRIC", "The OOD metric to track. Default: auc, or calibrated_mse.")
    proxy: Sequence[str] | None = option("PATTERN", "Screen these proxies only.", several=True)


OF_RUN = (TableOptions, FinishingOptions, RunOptions, SharedOptions)
OF_SCREEN = (TableOptions, ScreenOptions, SharedOptions)
