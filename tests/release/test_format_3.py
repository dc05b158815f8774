"""What release 0.3.0 stored: calendar parts, trends, intervals, losses, rules and a history."""

import json
import pickle
import shutil
from pathlib import Path

import pandas as pd
import pytest

import shiftprune as sp
from shiftprune.learners import load_predictor
from tests.release import recipes
from tests.release.freeze_format_3 import KINDS, load_task
from tests.release.test_format_2 import assert_answers

FROZEN = Path(__file__).with_name("format_3")
EXPECTED = json.loads((FROZEN / "expected.json").read_text())


@pytest.fixture(params=KINDS)
def kind(request, tmp_path, monkeypatch):
    shutil.unpack_archive(FROZEN / "stored.zip", tmp_path)
    monkeypatch.chdir(tmp_path)
    return request.param


def test_models_answer_and_read_as_they_did(kind):
    expected = EXPECTED[kind]["answers"]
    for name in expected:
        assert_answers(load_predictor(f"{kind}/{name}"), expected[name])
    assert_answers(pickle.loads(Path(kind, "adapted.pickle").read_bytes()), expected["adapted"])
    assert sp.load_model(f"{kind}/rules").rules()["rule"].tolist() == EXPECTED[kind]["rules"]


def test_a_model_still_knows_the_rows_that_it_saw(kind):
    rows = pd.read_csv("table.csv").head(100)
    with pytest.warns(sp.ShiftPruneWarning, match="was adapted to about"):
        sp.evaluate(sp.load_model(f"{kind}/adapted"), rows, rows[KINDS[kind]["target"]])


def test_a_pool_opens_and_its_study_goes_on(kind):
    pool, expected = sp.load_pool(f"{kind}/pool"), EXPECTED[kind]
    assert pool.digest == expected["pool_digest"]
    assert pool.predict(pd.read_csv("table.csv")).sum(axis=-1).tolist() == expected["member_totals"]
    study = sp.load_study(pool, load_task(kind), study_name="stored", storage=f"{kind}/study.journal")
    assert study.best_ensemble.tolist() == expected["best_ensemble"]
    study.optimize(1)
    assert study.n_generations == 3


def test_no_default_changes_by_accident():
    assert EXPECTED["defaults"].items() <= recipes.defaults().items()
