"""Greedy selection and swaps where a sigmoid stands between the mean score and the loss.

Near a reference ensemble such a loss is a weighted squared error in the score, as in iteratively reweighted
least squares. The reference is first the pool's own mean, then a short greedy ensemble.
"""

import numpy as np

from shiftprune.pool.scales import LOG_ODDS_SPAN
from shiftprune.proxies import SquaredError, View
from shiftprune.runtime.progress import Advance
from shiftprune.study.squared_error import Output, SquaredErrorSearch
from shiftprune.targets.binary import sigmoid

_MEMBERS_IN_POOL_MEAN = 200
_MEMBERS_IN_REFERENCE = 20
# A row with a probability near 0 or 1 would otherwise get a weight of 0.
_LEAST_CURVATURE = 1e-3


class NewtonSearch:
    def __init__(self, target: SquaredError, weights: np.ndarray) -> None:
        self._target, self._weights = target, weights
        n_members = target.view.predictions.shape[-2]
        rough = self._near(list(range(min(n_members, _MEMBERS_IN_POOL_MEAN))))
        self._search = self._near(rough.greedy(min(n_members, _MEMBERS_IN_REFERENCE), lambda _: None))

    def greedy(self, size: int, advance: Advance) -> list[int]:
        return self._search.greedy(size, advance)

    def swap(self, members: list[int], most: int, advance: Advance) -> list[int]:
        return self._search.swap(members, most, advance)

    def _near(self, reference: list[int]) -> SquaredErrorSearch:
        return SquaredErrorSearch([self._output(part, reference) for part in self._target.view.parts])

    def _output(self, view: View, reference: list[int]) -> Output:
        target, gain = self._target, 1.0
        scores = view.predictions[reference].mean(axis=0) / 255
        slope, intercept = LOG_ODDS_SPAN, -LOG_ODDS_SPAN / 2
        if target.calibrated and target.loss == "log_loss":
            slope, intercept = view.target.calibrate(scores, view.labels, self._weights)
        log_odds = slope * scores + intercept
        probabilities = sigmoid(log_odds)
        curvature = np.maximum(probabilities * (1 - probabilities), _LEAST_CURVATURE)
        if target.calibrated and target.loss == "brier":
            # The calibrated Brier score first fits the labels linearly to the probabilities.
            gain = max(np.cov(probabilities, view.labels)[0, 1], 0) / max(probabilities.var(), 1e-12) or 1.0
            fitted = view.labels.mean() + gain * (probabilities - probabilities.mean())
            steps = (view.labels - fitted) / (gain * curvature)
        else:
            steps = (view.labels - probabilities) / curvature
        weights = self._weights * (curvature if target.loss == "log_loss" else curvature**2)
        # The last factor matters only between classes, whose losses must add up in the same units.
        return Output(
            view.predictions, scores + steps / slope, weights * (gain * slope) ** 2, target.calibrated
        )
