"""What every forked process would otherwise load for itself. Nothing here may start a thread."""

import gc
from importlib import import_module

import numba
import sqlalchemy.orm

gc.disable()
for name in (
    "shiftprune.experiment.runner",
    "tests.faults.processes",
    "matplotlib.backends.backend_agg",
    "mlflow.pyfunc",
    "mlflow.store.model_registry.sqlalchemy_store",
    "mlflow.store.tracking.sqlalchemy_store",
    "sklearn.ensemble",
):
    import_module(name)
sqlalchemy.orm.configure_mappers()
numba.njit(lambda: 0)()  # The first kernel makes numba load all its definitions.
gc.freeze()
gc.enable()
