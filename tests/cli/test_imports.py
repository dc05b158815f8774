"""What each way of using a model leaves unloaded, and so what a light install may leave out."""

import json
import re
import sys
import tomllib
from pathlib import Path

import pytest

import shiftprune as sp
from shiftprune.model.model import REQUIREMENTS
from shiftprune.runtime.imports import naming_missing_packages
from tests.cli.harness import python
from tests.made_up import stays
from tests.made_up_models import model_of

ROOT = Path(__file__).parents[2]
TRAINING = {"catboost", "deap", "optuna", "sklearn", "xgboost", "scipy.optimize", "scipy.stats"}
RECORDING = {
    "filelock",
    "jinja2",
    "matplotlib",
    "mlflow",
    "platformdirs",
    "sqlalchemy",
    "shiftprune.tracking",
}
STAGES = """
import json, sys
loaded = {}
import shiftprune as sp
loaded["import"] = list(sys.modules)
import pandas as pd
model, rows = sp.load_model("model"), pd.read_csv("stays.csv")
model.predict(rows), model.predict_table(rows), model.reasons(rows)
loaded["model"] = list(sys.modules)
from shiftprune.cli import main
for command in ("predict model stays.csv --reasons 2 --out out.csv", "evaluate model stays.csv --out out"):
    try:
        main(command.split())
    except SystemExit as ending:
        assert not ending.code
    loaded[command.split()[0]] = list(sys.modules)
print(json.dumps(loaded))
"""


def test_using_a_model_loads_only_what_it_needs(folder):
    model_of("binary").save("model")
    stays("binary").head(200).to_csv("stays.csv", index=False)
    ended = python("-c", STAGES)
    assert ended.returncode == 0, ended.stderr
    loaded = {stage: set(names) for stage, names in json.loads(ended.stdout.splitlines()[-1]).items()}
    assert not loaded["import"] & {"numpy", "pandas", "numba", *TRAINING, *RECORDING}
    assert not loaded["model"] & {"typer", "shiftprune.report", *TRAINING, *RECORDING}
    assert not loaded["predict"] & {*TRAINING, *RECORDING}
    assert not loaded["evaluate"] & TRAINING
    assert "numba" in loaded["model"] and "mlflow" in loaded["evaluate"]


def test_the_light_install_names_what_a_model_and_the_command_need_at_their_declared_versions():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    listed = re.findall(r"'([\w-]+>=[\d.]+)'", (ROOT / "docs/deploying.md").read_text("utf-8"))
    assert listed == [each for each in declared if each.partition(">=")[0] in (*REQUIREMENTS, "typer")]


def test_a_missing_package_is_named_with_its_remedy(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "mlflow", None)
    monkeypatch.delitem(sys.modules, "shiftprune.tracking.models", raising=False)
    remedy = r"not installed\. Add it with `pip install 'mlflow>=[\d.]+'`"
    with pytest.raises(ModuleNotFoundError, match=remedy):
        sp.log_model  # noqa: B018
    ended = cli("predict", "models:/any@champion", "patients.csv", "--out", "out.csv", status=1)
    assert re.search(remedy, ended.err)


def test_a_users_own_missing_module_is_not_blamed_on_the_install():
    with pytest.raises(ModuleNotFoundError, match="No module named 'own_code'"), naming_missing_packages():
        __import__("own_code")
