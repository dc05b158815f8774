import numpy as np
import pandas as pd
import pytest

import shiftprune as sp
from shiftprune.experiment.plan import Plan
from shiftprune.experiment.study_reader import read_study
from tests.made_up import patients

SHIFT = {"target": "readmitted", "domain": "hospital", "ood": "east"}


def test_a_split_seed_deals_the_same_rows_another_way(task):
    same, other = (sp.Task.from_frame(patients(), split_seed=seed, **SHIFT) for seed in (0, 1))
    assert same.fingerprint() == task.fingerprint() != other.fingerprint()
    shifted = [
        {*each.splits["ood_validation"].positions, *each.splits["ood_test"].positions}
        for each in (task, other)
    ]
    assert shifted[0] == shifted[1] and repr(other) == repr(task)
    with pytest.raises(sp.InputError, match="whole number"):
        sp.Task.from_frame(patients(), split_seed=-1, **SHIFT)


def test_each_seed_has_its_own_cut_of_one_dataset(cli, folder):
    (folder / "anew.yaml").write_text("{extends: small, seeds: [0, 1, 2], resplit: true, baselines: random}")
    cli(
        "run",
        "anew.yaml",
        "--unlabelled",
        "ood_validation",
        "--proxy",
        "oob/auc+target/variance",
        "--out",
        "out",
    )
    results = pd.read_csv("out/results.csv").query("split == 'ood_test' and method == 'pruned'")
    assert results[["dataset", "split_seed", "sees", "shift"]].values.tolist() == [
        ["patients", seed, "target_features", "hospital = east"] for seed in range(3)
    ]
    mean = pd.read_csv("out/summary.csv").query("split == 'ood_test' and method == 'pruned'").iloc[0]
    width = (results["auc_high"] - results["auc_low"]).mean()
    assert mean["n_seeds"] == 3 and mean["auc_high"] - mean["auc_low"] == pytest.approx(width)
    paired = [pd.read_csv(f"out/{name}_differences.csv").set_index("split") for name in ("mean", "variant")]
    np.testing.assert_allclose(*(each["difference_low"].sort_index() for each in paired))

    screened = Plan(read_study("anew.yaml", {"proxies": {"top": 1, "screened_on": "this_task"}}), "run")
    assert len({job.dataset_digest for job in screened.screening_jobs()}) == 3
    assert "Leave out `resplit`" in cli("run", "anew.yaml", "--backtest", 2, status=2).err


def test_ood_validation_lends_its_features():
    task = sp.Task.from_frame(patients(), unlabelled="ood_validation", **SHIFT)
    pd.testing.assert_frame_equal(task.unlabelled, task.splits["ood_validation"].frame)
    with pytest.raises(sp.InputError, match="no shift"):
        sp.Task.from_frame(patients(), target="readmitted", unlabelled="ood_validation")
