import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

REAL_DATA = Path(os.environ.get("SHIFTPRUNE_DATA") or Path(__file__).parents[2] / "shared" / "data").resolve()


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


@pytest.fixture
def real_data(monkeypatch):
    """The folder of raw files that are too large to ship, set as SHIFTPRUNE_DATA."""
    if not (REAL_DATA / "dataset_diabetes.zip").exists():
        pytest.skip("needs the raw data files; set SHIFTPRUNE_DATA to their folder")
    monkeypatch.setenv("SHIFTPRUNE_DATA", str(REAL_DATA))
    return REAL_DATA


@pytest.fixture(scope="session")
def task():
    import shiftprune as sp
    from tests.made_up import patients

    return sp.Task.from_frame(patients(), target="readmitted", domain="hospital", ood=["east"])


@pytest.fixture(scope="session")
def pool(task):
    import shiftprune as sp

    return sp.grow_pool(task, n_trees=200, seed=0)
