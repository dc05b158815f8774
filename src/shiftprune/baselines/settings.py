"""Each baseline's settings: its packaged YAML file, with a study file's overrides on top."""

from collections.abc import Mapping
from typing import Any, Self

import pydantic
import yaml

from shiftprune.baselines.boosters import LIBRARIES
from shiftprune.runtime.errors import InputError, unknown
from shiftprune.runtime.folders import packaged_folder
from shiftprune.runtime.settings import Settings


class BaselineSettings(Settings):
    """The base of every baseline's settings. `full_pool` and `random` have none."""


class SelectionSettings(BaselineSettings):
    """A baseline that selects members of the pool by a proxy."""

    proxy: str


class Range(Settings):
    """The values that tuning may try. Two whole numbers make a range of whole numbers."""

    low: int | float
    high: int | float
    log: bool = False

    @pydantic.model_validator(mode="after")
    def _check_ends(self) -> Self:
        if self.low > self.high:
            raise ValueError(f"low ({self.low}) must not be above high ({self.high}).")
        if self.log and self.low <= 0:
            raise ValueError(f"A log range must start above 0, not at {self.low}.")
        return self


class BoosterSettings(BaselineSettings):
    """A gradient booster. `parameters` and `search_space` use its library's own names."""

    max_rounds: pydantic.PositiveInt
    patience: pydantic.PositiveInt
    trials: pydantic.NonNegativeInt
    parameters: dict[str, bool | int | float | str]
    search_space: dict[str, Range]


_KINDS: dict[str, type[BaselineSettings]] = {
    "xgboost": BoosterSettings,
    "catboost": BoosterSettings,
    "full_pool": BaselineSettings,
    "validation_auc": SelectionSettings,
    "greedy": SelectionSettings,
    "random": BaselineSettings,
}
BASELINES = tuple(_KINDS)
BOOSTERS = tuple(LIBRARIES)


def baseline_settings(name: str, overrides: Mapping[str, Any] | None = None) -> BaselineSettings:
    """Read `baselines/<name>.yaml` and apply `overrides`.

    Entries of `parameters` and `search_space` are overridden one by one, and `None` removes one.
    """
    if name not in _KINDS:
        raise unknown("baseline", name, BASELINES)
    packaged = yaml.safe_load((packaged_folder("baselines") / f"{name}.yaml").read_text("utf-8"))
    values = dict(packaged)
    for key, override in (overrides or {}).items():
        if isinstance(override, Mapping) and isinstance(values.get(key), dict):
            merged = {**values[key], **override}
            values[key] = {entry: value for entry, value in merged.items() if value is not None}
        else:
            values[key] = override
    try:
        settings = _KINDS[name].parse(values)
        if isinstance(settings, BoosterSettings) and {"parameters", "search_space"} & set(overrides or ()):
            _check_parameter_names(name, settings)
    except InputError as error:
        raise InputError(f"In the settings of the baseline {name}: {error}") from None
    return settings


def _check_parameter_names(name: str, settings: BoosterSettings) -> None:
    # XGBoost would only warn of a misspelt name, and go on without it.
    known = LIBRARIES[name].parameter_names()
    for parameter in (*settings.parameters, *settings.search_space):
        if parameter not in known:
            remedy = "Rounds are set by max_rounds and patience; the seed and threads by the run."
            raise unknown("parameter", parameter, sorted(known), remedy)
