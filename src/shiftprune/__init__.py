"""Prune a large pool of trees to a small ensemble that holds up under distribution shift.

The names listed here are the public interface; the subpackages are internal.
"""

import sys
from importlib import import_module
from typing import Any

from shiftprune.moved import MovedModules

__version__ = "0.3.0"

sys.meta_path.insert(0, MovedModules())

# Names load on first use, so that `--help` is instant and a saved model never imports the search.
_HOMES = {
    "InputError": "runtime.errors",
    "Model": "model",
    "Pool": "pool",
    "RunResult": "experiment.run",
    "Screening": "screening",
    "SearchProblem": "study",
    "ShiftPruneClassifier": "pruning",
    "ShiftPruneRegressor": "pruning",
    "ShiftPruneWarning": "runtime.errors",
    "Study": "study",
    "Task": "task.task",
    "adapt": "operations.adapt",
    "choose_threshold": "operations.threshold",
    "adopt_pool": "pool",
    "build_model": "finishing.building",
    "create_study": "study",
    "export": "exporting",
    "evaluate": "operations.evaluate",
    "grow_pool": "pool",
    "list_proxies": "proxies",
    "load_model": "model",
    "load_pool": "pool",
    "load_study": "study",
    "load_task": "datasets",
    "log_model": "tracking",
    "monitor": "operations.monitor",
    "prune": "pruning",
    "register_baseline": "baselines",
    "register_metric": "proxies",
    "register_search": "study",
    "register_slice": "proxies",
    "register_view": "proxies",
    "run": "experiment.run",
    "screen": "screening",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from shiftprune.runtime.imports import naming_missing_packages

    with naming_missing_packages():
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
