import pandas as pd
import pytest
import requests

import shiftprune as sp
from tests.cli.harness import QUICK, SMALL, serving_here
from tests.made_up import claims, stays

TABLE = ["--data", "stays.csv", "--target", "stay", "--domain", "hospital", "--ood", "east"]


def test_run_and_evaluate_show_the_interval_and_warn_where_it_is_short(cli, folder):
    rows = stays("regression", 2500)
    rows["stay"] += 4 * (rows["hospital"] == "east")
    rows.to_csv("stays.csv", index=False)
    ran = cli("run", *TABLE, *SMALL, "--baselines", "linear", "--interval", "0.8", "--out", "ran")
    assert "The 80% interval holds only" in ran.err and "of ood_test" in ran.err
    results, lines = pd.read_csv("ran/results.csv"), pd.read_csv("ran/intervals.csv")
    assert set(results["method"]) == {"pruned", "linear"} and set(results["interval_level"]) == {0.8}
    keys = ["method", "split", "coverage", "interval_width", "interval_score", "bias"]
    pd.testing.assert_frame_equal(
        lines[lines["predictions"] == "all"][keys].reset_index(drop=True), results[keys]
    )
    page = (folder / "ran/report.html").read_text("utf-8")
    assert all(text in page for text in ("Held-out sites", "cannot promise", "highest fifth", "holds only"))

    (east := rows[rows["hospital"] == "east"]).to_csv("east.csv", index=False)
    checked = cli("evaluate", "ran/model", "east.csv", "--out", "checked")
    assert "Its 80% interval holds" in checked.out and "holds only" in checked.err
    assert "cannot promise" in (folder / "checked/report.html").read_text("utf-8")
    model = sp.load_model("ran/model")
    with pytest.warns(sp.ShiftPruneWarning, match="holds only"):
        in_python = pd.DataFrame(sp.evaluate(model, east).attrs["intervals"])
    table = model.predict_table(east)
    assert in_python["coverage"][0] == pytest.approx(east["stay"].between(table["low"], table["high"]).mean())
    assert pd.read_csv("checked/intervals.csv")["bias"].tolist() == pytest.approx(in_python["bias"].tolist())


def test_a_wrong_level_is_refused_before_any_work(cli):
    stays("regression", 300).to_csv("stays.csv", index=False)
    assert "--interval is a level between 0 and 1" in cli("run", *TABLE, "--interval", "90", status=2).err
    assert (
        "--interval is for a label that is a number" in cli("run", *QUICK, "--interval", "0.8", status=2).err
    )


def test_a_count_with_an_exposure_goes_from_a_study_file_to_the_server(cli, folder):
    claims(1200)[0].to_csv("claims.csv", index=False)
    (fresh := claims(200, seed=1)[0]).to_csv("fresh.csv", index=False)
    (folder / "claims.yaml").write_text(
        "datasets: [{data: claims.csv, target: claims, loss: poisson, exposure: years}]\n"
        "interval: 0.8\nbaselines: [linear]\nlog: {pictures: false}"
    )
    assert "D2" in cli("run", "claims.yaml", *SMALL, "--out", "ran").out
    results = pd.read_csv("ran/results.csv")
    assert (results["d2"] > 0.2).all() and set(results["interval_level"]) == {0.8}
    assert "Deviance" in (folder / "ran/report.html").read_text("utf-8")

    assert "Deviance" in cli("adapt", "ran/model", "fresh.csv", "--out", "adapted").out
    model = sp.load_model("adapted/model")
    assert model.interval.is_renewed and model.interval.level == 0.8
    with serving_here("adapted/model") as url:
        body = {"dataframe_records": fresh.to_dict("records")}
        served = requests.post(f"{url}/invocations", json=body, timeout=120).json()["predictions"]
    pd.testing.assert_frame_equal(pd.DataFrame(served), model.predict_table(fresh))
