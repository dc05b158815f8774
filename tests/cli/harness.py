"""Fixtures and helpers for tests that go through the command line and a real MLflow store."""

import functools
import os
import shutil
import socket
import subprocess
import sys
import sysconfig
import threading
import time
import urllib.request
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import mlflow
import pandas as pd
import psutil
import pytest
import uvicorn
from mlflow.pyfunc import scoring_server
from mlflow.store.db import utils as database_utils

from shiftprune.cli import main
from shiftprune.tracking import Store
from tests.made_up import patients

TABLE = ["--data", "patients.csv", "--target", "readmitted", "--domain", "hospital", "--ood", "east"]
SMALL = ["--pool-size", "60", "--size", "8", "--generations", "4", "--no-distill"]
QUICK = [*TABLE, *SMALL, "--baselines", "none"]
SMALL_STUDY = """
datasets:
  - {data: patients.csv, target: readmitted, domain: hospital, ood: east}
pool: {n_trees: 60}
sizes: 8
search: {population: 20}
generations: 4
distill: false
baselines: []
screening: {ensembles: 60, proxies: [validation/auc, validation/brier, oob/auc, oob/brier]}
log: {models: false, pictures: false}
"""
OUTCOME = ["dataset", "seed", "method", "proxy", "size", "sees", "split", "auc", "auc_low", "brier"]

# MLflow would load all its migration scripts again for each store that a test opens.
database_utils._get_latest_schema_revision = functools.cache(database_utils._get_latest_schema_revision)


@dataclass
class Ended:
    status: int
    out: str
    err: str


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    """Creating a store takes seconds, so most tests copy this one."""
    file = tmp_path_factory.mktemp("store") / "mlflow.db"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{file}")
        Store()
    return file


@contextmanager
def working_in(folder, store):
    """Stand in `folder`, with patients.csv, small.yaml, a cache and a copy of `store`."""
    before = dict(os.environ)
    shutil.copy(store, folder)
    patients(1500).to_csv(folder / "patients.csv", index=False)
    (folder / "small.yaml").write_text(SMALL_STUDY)
    os.environ.update(
        MLFLOW_TRACKING_URI=f"sqlite:///{folder}/mlflow.db", SHIFTPRUNE_CACHE=str(folder / "cache")
    )
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(folder)
            yield folder
    finally:
        os.environ.clear()
        os.environ.update(before)


@pytest.fixture
def folder(tmp_path, empty_store):
    with working_in(tmp_path, empty_store):
        yield tmp_path


@pytest.fixture
def cli(folder, capsys):
    """Run a command in this process, and check its exit status."""

    def call(*arguments, status=0):
        capsys.readouterr()
        ended = Ended(exit_status(*arguments), *capsys.readouterr())
        assert ended.status == status, f"exit status {ended.status}\n{ended.err}"
        return ended

    return call


def exit_status(*arguments):
    with pytest.raises(SystemExit) as ending:
        main([str(argument) for argument in arguments])
    return ending.value.code or 0


def python(*arguments, **options):
    return subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True, **options)


def runs(kind=None):
    """The runs in the store, oldest first."""
    client = mlflow.MlflowClient()
    found = client.search_runs([each.experiment_id for each in client.search_experiments()])[::-1]
    return [run for run in found if kind in (None, run.data.tags.get("shiftprune.kind"))]


def artifact(run, name):
    return mlflow.artifacts.download_artifacts(run_id=run.info.run_id, artifact_path=name)


def ensembles():
    """The members that each finished method selected."""
    return {
        (run.info.run_name, run.data.params["seed"]): pd.read_csv(artifact(run, "members.csv"))[
            "member"
        ].tolist()
        for run in runs("method")
        if run.info.status == "FINISHED"
        and run.data.params["method"] not in ("xgboost", "catboost", "full_pool", "linear", "blend")
    }


def outcome(out):
    return pd.read_csv(f"{out}/results.csv")[OUTCOME]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)


def answers(url):
    with suppress(OSError), urllib.request.urlopen(url, timeout=5):
        return True
    return False


def kill_tree(process_id):
    with suppress(psutil.NoSuchProcess):
        root = psutil.Process(process_id)
        for process in [root, *root.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                process.kill()


@contextmanager
def serving(folder, *arguments, port=None):
    """Run an `mlflow` server command on loopback, and yield its address."""
    port = port or free_port()
    url = f"http://127.0.0.1:{port}"
    command = [
        sys.executable,
        "-m",
        "mlflow",
        *arguments,
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "--workers",
        "1",
    ]
    environment = {**with_scripts_on_path(), "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with (folder / "server.log").open("w") as log:
        server = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
    try:
        wait_until(lambda: server.poll() is not None or answers(f"{url}/health"))
        assert server.poll() is None, (folder / "server.log").read_text()
        yield url
    finally:
        kill_tree(server.pid)
        server.wait()


@contextmanager
def serving_here(model_uri):
    """Serve a model with MLflow's own app on a thread, which saves the start of `mlflow models serve`."""
    app, port = scoring_server.init(mlflow.pyfunc.load_model(model_uri)), free_port()
    server = uvicorn.Server(uvicorn.Config(app, "127.0.0.1", port, log_config=None))
    (thread := threading.Thread(target=server.run)).start()
    try:
        wait_until(lambda: server.started or not thread.is_alive())
        yield f"http://127.0.0.1:{port}"
    finally:
        server.should_exit = True
        thread.join()


def tracking_server(folder, port=None):
    return serving(folder, "server", "--backend-store-uri", f"sqlite:///{folder}/mlflow.db", port=port)


def with_scripts_on_path():
    scripts = sysconfig.get_path("scripts")
    return {**os.environ, "PATH": scripts + os.pathsep + os.environ["PATH"]}
