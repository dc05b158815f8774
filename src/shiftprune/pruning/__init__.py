"""One-call ways in: a scikit-learn estimator, and pruning someone else's ensemble."""

from shiftprune.pruning.classifier import ShiftPruneClassifier
from shiftprune.pruning.existing import prune

__all__ = ["ShiftPruneClassifier", "prune"]
