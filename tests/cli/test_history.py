import json
import pickle
from pathlib import Path

import pandas as pd
import pytest

import shiftprune as sp
from tests.cli.harness import QUICK
from tests.made_up import patients, stays
from tests.made_up_models import model_of, quick_model


def history_in(place):
    return json.loads(next(Path(place).rglob("model.json")).read_text())["history"]


def test_each_step_names_its_parent_whether_or_not_that_was_saved(tmp_path):
    model, rows = model_of("binary"), stays("binary", 100, seed=7)
    sp.adapt(model, rows).save(tmp_path / "adapted")
    adapted = pickle.loads(pickle.dumps(sp.load_model(tmp_path / "adapted")))
    adapted.with_threshold(0.3).with_reference(rows).save(tmp_path / "last")
    train, adapt, threshold, _ = steps = history_in(tmp_path / "last")
    assert [step["action"] for step in steps] == ["train", "adapt", "threshold", "reference"]
    assert train["data"]["label"] == "stay" and train["data"]["rows"] == {"train": 1200, "validation": 150}
    assert train["settings"]["size"] == 12 and train["scores"]["validation"]["auc"] > 0.8
    assert adapt["data"]["rows"] == {"labelled": 100} and adapt["release"] == sp.__version__
    assert len({step["parent"]["digest"] for step in steps[1:]}) == 3
    assert sp.adapt(model, rows).with_threshold(0.3)._history[-1] == threshold
    assert len(model._history) == 1


def test_a_seed_fixes_every_byte_of_a_saved_model(tmp_path):
    for name in "ab":
        quick_model(stays("regression", 300), target="stay").save(tmp_path / name)
    assert (tmp_path / "a/model.json").read_bytes() == (tmp_path / "b/model.json").read_bytes()


def test_a_run_records_its_scores_and_a_command_the_registered_version(cli, folder):
    cli("run", *QUICK, "--out", "out")
    cli("register", "--name", "risk")
    patients(200, seed=8).to_csv("march.csv", index=False)
    cli("threshold", "models:/risk@champion", folder / "march.csv", "--recall", "0.8", "--out", "cut")
    cli("adapt", folder / "cut/model", "march.csv", "--out", "adapted")
    train, threshold, adapt, *_ = steps = history_in("adapted")
    for row in pd.read_csv("out/results.csv").itertuples():
        assert train["scores"][row.split]["auc"] == pytest.approx(row.auc)
    assert train["data"]["name"] == "patients" and train["settings"]["run"]["method"] == "pruned"
    assert (threshold["parent"]["name"], threshold["parent"]["version"]) == ("risk", "1")
    assert threshold["data"]["name"] == "march.csv" and "cross_validated" in adapt["scores"]
    assert str(folder) not in json.dumps(steps) and "seconds" not in json.dumps(steps)
