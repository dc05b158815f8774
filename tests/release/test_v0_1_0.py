"""What release 0.1.0 stored still opens, and gives what it gave then. `freeze.py` made the files."""

import json
import pickle
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest

import shiftprune as sp
from tests.cli.harness import ensembles, runs
from tests.faults.processes import run_script
from tests.release import recipes
from tests.test_docs import ROOT, examples

FROZEN = Path(__file__).with_name("v0_1_0")
EXPECTED = json.loads((FROZEN / "expected.json").read_text())
PROGRAMS = json.loads((FROZEN / "examples.json").read_text())
# The defaults that were changed on purpose since, with their new values.
CHANGED_DEFAULTS = {
    # For two classes, "auto" is the released proxy or truth.
    "ShiftPruneClassifier: proxy": "'auto'",
    "create_study: proxy": "'auto'",
    "screen: truth": "'auto'",
    "screening setting: truth": "'auto'",
    "study file setting: proxies": "(('auto',),)",
    "ShiftPruneClassifier: n_generations": "'auto'",
    "Study.optimize: n_generations": "'auto'",
    "prune: n_generations": "'auto'",
    "study file setting: generations": "'auto'",
    "study file setting: baselines": "('xgboost', 'catboost', 'full_pool', 'validation_auc', 'greedy', "
    "'random', 'greedy_same_proxy', 'linear', 'blend')",
}


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch):
    with zipfile.ZipFile(FROZEN / "stored.zip") as archive:
        archive.extractall(tmp_path)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def task():
    return recipes.load_task()


@pytest.fixture
def stored_mlflow(folder):
    """Put the frozen store in place of the empty one, as if it had been written in this folder."""
    for file in [folder / "mlflow.sql", *folder.glob("mlruns/**/MLmodel")]:
        file.write_bytes(file.read_bytes().replace(b"@FOLDER@", folder.as_posix().encode()))
    (folder / "mlflow.db").unlink()
    with closing(sqlite3.connect(folder / "mlflow.db")) as database:
        database.executescript("PRAGMA synchronous = OFF;" + (folder / "mlflow.sql").read_text())


def unpickled(name):
    return pickle.loads(Path(f"{name}.pickle").read_bytes())


def assert_predicts(model, expected):
    np.testing.assert_allclose(recipes.probabilities(model), expected, rtol=1e-6)


def assert_same_table(found, expected):
    pd.testing.assert_frame_equal(pd.DataFrame(found), pd.DataFrame(expected), rtol=1e-6)


@pytest.mark.parametrize("name", [name for name in EXPECTED["probabilities"] if name != "classifier"])
@pytest.mark.parametrize("load", [sp.load_model, unpickled], ids=["folder", "pickle"])
def test_a_model_predicts_as_it_did_and_can_be_saved_again(name, load):
    model = load(name)
    assert_predicts(model, EXPECTED["probabilities"][name])
    assert model.classes_.tolist() == ["No", "Yes"]
    model.save("again")
    assert_predicts(sp.load_model("again"), EXPECTED["probabilities"][name])


def test_a_pickled_estimator_predicts_as_it_did():
    classifier, expected = unpickled("classifier"), EXPECTED["probabilities"]["classifier"]
    assert_predicts(classifier, expected)
    assert classifier.predict(recipes.new_rows()).tolist() == ["Yes" if p > 0.5 else "No" for p in expected]
    assert classifier.get_params()["n_trees"] == 40


@pytest.mark.parametrize("name", EXPECTED["pools"])
@pytest.mark.parametrize("load", [sp.load_pool, unpickled], ids=["folder", "pickle"])
def test_a_pool_keeps_its_members_and_can_be_searched(name, load, task):
    pool, expected = load(name), EXPECTED["pools"][name]
    pool.save("again")
    for each in (pool, sp.load_pool("again")):
        assert each.digest == expected["digest"]
        assert recipes.member_totals(each) == expected["member_totals"]
        assert each.in_bag(0).tolist() == expected["first_bag"]
    study = sp.create_study(pool, task, size=3)
    study.optimize(1)
    assert study.best_model().size == 3


def test_a_screening_ranks_as_it_did():
    screening, expected = sp.Screening.load("screening"), EXPECTED["screening"]
    assert_same_table(screening.proxies[list(expected["ranking"])], expected["ranking"])
    assert screening.top(1, by="pairs") == expected["best_pair"]
    np.testing.assert_allclose(screening.chance, expected["chance"], rtol=1e-6)


