import json

import mlflow
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import shiftprune as sp
from tests.cli.harness import QUICK, SMALL, TABLE, artifact, ensembles, outcome, python, runs
from tests.made_up import patients

OURS = {"distilled", "pruned", "refined"}
METHODS = OURS | {"xgboost", "catboost", "linear", "blend", "full_pool"}
METHODS |= {"validation_auc", "greedy", "greedy_same_proxy", "random"}


def test_run_compares_every_method_and_registers_what_it_evaluated(cli, folder):
    ended = cli("run", *TABLE, *SMALL, "--distill", "--refine", "--out", "out")

    assert all(method in ended.out for method in METHODS) and "mlflow ui --backend-store-uri" in ended.out
    results = pd.read_csv("out/results.csv")
    assert set(results["method"]) == METHODS and set(results["sees"]) == {"source"}
    assert not results.duplicated(["dataset", "seed", "method", "proxy", "split"]).any()
    assert ((results["auc_low"] < results["auc"]) & (results["auc"] < results["auc_high"])).all()
    assert (results[["seconds", "file_bytes", "predict_seconds"]] > 0).all(axis=None)
    assert set(results.loc[results["size"] < 1, "method"]) == {"linear"}
    assert (folder / "out/report.html").exists() and (folder / "out/model/MLmodel").exists()

    (parent,), children = runs("run"), runs("method")
    assert {run.info.status for run in runs()} == {"FINISHED"}
    assert {run.data.tags["mlflow.parentRunId"] for run in children} == {parent.info.run_id}
    assert {run.info.run_id for run in children} == set(results["run_id"])
    assert len({frozenset(run.data.metrics.keys() - {"fitness"}) for run in children}) == 1
    pruned, client = children[0], mlflow.MlflowClient()
    assert [point.step for point in client.get_metric_history(pruned.info.run_id, "fitness")] == [0, 1, 2, 3]
    logged = {file.path for file in client.list_artifacts(pruned.info.run_id)}
    assert logged >= {"pr_curves.png", "pr_curves.csv", "members.csv", "fitness.png"}
    assert set(pd.read_csv(artifact(pruned, "differences.csv"))["baseline"]) == METHODS - OURS
    assert pruned.data.params["dataset_digest"].startswith(pruned.inputs.dataset_inputs[0].dataset.digest)
    assert pruned.data.tags["version.shiftprune"] == sp.__version__
    assert "report.html" in {file.path for file in client.list_artifacts(parent.info.run_id)}

    cli("register", "--name", "risk")
    ours = results[results["method"].isin(OURS)].pivot(index="run_id", columns="split", values="auc")
    champion = client.get_model_version_by_alias("risk", "champion")
    assert champion.tags["method"] == "distilled" and "no other candidate" in champion.tags["chosen_as"]
    test = sp.load_task("patients.csv", target="readmitted", domain="hospital", ood="east").splits["ood_test"]
    test.frame.to_csv("rows.csv", index=False)
    for model in ("models:/risk@champion", "out/model"):
        cli("predict", model, "rows.csv", "--out", "predictions.csv")
        predicted = pd.read_csv("predictions.csv")
        assert list(predicted) == ["prediction", "probability"]
        assert (predicted["prediction"] == np.where(predicted["probability"] > 0.5, "Yes", "No")).all()
        auc = roc_auc_score(test.labels, predicted["probability"])
        assert auc == pytest.approx(ours["ood_test"][champion.run_id], abs=1e-12)

    (folder / "patients.csv").unlink()
    cli("report", "--out", "again")
    assert (folder / "again/results.csv").read_bytes() == (folder / "out/results.csv").read_bytes()


@pytest.mark.usefixtures("undrawn")
def test_test_labels_and_threads_change_no_selection(cli, folder, monkeypatch):
    arguments = ["run", *TABLE, *SMALL, "--proxy", "oob/calibrated_brier", "--proxy", "validation/auc"]
    arguments += ["--refine", "--distill", "--baselines", "validation_auc,greedy,random"]
    monkeypatch.setenv("SHIFTPRUNE_THREADS", "2")
    cli(*arguments, "--out", "first")
    selected = ensembles()

    table = pd.read_csv("patients.csv")
    task = sp.load_task("patients.csv", target="readmitted", domain="hospital", ood="east")
    for split in ("id_test", "ood_test"):
        rows = task.splits[split].positions
        table.loc[rows, "readmitted"] = np.random.default_rng(0).permutation(table.loc[rows, "readmitted"])
    table.to_csv("patients.csv", index=False)
    monkeypatch.setenv("SHIFTPRUNE_THREADS", "1")
    monkeypatch.setenv("SHIFTPRUNE_CACHE", str(folder / "another cache"))
    cli(*arguments, "--out", "second")

    first, second = outcome("first"), outcome("second")
    is_test = first["split"].str.endswith("_test")
    assert (first["auc"] != second["auc"])[is_test].all()
    assert len(runs("method")) == 2 * len(selected) and ensembles() == selected
    pd.testing.assert_frame_equal(first[~is_test], second[~is_test])
    chosen = [sp.load_model(f"{out}/model").predict_proba(table) for out in ("first", "second")]
    np.testing.assert_array_equal(*chosen)


