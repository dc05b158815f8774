"""The flags that `run` and `screen` share."""

import inspect
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

from shiftprune.runtime.options import Function


def _limit_memory(context: Context, size: str | None) -> None:
    from shiftprune.runtime.memory import limit_memory

    context.with_resource(limit_memory(size))


def _use_plugins(context: Context, names: list[str] | None) -> None:
    from shiftprune.experiment.plugins import find_plugins, using_plugins

    context.with_resource(using_plugins(find_plugins(names or [])))


Study = Annotated[
    str | None,
    Argument(metavar="[STUDY]", help="A study file, or a packaged study's name. Flags override it."),
]
Data = Annotated[
    list[str] | None,
    Option(
        metavar="NAME|FILE|FOLDER", help="A task, a table, 'months/*.csv' or a TableShift export. Repeatable."
    ),
]
PoolSize = Annotated[int | None, Option(metavar="N", help="Trees in the pool.")]
Seed = Annotated[list[int] | None, Option(metavar="S", help="Seeds the pool and the search. Repeatable.")]
Out = Annotated[Path | None, Option(metavar="DIR", help="Write the tables and the report here too.")]
Memory = Annotated[
    str | None,
    Option(metavar="SIZE", callback=_limit_memory, help="The memory budget of each job, such as 4GB."),
]
Workers = Annotated[int, Option(metavar="N", min=1, help="Local processes to share the work.")]
Dask = Annotated[str | None, Option(metavar="ADDRESS", help="Do the work on this Dask cluster.")]
Plugins = Annotated[
    list[str] | None,
    Option(
        metavar="FILE|MODULE", callback=_use_plugins, help="Python code that registers parts. Repeatable."
    ),
]
DryRun = Annotated[bool, Option("--dry-run", help="Check the study and list its jobs, with what is done.")]
Fresh = Annotated[bool, Option("--fresh", help="Compute every job again, in a new parent run.")]


def with_flags(*groups: Any) -> Callable[[Function], Function]:
    """Give a command that takes `**options` a flag for each option of these groups, after --data."""

    def with_added(command: Function) -> Function:
        study, data, *others, _ = inspect.signature(command).parameters.values()
        added = [
            data.replace(name=each.name, annotation=_flag(**each.metadata))
            for group in groups
            for each in fields(group)
        ]
        vars(command)["__signature__"] = inspect.Signature([study, data, *added, *others])
        command.__annotations__ |= {parameter.name: parameter.annotation for parameter in added}
        return command

    return with_added


def _flag(value: str, help: str, several: bool, flag: Any) -> Any:
    described = Option(metavar=value or None, help=help + " Repeatable." * several)
    return Annotated[(list[flag] if several else flag) | None, described]
