"""How good a fitted method is on each split, how sure we can be, and how far the population has moved."""

from typing import TYPE_CHECKING

from shiftprune.runtime.imports import on_first_use

if TYPE_CHECKING:
    from shiftprune.evaluation.choosing import Lead, clear_lead
    from shiftprune.evaluation.scoring import EVALUATED_SPLITS, evaluate_splits, is_held_out
    from shiftprune.evaluation.shift import Shift, measure_shift
    from shiftprune.evaluation.weak_spots import WeakSpot, find_weak_spots
    from shiftprune.targets.metrics.bootstrap import Estimate, estimate
    from shiftprune.targets.metrics.classes import METRICS, evaluate
    from shiftprune.targets.metrics.evaluation import RECALLS, Evaluation, paired_difference
    from shiftprune.targets.metrics.numbers import REGRESSION_METRICS
else:
    __getattr__ = on_first_use(__name__)
