"""Tasks from the `tableshift` package, where it is installed."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd

from shiftprune.datasets.tableshift.benchmark import Benchmark
from shiftprune.runtime.errors import InputError, ShiftPruneWarning, unknown
from shiftprune.runtime.folders import data_folder
from shiftprune.tables.values import listed
from shiftprune.task.splitting import SPLITS

_EXPORT = (
    "Export the task in TableShift's own environment, as docs/tableshift.md shows, and give that folder."
)


def fetch_from_package(name: str) -> Benchmark:
    # TableShift was written for older libraries, so beside ours it may raise anything.
    try:
        getters = import_module("tableshift.core.getters")
    except Exception as error:
        raise InputError(
            f"tableshift:{name} needs the tableshift package, which could not be imported ({error}). "
            + _EXPORT
        ) from None
    if name not in getters.EXPERIMENT_CONFIGS:
        raise unknown("TableShift task", name, getters.EXPERIMENT_CONFIGS)
    try:
        benchmark = _fetch(name, getters.get_dataset, getters.EXPERIMENT_CONFIGS[name])
    except Exception as error:
        remedy = (
            f"Check that {data_folder()} (SHIFTPRUNE_DATA) is writable, and holds any file behind a login."
            if isinstance(error, OSError)
            else _EXPORT
        )
        raise InputError(
            f"tableshift could not load {name!r} with pandas {pd.__version__} "
            f"({type(error).__name__}: {error}). {remedy}"
        ) from None
    found = np.unique(np.concatenate([labels for _, labels in benchmark.splits.values()]))
    if not np.isin(found, (0, 1)).all():
        raise InputError(
            f"With pandas {pd.__version__}, tableshift left the labels of {name!r} as "
            f"{listed(found.tolist())}, not 0 and 1. {_EXPORT}"
        )
    if int(pd.__version__.partition(".")[0]) >= 3:
        warnings.warn(
            f"pandas 3 ignores some of tableshift's recodes, so {name!r} may not be as published. {_EXPORT}",
            ShiftPruneWarning,
            stacklevel=2,
        )
    return benchmark


def _fetch(name: str, get_dataset: Callable[..., Any], config: Any) -> Benchmark:
    settings, domain = config.preprocessor_config, getattr(config.splitter, "domain_split_varname", None)
    # Left alone, TableShift one-hot encodes a categorical domain column and then cannot find it.
    if domain and settings.passthrough_columns != "all":
        settings = replace(settings, passthrough_columns=[*(settings.passthrough_columns or ()), domain])
    dataset = get_dataset(name, cache_dir=str(data_folder()), preprocessor_config=settings)
    benchmark = Benchmark(name)
    for split in SPLITS if domain else ("train", "validation", "test"):
        features, labels, _, domains = dataset.get_pandas(split)
        features = features.drop(columns=[labels.name, domain], errors="ignore")
        benchmark.target = str(labels.name)
        cast = pd.DataFrame({column: _cast(values) for column, values in features.items()})
        benchmark.add(split, cast, labels, domains)
    return benchmark


def _cast(values: pd.Series) -> pd.Series:
    """Binned columns arrive as objects."""
    if values.dtype.kind == "O":
        with suppress(TypeError, ValueError):
            return values.astype(np.float32)
    return values
