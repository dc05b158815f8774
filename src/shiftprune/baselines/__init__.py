"""The methods that a pruned ensemble is compared with."""

from shiftprune.baselines.fitting import Fitted, fit_baseline
from shiftprune.baselines.settings import BASELINES, BOOSTERS, BaselineSettings, baseline_settings

__all__ = ["BASELINES", "BOOSTERS", "BaselineSettings", "Fitted", "baseline_settings", "fit_baseline"]
