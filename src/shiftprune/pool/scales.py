"""What a member's score, a number from 0 to 1, stands for. An ensemble averages its members' scores."""

from typing import Literal

import numpy as np

from shiftprune.targets.base import Scale
from shiftprune.targets.binary import sigmoid

Voting = Literal["log_odds", "soft", "hard"]

# On the log-odds scale, the scores 0 to 1 cover the log-odds -8 to 8. On both scales 0.5 is an even chance.
# Each of several classes has its own score, against the rest. Values cover the target's `low` to `high`.
LOG_ODDS_SPAN = 16.0
_PRIOR_WEIGHT = 0.02


def to_probability(scores: np.ndarray, scale: Scale) -> np.ndarray:
    return sigmoid(LOG_ODDS_SPAN * (scores - 0.5)) if scale == "log_odds" else scores


def cast_votes(probabilities: np.ndarray, voting: Voting, prior: float | np.ndarray) -> np.ndarray:
    """A member's scores for its own probabilities, shaped (rows,) or (rows, classes)."""
    if voting == "soft":
        return probabilities
    if voting == "hard" and probabilities.ndim == 2:
        return np.eye(probabilities.shape[1])[probabilities.argmax(axis=1)]
    if voting == "hard":
        return (probabilities > 0.5).astype(float)
    # A touch of the prior keeps one sure member from outvoting all the others.
    softened = (probabilities + _PRIOR_WEIGHT * (prior - probabilities)).clip(1e-6, 1 - 1e-6)
    return (0.5 + np.log(softened / (1 - softened)) / LOG_ODDS_SPAN).clip(0, 1)
