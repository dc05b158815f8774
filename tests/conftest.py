import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

REAL_DATA = Path(os.environ.get("SHIFTPRUNE_DATA") or Path(__file__).parents[2] / "shared" / "data").resolve()


@pytest.fixture
def real_data(monkeypatch):
    """The folder of raw files that are too large to ship, set as SHIFTPRUNE_DATA."""
    if not (REAL_DATA / "dataset_diabetes.zip").exists():
        pytest.skip("needs the raw data files; set SHIFTPRUNE_DATA to their folder")
    monkeypatch.setenv("SHIFTPRUNE_DATA", str(REAL_DATA))
    return REAL_DATA


@pytest.fixture
def undrawn():
    """For a test of commands whose pictures another test draws."""
    from tests.blank_pictures import blank_pictures

    with blank_pictures():
        yield


@pytest.fixture(scope="session")
def task():
    import shiftprune as sp
    from tests.made_up import patients

    return sp.Task.from_frame(patients(), target="readmitted", domain="hospital", ood=["east"])


@pytest.fixture(scope="session")
def pool(task):
    import shiftprune as sp

    return sp.grow_pool(task, n_trees=200, seed=0)


@pytest.fixture
def registries():
    """Forget whatever the test registers."""
    from shiftprune.experiment.plugins import using_plugins

    with using_plugins([]):
        yield


@pytest.fixture(scope="session", params=["binary", "multiclass", "regression"])
def task_of_each_kind(request):
    import numpy as np

    import shiftprune as sp
    from tests.made_up import patients

    rows = patients(1200)
    stay = rows["age"].fillna(50) / 10 + np.random.default_rng(0).normal(size=len(rows))
    labels = {"binary": stay > 6, "multiclass": np.digitize(stay, [5, 7]), "regression": stay}[request.param]
    rows = rows.drop(columns="readmitted").assign(stay=labels)
    return sp.Task.from_frame(rows, target="stay", task=request.param, domain="hospital", ood=["east"])
