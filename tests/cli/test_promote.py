import mlflow
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import shiftprune as sp
from shiftprune.operations.promote import _is_clear_gain
from tests.cli.harness import QUICK, runs
from tests.made_up import stays
from tests.made_up_models import model_of, quick_model


def aliases():
    found = mlflow.MlflowClient().get_registered_model("risk").aliases
    return {alias: int(version) for alias, version in found.items()}


def test_an_alias_moves_only_on_a_clear_gain(cli):
    rows = stays("binary", 400, seed=3)
    rows.to_csv("new.csv", index=False)
    stays("binary", 200, seed=7).to_csv("cut.csv", index=False)
    weak = quick_model(stays("binary"), target="stay", drop=["age", "visits"])
    for name, model in {"weak": weak, "strong": model_of("binary")}.items():
        model.save("plain")
        cli("threshold", "plain", "cut.csv", "--recall", "0.99", "--out", name)
    register, check = ["register", "--name", "risk"], ["--if-better", "new.csv"]

    assert "no model to compare" in cli(*register, "weak/model", *check).out
    strong_run = runs("threshold")[1].info.run_id
    assert "replaces" not in cli(*register, strong_run, "--alias", "challenger").out
    assert aliases() == {"champion": 1, "challenger": 2}
    assert "It replaces version 1 as champion" in cli(*register, "strong/model", *check).out
    assert "still version 3" in cli(*register, "weak/model", *check, status=3).out
    assert [run.data.metrics["is_better"] for run in runs("register")] == [1, 1, 0]
    pd.concat([rows, stays("binary").tail(100)]).to_parquet("mixed.parquet")
    assert "was trained on about" in cli(*register, "weak/model", check[0], "mixed.parquet", status=2).err
    cli("threshold", "plain", "new.csv", "--recall", "0.5", "--out", "later")
    assert "new model had its threshold" in cli(*register, "later/model", *check, status=2).err
    cli("register", "later/model", "--name", "other")
    refused = cli("register", "strong/model", "--name", "other", *check, status=2).err
    assert "present version 1 had its threshold chosen on about 100%" in refused
    assert "cannot be an alias" in cli(*register, "--alias", "v1", status=2).err
    assert "log_model" in cli(*register, "plain", status=2).err
    assert "not an experiment" in cli("report", strong_run, status=2).err
    assert aliases() == {"champion": 3, "challenger": 2}


@pytest.mark.usefixtures("undrawn")
def test_a_registry_without_aliases_is_named_with_the_version_to_use(cli, monkeypatch):
    def unsupported(*_):
        raise mlflow.MlflowException("Aliases are not supported")

    model_of("binary").save("plain")
    stays("binary", 200, seed=7).to_csv("cut.csv", index=False)
    cli("threshold", "plain", "cut.csv", "--recall", "0.9", "--out", "out")
    monkeypatch.setattr(mlflow.MlflowClient, "set_registered_model_alias", unsupported)
    assert "ask for models:/risk/1" in cli("register", "out/model", "--name", "risk", status=2).err


@pytest.mark.parametrize(
    ("auc", "log_loss", "n_groups", "is_gain"),
    [
        (0.02, 0, 500, True),
        (0.02, 0, 3, False),
        (0.005, 0, 500, False),
        (0, -0.1, 500, True),
        (-0.005, -0.1, 500, False),
    ],
)
def test_what_counts_as_a_gain(auc, log_loss, n_groups, is_gain):
    ends = {"": 0, "_low": -0.01, "_high": 0.01}
    values = {"difference": auc, "log_loss_difference": log_loss}
    rival = {name + end: value + step for name, value in values.items() for end, step in ends.items()}
    assert _is_clear_gain(rival, n_groups) == is_gain


def test_run_reports_each_shifted_domain_and_the_groups_asked_for(cli):
    ended = cli("run", *QUICK, "--ood", "west", "--by", "ward", "--out", "out")
    groups = pd.read_csv("out/groups.csv")
    assert set(groups["split"][groups["by"] == "ward"]) == {"id_test", "ood_test"}

    test = sp.load_task("patients.csv", target="readmitted", domain="hospital", ood=["east", "west"]).splits[
        "ood_test"
    ]
    probabilities = sp.load_model("out/model").predict_proba(test.frame)[:, 1]
    aucs = {
        name: roc_auc_score(test.labels[at := test.domains == name], probabilities[at])
        for name in ("east", "west")
    }
    domains = groups[groups["by"] == "(domain)"]
    assert dict(zip(domains["group"], domains["auc"], strict=True)) == pytest.approx(aucs)
    assert f"worst shifted domain of 2 on ood_test is {min(aucs, key=aucs.get)}" in ended.out
    assert runs("method")[-1].data.metrics["ood_test_worst_domain_auc"] == pytest.approx(min(aucs.values()))