def test_two_objectives_automatic_size_weights_and_unlabelled_rows(cli, folder):
    patients(400, seed=1).query("hospital == 'east'").drop(columns="readmitted").to_csv(
        "new.csv", index=False
    )
    arguments = [
        *TABLE,
        "--pool-size",
        60,
        "--generations",
        4,
        "--baselines",
        "random",
        "--weighted",
        "--no-distill",
    ]
    cli(
        "run", *arguments, "--size", "auto", "--against", "n_nodes", "--unlabelled", "new.csv", "--out", "out"
    )

    pruned = runs("method")[0]
    front, members = (pd.read_csv(artifact(pruned, name)) for name in ("pareto_front.csv", "members.csv"))
    assert list(front) == ["oob/calibrated_log_loss", "n_nodes", "members", "kept"]
    assert members["member"].tolist() in [json.loads(each) for each in front["members"]]
    assert members["weight"].nunique() > 1 and pruned.data.metrics["n_trees"] == len(members) < 60
    assert artifact(pruned, "pareto_front.png")
    assert "age" in (folder / "out/shift.csv").read_text()


@pytest.mark.usefixtures("undrawn")
def test_without_a_shift_the_first_proxy_is_registered(cli):
    proxies = ["--proxy", "validation/ece5", "--proxy", "oob/auc"]
    cli("run", *TABLE[:4], *SMALL, *proxies, "--baselines", "none", "--out", "out")
    assert set(outcome("out")["split"]) == {"validation", "id_test"}
    assert "validation/ece5 (the first proxy listed)" in cli("register", "--name", "risk").out


def test_what_was_inferred_and_what_looks_wrong_is_said_once(cli):
    table = pd.read_csv("patients.csv")
    table.assign(constant=1, leak=table["readmitted"]).to_csv("patients.csv", index=False)
    lines = cli("run", "small.yaml", "--dry-run").err.splitlines()
    assert [line.startswith("Warning:") for line in lines if "'leak'" in line and "label" in line] == [True]
    assert any("'constant'" in line for line in lines)


@pytest.mark.usefixtures("undrawn")
def test_flags_override_the_study_file(cli):
    cli("run", "small.yaml", "--size", 5, "--seed", 3, "--drop", "pulse", "--out", "out")
    assert outcome("out")[["dataset", "size", "seed"]].drop_duplicates().values.tolist() == [
        ["patients", 5, 3]
    ]


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["--data", "insurence"], "insurance"),
        (["comparson"], "comparison"),
        (["patients.csv"], "--data"),
        ([*QUICK, "--proxy", "oob/brierr"], "brier"),
        ([*QUICK, "--drop", "glucos"], "glucose"),
        ([*QUICK, "--baselines", "xgbost"], "xgboost"),
        ([*QUICK, "--size", "61"], "--pool-size"),
        ([*QUICK, "--size", "many"], "auto"),
        ([*QUICK, "--workers", "2", "--dask", "tcp://127.0.0.1:1"], "not both"),
        ([*QUICK, "--seed", "-1"], "seeds"),
        ([*QUICK, "--memory", "1kB"], "--memory"),
        ([*QUICK, "--memory", "lots"], "4GB"),
        ([*QUICK, "--out", "patients.csv"], "not a writable folder"),
        ([*QUICK, "--storage", "nonsense"], "sqlite:///"),
        ([*TABLE[:4], "--domain", "readmitted", "--ood", "Yes"], "readmitted"),
        (["--target", "readmitted"], "--data"),
    ],
)
def test_bad_input_is_refused_before_any_work(cli, folder, arguments, named):
    assert named in cli("run", *arguments, status=2).err
    assert not runs() and not (folder / "cache/pools").exists()


def test_a_split_with_one_class_is_refused(cli):
    table = pd.read_csv("patients.csv")
    table.assign(readmitted=table["readmitted"].mask(table["hospital"] == "east", "No")).to_csv(
        "patients.csv"
    )
    assert "ood" in cli("run", *QUICK, status=2).err.lower()
    assert not runs()


def test_out_never_replaces_a_folder_of_the_users(cli, folder):
    (folder / "model").mkdir()
    (folder / "model/notes.txt").write_text("mine")
    assert "would be replaced" in cli("run", *QUICK, "--out", ".", status=2).err


@pytest.mark.usefixtures("undrawn")
def test_cache_lists_and_clears_pools(cli):
    cli("run", "small.yaml")
    assert "60 members" in cli("cache").out
    assert "Pools: 0" in cli("cache", "--clear").out


def test_help_imports_nothing_heavy():
    imported = python("-X", "importtime", "-m", "shiftprune", "run", "--help")
    assert "--pool-size" in imported.stdout
    modules = {line.rpartition("|")[2].strip() for line in imported.stderr.splitlines()}
    assert not modules & {"numpy", "pandas", "mlflow", "numba"}
