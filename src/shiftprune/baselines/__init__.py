"""The methods that a pruned ensemble is compared with."""

from shiftprune.baselines.fitting import Fitted, Inputs
from shiftprune.baselines.registry import (
    BASELINES,
    DEFAULT_BASELINES,
    REFITTED,
    baseline_grid,
    baseline_named,
    baseline_settings,
    fit_baseline,
    register_baseline,
)
from shiftprune.baselines.settings import BaselineSettings
