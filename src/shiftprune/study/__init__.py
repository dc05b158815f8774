"""The search for an ensemble: DEAP's evolution and greedy steps, behind Optuna's interface."""

from shiftprune.study.creation import (
    create_study,
    largest_size,
    load_study,
    open_storage,
    study_of_predictions,
)
from shiftprune.study.local_search import greedy_ensemble
from shiftprune.study.objectives import check_objectives
from shiftprune.study.searches import SEARCHES, SearchProblem, check_search, register_search
from shiftprune.study.settings import (
    DEFAULT_GENERATIONS,
    MOST_GENERATIONS,
    Generations,
    SearchSettings,
    check_generations,
)
from shiftprune.study.study import Study
