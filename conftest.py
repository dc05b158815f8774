"""What the tests and the docstrings' examples share."""

import copy
import gc
import os

import pytest

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
# Each test worker has one core. The tests of threads and of interruptions ask for more threads.
os.environ.setdefault("SHIFTPRUNE_THREADS", "1")
# By default the idle threads of OpenMP and OpenBLAS spin, on the core that the other test worker needs.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
# With so many libraries loaded, collecting garbage at the usual rate takes a tenth of the time.
gc.set_threshold(50_000)


@pytest.fixture(scope="session", autouse=True)
def private_folders(tmp_path_factory):
    """Keep every test away from the developer's own cache, downloads and tracking store."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SHIFTPRUNE_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("SHIFTPRUNE_DATA", str(tmp_path_factory.mktemp("downloads")))
        for variable in (
            "MLFLOW_TRACKING_URI",
            "MLFLOW_EXPERIMENT_NAME",
            "MLFLOW_RUN_ID",
            "SHIFTPRUNE_MEMORY",
        ):
            patch.delenv(variable, raising=False)
        yield


@pytest.fixture(autouse=True)
def example_sandbox(request):
    """Let a docstring's example log to MLflow and register proxies, and leave nothing behind."""
    if not isinstance(request.node, pytest.DoctestItem):
        return
    from shiftprune.proxies.metrics import METRICS
    from shiftprune.proxies.slices import SLICES
    from shiftprune.proxies.views import VIEWS

    patch, folder = request.getfixturevalue("monkeypatch"), request.getfixturevalue("tmp_path")
    patch.chdir(folder)
    patch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{folder}/mlflow.db")
    for registry in (METRICS, SLICES, VIEWS):
        for name, held in vars(registry).items():
            patch.setattr(registry, name, copy.copy(held))
