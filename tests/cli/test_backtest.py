from pathlib import Path

import mlflow
import pandas as pd
import pytest
from scipy import stats

import shiftprune as sp
from shiftprune.cli.project import as_command_line
from tests.cli.harness import QUICK, SMALL, runs
from tests.made_up import over_time, patients, stays

IN_TIME = ["--data", "visits.csv", "--target", "readmitted", "--time", "date", *SMALL]
FOLDS = ["2022Q2", "2022Q3", "2022Q4"]


def test_a_backtest_in_time_reports_its_folds_and_ships_a_model_of_all_rows(cli):
    rows = over_time(patients(1600))
    # From the first fold on, smokers are never readmitted. A frozen model cannot learn that.
    rows.loc[(rows["date"] >= "2022-04") & (rows["smoker"] == "yes"), "readmitted"] = "No"
    rows.to_csv("visits.csv", index=False)
    command = ["run", *IN_TIME, "--baselines", "linear", "--backtest", 3, "--adapt", "--out", "out"]
    assert "13 jobs, 0 done" in cli(*command, "--dry-run").out
    ran = cli(*command)

    table, results = pd.read_csv("out/backtest.csv"), pd.read_csv("out/results.csv")
    assert list(table) == ["fold", *results] and len(table) == 12
    auc = table.pivot(index="fold", columns="method", values="auc")
    assert (list(auc.index), list(auc)) == (FOLDS, ["adapted", "frozen", "linear", "pruned"])
    assert table.groupby("fold")["n_rows"].agg(set).tolist() == [{199}, {202}, {201}]
    assert auc["frozen"].iloc[0] == auc["adapted"].iloc[0] == auc["pruned"].iloc[0]
    own, page = auc["pruned"], Path("out/report.html").read_text("utf-8")
    low, high = stats.t.interval(0.95, 2, own.mean(), own.sem())
    gain = (auc["adapted"] - auc["frozen"])[1:].mean()
    for text in (
        f"{low:.3f} to {min(high, 1):.3f}",
        f"worst fold is {own.idxmin()}",
        f"Adapting paid: adapted minus frozen is {gain:+.3f}",
        "held-out fits",
    ):
        assert text in page and text in ran.out

    model = sp.load_model("out/model")
    (step,) = model._history
    assert sum(step["data"]["rows"].values()) == len(rows) and step["held_out"]["fold"] == "2022Q4"
    assert step["scores"]["ood_test"]["auc"] == pytest.approx(own["2022Q4"])
    by_fold = {fold: scores["auc"] for fold, scores in step["backtest"]["folds"].items()}
    assert by_fold == pytest.approx(own.to_dict()) and step["backtest"]["low"] == pytest.approx(low)
    with pytest.warns(sp.ShiftPruneWarning, match="about 100% of these 200 rows"):
        sp.evaluate(model, rows[-200:])

    assert "held-out fits" in cli("register", "--name", "risk").out
    version = mlflow.MlflowClient().get_model_version_by_alias("risk", "champion")
    assert [version.run_id] == [run.info.run_id for run in runs("refit")]
    assert version.tags["backtest_mean_auc"] == f"{own.mean():.4f}"
    across = f"3 folds, the same method scored {own.mean():.1%} on average, and {own.min():.1%}"
    assert across in cli("describe", "out/model", "--out", "described").out
    assert across in cli("evaluate", "out/model", "visits.csv", "--out", "evaluated").out


def test_sites_take_turns_and_a_lost_fold_alone_is_fitted_again(cli, undrawn):
    command = ["run", *QUICK[:6], *QUICK[8:], "--backtest", 2, "--out", "out"]
    cli(*command)
    before, (lost,) = pd.read_csv("out/backtest.csv"), runs("fold")
    assert sorted(", ".join(before["fold"]).split(", ")) == ["east", "north", "south", "west"]
    mlflow.MlflowClient().delete_run(lost.info.run_id)
    assert "3 jobs, 2 done" in cli(*command, "--dry-run").out
    cli(*command)
    cli("report", "--out", "again")
    after = pd.read_csv("again/backtest.csv")
    assert after["auc"].tolist() == before["auc"].tolist() and len(runs("refit")) == 1
    assert (after["run_id"] == before["run_id"]).tolist() == [False, True]


def test_a_refit_keeps_its_rules_constraints_and_interval(cli, undrawn):
    stays("regression", 2500).to_csv("stays.csv", index=False)
    table = ["--data", "stays.csv", "--target", "stay", "--domain", "hospital", "--ood", "east"]
    asked = ["--rules", 5, "--decreasing", "visits", "--interval", 0.8, "--teacher", "pruned=1"]
    cli("run", *table, *SMALL, *asked, "--baselines", "none", "--refit", "--out", "out")
    model, fresh = sp.load_model("out/model"), stays("regression", 3000, seed=5)
    (step,) = model._history
    assert step["data"]["rows"] == {"train": 2250, "validation": 250} and "backtest" not in step
    held_out = pd.read_csv("out/results.csv").query("method == 'rules' and split == 'ood_test'")
    assert step["scores"]["ood_test"]["r2"] == pytest.approx(held_out["r2"].item())
    pd.testing.assert_frame_equal(pd.read_csv("out/rules.csv"), model.rules())
    assert (model.predict(fresh.assign(visits=6)) <= model.predict(fresh.assign(visits=0))).all()
    ends = model.predict_table(fresh)
    assert fresh["stay"].between(ends["low"], ends["high"]).mean() == pytest.approx(0.8, abs=0.06)


def test_mistakes_and_the_warnings_of_earlier_folds_come_before_any_work(cli):
    rows = over_time(stays("multiclass", 800)).rename(columns={"stay": "readmitted"})
    rows.loc[(rows["date"] >= "2022-07") & (rows.index % 9 == 0), "readmitted"] = "transferred"
    rows.to_csv("visits.csv", index=False)
    command = ["run", *IN_TIME, "--backtest", 3]
    planned = cli(*command, "--dry-run").err
    assert "In the fold 2022Q3: Left out 11 of the 101" in planned
    refused = cli(*command, "--proxy", "ood_validation/auc", status=2).err
    assert "The fold 2022Q2 of visits cannot be fitted" in refused and "keeps them for its test" in refused
    assert "needs periods or sites" in cli("run", *IN_TIME[:4], "--backtest", 2, status=2).err
    assert not runs()


def test_both_are_parameters_of_the_mlflow_project():
    words = as_command_line("run", ["--backtest", "4", "--refit", "false"])
    assert words == ["run", "--backtest=4", "--no-refit"]
