"""A real `mlflow server`, with and without logins: its UI, and the commands on a saved model."""

import html
import re
import shutil
import socket
from pathlib import Path

import mlflow
import pytest
from mlflow.server.auth.client import AuthServiceClient

from shiftprune.tracking import Store, ui_link
from shiftprune.tracking.owners import owner_tags
from tests.browser import browser_page
from tests.cli.harness import QUICK, outcome, runs, serving, tracking_server
from tests.made_up import patients

PASSWORD, CHAMPION = "only-for-this-test", "models:/risk@champion"
# Without the cache, every request would hash the password anew.
LOGINS = f"""[mlflow]
default_permission = READ
database_uri = sqlite:///logins.db
admin_username = admin
admin_password = {PASSWORD}
authorization_function = mlflow.server.auth:authenticate_request_basic_auth
auth_cache_ttl_seconds = 600
"""


@pytest.fixture(scope="module")
def server(kinds, tmp_path_factory):
    """It holds the runs of `kinds`."""
    shutil.copy(kinds / "mlflow.db", place := tmp_path_factory.mktemp("server"))
    with tracking_server(place) as url:
        yield url


@pytest.fixture
def log_in(empty_store, tmp_path_factory, folder, monkeypatch):
    """To MLflow's basic-auth server, where Ada and Bob may read everything, and change what they made."""
    pytest.importorskip("flask_wtf")

    def as_user(user, password=PASSWORD):
        monkeypatch.setenv("MLFLOW_TRACKING_USERNAME", user)
        monkeypatch.setenv("MLFLOW_TRACKING_PASSWORD", password)

    shutil.copy(empty_store, place := tmp_path_factory.mktemp("logins"))
    (place / "logins.ini").write_text(LOGINS)
    monkeypatch.setenv("MLFLOW_AUTH_CONFIG_PATH", str(place / "logins.ini"))
    monkeypatch.setenv("MLFLOW_FLASK_SERVER_SECRET_KEY", PASSWORD * 3)
    store = f"sqlite:///{place}/mlflow.db"
    with serving(place, "server", "--app-name", "basic-auth", "--backend-store-uri", store) as url:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", url)
        as_user("admin")
        for user in ("ada", "bob"):
            AuthServiceClient(url).create_user(user, PASSWORD)
        yield as_user


def page_in(out):
    return html.unescape(Path(out, "report.html").read_text("utf-8"))


def use_a_model(cli):
    """Every command on a saved model. Version 3 is version 1 again, as after an undone promotion."""
    client = mlflow.MlflowClient()
    patients(300, seed=5).to_csv("march.csv", index=False)
    for name, seed in (("april", 6), ("may", 7)):
        patients(300, seed).eval("age = 116 - age").to_csv(f"{name}.csv", index=False)
    cli("run", *QUICK, "--by", "ward", "--out", "out")
    cli("register", "--name", "risk")
    cli("threshold", CHAMPION, "march.csv", "--recall", "0.8", "--out", "cut")
    cli("register", "cut/model", "--name", "risk")
    cli("register", "out/model", "--name", "risk")
    cut, same = (client.get_model_version("risk", number) for number in "23")
    assert cut.tags["parent"] == "risk v1" and 0 < float(cut.tags["threshold"]) < 1
    assert "from version 1" in cut.description and "Recall: 0.8" in cut.description

    for command in ("evaluate", "monitor", "explain", "adapt"):
        said = cli(command, CHAMPION, "april.csv", "--out", command).out
        run = runs(command)[-1]
        assert run.info.run_name == f"{command} risk v3 april.csv" and run.data.params["model_version"] == "3"
        assert f"/runs/{run.info.run_id}?" in said and said.startswith(run.data.tags["shiftprune.answer"])
        exact = rf"risk version 3 \(champion\), registered on 20.*; made by run {same.run_id} on 20"
        assert re.search(exact, said) and re.search(exact, page_in(command))
    assert runs("evaluate")[-1].data.tags["shiftprune.verdict"] == "broken"

    client.update_registered_model("risk", "Who <b>to</b> call first")
    cli("describe", CHAMPION, "--out", "described")
    page = page_in("described")
    assert "1 evaluation and 1 drift check" in page and "Who <b>to</b> call first" in page
    assert "By ward, on ood_test" in page and "marked by their verdict" in page
    assert f"shiftprune adapt {CHAMPION}" in page

    said = cli("register", "adapt/model", "--name", "risk", "--if-better", "may.csv").out
    assert said.startswith("Better. The new model is clearly better than version 3")
    page = page_in(client.download_artifacts(runs("register")[-1].info.run_id, ""))
    assert said.splitlines()[0] in page and "Register: a new version of risk on may.csv" in page
    assert ", and version 3 scores " in said
    adapted = client.get_model_version_by_alias("risk", "champion").tags
    assert adapted["parent"] == "risk v3" and adapted["cross_validated_auc"] > adapted["before_auc"]
    cli("describe", CHAMPION, "--out", "described")
    assert f"risk version 3, run {same.run_id}" in page_in("described")
    cli("predict", CHAMPION, "may.csv", "--out", "predictions.csv")
    cli("export", CHAMPION, "--out", "risk.sql")
    assert runs("export")[-1].info.run_name == "export risk v4 risk.sql"


