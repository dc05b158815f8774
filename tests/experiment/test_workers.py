import operator
import os
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager
from functools import partial

import optuna
import pandas as pd
import pytest
from distributed import Client, LocalCluster

from shiftprune.experiment.workers import Call, Failure, open_workers
from shiftprune.runtime.memory import limit_memory, memory_budget
from shiftprune.runtime.threads import limit_threads, thread_count
from tests.cli.harness import free_port, kill_tree, outcome, runs, tracking_server, wait_until

GRID = """
extends: small
seeds: [0, 1]
proxies: [oob/brier, {top: 1, screened_on: this_task}]
search: {start: random, swaps: 0}
generations: 40
baselines: [random]
log: {models: true}
"""


@pytest.fixture
def serial(cli, folder):
    (folder / "grid.yaml").write_text(GRID)
    cli("run", "grid.yaml", "--out", "serial")


def assert_equals_serial(out):
    pd.testing.assert_frame_equal(outcome(out), outcome("serial"))
    for name in ("proxies.csv", "pairs.csv"):
        pd.testing.assert_frame_equal(pd.read_csv(f"{out}/{name}"), pd.read_csv(f"serial/{name}"))


@contextmanager
def dask_cluster(folder):
    """A scheduler and two workers, each in a folder and with a cache of its own."""
    address, processes = f"tcp://127.0.0.1:{free_port()}", []
    scheduler = ["scheduler", "--port", address.rpartition(":")[2], "--dashboard-address", "127.0.0.1:0"]
    worker = ["worker", address, "--nthreads", "2", "--no-nanny", "--dashboard-address", "127.0.0.1:0"]
    try:
        for number, arguments in enumerate([scheduler, worker, worker]):
            (home := folder / f"machine{number}").mkdir()
            command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
            environment = {**os.environ, "SHIFTPRUNE_CACHE": str(home), "MLFLOW_TRACKING_URI": "none://"}
            processes.append(subprocess.Popen(command, cwd=home, env=environment, stderr=subprocess.DEVNULL))
        with Client(address, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, processes[1:]
    finally:
        for process in processes:
            kill_tree(process.pid)
            process.wait()


@pytest.mark.usefixtures("serial")
def test_local_processes_give_the_serial_results(cli):
    cli("run", "grid.yaml", "--workers", 2, "--fresh", "--out", "parallel")
    assert_equals_serial("parallel")


@pytest.mark.usefixtures("serial")
def test_a_cluster_gives_the_serial_results_though_a_worker_is_killed(cli, folder, monkeypatch, empty_store):
    (folder / "server").mkdir()
    (folder / "server/mlflow.db").write_bytes(empty_store.read_bytes())
    url = f"sqlite:///{folder}/optuna.db"
    storage = optuna.storages.RDBStorage(url)
    with tracking_server(folder / "server") as server, dask_cluster(folder) as (address, workers):

        def kill_a_worker_while_both_search():
            wait_until(lambda: len(storage.get_all_studies()) >= 2)
            workers[0].kill()

        monkeypatch.setenv("MLFLOW_TRACKING_URI", server)
        killer = threading.Thread(target=kill_a_worker_while_both_search)
        killer.start()
        cli("run", "grid.yaml", "--dask", address, "--storage", url, "--out", "cluster")
        assert workers[0].poll() == -signal.SIGKILL
        killer.join()
        assert [run.info.status for run in runs()] == ["FINISHED"] * 8
        cli("register", "--name", "remote")
        cli("predict", "models:/remote@champion", "patients.csv", "--out", "predictions.csv")
    assert_equals_serial("cluster")
    assert all((folder / f"machine{number}/pools").exists() for number in (1, 2))
    assert [summary.n_trials for summary in optuna.get_all_study_summaries(url)] == [40] * 4


def test_a_job_that_kills_its_process_fails_alone(task):
    # A job is called with its task, which `next` takes as the default that it never needs.
    deadly = partial(next, map(os._exit, [1]))
    asking = [Call(operator.call, limit) for limit in (memory_budget, thread_count)]
    with limit_memory("3MB"), limit_threads(6), open_workers(2, None) as workers:
        results = dict(workers.run([Call(deadly, None), Call(bool, task), Call(int, None), *asking]))
    assert (results[3], results[4]) == (3e6, 3)
    assert "died twice" in results[0].reason and results[1] is True
    assert isinstance(results[2], Failure) and "TypeError" in results[2].reason


def test_a_cluster_follows_the_coordinators_memory_budget(task):
    options = {"n_workers": 1, "processes": False, "host": "127.0.0.1", "protocol": "tcp://"}
    options |= {"dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with LocalCluster(**options) as cluster, open_workers(1, cluster.scheduler_address) as workers:
        with limit_memory("3MB"):
            results = dict(workers.run([Call(lambda sent: (sent.digest, memory_budget()), task)]))
        assert results == {0: (task.digest, 3e6)}
    assert "SHIFTPRUNE_MEMORY" not in os.environ
