import shutil

import numpy as np
import pytest
from mlflow.tracking._tracking_service.utils import _artifact_repos_cache

from shiftprune.experiment import methods
from shiftprune.tracking import Store
from tests.blank_pictures import blank_pictures
from tests.cli.harness import cli, empty_store, exit_status, folder, working_in
from tests.made_up import patients

__all__ = ["cli", "empty_store", "folder"]

KINDS = """
datasets: [grade.csv, stay.csv]
pool: {n_trees: 30}
sizes: [4, 8]
search: {population: 10}
generations: 2
distill: false
baselines: [linear]
log: {pictures: false}
"""


@pytest.fixture(autouse=True)
def _without_drawing(undrawn):
    """tests/cli, tests/report and `kinds` draw the pictures."""


@pytest.fixture(scope="session")
def original(tmp_path_factory, empty_store):
    """A folder in which kept.yaml was run into out/, and its model registered as `risk`."""
    with working_in(tmp_path_factory.mktemp("original"), empty_store) as place, blank_pictures():
        (place / "kept.yaml").write_text("extends: small\nlog: {models: true}")
        assert exit_status("run", "kept.yaml", "--out", "out") == 0
        assert exit_status("register", "--name", "risk") == 0
    return place


@pytest.fixture(scope="session")
def kinds(tmp_path_factory, empty_store):
    """A folder in which a grid over a class and a number was run into out/, and both were registered."""
    with working_in(tmp_path_factory.mktemp("kinds"), empty_store) as place:
        rows = patients(1500)
        stay = rows["age"] / 10 + rows["visits"] + np.random.default_rng(0).normal(size=len(rows))
        rows.assign(y=stay).to_csv("stay.csv", index=False)
        grades = np.array(["low", "mid", "high"])[np.digitize(stay, stay.quantile([0.4, 0.7]))]
        rows.assign(y=grades).to_csv("grade.csv", index=False)
        (place / "kinds.yaml").write_text(KINDS)
        shift = ["--target", "y", "--domain", "hospital", "--ood", "east"]
        assert exit_status("run", "kinds.yaml", *shift, "--out", "out") == 0
        for name in ("grade", "stay"):
            assert exit_status("register", "--name", name, "--dataset", name) == 0
    return place


@pytest.fixture
def go_to(folder, monkeypatch):
    """Work in another folder as a new process would, with MLflow's default store."""

    def go(place):
        monkeypatch.chdir(place)
        monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
        # For the life of a process, MLflow remembers where each run's files were.
        _artifact_repos_cache.clear()
        return place

    return go


@pytest.fixture
def project(original, folder, go_to):
    """A copy of `original` to work in."""
    go_to(shutil.copytree(original, folder / "project"))
    Store()
    return folder / "project"


@pytest.fixture
def computed(monkeypatch):
    """Has an entry for each result that is computed from here on."""
    calls, evaluate = [], methods.evaluate_splits
    monkeypatch.setattr(
        methods, "evaluate_splits", lambda *given, **more: calls.append(given) or evaluate(*given, **more)
    )
    return calls