def test_a_server_without_logins(server, cli, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", server)
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "in use")
    use_a_model(cli)


def test_a_server_with_logins(log_in, cli):
    def statuses(run_ids):
        return [mlflow.get_run(run_id).info.status for run_id in run_ids]

    log_in("ada")
    use_a_model(cli)
    client, died = mlflow.MlflowClient(), {"shiftprune.owner": f"{socket.gethostname()} 1 0"}
    adas = client.get_experiment_by_name("shiftprune").experiment_id
    # The second is as release 0.1.0 left it, with no tag for the account.
    dead = [client.create_run(adas, tags=tags).info.run_id for tags in (owner_tags() | died, died)]

    log_in("ada", "wrong")
    for command in (["run", *QUICK], ["evaluate", CHAMPION, "march.csv", "--out", "refused"]):
        errors = cli(*command, status=2).err
        assert "MLFLOW_TRACKING_PASSWORD" in errors and "Start it" not in errors
    assert "lacks what MLflow knows" in cli("describe", "out/model", "--out", "described").err

    log_in("bob")
    assert "stays as it was" in cli("report", "--out", "bobs").err and len(outcome("bobs"))
    for command in (["run", *QUICK], ["register", "--name", "risk"]):
        errors = cli(*command, status=2).err
        assert "lack the permission" in errors and "--fresh" not in errors
    ended = cli("evaluate", CHAMPION, "may.csv", "--out", "judged")
    assert "lack the permission" in ended.err and "risk version 4" in page_in("judged")
    assert "Warning" not in cli("describe", "models:/risk/3", "--out", "described").err
    assert "1 evaluation and 1 drift check" in page_in("described")
    assert statuses(dead) == ["RUNNING", "RUNNING"]

    log_in("ada")
    bobs = client.create_run(adas, tags=died | {"shiftprune.account": "bob bob"}).info.run_id
    cli("register", "--name", "risk")
    assert statuses([*dead, bobs]) == ["KILLED", "KILLED", "RUNNING"]


def test_the_ui_shows_runs_models_a_version_and_the_report(kinds, server, go_to):
    go_to(kinds)
    (parent,) = runs("run")
    experiment_id, version = parent.info.experiment_id, mlflow.MlflowClient().get_model_version("stay", "1")
    link = ui_link(Store(), experiment_id, parent.info.run_id)
    with browser_page(2600, 900) as page:

        def shows(*texts):
            for text in texts:
                page.get_by_text(text).first.wait_for()

        page.goto(f"{server}/{link[link.index('#') :]}")
        # The parent is the store's seventh run.
        shows("pruned k4 grade", "6 matching runs", "ood_test_auc", "ood_test_r2", "hospital = east")
        name = page.get_by_role("link", name="pruned k8 grade").first
        assert name.evaluate("link => link.scrollWidth <= link.parentElement.clientWidth")
        page.get_by_role("button", name="Override saved view").click()
        page.reload()
        shows("6 matching runs", "ood_test_r2", "hospital = east")

        page.goto(f"{server}/#/experiments/{experiment_id}/models")
        shows("Model name", "pruned k4 stay")
        page.goto(f"{server}/#/experiments/{experiment_id}/models/{version.source.removeprefix('models:/')}")
        shows("Model versions", "v1", "ood_test_r2")
        page.goto(f"{server}/#/models/stay/versions/1")
        shows("Inputs (7)", "Outputs (3)", "R², with its 95% interval")

        page.goto(f"{server}/#/experiments/{experiment_id}/runs/{parent.info.run_id}/artifacts/report.html")
        report = page.frame_locator("iframe#html")
        report.get_by_role("link", name="Errors").click()
        top = report.get_by_role("heading", name="Errors").evaluate("h => h.getBoundingClientRect().top")
        assert -5 < top < 100
