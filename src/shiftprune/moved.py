"""Pickles of earlier releases name their classes by the modules that held them then."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

_MOVED = {
    "data": "encoding",
    "data.column": "encoding.column",
    "data.encoder": "encoding.encoder",
    "data.task": "task.task",
    "pool.estimators": "pool.foreign.estimators",
    "pool.inputs": "pool.foreign.inputs",
    "encoding.target": "targets",
    "encoding.target.binary": "targets.binary",
    "encoding.target.label_column": "targets.label_column",
    "encoding.target.multiclass": "targets.multiclass",
    "encoding.target.regression": "targets.regression",
}


class MovedModules:
    """An import hook that gives today's module for an old name."""

    def find_spec(self, name: str, *ignored: object) -> ModuleSpec | None:
        package, _, old = name.partition(".")
        return ModuleSpec(name, self) if package == __package__ and old in _MOVED else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, old: ModuleType) -> None:
        sys.modules[old.__name__] = import_module(f"{__package__}.{_MOVED[old.__name__.partition('.')[2]]}")
