"""Options that are declared once, as fields of a dataclass. Keywords, flags and study-file keys follow."""

import inspect
from collections.abc import Callable
from dataclasses import field, fields
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])
# As an option's `flag`: one that can only be turned on, where `bool` also gives a --no- form.
SWITCH = object()


def option(value: str, help: str, *, several: bool = False, default: Any = None, flag: Any = str) -> Any:
    """`value` is what the option names, such as COL or FILE, and `flag` the type that its flag reads.

    With `several`, the flag can be repeated.
    """
    return field(default=default, metadata={"value": value, "help": help, "several": several, "flag": flag})


def takes_options(*groups: Any, unset: bool = False) -> Callable[[Function], Function]:
    """Spell out a function's `**options` in its signature and docstring, for `help` and notebooks.

    Under another name, that parameter takes more than the options, and stays. With `unset`, the function
    has defaults of its own, so each is shown as None.
    """
    options = [each for group in groups for each in fields(group)]

    def spelt_out(function: Function) -> Function:
        signature, keyword = inspect.signature(function), inspect.Parameter.KEYWORD_ONLY
        *own, rest = signature.parameters.values()
        added = [
            inspect.Parameter(
                each.name, keyword, default=None if unset else each.default, annotation=each.type
            )
            for each in options
            if each.name not in signature.parameters
        ]
        vars(function)["__signature__"] = signature.replace(
            parameters=[*own, *added, *[rest] * (rest.name != "options")]
        )
        described = "".join(f"\n    {each.name}: {each.metadata['help']}" for each in options)
        function.__doc__ = f"{inspect.getdoc(function)}\n\nOptions:{described}"
        return function

    return spelt_out
