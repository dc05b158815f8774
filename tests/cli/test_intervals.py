import pandas as pd
import pytest

import shiftprune as sp
from tests.cli.harness import QUICK, SMALL
from tests.made_up import stays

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
