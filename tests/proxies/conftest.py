import pytest

import shiftprune as sp
from shiftprune.proxies.metrics import METRICS
from shiftprune.proxies.slices import SLICES
from shiftprune.proxies.views import VIEWS
from tests.made_up import patients


@pytest.fixture(scope="package")
def shifted_task():
    """With unlabelled rows of the older population."""
    others = patients(seed=1).query("hospital == 'east'").drop(columns=["readmitted", "hospital"])
    return sp.Task.from_frame(
        patients(), target="readmitted", domain="hospital", ood=["east"], unlabelled=others
    )


@pytest.fixture
def private_registries(monkeypatch):
    for registry in (METRICS, SLICES, VIEWS):
        for name in ("_parts", "_listed", "_added_by_user"):
            monkeypatch.setattr(registry, name, getattr(registry, name).copy())
