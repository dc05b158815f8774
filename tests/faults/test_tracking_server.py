import socket
from contextlib import ExitStack

import pytest

from shiftprune.experiment import methods
from tests.cli.harness import free_port, outcome, runs, tracking_server


@pytest.mark.parametrize("scheme", ["http://", "http://ada:secret@", "postgresql+psycopg2://ada:secret@"])
def test_an_unreachable_store_is_reported_before_any_work(cli, folder, monkeypatch, scheme):
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"{scheme}127.0.0.1:{refusing.getsockname()[1]}")
        errors = cli("run", "small.yaml", status=2).err
    assert "Cannot reach" in errors and "secret" not in errors and not (folder / "cache").exists()


def test_a_server_that_never_answers_is_given_up_on(cli, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{silent.getsockname()[1]}")
        assert "timed out" in cli("run", "small.yaml", status=2).err


def test_a_server_that_drops_out_midway_loses_no_result(cli, folder, monkeypatch):
    port, evaluated, evaluate = free_port(), [], methods.evaluate_splits
    arguments = ["run", "small.yaml", "--baselines", "greedy,random", "--out", "out"]
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    with ExitStack() as server:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", server.enter_context(tracking_server(folder, port)))

        def evaluate_and_drop_out(*given):
            evaluated.append(given)
            if len(evaluated) == 2:
                server.close()
            return evaluate(*given)

        monkeypatch.setattr(methods, "evaluate_splits", evaluate_and_drop_out)
        assert "Finished results are kept" in cli(*arguments, status=1).err
    assert len(evaluated) == 3

    with tracking_server(folder, port):
        cli(*arguments)
        assert [run.info.status for run in runs()] == ["FINISHED"] * 4
    assert len(evaluated) == 3 and set(outcome("out")["method"]) == {"pruned", "greedy", "random"}
