"""One way in for named tasks, files and TableShift."""

import itertools
import re
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from shiftprune.datasets.catalogue import CATALOGUE
from shiftprune.datasets.tableshift.export import holds_export, read_export
from shiftprune.datasets.tableshift.package import fetch_from_package
from shiftprune.runtime.errors import InputError, unknown
from shiftprune.tables.files.joined import WILDCARD, is_pattern
from shiftprune.tables.files.parquet import parquet_parts
from shiftprune.tables.notes import Notes
from shiftprune.tables.table import Table
from shiftprune.tables.values import as_list, find_column, key_of
from shiftprune.targets.checks import check_labels
from shiftprune.task.assembly import (
    Assembly,
    literal_columns,
    read_sides,
    read_unlabelled,
    table_of_frame,
    unused_columns,
)
from shiftprune.task.options import TABLE_OPTIONS, TableOptions, TableSource, takes_table_options
from shiftprune.task.splitting import TEST_SPLITS
from shiftprune.task.task import Task

TASK_NAMES = tuple(CATALOGUE)

_PACKAGE_PREFIX = "tableshift:"
_FOR_ANY_SPLITS = {"by", "drop", "unlabelled"}
_ENDINGS = re.compile(r"(?<=.)(\.[A-Za-z]\w{1,6})+$")


@takes_table_options
def load_task(data: str | PathLike[str], *, name: str | None = None, **options: Any) -> Task:
    """Load a named task, a table file, a folder of Parquet parts, a TableShift export or `tableshift:NAME`.

    A pattern such as `months/*.csv` reads files with the same columns as one table.
    The options are those of `Task.from_frame`. A file needs `target`; for a named task, an option
    that is given replaces the task's own. `name` is what runs and reports call the task.

    Returns:
        The task, with its splits cut and its encoder fitted.

    Raises:
        InputError: If the file cannot be read in one sure way, or an option names a column or value that it
            lacks.

    >>> load_task("insurance").classes
    ('no', 'yes')
    """
    if not isinstance(data, str | PathLike):
        raise InputError(
            f"Expected a name or a path, not {type(data).__name__}. For a frame, use Task.from_frame."
        )
    given = _given(options)
    if _is_tableshift(data):
        return _tableshift_task(str(data), given, name)
    name, assembly = load_sides(data, name=name, **options)
    task = Task(name, *assembly.as_asked())
    return (
        _against_published(task, str(data)) if data in TASK_NAMES and set(given) <= _FOR_ANY_SPLITS else task
    )


def load_sides(data: TableSource, *, name: str | None = None, **options: Any) -> tuple[str, Assembly]:
    """What `load_task` would call the task, and its rows before any is held out. It also takes a frame."""
    if _is_tableshift(data):
        raise InputError(
            f"{data} is read as a TableShift task, which comes with its splits, so it cannot be cut anew "
            "for --backtest or --refit. Give a table file."
        )
    if isinstance(data, str) and data in CATALOGUE:
        return name or data, _named_sides(data, _given(options))
    if not isinstance(data, str | PathLike):
        chosen = TableOptions(**options)
        return name or "table", read_sides(table_of_frame(data, chosen), chosen)
    path = Path(data).expanduser()
    if path.is_dir() and not parquet_parts(path):
        raise InputError(
            f"{path} holds no Parquet parts, and no info.json as a TableShift export would. "
            "Give the table's own file."
        )
    if not (path.exists() or is_pattern(path)):
        neighbours = [str(other) for other in itertools.islice(path.parent.glob("*.*"), 1000)]
        if path.suffix or len(path.parts) > 1:
            raise unknown("file", str(data), neighbours, f"{path.absolute()} does not exist.")
        raise unknown("task", str(data), TASK_NAMES, "Or give the path of a table.")
    chosen = TableOptions(**options)
    table = Table.of_file(path, unused_columns(chosen), as_list(chosen.categorical), literal_columns(chosen))
    return name or _name_of(path), read_sides(table, chosen)


def _given(options: dict[str, Any]) -> dict[str, Any]:
    TableOptions(**options)  # Refuses an unknown one.
    return {
        option: value
        for option, value in options.items()
        if value is not None and (TABLE_OPTIONS[option].metadata["value"] == "FILE" or as_list(value))
    }


def _is_tableshift(data: object) -> bool:
    if not isinstance(data, str | PathLike) or data in TASK_NAMES:
        return False
    path = Path(data).expanduser()
    return str(data).startswith(_PACKAGE_PREFIX) or (path.is_dir() and holds_export(path))


def _name_of(path: Path) -> str:
    """`sales_*.csv` is called "sales", and `months/*.csv` "months"."""
    if not is_pattern(path):
        return _ENDINGS.sub("", path.name or path.resolve().name)
    parts = [*path.absolute().parent.parts, _ENDINGS.sub("", path.name)]
    return next(filter(None, (WILDCARD.sub("", part).strip(" ._-/") for part in reversed(parts))), "table")


def _named_sides(task_name: str, given: dict[str, Any]) -> Assembly:
    named = CATALOGUE[task_name]
    options = dict(named.options)
    # The task's own `ood` is about its own domain, or else its own time.
    role = "domain" if "domain" in options | given else "time"
    if "ood_data" in given or key_of((options | given).get(role)) != key_of(options.get(role)):
        options.pop("ood", None)
    options |= given | {"drop": [*options.get("drop", ()), *as_list(given.get("drop"))]}
    chosen = TableOptions(**options)
    table = Table.of_frame(named.read(), (), as_list(chosen.categorical), literal_columns(chosen))
    return read_sides(table, chosen)


def _against_published(task: Task, task_name: str) -> Task:
    named = CATALOGUE[task_name]
    if not named.published_rows:
        return task
    sizes = tuple(len(split) for split in task.splits.values())
    # The published sizes are worked out from accuracies, and so are exact to within a row.
    if all(abs(size - published) <= 1 for size, published in zip(sizes, named.published_rows, strict=True)):
        return task
    notes = Notes(task.notes)
    notes.warn(
        f"The splits of {task_name} have {sizes} rows where TableShift published {named.published_rows}. "
        "The raw files may be another release; do not compare results with the published ones."
    )
    return replace(task, notes=tuple(notes))


def _tableshift_task(data: str, given: dict[str, Any], name: str | None) -> Task:
    if refused := sorted(set(given) - _FOR_ANY_SPLITS):
        flags = ", ".join(f"`{option}`" for option in refused)
        raise InputError(
            f"{data} is read as a TableShift task, which comes with its target and splits. "
            f"Leave out {flags}, or give a table file."
        )
    if data.startswith(_PACKAGE_PREFIX):
        benchmark = fetch_from_package(data.removeprefix(_PACKAGE_PREFIX))
    else:
        benchmark = read_export(Path(data).expanduser())
    task = benchmark.as_task(name, as_list(given.get("drop")))
    check_labels({name: split.labels for name, split in task.splits.items()}, task.classes, Notes())
    by = [find_column(name, task.splits["train"].frame, "`by`") for name in as_list(given.get("by"))]
    splits = {
        name: replace(split, by=dict(split.frame[by].items())) if name in TEST_SPLITS else split
        for name, split in task.splits.items()
    }
    unlabelled = read_unlabelled(given.get("unlabelled"), task.encoder, splits)
    return replace(task, splits=splits, unlabelled=unlabelled)
