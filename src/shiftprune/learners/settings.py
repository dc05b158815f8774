"""How a learner is fitted."""

from typing import Any, Literal

import pydantic

from shiftprune.runtime.folders import packaged_folder
from shiftprune.runtime.settings import Settings

Parameters = dict[str, bool | int | float | str]


class LearnerSettings(Settings):
    """The keys of `baselines/<library>.yaml` that a single fit reads.

    Attributes:
        columns: `raw` leaves categories to the library; `encoded` gives it a feature for each common level.
        calendar: Whether raw dates also give their hour, weekday and season.
        max_rounds: The most rounds of a booster, or the trees of a forest.
        patience: A booster stops after this many rounds without a lower loss on `validation`.
        scale_to_table: Whether to loosen the parameters that would starve a narrow or a small table.
        parameters: Passed to the library, under its own names.
    """

    columns: Literal["raw", "encoded"]
    calendar: bool = True
    max_rounds: pydantic.PositiveInt
    patience: pydantic.PositiveInt | None = None
    scale_to_table: bool
    parameters: Parameters


def packaged_settings(name: str) -> dict[str, Any]:
    import yaml

    return yaml.safe_load((packaged_folder("baselines") / f"{name}.yaml").read_text("utf-8"))
