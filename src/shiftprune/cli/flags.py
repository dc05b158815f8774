"""The flags that `run` and `screen` share."""

import inspect
from collections.abc import Callable
from dataclasses import fields
from typing import Annotated, Any

from typer import Argument, Context, Option

from shiftprune.runtime.options import SWITCH, Function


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
Plugins = Annotated[
    list[str] | None,
    Option(
        metavar="FILE|MODULE", callback=_use_plugins, help="Python code that registers parts. Repeatable."
    ),
]
# The other flags override a study file, so they are None unless given.
_DEFAULTS = {"workers": 1, "dry_run": False, "fresh": False}


def with_flags(*groups: Any) -> Callable[[Function], Function]:
    """Give a command that takes `**options` a flag for each option of these groups, after --data."""

    def with_added(command: Function) -> Function:
        study, data, _ = inspect.signature(command).parameters.values()
        added = [
            data.replace(
                name=each.name, annotation=_flag(each.name, **each.metadata), default=_DEFAULTS.get(each.name)
            )
            for group in groups
            for each in fields(group)
        ]
        vars(command)["__signature__"] = inspect.Signature([study, data, *added])
        command.__annotations__ |= {parameter.name: parameter.annotation for parameter in added}
        return command

    return with_added


def _flag(name: str, value: str, help: str, several: bool, flag: Any) -> Any:
    if flag is SWITCH:
        return Annotated[bool | None, Option(f"--{name.replace('_', '-')}", help=help)]
    described = Option(metavar=value or None, help=help + " Repeatable." * several)
    return Annotated[(list[flag] if several else flag) | None, described]
