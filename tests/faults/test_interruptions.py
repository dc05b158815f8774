import signal

import mlflow
import pandas as pd
import psutil
import pytest

from shiftprune.study import Study
from tests.blank_pictures import blank_pictures
from tests.cli.harness import ensembles, exit_status, outcome, runs, wait_until, working_in
from tests.faults.processes import Command

STUDY = """
extends: small
proxies: [{top: 2, screened_on: this_task}]
search: {start: random, swaps: 0, population: 10}
generations: 140
log: {models: true}
"""
STATUSES = {"ctrl-c": 130, "sigterm": 130, "sigkill": -signal.SIGKILL, "full disk": 1}
STAGES = ["growing", "screening", "searching", "logging"]


@pytest.fixture(scope="module")
def uninterrupted(tmp_path_factory, empty_store):
    with working_in(tmp_path_factory.mktemp("uninterrupted"), empty_store) as folder, blank_pictures():
        (folder / "study.yaml").write_text(STUDY)
        assert exit_status("run", "study.yaml", "--out", "out") == 0
        return outcome("out"), ensembles()


@pytest.mark.parametrize(
    ("fault", "stage"),
    [
        *((fault, stage) for fault in ("ctrl-c", "sigkill", "full disk") for stage in STAGES),
        ("sigterm", "searching"),
    ],
)
def test_the_rerun_gives_the_uninterrupted_result(cli, folder, monkeypatch, uninterrupted, fault, stage):
    (folder / "study.yaml").write_text(STUDY)
    status, errors = Command("run", "study.yaml", "--out", "out", fault=fault, stage=stage).finish()
    assert status == STATUSES[fault] and "Traceback" not in errors, errors
    assert not (folder / "out/results.csv").exists()

    if status != 130:
        cli("run", "study.yaml", "--dry-run")
    assert runs("run")[0].info.status in ("KILLED", "FAILED")
    assert "RUNNING" not in {run.info.status for run in runs()}

    generations, optimize = [], Study.optimize
    monkeypatch.setattr(
        Study, "optimize", lambda study, count: generations.append(count) or optimize(study, count)
    )
    cli("run", "study.yaml", "--out", "out")
    pd.testing.assert_frame_equal(outcome("out"), uninterrupted[0])
    assert ensembles() == uninterrupted[1]
    assert [run.info.status for run in runs()] == ["FINISHED"] * 4
    assert len(mlflow.MlflowClient().search_logged_models([runs()[0].info.experiment_id])) == 2
    assert sum(generations) <= {"searching": 30, "logging": 140}.get(stage, 280)
    assert "Unfinished experiments: 0" in cli("cache").out


def test_four_runs_at_once_on_a_new_store_and_cache(folder):
    (folder / "mlflow.db").unlink()
    flags = [["--size", 4], ["--size", 6], ["--size", 8], ["--size", 8]]
    commands = [Command("run", "small.yaml", *each, "--out", f"out{at}") for at, each in enumerate(flags)]
    endings = [command.finish() for command in commands]
    assert [status for status, _ in endings] == [0] * 4, endings
    assert [set(outcome(f"out{at}")["size"]) for at in range(4)] == [{4}, {6}, {8}, {8}]
    assert [run.info.status for run in runs()] == ["FINISHED"] * 6


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_workers_do_not_outlive_their_coordinator(folder, ending):
    command = Command("run", "small.yaml", "--seed", 0, "--seed", 1, "--generations", 10**7, "--workers", 2)
    try:
        wait_until(lambda: len(list(folder.glob("cache/experiments/*/*.journal"))) == 2)
        workers = psutil.Process(command.process.pid).children()
    finally:
        psutil.Process(command.process.pid).send_signal(ending)
    assert len(workers) >= 2
    wait_until(lambda: not any(map(_is_alive, workers)), 30)


def _is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
