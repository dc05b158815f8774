"""Whole models of other libraries, fitted on raw columns: the baselines' boosters, and the teacher's."""

from shiftprune.learners.learner import (
    LIBRARIES,
    Learner,
    fit_learner,
    fit_prepared,
    load_learner,
    load_predictor,
    prepare,
    settings_of,
)
from shiftprune.learners.settings import LearnerSettings, Parameters, packaged_settings
