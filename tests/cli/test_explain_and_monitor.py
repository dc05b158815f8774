from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import shiftprune as sp
from shiftprune.cli.project import as_command_line
from shiftprune.finishing.building import build_model
from tests.cli.harness import runs
from tests.made_up import stays

RELEASED = Path(__file__).parents[1] / "release" / "format_1"
MARKUP = "<b>$pulse$</b>"


@pytest.mark.parametrize("kind", ["multiclass", "regression"])
def test_both_commands_write_their_table_and_page_and_log_a_run(cli, kind):
    def table(n_rows, seed):
        rows = stays(kind, n_rows, seed).rename(columns={"pulse": MARKUP})
        return rows.assign(day=pd.Timestamp("2024-01-01") + pd.to_timedelta(rows.index % 90, "D"))

    task = sp.Task.from_frame(table(600, 0), target="stay")
    model = build_model(sp.grow_pool(task, 20, cache=False), task, np.arange(20))
    model.save("model")
    rows = table(200, 5).drop(columns="stay").assign(**{MARKUP: np.nan})
    rows.to_csv("new.csv", index=False)

    cli("explain", "model", "new.csv", "--out", "out")
    labels = model.target.classes or [None]
    sizes = sum(model.explain(rows, label=label).abs().mean() for label in labels) / len(labels)
    found = pd.read_csv("out/importance.csv", index_col="column")["importance"]
    assert found.is_monotonic_decreasing and found.to_dict() == pytest.approx(sizes.drop("(base)").to_dict())
    assert MARKUP not in Path("out/report.html").read_text(encoding="utf-8")

    ended = cli("monitor", "model", "new.csv", "--out", "drift", "--fail-on-drift", status=3)
    assert f"{MARKUP}: gaps in 100% of rows, was 0%" in ended.out
    drift = pd.read_csv("drift/drift.csv")
    assert drift["column"][drift["drifted"]].tolist() == [MARKUP] and len(drift) == model.n_features_in_
    assert "&lt;b&gt;$pulse$" in Path("drift/report.html").read_text(encoding="utf-8")
    (run,) = runs("monitor")
    assert run.info.status == "FINISHED" and run.data.metrics["drifted_columns"] == 1
    assert len(runs("explain")) == 1


def test_a_released_model_works_with_a_reference(cli):
    model, table = RELEASED / "model", RELEASED / "table.csv"
    for command, *more in (
        ["explain", "--out", "out"],
        ["monitor", "--out", "drift", "--fail-on-drift"],
        ["predict", "--out", "out.csv", "--reasons", 1],
    ):
        assert "--reference" in cli(command, model, table, *more, status=2).err
        cli(command, model, table, *more, "--reference", table)
    assert Path("out/importance.csv").exists() and Path("drift/drift.csv").exists()
    assert pd.read_csv("out.csv")["reason_1"].notna().all()


def test_fail_on_drift_is_a_project_parameter():
    assert as_command_line("monitor", ["--fail_on_drift", "true"]) == ["monitor", "--fail-on-drift"]
    assert as_command_line("monitor", ["--tolerance", "0.3"]) == ["monitor", "--tolerance=0.3"]
