import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from shiftprune.finishing.building import build_model
from tests.cli.harness import runs


@pytest.fixture
def model(folder, pool, task):
    model = build_model(pool, task, np.arange(10))
    model.save(folder / "model")
    return model


def test_a_logged_model_is_exported_with_its_threshold_and_the_export_is_logged(cli, model):
    cli("threshold", "model", "patients.csv", "--recall", "0.9", "--out", "set")
    cli("predict", "set/model", "patients.csv", "--out", "predictions.csv")
    cli("export", "set/model", "--format", "sql", "--table", "patients", "--keep", "id", "--out", "query.txt")
    with closing(sqlite3.connect(":memory:")) as database:
        pd.read_csv("patients.csv").to_sql("patients", database, index_label="id")
        answers = pd.read_sql(Path("query.txt").read_text(), database, index_col="id")
    pd.testing.assert_frame_equal(answers, pd.read_csv("predictions.csv").rename_axis("id"))
    (exported,), (made,) = runs("export"), runs("threshold")
    assert exported.data.tags["shiftprune.used_model_id"] == made.data.tags["shiftprune.model_id"]


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["model", "--format", "sql", "--out", "model/model.json"], "part of the model"),
        (["model", "--format", "sql", "--out", "mlflow.db"], "MLflow store"),
        (["model", "--out", "out.txt"], "--format"),
        (["model", "--out", "out.onnx", "--keep", "id"], "--keep"),
        (["absent", "--out", "out.sql"], "absent"),
    ],
)
def test_bad_input_writes_nothing(cli, folder, model, arguments, named):
    assert named in cli("export", *arguments, status=2).err
    assert not list(folder.glob("*out.*"))
