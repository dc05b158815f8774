"""Several classes and a number in one study, from the run to the server."""

import json

import mlflow
import pandas as pd
import pytest

from tests.cli.harness import exit_status, runs, serving_here
from tests.tracking.test_models import ask

OUTPUTS = {
    "grade": ["prediction", "probability", "probability_high", "probability_low", "probability_mid"],
    "stay": ["prediction", "low", "high"],
}


@pytest.fixture(autouse=True)
def in_kinds(kinds, go_to):
    go_to(kinds)


@pytest.mark.parametrize("name", OUTPUTS)
def test_a_registered_model_is_served_as_predict_writes_it(name, tmp_path):
    uri, rows = f"models:/{name}@champion", pd.read_csv(f"{name}.csv")
    assert exit_status("predict", uri, f"{name}.csv", "--out", tmp_path / "predicted.csv") == 0
    predicted = pd.read_csv(tmp_path / "predicted.csv")
    signature = mlflow.models.get_model_info(uri).signature
    assert list(predicted) == signature.outputs.input_names() == OUTPUTS[name]
    assert signature.inputs.input_names() == list(rows.columns.drop(["hospital", "y"]))
    with serving_here(uri) as url:
        for form in ("csv", "records"):
            pd.testing.assert_frame_equal(pd.DataFrame(ask(url, rows, form).json()["predictions"]), predicted)


def test_each_headline_has_its_own_comparison(kinds):
    summary, pairs = pd.read_csv("out/summary.csv"), pd.read_csv("out/variant_differences.csv")
    scored = summary.groupby("dataset")[["auc", "r2", "rmse"]].count().astype(bool)
    assert scored.to_dict("list") == {"auc": [True, False], "r2": [False, True], "rmse": [False, True]}
    assert pairs.groupby("dataset")["metric"].agg(set).to_dict() == {"grade": {"auc"}, "stay": {"r2"}}
    page = (kinds / "out/report.html").read_text("utf-8")
    assert all(f"<h2>{heading}</h2>" in page for heading in ("Decision", "AUC", "R²", "Errors"))
    assert {path.suffix for path in (kinds / "out/report_files").iterdir()} == {".svg", ".pdf", ".tex"}


def test_runs_and_models_say_what_they_are(kinds):
    client, children = mlflow.MlflowClient(), {run.info.run_name: run for run in runs("method")}
    assert set(children) == {
        f"{name} {data}" for name in ("pruned k4", "pruned k8", "linear") for data in OUTPUTS
    }
    run = children["pruned k8 stay"]
    assert run.data.params["shift"] == "hospital = east" and run.info.user_id != "unknown"
    dataset = run.inputs.dataset_inputs[0].dataset
    assert json.loads(dataset.profile)["num_rows"] == 1500 and '"age"' in dataset.schema
    model = client.get_logged_model(run.outputs.model_outputs[0].model_id)
    scores = {metric.key: (metric.value, metric.dataset_name) for metric in model.metrics}
    assert model.name == "pruned k8 stay" and scores["ood_test_r2"] == (
        run.data.metrics["ood_test_r2"],
        "stay",
    )

    version = client.get_model_version_by_alias("grade", "champion")
    assert f"shiftprune register {version.run_id} --name grade" in (kinds / "out/report.html").read_text(
        "utf-8"
    )
    assert version.run_id in (kinds / "out/model/MLmodel").read_text()
