# For editors and type checkers, which cannot follow the lazy imports of __init__.py.
from shiftprune.baselines import register_baseline as register_baseline
from shiftprune.datasets import load_task as load_task
from shiftprune.experiment.run import RunResult as RunResult
from shiftprune.experiment.run import run as run
from shiftprune.exporting import export as export
from shiftprune.finishing.building import build_model as build_model
from shiftprune.model import Model as Model
from shiftprune.model import load_model as load_model
from shiftprune.operations.adapt import adapt as adapt
from shiftprune.operations.evaluate import evaluate as evaluate
from shiftprune.operations.monitor import monitor as monitor
from shiftprune.operations.threshold import choose_threshold as choose_threshold
from shiftprune.pool import Pool as Pool
from shiftprune.pool import adopt_pool as adopt_pool
from shiftprune.pool import grow_pool as grow_pool
from shiftprune.pool import load_pool as load_pool
from shiftprune.proxies import list_proxies as list_proxies
from shiftprune.proxies import register_metric as register_metric
from shiftprune.proxies import register_slice as register_slice
from shiftprune.proxies import register_view as register_view
from shiftprune.pruning import ShiftPruneClassifier as ShiftPruneClassifier
from shiftprune.pruning import ShiftPruneRegressor as ShiftPruneRegressor
from shiftprune.pruning import prune as prune
from shiftprune.runtime.errors import InputError as InputError
from shiftprune.runtime.errors import ShiftPruneWarning as ShiftPruneWarning
from shiftprune.screening import Screening as Screening
from shiftprune.screening import screen as screen
from shiftprune.study import SearchProblem as SearchProblem
from shiftprune.study import Study as Study
from shiftprune.study import create_study as create_study
from shiftprune.study import load_study as load_study
from shiftprune.study import register_search as register_search
from shiftprune.task.task import Task as Task
from shiftprune.tracking import log_model as log_model

__version__: str
