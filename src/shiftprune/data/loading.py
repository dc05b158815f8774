"""One way in for named tasks, files and TableShift."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from shiftprune.data.assembly import assemble
from shiftprune.data.catalogue import CATALOGUE
from shiftprune.data.cells import as_list
from shiftprune.data.reading import open_table
from shiftprune.data.table import Table
from shiftprune.data.task import Rows, Task
from shiftprune.runtime.errors import unknown

TASK_NAMES = tuple(CATALOGUE)


def load_task(
    data: str | PathLike[str],
    *,
    target: str | None = None,
    domain: str | None = None,
    ood: Any = None,
    positive: Any = None,
    drop: str | Sequence[str] = (),
    group: str | None = None,
    validation: Rows | None = None,
    ood_data: Rows | None = None,
    unlabelled: Rows | None = None,
    name: str | None = None,
) -> Task:
    """Load a named task, a table file or a TableShift export folder.

    The options are those of `Task.from_frame`. A file needs `target`; for a named task, an option
    that is given replaces the task's own.

    Example:
        task = load_task("insurance")
        task = load_task("visits.csv", target="readmitted", domain="year", ood=">=2023")
    """
    options = {
        "target": target,
        "domain": domain,
        "ood": as_list(ood) or None,
        "positive": as_list(positive) or None,
        "drop": as_list(drop) or None,
        "group": group,
        "validation": validation,
        "ood_data": ood_data,
        "unlabelled": unlabelled,
    }
    given = {option: value for option, value in options.items() if value is not None}
    if isinstance(data, str) and data in CATALOGUE:
        return _named_task(data, given, name or data)
    path = Path(data).expanduser()
    if not path.exists():
        raise unknown("task or file", str(data), TASK_NAMES)
    return assemble(open_table(path), name=name or path.name.split(".")[0] or path.name, **given)


def _named_task(task_name: str, given: dict[str, Any], name: str) -> Task:
    named = CATALOGUE[task_name]
    options = dict(named.options)
    if "domain" in given or "ood_data" in given:
        del options["ood"]
    options |= given | {"drop": [*options.get("drop", ()), *given.get("drop", ())]}
    return assemble(Table.of_frame(named.read()), name=name, **options)
