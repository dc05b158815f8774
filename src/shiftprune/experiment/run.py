"""`shiftprune.run`: the command as a function."""

import os
import warnings
from collections.abc import Iterator
from dataclasses import Field, dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from shiftprune.datasets import TASK_NAMES
from shiftprune.experiment.mlflow_settings import mlflow_settings
from shiftprune.experiment.options import OF_RUN
from shiftprune.experiment.study_reader import IN_MEMORY, packaged_studies
from shiftprune.model import Model
from shiftprune.runtime import notebook
from shiftprune.runtime.errors import InputError, ShiftPruneWarning, unknown
from shiftprune.runtime.options import takes_options
from shiftprune.runtime.progress import show_progress
from shiftprune.tables.values import as_list
from shiftprune.task.options import TABLE_OPTIONS
from shiftprune.task.task import Task

_OPTIONS = {each.name: each for group in OF_RUN for each in fields(group)}


@dataclass(frozen=True, eq=False, repr=False)
class RunResult:
    """What `run` found. It prints as the command's closing lines, and a notebook shows its page.

    Attributes:
        results: The table of `results.csv`, with a row for each method and split. After `dry_run`, the jobs.
        model: The model to use; that of the first dataset, if there are several. None if none was logged.
        backtest: The table of `backtest.csv`, or None without a backtest.
        run_id: The experiment's run in MLflow, which `shiftprune register` and `shiftprune report` take.
    """

    results: pd.DataFrame
    model: Model | None = None
    backtest: pd.DataFrame | None = None
    run_id: str | None = None
    _summary: str = ""
    _page: str = ""

    def __repr__(self) -> str:
        return self._summary or repr(self.results)

    def _repr_html_(self) -> str:
        if not self._page:
            return notebook.card("The jobs of this study", [], self.results)
        return notebook.framed(self._page, repr(self))


@takes_options(*OF_RUN, unset=True)
def run(
    data: Any = None, *, study: str | os.PathLike[str] | None = None, name: str | None = None, **options: Any
) -> RunResult:
    """Train a model, compare it with baselines and log to MLflow, as the command `shiftprune run` does.

    Each flag is a keyword, and one that is repeatable takes a list. None leaves it to the study file, or to
    the command's default. `ood_data`, `validation` and `unlabelled` may be dataframes too.

    Args:
        data: A dataframe, a file, a named task, a list of files or tasks, or a study.
        study: A study file or a packaged study's name, whose datasets `data` replaces.
        name: What runs and reports call the table.

    Returns:
        The results and the model. A job that failed is left out of them, with a warning.

    Raises:
        InputError: If the data or an option cannot be used. Nothing has been trained or logged by then.
    """
    if study is None and _names_a_study(data):
        data, study = None, data
    for keyword in options.keys() - _OPTIONS.keys():
        raise unknown("option", keyword, _OPTIONS)
    frames = dict(_frames(data, options))
    given = {
        keyword: IN_MEMORY if keyword in frames else _as_flag(_OPTIONS[keyword], value)
        for keyword, value in options.items()
        if value is not None
    }
    given |= {
        "data": [IN_MEMORY] if "data" in frames else list(map(os.fspath, as_list(data))),
        "study": study and os.fspath(study),
        "name": name or ("table" if "data" in frames else None),
    }
    with mlflow_settings(), show_progress():
        return _launched(given, frames)


def _launched(given: dict[str, Any], frames: dict[str, Any]) -> RunResult:
    from shiftprune.experiment.launching import launch
    from shiftprune.report import verdict_on, warnings_on_results
    from shiftprune.tracking import load_logged_model

    ended = launch("run", given, frames)
    if isinstance(ended, pd.DataFrame):
        return RunResult(ended)
    findings, page, model_id = ended.published
    cautions, model = [*warnings_on_results(findings), *findings.failures], None
    try:
        with ended.store.in_use():
            model = load_logged_model(model_id) if model_id else None
    except InputError as error:
        cautions.append(f"The model is logged as models:/{model_id}, but was not opened. {error}")
    assert isinstance(model, Model | None), "a baseline is never the model to ship"
    for caution in cautions:
        warnings.warn(caution, ShiftPruneWarning, stacklevel=3)
    folds = [each.results.drop(columns="evaluation") for each in findings.backtests.values()]
    return RunResult(
        findings.results.drop(columns="evaluation"),
        model,
        pd.concat(folds, ignore_index=True) if folds else None,
        ended.parent.run_id,
        "\n".join(verdict.lines()) if (verdict := verdict_on(findings)) else "",
        page,
    )


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _names_a_study(data: Any) -> bool:
    if not _is_path(data) or data in TASK_NAMES:
        return False
    path = Path(data)
    return path.suffix.lower() in (".yaml", ".yml") or (data in packaged_studies() and not path.exists())


def _frames(data: Any, options: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """The tables that are held in memory, by their option."""
    if isinstance(data, Task):
        raise InputError("run cuts the splits itself, so it takes no Task. Give its table, file or name.")
    are_paths = isinstance(data, list | tuple) and data and all(map(_is_path, data))
    if not (data is None or _is_path(data) or are_paths):
        yield "data", data
    for keyword, value in options.items():
        if _OPTIONS[keyword].metadata["value"] == "FILE" and not (value is None or _is_path(value)):
            yield keyword, value


def _as_flag(option: Field[Any], value: Any) -> Any:
    """A keyword's value in the form that its flag gives."""
    if option.name == "out":
        return Path(value).expanduser()
    if option.name == "baselines":
        return ",".join(map(str, as_list(value))) or "none"

    def plain(each: Any) -> Any:
        if _is_path(each) or (option.name in (*TABLE_OPTIONS, "memory") and not isinstance(each, list)):
            return str(each)
        return each.item() if isinstance(each, np.generic) else each

    return list(map(plain, as_list(value))) if option.metadata["several"] else plain(value)
