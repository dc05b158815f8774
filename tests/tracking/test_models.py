import json
import sysconfig
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
import requests
from mlflow.pyfunc.scoring_server import infer_and_parse_data
from sklearn.ensemble import RandomForestClassifier

import shiftprune as sp
from shiftprune.finishing.building import build_model
from tests.cli.harness import python, serving, serving_here
from tests.tables.forms import OPTIONS, visits

# Site packages without their .pth files, so that an editable shiftprune is out of sight.
WITHOUT_SHIFTPRUNE = """
import importlib.machinery, json, sys
sys.path += sys.argv[2:]

class HideInstalled(importlib.machinery.PathFinder):
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        path = [entry for entry in sys.path if entry.endswith(".zip")] if name == "shiftprune" else path
        return super().find_spec(name, path, target)

sys.meta_path[sys.meta_path.index(importlib.machinery.PathFinder)] = HideInstalled
import mlflow, pandas
predicted = mlflow.pyfunc.load_model(sys.argv[1]).predict(pandas.read_parquet("rows.parquet"))
print(json.dumps([predicted["probability"].tolist(), sys.modules["shiftprune"].__file__, list(sys.modules)]))
"""


def fitted(table):
    """A model that leans on the column of codes."""
    table = table.assign(readmitted=table["readmitted"].mask(table["clinic"] == "007", "Yes"))
    task = sp.Task.from_frame(table, **OPTIONS)
    return build_model(sp.grow_pool(task, n_trees=40, max_feature_share=1.0), task, np.arange(40))


def awkward_requests(rows):
    yield rows
    yield rows[rows.columns[::-1]].assign(extra="ignored")
    yield rows.assign(visits=rows["visits"].astype("Int64").mask(rows.index % 3 == 0))
    yield rows.assign(glucose=None, ward=None, admitted=None)
    yield rows.assign(ward="unheard of")
    yield rows[rows["clinic"] == "007"].head(1)


def ask(url, rows, form):
    if form == "csv":
        body, kind = rows.to_csv(index=False), "text/csv"
    elif form == "instances":
        content = json.loads(rows.to_json(orient="records", date_format="iso"))
        body, kind = json.dumps({form: content}), "application/json"
    else:
        content = json.loads(rows.to_json(orient=form, index=False, date_format="iso"))
        body, kind = json.dumps({f"dataframe_{form}": content}), "application/json"
    return requests.post(f"{url}/invocations", body.encode(), headers={"Content-Type": kind}, timeout=120)


@pytest.mark.parametrize("codes", [{}, {"012": "7"}], ids=["007", "007 beside 7"])
def test_the_server_predicts_as_python_does(folder, codes):
    model, rows = fitted(visits().replace({"clinic": codes})), visits(40, seed=1).replace({"clinic": codes})
    sp.log_model(model, registered_model_name="risk")
    mlflow.MlflowClient().set_registered_model_alias("risk", "champion", "1")
    uri = "models:/risk@champion"
    command = ["models", "serve", "-m", uri, "--env-manager", "local"]
    with serving_here(uri) if codes else serving(folder, *command) as url:
        for form in ("csv", "split", "records", "instances"):
            for request in awkward_requests(rows):
                answer = ask(url, request, form)
                assert answer.ok, answer.text
                served = pd.DataFrame(answer.json()["predictions"])
                assert served["probability"].tolist() == model.predict_proba(request)[:, 1].tolist()
                assert served["prediction"].tolist() == model.predict(request).tolist()
            refusal = ask(url, rows.drop(columns="glucose"), form)
            assert refusal.status_code == 400 and "lacks the column 'glucose'" in refusal.json()["message"]


def test_a_model_needs_no_pickle_and_no_installed_shiftprune(folder):
    model, rows = fitted(visits()), visits(40, seed=1).astype({"ward": "category", "visits": "Int64"})
    rows.to_parquet("rows.parquet")
    uri = sp.log_model(model).model_uri
    ended = python("-S", "-c", WITHOUT_SHIFTPRUNE, uri, sysconfig.get_path("purelib"))
    assert ended.returncode == 0, ended.stderr
    probabilities, source, modules = json.loads(ended.stdout)
    assert probabilities == model.predict_proba(rows)[:, 1].tolist() and "shiftprune.zip" in source
    assert not {"deap", "optuna", "xgboost", "catboost"} & set(modules)

    saved = Path(mlflow.artifacts.download_artifacts(uri))
    assert not list(saved.rglob("*.pkl"))
    pinned = [line.partition("==")[0] for line in (saved / "requirements.txt").read_text().split()]
    assert sorted(pinned) == sorted(["mlflow", *model.requirements()])


