from pathlib import Path

import mlflow
import numpy as np
import pandas as pd

import shiftprune as sp
from shiftprune.tracking import load_logged_model
from shiftprune.tracking.store import MODEL_TAG
from tests.cli.harness import QUICK, SMALL, TABLE, runs
from tests.made_up import patients


def test_a_run_ships_the_constrained_rules_and_says_what_they_cost(cli):
    # Visits raise the risk, so this constraint is costly and other methods are clearly ahead.
    constraints = ["--increasing", "age", "--decreasing", "visits", "--decreasing", "Pulse"]
    flags = ["--rules", "6", *constraints, "--baselines", "xgboost", "--refit"]
    cli("run", *TABLE, *SMALL, *flags, "--out", "out")
    model, by_method = sp.load_model("out/model"), {run.data.params["method"]: run for run in runs("method")}
    assert set(pd.read_csv("out/results.csv")["method"]) == {"pruned", "rules", "xgboost"}
    pd.testing.assert_frame_equal(pd.read_csv("out/rules.csv"), model.rules())
    assert pd.read_csv("out/curves.csv")["column"].tolist() == model.curves()["column"].tolist()
    pd.testing.assert_frame_equal(pd.read_csv("out/rule_front.csv"), model.rule_front())
    assert (
        model._history[0]["settings"]["decreasing"] == ["pulse", "visits"] and "held_out" in model._history[0]
    )
    client, run_id = mlflow.MlflowClient(), by_method["rules"].info.run_id
    history = client.get_metric_history(run_id, "front_rules")
    assert history[0].value == 0 and len(history) > 1
    assert "rule_front.png" in {each.path for each in client.list_artifacts(run_id)}
    metrics, page = by_method["rules"].data.metrics, Path("out/report.html").read_text("utf-8")
    cost = metrics["ood_test_auc"] - metrics["unconstrained_ood_test_auc"]
    assert cost < -0.01 and f"{-cost:.4f}" in page.split("What the constraints cost")[1].split("</table>")[0]

    rows = patients(50)
    booster = load_logged_model(by_method["xgboost"].data.tags[MODEL_TAG])
    for each in (model, booster):
        assert (each.scores(rows.assign(visits=6)) <= each.scores(rows.assign(visits=0))).all()

    Path("words.csv").write_text("column,text\nage,Frailty\npulse,Frailty\n")
    reasons = ["--reasons", "2", "--direction", "up", "--wording", "words.csv"]
    cli("predict", "out/model", "patients.csv", *reasons, "--out", "letters.csv")
    letters = pd.read_csv("letters.csv")
    assert "Frailty" in set(letters["reason_1"]) and np.nanmin(letters.filter(like="_effect")) > 0
    assert (
        "Add --reasons"
        in cli("predict", "out/model", "patients.csv", *reasons[2:], "--out", "x.csv", status=2).err
    )


def test_a_bad_constraint_is_refused_before_any_work(cli):
    assert "--increasing needs a number or a date" in cli("run", *QUICK, "--increasing", "ward", status=2).err
    assert "--rules must be a whole number" in cli("run", *QUICK, "--rules", "0", status=2).err
    assert not runs()
