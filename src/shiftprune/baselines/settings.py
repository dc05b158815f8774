"""The kinds of settings that baselines have."""

from typing import Self

import pydantic

from shiftprune.learners import LearnerSettings, Parameters
from shiftprune.proxies import as_proxy
from shiftprune.runtime.settings import Settings
from shiftprune.targets import Target


class BaselineSettings(Settings):
    """The base of every baseline's settings. Some baselines have none."""


class SelectionSettings(BaselineSettings):
    """A baseline that selects members of the pool by a proxy."""

    proxy: str
    regression_proxy: str | None = None

    def proxy_for(self, target: Target) -> str:
        """`regression_proxy` stands in for a `proxy` that needs classes."""
        suits = not any(term.metric.unmet_by(target) for term in as_proxy(self.proxy, target=target).terms)
        return self.proxy if suits else self.regression_proxy or self.proxy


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


class LibrarySettings(BaselineSettings, LearnerSettings):
    """A model of another library, which can be tuned. `search_space` uses that library's own names.

    Where a column has many levels, it is also fitted with the parameters `for_many_levels`.
    """

    trials: pydantic.NonNegativeInt
    search_space: dict[str, Range]
    for_many_levels: Parameters = pydantic.Field(default_factory=dict)


class RefitSettings(BaselineSettings):
    """XGBoost refitted with the shifted rows. `parameters` are laid over those of `xgboost.yaml`."""

    new_row_weight: pydantic.PositiveFloat
    trials: pydantic.NonNegativeInt
    parameters: Parameters
