import pandas as pd
import pytest

import shiftprune as sp
from shiftprune.experiment.study_reader import read_study
from tests.cli.harness import QUICK, SMALL

pytestmark = pytest.mark.usefixtures("undrawn")


def test_positive_and_categorical_may_be_repeated(cli):
    flags = ["--target", "ward", "--positive", "renal", "--positive", "cardiac", "--categorical", "visits"]
    cli("run", "--data", "patients.csv", *flags, *SMALL, "--baselines", "none", "--out", "out")
    model = sp.load_model("out/model")
    assert model.classes_[1] == "cardiac or renal"
    assert {column.name: column.kind for column in model.encoder.columns}["visits"] == "category"


@pytest.mark.parametrize(
    ("positive", "label"), [("[renal, cardiac]", "cardiac or renal"), ("renal", "renal")]
)
def test_a_study_file_takes_one_value_or_a_list(folder, positive, label):
    entry = f"{{data: patients.csv, target: ward, positive: {positive}, categorical: visits}}"
    (folder / "wards.yaml").write_text(f"datasets: [{entry}]")
    task = sp.load_task(**read_study("wards.yaml").datasets[0].model_dump())
    assert task.classes[1] == label and "visits=2" in task.encoder.feature_names


def test_python_names_keywords_and_the_command_line_names_flags(cli):
    with pytest.raises(sp.InputError, match="Unknown `target` column 'nope'") as refusal:
        sp.Task.from_frame(pd.read_csv("patients.csv"), target="nope")
    assert "--" not in str(refusal.value)
    ended = cli("run", "--data", "patients.csv", "--target", "nope", status=2)
    assert "Unknown --target column 'nope'" in ended.err


def test_a_renamed_label_gives_a_model_that_knows_the_new_name(cli):
    cli("run", *QUICK)
    pd.read_csv("patients.csv").rename(columns={"readmitted": "back"}).to_csv("patients.csv", index=False)
    cli("run", *QUICK, "--target", "back", "--out", "out")
    assert "AUC" in cli("evaluate", "out/model", "patients.csv", "--out", "evaluated").out
