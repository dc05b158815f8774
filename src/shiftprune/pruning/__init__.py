"""One-call ways in: scikit-learn estimators, and pruning someone else's ensemble."""

from shiftprune.pruning.classifier import ShiftPruneClassifier
from shiftprune.pruning.existing import prune
from shiftprune.pruning.regressor import ShiftPruneRegressor
