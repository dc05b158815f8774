import json
import shutil
from pathlib import Path

import mlflow
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import shiftprune as sp
from shiftprune.runtime.output_folder import MANIFEST
from tests.cli.harness import runs
from tests.made_up import stays
from tests.made_up_models import model_of


def saved(kind):
    model_of(kind).save("plain")
    rows = stays(kind, 600, seed=5)
    rows.to_csv("rows.csv", index=False)
    return rows


def test_a_threshold_is_served_and_its_model_is_evaluated_against_lightgbm(cli):
    lightgbm = pytest.importorskip("lightgbm")
    rows = saved("binary")
    cli("threshold", "plain", "rows.csv", "--recall", "0.99", "--out", "out")
    served = mlflow.pyfunc.load_model("out/model").predict(rows)["prediction"]
    assert 0.99 <= (served[rows["stay"] == "long"] == "long").mean() < 1

    def typed(table):
        return table[["hospital", "age"]].astype({"hospital": "category"})

    train = stays("binary")
    data = lightgbm.Dataset(typed(train), train["stay"] == "long")
    theirs = lightgbm.train({"objective": "binary", "verbose": -1, "num_threads": 1}, data, 5)
    mlflow.lightgbm.save_model(theirs, "theirs", pip_requirements=[])
    flags = ["--by", "hospital", "--by", "age", "--against", "theirs", "--against", "plain"]
    assert "Ahead of theirs" in cli("evaluate", "out/model", "rows.csv", *flags, "--out", "judged").out
    _, other, plain = pd.read_csv("judged/results.csv").head(3).itertuples()
    assert other.auc == pytest.approx(roc_auc_score(rows["stay"], theirs.predict(typed(rows))))
    assert plain.difference_low == plain.difference_high == 0

    (made,), (judged,) = runs("threshold"), runs("evaluate")
    assert made.data.metrics["threshold"] == sp.load_model("out/model").target.threshold
    (used,) = mlflow.get_run(judged.info.run_id).inputs.model_inputs
    assert used.model_id == made.data.tags["shiftprune.model_id"]
    assert judged.data.metrics["auc"] == pytest.approx(plain.auc)


@pytest.mark.parametrize("kind", ["multiclass", "regression"])
def test_other_kinds_are_evaluated_but_have_no_threshold(cli, kind):
    saved(kind).assign(site=["<b>$a$", "=1+1"] * 300).to_csv("rows.csv", index=False)
    cli("evaluate", "plain", "rows.csv", "--by", "site", "--out", "out")
    assert list(pd.read_csv("out/results.csv")["group"]) == ["(all)", "<b>$a$", "'=1+1"]
    assert "<b>" not in Path("out/report.html").read_text("utf-8")
    assert "two classes" in cli("threshold", "plain", "rows.csv", "--cost", "1:2", "--out", "t", status=2).err


def test_results_are_written_when_the_store_fails_and_inputs_are_never_replaced(cli, folder):
    saved("binary")
    shutil.copytree("plain", "model")
    flags = ["rows.csv", "--alert-rate", "0.2", "--out"]
    assert "would replace the input" in cli("threshold", "model", *flags, ".", status=2).err
    (folder / "mlflow.db").write_text("not a database")
    assert "not in MLflow" in cli("threshold", "model", *flags, "out").err
    assert sp.load_model("out/model").target.threshold > 0.5


@pytest.mark.usefixtures("undrawn")
@pytest.mark.parametrize("command", ["evaluate", "threshold --recall 0.8", "adapt"])
def test_seen_rows_are_named_in_the_terminal_on_the_page_and_in_the_run(cli, command):
    pd.concat([saved("binary"), stays("binary").head(300)]).to_csv("rows.csv", index=False)
    said = cli(*command.split(), "plain", "rows.csv", "--out", "out").err
    data = runs()[-1].data
    assert data.metrics["seen_share"] == pytest.approx(0.3, abs=0.02)
    warning = f"was trained on about {data.metrics['seen_share']:.0%} of these 900 rows"
    for place in (said, Path("out/report.html").read_text("utf-8"), data.tags["shiftprune.warning"]):
        assert place.count(warning) == 1


@pytest.mark.usefixtures("undrawn")
def test_a_folder_keeps_its_own_result_and_its_own_model(cli):
    saved("binary")
    stays("binary", 200, seed=7).to_csv("later.csv", index=False)
    cli("threshold", "plain", "rows.csv", "--cost", "1:3", "--out", "out")
    threshold = sp.load_model("out/model").target.threshold
    ended = cli("adapt", "out/model", "later.csv", "--out", "out/model/adapted")
    renewed = sp.load_model("out/model/adapted/model").target.threshold
    assert f"moves from {threshold:.4g} to {renewed:.4g}" in ended.out and "keeps" not in ended.err
    assert sp.load_model("out/model").target.threshold == threshold != renewed

    for _now_and_as_the_last_release_left_it in range(2):
        for command in (["adapt", "plain", "later.csv"], ["monitor", "plain", "later.csv"], ["report"]):
            assert "results of `shiftprune threshold`" in cli(*command, "--out", "out", status=2).err
        manifest = json.loads(Path("out", MANIFEST).read_text())
        Path("out", MANIFEST).write_text(json.dumps({"format_version": 1, "files": manifest["files"]}))
    assert len(runs()) == 2
    cli("threshold", "plain", "rows.csv", "--cost", "1:2", "--out", "out")
