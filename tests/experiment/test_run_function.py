import html
import inspect
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import typer

import shiftprune as sp
from shiftprune.cli.app import app
from tests.cli.harness import OUTCOME, QUICK, artifact, outcome, runs
from tests.made_up import patients

TABLE = {"target": "readmitted", "domain": "hospital", "ood": "east"}
SMALL = {"pool_size": 60, "size": 8, "generations": 4, "distill": False, "baselines": []}


def test_every_flag_is_a_keyword():
    flags = {each.name for each in typer.main.get_command(app).commands["run"].params}
    assert flags == set(inspect.signature(sp.run).parameters) - {"name"}


@pytest.mark.usefixtures("undrawn")
def test_a_dataframe_gives_what_the_command_gives_and_says(cli, folder):
    ended = cli("run", *QUICK, "--out", "out")
    (parent,), rows = runs("run"), pd.read_csv("patients.csv")
    assert "done" not in ended.err.replace("Jobs done", "") and "Growing trees ..." not in ended.err
    assert ended.out.index("Good. Use the pruned model") < ended.out.index("pruned (chosen)")
    logged = html.unescape(Path(artifact(parent, "report.html")).read_text("utf-8"))
    assert f"Run {parent.info.run_id}, finished 20" in logged and "model/" not in logged

    result = sp.run(rows, **TABLE, **SMALL, seed=np.int64(0), name="patients", fresh=True)
    assert list(result.results) == list(pd.read_csv("out/results.csv")) and result.backtest is None
    pd.testing.assert_frame_equal(result.results[OUTCOME], outcome("out"))
    np.testing.assert_array_equal(
        result.model.predict_proba(rows), sp.load_model("out/model").predict_proba(rows)
    )
    assert result.run_id == runs("run")[-1].info.run_id != parent.info.run_id
    for line in repr(result).splitlines()[:3]:
        assert line in ended.out and line.split(":  ")[-1].strip() in logged


@pytest.mark.usefixtures("undrawn")
def test_a_backtest_of_noise_is_broken_and_warns(folder):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        {"year": np.repeat(range(2001, 2007), 200), "x": rng.random(1200), "y": rng.random(1200)}
    )
    with pytest.warns(sp.ShiftPruneWarning, match="no better than its mean"):
        result = sp.run(pl.from_pandas(rows), target="y", time="year", backtest=2, **SMALL)
    assert repr(result).startswith("Broken. Do not use") and "over 2 years" in repr(result)
    assert list(result.backtest["fold"]) == ["2005", "2006"] and "held_out" in result.model._history[-1]


def test_data_is_a_file_a_task_a_study_or_frames(folder):
    def datasets(*data, **options):
        result = sp.run(*data, dry_run=True, **options)
        assert result.model is None and "to do" in result._repr_html_()
        return list(result.results["dataset"].unique())

    assert datasets(Path("patients.csv"), **TABLE) == datasets("small.yaml") == ["patients"]
    assert datasets(["insurance"], proxy=("oob/auc", "oob/brier")) == ["insurance"]
    assert datasets(patients(600), study="small.yaml", unlabelled=patients(50)) == ["table"]
    assert datasets("patients.csv", target="readmitted", ood_data=patients(300, 1)) == ["patients"]
    assert not runs()


@pytest.mark.parametrize(
    ("options", "named"),
    [({**TABLE, "poolsize": 5}, "pool_size"), ({}, "`target`"), ({**TABLE, "workers": 0}, "`workers`")],
)
def test_bad_input_is_refused_before_any_work(folder, options, named):
    with pytest.raises(sp.InputError, match=named):
        sp.run(patients(300), **options)
    assert not runs()


def test_a_task_is_refused(task):
    with pytest.raises(sp.InputError, match="takes no Task"):
        sp.run(task)
