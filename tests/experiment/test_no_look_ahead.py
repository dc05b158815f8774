import numpy as np
import pandas as pd

from shiftprune.experiment import methods
from shiftprune.experiment.plan import Plan
from shiftprune.experiment.pools import release_pool
from shiftprune.experiment.study_file import StudyFile
from tests.made_up import over_time, stays

STUDY = {
    "datasets": {"data": "stays.parquet", "target": "stay", "time": "date", "unlabelled": "new.parquet"},
    "backtest": 2,
    "adapt": True,
    "pool": {"n_trees": 30},
    "sizes": 5,
    "search": {"population": 10},
    "generations": 1,
    "baselines": ["linear", "xgboost"],
    "log": {"models": False, "pictures": False},
}


def predictions(rows, folder, monkeypatch):
    """By fold and method, each row's prediction with the ends of its interval. Nothing is cached."""
    folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("SHIFTPRUNE_CACHE", str(folder))
    rows.to_parquet("stays.parquet")
    rows.drop(columns="stay")[::3].to_parquet("new.parquet")
    plan, found = Plan(StudyFile.parse(STUDY), "run"), {}

    def keep_predictions(job, task, fitted, *_):
        judged = task.splits["ood_test"]
        found[job.fold, job.method] = fitted.predictor.predict_table(judged.frame).set_axis(judged.positions)

    monkeypatch.setattr(methods, "_filled", keep_predictions)
    for job in plan.method_jobs(lambda *_: []):
        later = {each.dataset_digest: plan.task_of(each) for each in job.followers}
        assert not any(methods.run_method(job, None, plan.task_of(job), later))
    release_pool()
    return found


def test_no_fold_knows_a_later_period_or_its_own_labels(tmp_path, monkeypatch):
    rows = over_time(stays("regression", 600))
    is_last = rows["date"] >= "2022-10"
    is_altered = is_last & (rows.index % 2 == 0)
    altered = rows.assign(
        stay=rows["stay"].mask(is_last, 30 - 2 * rows["stay"]),
        age=rows["age"].mask(is_altered, rows["age"] + 40),
        ward=rows["ward"].mask(is_altered, "opened lately"),
    )
    before = predictions(rows, tmp_path / "before", monkeypatch)
    after = predictions(altered, tmp_path / "after", monkeypatch)
    names = ("pruned", "distilled", "frozen", "adapted", "linear", "xgboost")
    assert set(before) == {(fold, method) for fold in ("2022Q3", "2022Q4") for method in names}
    for (fold, method), table in before.items():
        same = ~is_altered[table.index]
        pd.testing.assert_frame_equal(table[same], after[fold, method][same], check_exact=True)
        assert np.array_equal(table, after[fold, method]) == (fold == "2022Q3")
