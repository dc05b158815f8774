import numpy as np
import pandas as pd
import pytest

from shiftprune.finishing.building import build_model
from shiftprune.model import Model
from shiftprune.tables.files import text


@pytest.fixture
def model(folder, pool, task):
    model = build_model(pool, task, np.arange(10))
    model.save(folder / "model")
    return model


@pytest.mark.parametrize(("out", "read"), [("out.csv", pd.read_csv), ("out.parquet", pd.read_parquet)])
def test_rows_are_predicted_in_order_a_batch_at_a_time(cli, model, monkeypatch, out, read):
    rows = pd.read_csv("patients.csv")
    labels, probabilities = model.predict(rows), model.predict_proba(rows)[:, 1]
    batches, predict = [], Model.predict_table
    monkeypatch.setattr(text, "CHARACTERS_A_BLOCK", 5000)
    monkeypatch.setattr(Model, "predict_table", lambda self, X: batches.append(len(X)) or predict(self, X))
    cli("predict", "model", "patients.csv", "--out", out)
    assert max(batches) < len(rows) / 4
    assert read(out)["prediction"].tolist() == labels.tolist()
    np.testing.assert_allclose(read(out)["probability"], probabilities, rtol=1e-12)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["model", "lacking.csv", "--out", "out.csv"], "'glucose'"),
        (["model", "patients.csv", "--out", "patients.csv"], "input itself"),
        (["model", "patients.csv", "--out", "out.xlsx"], ".parquet"),
        (["model", "absent.csv", "--out", "out.csv"], "absent.csv"),
        (["absent", "patients.csv", "--out", "out.csv"], "absent"),
        (["models:/absent@champion", "patients.csv", "--out", "out.csv"], "shiftprune register"),
    ],
)
def test_bad_input_writes_nothing(cli, folder, model, arguments, named):
    pd.read_csv("patients.csv").drop(columns="glucose").to_csv("lacking.csv", index=False)
    assert named in cli("predict", *arguments, status=2).err
    assert not list(folder.glob("*out.*"))


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_kept_columns_come_through_unchanged_beside_the_reasons(cli, model, monkeypatch, form):
    rows = pd.read_csv("patients.csv")
    rows = rows.assign(id=[f"00{at}" for at in rows.index], big=2**62 + rows.index)
    getattr(rows, f"to_{form}")(f"in.{form}", index=False)
    monkeypatch.setattr(text, "CHARACTERS_A_BLOCK", 30_000)
    keep = ["--keep", "ID", "--keep", "big", "--keep", "age", "--keep", "id"]
    cli("predict", "model", f"in.{form}", "--out", f"out.{form}", *keep, "--reasons", 99)
    found = pd.read_csv("out.csv", dtype={"id": str}) if form == "csv" else pd.read_parquet("out.parquet")
    assert found.columns[:6].tolist() == ["id", "big", "age", "prediction", "probability", "reason_1"]
    assert found[["id", "big", "age"]].to_numpy().tolist() == rows[["id", "big", "age"]].to_numpy().tolist()
    effects = model.explain(rows).drop(columns="(base)")
    assert found["reason_1"].tolist() == effects.abs().idxmax(axis=1).tolist()
    np.testing.assert_allclose(found.filter(like="_effect").sum(axis=1), effects.sum(axis=1), atol=1e-9)
    by_age = found["reason_1"] == "age"
    assert by_age.any() and (found["reason_1_value"][by_age].astype(float) == rows["age"][by_age]).all()


def test_a_file_without_rows_gives_the_header(cli, model):
    pd.read_csv("patients.csv").head(0).to_csv("none.csv", index=False)
    cli("predict", "model", "none.csv", "--out", "out.parquet", "--keep", "hospital", "--reasons", 1)
    assert pd.read_parquet("out.parquet").shape == (0, 6)


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (["--keep", "hospitl"], "Did you mean 'hospital'"),
        (["--keep", "prediction"], "Rename it"),
        (["--reference", "patients.csv"], "--reasons"),
    ],
)
def test_bad_flags_write_nothing(cli, folder, model, flags, named):
    pd.read_csv("patients.csv").assign(prediction=1).to_csv("in.csv", index=False)
    assert named in cli("predict", "model", "in.csv", "--out", "out.csv", *flags, status=2).err
    assert not list(folder.glob("*out.*"))