@pytest.mark.parametrize("name", recipes.STUDIES)
@pytest.mark.parametrize("origin", ["saved_pool", "regrown_pool"])
@pytest.mark.parametrize("opener", ["load_study", "create_study"])
def test_a_study_resumes_to_the_same_members(name, origin, opener, task):
    options, expected = recipes.STUDIES[name], EXPECTED["studies"][name]
    pool = sp.load_pool("pool") if origin == "saved_pool" else recipes.grow_pool(task)
    if opener == "load_study":
        study = sp.load_study(pool, task, storage=options["storage"], study_name="stored")
    else:
        study = sp.create_study(
            pool, task, study_name="stored", load_if_exists=True, **recipes.SEARCH, **options
        )
    assert (study.n_generations, study.best_ensemble.tolist()) == (3, expected["stored"])
    study.optimize(recipes.MORE_GENERATIONS)
    assert study.best_ensemble.tolist() == expected["resumed"]
    assert study.best_value == pytest.approx(expected["value"], rel=1e-6)
    assert_predicts(study.best_model(), expected["probabilities"])


def test_a_stored_study_does_not_stop_when_it_stalls(task):
    storage = next(iter(recipes.STUDIES.values()))["storage"]
    study = sp.load_study(sp.load_pool("pool"), task, storage=storage, study_name="stored")
    assert "shiftprune:stalls" not in study.optuna_study.user_attrs
    study.optimize(callbacks=[lambda study, trial: trial.number == 79 and study.stop()])
    assert study.n_generations == 80


def test_a_registered_model_predicts_as_it_did(stored_mlflow, cli):
    uri, expected = "models:/frozen@champion", EXPECTED["paper_run"]["served"]
    assert_same_table(mlflow.pyfunc.load_model(uri).predict(recipes.new_rows()), expected)
    recipes.new_rows().to_csv("rows.csv", index=False)
    cli("predict", uri, "rows.csv", "--out", "predictions.csv")
    assert_same_table(pd.read_csv("predictions.csv"), expected)


def test_a_store_is_reported_and_registered_from(stored_mlflow, cli):
    cli("report", "--out", "out")
    assert_same_table(recipes.figures("out/results.csv"), EXPECTED["paper_run"]["figures"])
    assert "validation_auc" in Path("out/report.html").read_text(encoding="utf-8")
    cli("register", "--name", "frozen")
    assert int(mlflow.MlflowClient().get_model_version_by_alias("frozen", "champion").version) == 2
    served = mlflow.pyfunc.load_model("models:/frozen@champion").predict(recipes.new_rows())
    assert_same_table(served, EXPECTED["paper_run"]["served"])


@pytest.mark.usefixtures("undrawn")
def test_the_papers_settings_give_the_same_members_and_figures(cli):
    cli(*recipes.PAPER_RUN, "--out", "out")
    methods = {run.info.run_name: run.data.params["method"] for run in runs("method")}
    members = {methods[name]: chosen for (name, _), chosen in ensembles().items()}
    assert members == EXPECTED["paper_run"]["members"]
    assert_same_table(recipes.figures("out/results.csv"), EXPECTED["paper_run"]["figures"])


def test_a_table_keeps_its_splits(task):
    assert {name: split.positions.tolist() for name, split in task.splits.items()} == EXPECTED["positions"]


def test_a_task_keeps_its_digest(task):
    assert task.digest == EXPECTED["task_digest"]


def test_its_defaults_grow_the_same_pool(task):
    pool, expected = sp.grow_pool(task, n_trees=60, seed=1, defaults="0.1"), EXPECTED["pools"]["pool"]
    assert recipes.grow_pool(task).digest != pool.digest
    assert (pool.digest, recipes.member_totals(pool)) == (expected["digest"], expected["member_totals"])


def test_no_default_changes_by_accident():
    found = recipes.defaults()
    assert {name: found.get(name) for name in EXPECTED["defaults"]} == EXPECTED["defaults"] | CHANGED_DEFAULTS


@pytest.mark.parametrize("page", PROGRAMS)
def test_the_examples_of_its_docs_still_run(page, tmp_path_factory):
    frozen, live = PROGRAMS[page], ROOT / "docs" / page
    if live.exists() and examples(live)[: len(frozen)] == frozen:
        pytest.skip("today's page begins with the same program, which tests/test_docs.py runs")
    script = tmp_path_factory.mktemp("examples") / "examples.py"
    script.write_text("\n".join(frozen), encoding="utf-8")
    status, errors = run_script(script)
    assert status == 0, errors
