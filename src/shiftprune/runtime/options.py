"""Options that are declared once, as fields of a dataclass. Keywords, flags and study-file keys follow."""

import inspect
from collections.abc import Callable
from dataclasses import field, fields
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])


def option(value: str, help: str, *, several: bool = False, default: Any = None, flag: Any = str) -> Any:
    """`value` is what the option names, such as COL or FILE, and `flag` the type that its flag reads.

    With `several`, the flag can be repeated.
    """
    return field(default=default, metadata={"value": value, "help": help, "several": several, "flag": flag})


def takes_options(options: Any) -> Callable[[Function], Function]:
    """Spell out a function's `**options` in its signature and docstring, for `help` and notebooks.

    Under another name, that parameter takes more than the options, and stays.
    """

    def spelt_out(function: Function) -> Function:
        signature, keyword = inspect.signature(function), inspect.Parameter.KEYWORD_ONLY
        *own, rest = signature.parameters.values()
        added = [
            inspect.Parameter(each.name, keyword, default=each.default, annotation=each.type)
            for each in fields(options)
            if each.name not in signature.parameters
        ]
        vars(function)["__signature__"] = signature.replace(
            parameters=[*own, *added, *[rest] * (rest.name != "options")]
        )
        described = "".join(f"\n    {each.name}: {each.metadata['help']}" for each in fields(options))
        function.__doc__ = f"{inspect.getdoc(function)}\n\nOptions:{described}"
        return function

    return spelt_out
