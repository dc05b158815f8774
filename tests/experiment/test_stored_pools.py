import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import shiftprune as sp
from shiftprune.baselines.fitting import fit_members
from shiftprune.evaluation import evaluate_splits
from shiftprune.experiment.plan import Plan
from shiftprune.experiment.stored_pools import StoredSettings, load_predictions
from shiftprune.experiment.study_reader import read_study

ZOO = """
extends: small
pool: {predictions: ["zoo/{dataset}", null]}
sizes: 1
baselines: [full_pool, validation_auc]
"""


@pytest.fixture
def zoo(folder):
    """Three members, of which only `by age` knows anything. The rows are shuffled."""
    task = sp.load_task("patients.csv", target="readmitted", domain="hospital", ood="east")
    (folder / "zoo/patients").mkdir(parents=True)
    (folder / "zoo.yaml").write_text(ZOO)
    rng = np.random.default_rng(0)
    for name in task.splits.keys() - {"train"}:
        rows = task.splits[name]
        table = pd.DataFrame(rng.random((len(rows), 2)), columns=["noise", "<b>more</b>"])
        table = table.assign(**{"by age": rows.frame["age"] / 130}, position=rows.positions)
        table.sample(frac=1, random_state=0).to_csv(folder / f"zoo/patients/{name}.csv", index=False)
    return task


def keys():
    return [job.key for job in Plan(read_study("zoo.yaml"), "run").method_jobs(lambda *_: [])]


def test_a_zoo_is_pruned_and_reported_beside_trees(cli, folder, zoo):
    cli("run", "zoo.yaml", "--out", "out")
    results = pd.read_csv("out/results.csv").query("split == 'ood_test'").set_index(["pool", "method"])
    assert len(results) == 6 and results.loc[("n_trees=60", "pruned"), "proxy"].startswith("oob/")
    pruned, test = results.loc["predictions=zoo/{dataset}", "pruned"], zoo.splits["ood_test"]
    assert pruned["proxy"] == "validation/brier"
    assert pruned["auc"] == pytest.approx(roc_auc_score(test.labels, test.frame["age"]))
    members = pd.read_csv("out/members.csv").groupby("method")["member"].agg(list)
    assert members["pruned"] == ["by age"] and members["full_pool"] == ["noise", "<b>more</b>", "by age"]
    assert "by age" in (folder / "out/report.html").read_text(encoding="utf-8")

    before, file = keys(), folder / "zoo/patients/id_test.csv"
    pd.read_csv(file).assign(noise=0.5).to_csv(file, index=False)
    assert len(set(before) & set(keys())) == 3


def test_every_kind_of_label_is_read_and_blended(task_of_each_kind, tmp_path):
    task = task_of_each_kind
    for name, rows in task.splits.items():
        if task.outcome.shape:
            truth = {
                f"good:{label}": 0.1 + 0.7 * (rows.labels == at) for at, label in enumerate(task.classes)
            }
        else:
            truth = {"good": 0.1 + 0.8 * rows.labels}
        table = pd.DataFrame(truth).iloc[:, ::-1]
        others = {column.replace("good", "unused"): 7 for column in table}
        table.assign(**others).to_parquet(tmp_path / f"{name}.parquet")
    pool = load_predictions(StoredSettings(predictions="", columns="g*"), tmp_path, task).adopted(task)
    fitted = fit_members(pool, task.without_tests(), np.array([0]), weighted=True)
    found = evaluate_splits(fitted.predictor, task)["ood_test"].metrics
    assert pool.knows_bags and found[task.outcome.headline] == pytest.approx(1, abs=0.001)


def test_what_cannot_work_is_refused_before_any_work(cli, folder, zoo):
    def error(*flags):
        return cli("run", "zoo.yaml", *flags, status=2).err

    assert "of 3 members, too few for ensembles of 4" in error("--size", 4)
    assert "oob/auc needs" in error("--proxy", "oob/auc")
    assert "--adapt needs models" in error("--adapt")
    assert "not stored predictions" in error("--distill")
    assert "names other rows" in error("--split-seed", 1)
    file = folder / "zoo/patients/ood_test.csv"
    table = pd.read_csv(file)
    for message, changed in {
        "and its split has": table[1:],
        "has no column 'by age'": table.drop(columns="by age"),
        "must be probabilities from 0 to 1": table.assign(noise=table["noise"].shift()),
        "must be numbers": table.assign(noise="high"),
    }.items():
        changed.to_csv(file, index=False)
        assert message in error()
    file.unlink()
    assert "no predictions for ood_test" in error()