def test_a_pruned_forest_is_logged_in_the_active_run(folder):
    table = visits()
    X, y = table[["age", "visits", "pulse"]], (table["readmitted"] == "Yes").astype(int)
    forest = RandomForestClassifier(20, max_depth=4, random_state=0).fit(X[:400], y[:400])
    model = sp.prune(forest, X[400:], y[400:], size=5)
    with mlflow.start_run(experiment_id="0") as run:
        uri = sp.log_model(model).model_uri
    assert mlflow.get_run(run.info.run_id).outputs.model_outputs
    assert mlflow.pyfunc.load_model(uri).predict(X)["prediction"].tolist() == model.predict(X).tolist()
    with pytest.raises(sp.InputError, match="prune"):
        sp.log_model(forest)


def test_loading_goes_on_if_mlflows_checks_cannot_be_lifted(folder, monkeypatch):
    X = visits()[["age", "pulse"]].astype(float)
    model = sp.ShiftPruneClassifier(n_trees=10, size=3, distill=False).fit(X, X["age"] > 60).model_
    uri = sp.log_model(model).model_uri
    monkeypatch.delattr("shiftprune.model.serving.leave_inputs_to_the_model")
    served = mlflow.pyfunc.load_model(uri)
    assert served.metadata.get_input_schema().input_names() == ["age", "pulse"]
    assert served.predict(X)["prediction"].tolist() == model.predict(X).tolist()


class OverSixty:
    classes_ = (0, 1)

    def predict(self, rows):
        return (rows["age"] > 60).astype(int)


def test_members_of_a_users_own_class_load_through_mlflow(folder):
    rows = pd.DataFrame({"age": range(30, 90)})
    model = sp.prune([OverSixty()], rows, OverSixty().predict(rows), size=1, n_generations=1)
    served = mlflow.pyfunc.load_model(sp.log_model(model).model_uri)
    assert served.predict(rows)["prediction"].tolist() == OverSixty().predict(rows).tolist()


def test_the_users_uv_project_stays_out_of_a_model(folder):
    for name in ("uv.lock", "pyproject.toml"):
        (folder / name).touch()
    saved = Path(mlflow.artifacts.download_artifacts(sp.log_model(fitted(visits())).model_uri))
    assert (saved / "MLmodel").exists() and not (saved / "uv.lock").exists()


def test_a_logged_model_takes_arrays_and_every_layout_of_json(folder):
    model = fitted(visits())
    names = [column.name for column in model.encoder.columns]
    rows = visits(6, seed=1)[names].astype(object)
    rows["admitted"] = rows["admitted"].map(str)
    for at, name in enumerate(names):
        rows.loc[1 + at % 5, name] = None
    expected = model.predict_proba(rows)[:, 1].tolist()
    served = mlflow.pyfunc.load_model(sp.log_model(model).model_uri)
    assert served.predict(rows.to_numpy())["probability"].tolist() == expected

    records, lists = rows.to_dict("records"), rows.to_numpy().tolist()
    for key in ("instances", "inputs"):
        for content, wanted in [
            (records, expected),
            (lists, expected),
            (rows.to_dict("list"), expected),
            (records[1:2], expected[1:2]),
            (lists[:1], expected[:1]),
        ]:
            parsed = infer_and_parse_data(json.loads(json.dumps({key: content})))
            assert served.predict(parsed)["probability"].tolist() == wanted
    one_record = infer_and_parse_data({"inputs": records[1]})
    assert served.predict(one_record)["probability"].tolist() == expected[1:2]


@pytest.mark.parametrize("labels", [{}, {"No": 0, "Yes": 1}], ids=["text", "numbers"])
def test_mlflow_evaluates_a_logged_model(folder, labels):
    rows = visits().assign(readmitted=lambda table: [labels.get(each, each) for each in table["readmitted"]])
    task = sp.Task.from_frame(rows, **OPTIONS)
    model = build_model(sp.grow_pool(task, n_trees=10), task, np.arange(10))
    uri = sp.log_model(model).model_uri
    scored = mlflow.models.evaluate(
        uri,
        rows,
        targets="readmitted",
        model_type="classifier",
        model_config={"output": "prediction"},
        evaluator_config={"log_model_explainability": False},
    )
    assert scored.metrics["accuracy_score"] == pytest.approx(
        (model.predict(rows) == rows["readmitted"]).mean()
    )
    pd.testing.assert_frame_equal(mlflow.pyfunc.load_model(uri).predict(rows), model.predict_table(rows))
    with pytest.raises(mlflow.MlflowException, match="Did you mean 'probability'"):
        mlflow.pyfunc.load_model(uri, model_config={"output": "probabilty"}).predict(rows)
