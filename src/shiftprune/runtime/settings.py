"""The base of every group of settings, whether it comes from keywords or from a study file."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral
from typing import Any, Self

import pydantic

from shiftprune.runtime.errors import InputError, unknown


class Settings(pydantic.BaseModel):
    """Immutable, checked values. An unknown key is an error that names its near matches."""

    model_config = pydantic.ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                raise unknown("setting", key, cls.model_fields)
        return values

    @classmethod
    def parse(cls, values: Any) -> Self:
        """Check `values`, raising `InputError` with one line for each problem."""
        try:
            return cls.model_validate(values)
        except pydantic.ValidationError as error:
            raise InputError("\n".join(_describe(problem) for problem in error.errors())) from None


def checked_seed(seed: Any) -> int:
    if not isinstance(seed, Integral) or not 0 <= int(seed) < 2**32:
        raise InputError(f"The seed must be a whole number from 0 to {2**32 - 1}, not {seed!r}.")
    return int(seed)


def check_options(
    owner: str, function: Callable[..., Any], options: Mapping[str, Any], given: Sequence[str] = ()
) -> None:
    """Refuse `options` that `function` would not take beside its first argument and those `given`."""
    signature = inspect.signature(function)
    parameters = list(signature.parameters.values())[1:]
    if not any(each.kind is each.VAR_KEYWORD for each in parameters):
        names = [each.name for each in parameters if each.name not in given]
        for key in options.keys() - set(names):
            raise unknown(f"option of {owner}", key, names, "" if names else "It has none.")
    try:
        signature.bind(None, **dict.fromkeys(given), **options)
    except TypeError as error:
        raise InputError(f"Cannot call {owner}: {error}.") from None


def asked_by_name(function: Callable[..., Any], names: Sequence[str]) -> dict[str, bool]:
    """Which of `names` the function asks for, and whether it needs each. A default of None can do without.

    A parameter with any other default is the function's own setting.
    """
    parameters = inspect.signature(function).parameters
    defaults = {name: parameters[name].default for name in names if name in parameters}
    needed = {name: default is inspect.Parameter.empty for name, default in defaults.items()}
    return {name: needs for name, needs in needed.items() if needs or defaults[name] is None}


def _describe(problem: Any) -> str:
    place = ".".join(str(part) for part in problem["loc"])
    if problem["type"] == "value_error":
        message = str(problem["ctx"]["error"])
    elif problem["type"] == "missing":
        message = "This setting is required."
    else:
        message = f"{problem['msg']}, not {problem['input']!r:.80}."
    return f"{place}: {message}" if place else message
