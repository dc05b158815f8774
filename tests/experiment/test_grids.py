import re
import shutil

import pandas as pd
import pytest

from shiftprune.experiment import methods, pools
from shiftprune.experiment.ledger import Ledger
from tests.cli.harness import SMALL_STUDY, ensembles, outcome, runs
from tests.made_up import patients

GRID = """
extends: small
sizes: [4, 8]
pool: {max_row_share: [0.3, 0.5]}
baselines: [xgboost, full_pool]
"""
THREE_TASKS = """
extends: small
datasets:
  - {data: patients.csv, target: readmitted, domain: hospital, ood: east}
  - {data: b.csv, target: readmitted, domain: hospital, ood: east}
  - {data: c.csv, target: readmitted, domain: hospital, ood: east}
proxies:
  - {top: 2, screened_on: other_tasks}
  - {top: 1, screened_on: this_task}
"""


@pytest.fixture
def calls(monkeypatch):
    """Count the calls of a function, which still does its work."""

    def count(module, name):
        made, function = [], getattr(module, name)
        monkeypatch.setattr(
            module, name, lambda *given, **named: made.append(given) or function(*given, **named)
        )
        return made

    return count


def test_a_grid_shares_work_and_is_never_done_twice(cli, folder, calls):
    (folder / "grid.yaml").write_text(GRID)
    assert "7 jobs, 0 done" in cli("run", "grid.yaml", "--dry-run").out
    assert not runs()

    grown, evaluated = calls(pools, "grow_pool"), calls(methods, "evaluate_splits")
    cli("run", "grid.yaml", "--out", "first")
    results = pd.read_csv("first/results.csv").query("split == 'ood_test'")
    assert results["method"].value_counts().to_dict() == {"pruned": 4, "full_pool": 2, "xgboost": 1}
    assert set(results["pool"].dropna()) == {"max_row_share=0.3", "max_row_share=0.5"}
    assert (len(grown), len(evaluated)) == (2, 7)
    assert "7 jobs, 7 done" in cli("run", "grid.yaml", "--dry-run").out

    cli("run", "grid.yaml", "--out", "second")
    assert (len(evaluated), len(runs())) == (7, 8)
    assert (folder / "second/results.csv").read_bytes() == (folder / "first/results.csv").read_bytes()

    cli("run", "grid.yaml", "--size", 8, "--size", 12)
    assert (len(evaluated), len(runs("run")), len(runs("method"))) == (9, 2, 14)


def test_a_copied_result_brings_its_model_and_fresh_computes_it_again(cli, folder, calls):
    (folder / "models.yaml").write_text("extends: small\nlog: {models: true}")
    evaluated = calls(methods, "evaluate_splits")
    cli("run", "models.yaml")
    cli("run", "models.yaml", "--baselines", "random")
    cli("register", "--name", "copied")
    assert len(evaluated) == 2
    cli("run", "models.yaml", "--fresh")
    assert (len(evaluated), len(runs("run"))) == (3, 3)


def test_a_failed_cell_is_marked_and_the_others_go_on(cli, folder):
    broken = "baselines: [xgboost, random]\nbaseline_settings: {xgboost: {parameters: {subsample: 7}}}"
    (folder / "broken.yaml").write_text(f"extends: small\nseeds: [0, 1]\n{broken}")
    for _ in range(2):
        assert "subsample" in cli("run", "broken.yaml", "--out", "out", status=1).err
        failed = sorted(run.info.run_name for run in runs() if run.info.status != "FINISHED")
        assert failed == ["broken", "xgboost s0", "xgboost s1"]
        assert outcome("out").groupby("method")["seed"].nunique().to_dict() == {"pruned": 2, "random": 2}


