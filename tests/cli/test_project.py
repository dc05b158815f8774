import shlex
from pathlib import Path

import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from mlflow.projects.utils import load_project
from mlflow.utils.string_utils import mslex_quote

from shiftprune.cli.project import as_command_line
from tests.cli.harness import exit_status, python, runs, with_scripts_on_path

PROJECT = Path(__file__).parents[2]


def mlflow_run(entry_point, **parameters):
    flags = [part for name, value in parameters.items() for part in ("-P", f"{name}={value}")]
    command = ["-m", "mlflow", "run", PROJECT, "-e", entry_point, "--env-manager", "local", *flags]
    ended = python(*command, env=with_scripts_on_path())
    assert ended.returncode == 0, ended.stderr


def run_here(entry_point, **parameters):
    """The entry point's command, without the two processes that `mlflow run` takes."""
    line = load_project(PROJECT).get_entry_point(entry_point).compute_command(parameters, None)
    command, *words = shlex.split(line.partition(" -m shiftprune.cli.project ")[2])
    assert exit_status(*as_command_line(command, words)) == 0


def test_entry_points_take_paths_from_the_callers_folder(folder, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///mlflow.db")
    (folder / "patients.csv").rename("my $(rows); here.csv")
    table = {
        "data": "my $(rows); here.csv",
        "target": "readmitted",
        "domain": "hospital",
        "ood": "[east, west]",
    }
    methods = {"baselines": "none", "refine": "true", "distill": "false"}
    mlflow_run("main", **table, **methods, pool_size=60, size=8, generations=3, out="out")
    run_here("register", name="risk")
    mlflow_run("predict", model="models:/risk@champion", file=table["data"], out="predictions.csv")

    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{folder}/mlflow.db")
    (parent,) = runs("run")
    assert parent.data.tags["mlflow.project.entryPoint"] == "main" and parent.info.status == "FINISHED"
    assert [run.data.tags["mlflow.parentRunId"] for run in runs("method")] == [parent.info.run_id] * 2
    assert (folder / "out/model/MLmodel").exists() and len(pd.read_csv("predictions.csv")) == 1500


def test_parameters_become_flags():
    parameters = [
        "--study",
        "a.yaml",
        "--out",
        "",
        "--dry_run",
        "True",
        "--fresh",
        "false",
        "--ood",
        "[007, no]",
    ]
    assert as_command_line("run", parameters) == ["run", "a.yaml", "--dry-run", "--ood=007", "--ood=no"]
    assert as_command_line("report", ["--run_id", "[a1, b2]", "--all", "false"]) == ["report", "a1", "b2"]


@given(st.lists(st.from_regex(r"([\w:=>&\\é患]+( [\w:=>&\\]+)*)?", fullmatch=True), min_size=1, max_size=3))
def test_values_survive_the_quoting_that_mlflow_does_on_windows(values):
    # There MLflow quotes the values, and then the whole command again, so their quotes become plain text.
    words = " ".join(f"--ood {mslex_quote(value)}" for value in values).split(" ")
    assert as_command_line("run", words) == ["run", *(f"--ood={value}" for value in values if value)]


def test_quotes_that_mlflow_would_not_have_added_stay():
    assert as_command_line("run", ["--ood", '"5"', "--drop", '"a']) == ["run", '--ood="5"', '--drop="a']
