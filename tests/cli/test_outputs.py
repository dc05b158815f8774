"""`--out` replaces only what shiftprune wrote there."""

import io
import shutil
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from shiftprune.experiment.outputs import expected_entries
from shiftprune.experiment.plan import Plan
from shiftprune.experiment.study_reader import read_study
from shiftprune.finishing.building import build_model
from shiftprune.operations.destinations import output_folder
from shiftprune.runtime.errors import InputError
from shiftprune.runtime.output_folder import MANIFEST
from tests.cli.harness import QUICK, exit_status, runs

RELEASED = Path(__file__).parents[1] / "release/v0_1_0/stored.zip"
pytestmark = pytest.mark.usefixtures("undrawn")


def entries(folder):
    return {path.name for path in Path(folder).iterdir()} - {MANIFEST}


def released_folder(out):
    """A folder as `run --out` of release 0.1.0 left it: the parent run's report, and a logged model."""
    with zipfile.ZipFile(RELEASED) as archive:
        archive.extractall(stored := out.with_name("stored"))
    left_out = shutil.ignore_patterns("experiment.json", "study.yaml")
    shutil.copytree(next(stored.rglob("report.html")).parent, out, ignore=left_out)
    shutil.copytree(next(stored.rglob("MLmodel")).parent, out / "model")
    return out


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("results.csv", ["run", *QUICK[2:], "--data", "results.csv"]),
        ("summary.csv", ["run", *QUICK, "--validation", "summary.csv"]),
        ("shift.csv", ["run", *QUICK, "--unlabelled", "shift.csv"]),
        ("proxies.csv", ["screen", "small.yaml", "--data", "proxies.csv"]),
        ("results.csv", ["run", *QUICK]),
        ("model/MLmodel", ["run", *QUICK]),
        ("report.html", ["screen", "small.yaml"]),
        ("report.html", ["report"]),
    ],
)
def test_an_input_or_a_file_of_the_users_is_refused_before_any_work(cli, folder, name, arguments):
    (folder / name).parent.mkdir(exist_ok=True)
    shutil.copy("patients.csv", name)
    errors = cli(*arguments, "--out", ".", status=2).err
    assert name in errors.splitlines()[-1] and "--out" in errors
    assert (folder / name).read_bytes() == (folder / "patients.csv").read_bytes()
    assert not runs() and not (folder / "cache/pools").exists()


@pytest.mark.parametrize("out", ["mlflow.db", "mlruns/1"])
def test_nothing_is_written_into_the_store(cli, out):
    for command in (["run", "small.yaml"], ["report"], ["predict", "model", "patients.csv"]):
        assert "MLflow store" in cli(*command, "--out", out, status=2).err


@pytest.mark.parametrize("out", ["model/trees.npz", "link.csv", "patients.csv/new.csv"])
def test_predictions_replace_neither_the_model_nor_the_rows(cli, folder, pool, task, out):
    build_model(pool, task, np.arange(3)).save("model")
    (folder / "link.csv").symlink_to("patients.csv")
    assert "--out" in cli("predict", "model", "patients.csv", "--out", out, status=2).err
    cli("predict", "model", "patients.csv", "--out", "model/predictions.csv")


def test_a_reused_folder_describes_one_experiment(cli, folder):
    out = released_folder(folder / "out")
    (out / "model/notes.txt").write_text("mine")
    released_model = (out / "model/MLmodel").read_text()
    cli("run", "small.yaml", "--dry-run", "--out", "out")
    assert "differences.csv" in entries(out)

    (folder / "models.yaml").write_text("extends: small\nlog: {models: true}")
    assert "differences.csv" in cli("run", "models.yaml", "--out", "out").err
    assert entries(out) == set(expected_entries(Plan(read_study("models.yaml"), "run")))
    assert (out / "model/notes.txt").read_text() == "mine"
    assert (out / "model/MLmodel").read_text() != released_model

    cli("report", "--out", "out")
    assert (out / "model/MLmodel").exists()

    cli("screen", "small.yaml", "--out", "out")
    assert entries(out) == {"model", *expected_entries(Plan(read_study("small.yaml"), "screen"))}
    assert entries(out / "model") == {"notes.txt"}

    # Without its manifest, the folder is as release 0.1.0 left a screening.
    (out / MANIFEST).unlink()
    output_folder(out).check(["proxies.csv", "pairs.csv", "report.html"])


def test_only_its_own_files_are_recognised_in_a_folder_of_the_first_release(tmp_path):
    out = released_folder(tmp_path / "out")
    output_folder(out).check(entries(out))
    pd.read_csv(out / "results.csv").assign(comment="mine").to_csv(out / "results.csv", index=False)
    (out / "report.html").write_text("<p>My own page about shiftprune.</p>")
    for entry in ("results.csv", "report.html", "model"):
        with pytest.raises(InputError, match="Move it"):
            output_folder(out).check([entry])


def test_an_empty_page_does_not_replace_a_good_one(cli, folder, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    before = entries(released_folder(folder / "out"))
    monkeypatch.setattr("shiftprune.experiment.runner.run_method", interrupt)
    cli("run", "small.yaml", "--out", "out", status=130)
    assert "no finished result" in cli("report", "--out", "out", status=2).err
    assert entries("out") == before


def test_names_that_the_outputs_encoding_lacks_are_escaped(folder, monkeypatch):
    (folder / "patients.csv").rename("患者.csv")
    output = io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True)
    monkeypatch.setattr(sys, "stdout", output)
    assert exit_status("run", *QUICK[2:], "--data", "患者.csv", "--dry-run") == 0
    assert rb"\u60a3\u8005" in output.buffer.getvalue() and output.errors == "strict"
