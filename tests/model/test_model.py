import json
import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss

import shiftprune as sp
from shiftprune.finishing.building import build_model
from shiftprune.pool.storage import read_arrays, writing
from shiftprune.targets import Binary


@pytest.fixture(scope="module")
def model(pool, task):
    return build_model(pool, task, range(20))


@pytest.fixture
def saved(model, tmp_path):
    model.save(tmp_path / "model")
    return tmp_path / "model"


def test_labels_come_back_as_written_and_arrays_work_too(model, task):
    frame = task.splits["id_test"].frame
    assert set(model.predict(frame)) == {"No", "Yes"}
    np.testing.assert_array_equal(model.predict_proba(frame.to_numpy()), model.predict_proba(frame))
    assert model.predict_proba(frame[:0]).shape == (0, 2)


@pytest.mark.parametrize("voting", ["log_odds", "soft", "hard"])
def test_probabilities_are_calibrated_whatever_the_voting(task, voting):
    pool, test = sp.grow_pool(task, 100, voting=voting, balanced=True), task.splits["id_test"]
    probabilities = build_model(pool, task, range(100)).predict_proba(test.frame)[:, 1]
    refit = LogisticRegression(C=1e6).fit(np.log(probabilities / (1 - probabilities))[:, None], test.labels)
    assert refit.coef_[0, 0] == pytest.approx(1, abs=0.35)
    assert probabilities.mean() == pytest.approx(test.labels.mean(), abs=0.08)


def test_the_sigmoid_fit_matches_scikit_learn():
    rng = np.random.default_rng(0)
    scores = rng.normal(0.5, 0.02, 20_000)
    labels, weights = rng.random(20_000) < 1 / (1 + np.exp(31 - 60 * scores)), rng.random(20_000)
    twin = LogisticRegression(C=1e12, solver="newton-cholesky").fit(scores[:, None], labels, weights)
    assert Binary().calibrate(scores, labels, weights) == pytest.approx(
        (twin.coef_[0, 0], twin.intercept_[0]), rel=0.01
    )


@pytest.mark.parametrize("option", ["weighted", "refine"])
def test_weights_and_refinement_improve_a_random_ensemble_of_the_same_size(task, option):
    # Trees on few columns differ in quality, which is what weights can use.
    pool = sp.grow_pool(task, 20, min_columns=0, cache=False)
    model = build_model(pool, task, range(20))
    better, test = build_model(pool, task, range(20), **{option: True}), task.splits["ood_test"]
    assert (better.size, better.n_nodes) == (model.size, model.n_nodes)
    assert (better.weights >= 0).all()
    before, after = (
        brier_score_loss(test.labels, each.predict_proba(test.frame)[:, 1]) for each in (model, better)
    )
    assert after < before


@pytest.mark.parametrize("option", ["weighted", "refine"])
def test_weights_and_refinement_sample_rows_to_fit_the_budget(pool, task, option, monkeypatch, caplog):
    frame = task.splits["validation"].frame
    with caplog.at_level("INFO", "shiftprune"):
        whole = build_model(pool, task, range(20), **{option: True}).predict_proba(frame)
        assert "memory budget" not in caplog.text
        monkeypatch.setenv("SHIFTPRUNE_MEMORY", "400kB")
        sampled = build_model(pool, task, range(20), **{option: True}).predict_proba(frame)
    assert "memory budget" in caplog.text
    assert 0 < np.abs(sampled - whole).mean() < 0.05


@given(members=st.sets(st.integers(0, 199), min_size=1, max_size=6), weighted=st.booleans())
def test_saving_and_loading_changes_nothing(pool, task, tmp_path_factory, members, weighted):
    model, folder = (
        build_model(pool, task, sorted(members), weighted=weighted),
        tmp_path_factory.mktemp("model"),
    )
    model.save(folder)
    loaded, frame = sp.load_model(folder), task.splits["ood_test"].frame
    np.testing.assert_array_equal(loaded.predict_proba(frame), model.predict_proba(frame))
    assert (loaded.members.tolist(), loaded.classes_.tolist()) == (sorted(members), ["No", "Yes"])


def test_unsound_arrays_are_refused_even_with_matching_checksums(saved):
    arrays, old = read_arrays(saved / "trees.npz"), json.loads((saved / "model.json").read_text())
    arrays["nodes"]["left"][0] = 2**30
    with writing(saved, "model") as (scratch, header):
        header.update({key: value for key, value in old.items() if key != "checksum"})
        np.savez(scratch / "trees.npz", **arrays)
    with pytest.raises(sp.InputError, match="damaged: tree 0"):
        sp.load_model(saved)


def test_a_newer_format_asks_for_an_upgrade(saved):
    (saved / "model.json").write_text('{"format_version": 99}')
    with pytest.raises(sp.InputError, match=r"version 99.*Upgrade"):
        sp.load_model(saved)


def test_saving_replaces_a_model_but_never_other_files(model, saved):
    model.save(saved)
    (saved / "notes.txt").write_text("mine")
    with pytest.raises(sp.InputError, match="other files"):
        model.save(saved)
    assert (saved / "notes.txt").read_text() == "mine"


def test_saving_follows_a_link_and_spares_the_current_folder(model, saved, tmp_path, monkeypatch):
    (tmp_path / "link").symlink_to(saved)
    model.save(tmp_path / "link")
    assert (tmp_path / "link").is_symlink()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["link", "model"]
    monkeypatch.chdir(saved)
    with pytest.raises(sp.InputError, match="current one"):
        model.save(".")


def test_a_pickle_predicts_alike_and_does_not_grow_with_use(pool, task):
    model, frame = build_model(pool, task, range(20)), task.splits["train"].frame
    before = len(pickle.dumps(model))
    expected = model.predict_proba(frame)
    assert len(pickle.dumps(model)) == before
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(frame), expected)


def test_the_requirements_cover_what_predicting_imports(model, saved):
    script = """
import builtins, sys
plain_import, asked = builtins.__import__, set()
def noting_import(name, globals=None, *rest, **options):
    if (globals or {}).get("__name__", "").startswith("shiftprune"):
        asked.add(name.partition(".")[0])
    return plain_import(name, globals, *rest, **options)
builtins.__import__ = noting_import
import pandas as pd, shiftprune as sp
model = sp.load_model(sys.argv[1])
model.predict(pd.DataFrame({column.name: ["1"] for column in model.encoder.columns}))
print(*asked - sys.stdlib_module_names - {"shiftprune"})
"""
    imported = set(subprocess.check_output([sys.executable, "-c", script, saved], text=True).split())
    # Pandas itself requires dateutil.
    assert {"numba"} <= imported - {"dateutil"} <= set(model.requirements())