def test_pruned_survives_a_failure_of_refined(cli, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("shiftprune.finishing.building.refine_trees", lambda *_: 1 / 0)
        cli("run", "small.yaml", "--refine", status=1)
    assert [run.info.status for run in runs("method")] == ["FINISHED", "FAILED"]
    cli("run", "small.yaml", "--refine")
    assert [run.info.status for run in runs()] == ["FINISHED"] * 3


def test_distilled_is_on_by_default_and_shares_one_search_with_its_teacher(cli, folder, calls):
    (folder / "default.yaml").write_text(SMALL_STUDY.replace("distill: false", ""))
    searches = calls(methods, "create_study")
    ended = cli(
        "run", "default.yaml", "--refine", "--baselines", "blend", "--against", "n_nodes", "--out", "out"
    )
    assert len(searches) == 1
    methods_shown = re.findall(r"^ *(\w+) .*\d to \d.*B$", ended.out, re.MULTILINE)
    assert methods_shown == ["distilled", "pruned", "refined", "blend"]
    assert len({tuple(members) for members in ensembles().values()}) == 1
    assert set(pd.read_csv("out/differences.csv")["method"]) == {"distilled", "pruned", "refined"}
    assert "2 jobs, 2 done" in cli("run", "default.yaml", "--against", "n_nodes", "--dry-run").out


def test_only_trees_are_distilled(cli, folder):
    (folder / "linear.yaml").write_text(
        "extends: small\ndistill: null\npool: {member: [tree, LogisticRegression]}"
    )
    assert cli("run", "linear.yaml", "--dry-run").out.count("distilled") == 1
    assert "--distill needs `member: tree`" in cli("run", "linear.yaml", "--distill", status=2).err
    assert not runs()


def test_top_proxies_come_from_a_screening_that_is_done_once(cli, folder):
    (folder / "three.yaml").write_text(THREE_TASKS)
    for seed, name in enumerate("bc", 1):
        patients(1500, seed).to_csv(f"{name}.csv", index=False)
    assert "(number 2 on other_tasks)" in cli("run", "three.yaml", "--dry-run").out
    cli("screen", "three.yaml")
    assert "12 jobs, 3 done" in cli("run", "three.yaml", "--dry-run").out
    assert "3 of 3 jobs are already done" in cli("run", "three.yaml", "--out", "first").err
    first = pd.read_csv("first/results.csv").query("split == 'ood_test'")
    assert first.groupby(["screened", "sees"]).size().to_dict() == {
        ("elsewhere", "source"): 6,
        ("here", "target_labels"): 3,
    }

    table = pd.read_csv("patients.csv")
    flipped = table["readmitted"].map({"Yes": "No", "No": "Yes"})
    table.assign(readmitted=flipped.where(table["hospital"] == "east", table["readmitted"])).to_csv(
        "patients.csv", index=False
    )
    cli("run", "three.yaml", "--out", "second")
    second = pd.read_csv("second/results.csv").query("split == 'ood_test'")
    before, after = (
        each.query("dataset == 'patients'").groupby("screened")["proxy"].agg(list) for each in (first, second)
    )
    assert before["elsewhere"] == after["elsewhere"] and before["here"] != after["here"]


def test_leaving_one_out_needs_another(cli, folder):
    (folder / "alone.yaml").write_text("extends: small\nproxies: [{top: 1, screened_on: other_tasks}]")
    assert "two datasets" in cli("run", "alone.yaml", status=2).err


@pytest.mark.parametrize("moment", ["add", "flush"])
def test_deleting_the_cache_as_a_cell_ends_loses_no_result(cli, folder, monkeypatch, moment):
    step = getattr(Ledger, moment)

    def among_deletions(*arguments):
        shutil.rmtree(folder / "cache/experiments", ignore_errors=True)
        step(*arguments)
        shutil.rmtree(folder / "cache/experiments", ignore_errors=True)

    monkeypatch.setattr(Ledger, moment, among_deletions)
    cli("run", "small.yaml")
    assert [run.info.status for run in runs()] == ["FINISHED"] * 2
