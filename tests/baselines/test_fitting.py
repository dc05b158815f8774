from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import shiftprune as sp
from shiftprune.baselines import BASELINES, REFITTED, Inputs, baseline_settings, fit_baseline
from shiftprune.finishing.building import blend
from shiftprune.learners import LIBRARIES

BOOSTERS = ("xgboost", "catboost")
PROXY = "oob/brier"


def fit(name, task, pool=None, seed=0, **overrides):
    settings, study = baseline_settings(name, overrides), None
    if "search" in BASELINES[name].needs:
        study = sp.create_study(
            pool, task, proxy=getattr(settings, "proxy", PROXY), size=10, seed=seed, population=10
        )
        study.optimize(2)
    return fit_baseline(settings, Inputs(name, task, seed, pool, 10, study, PROXY))


@pytest.mark.parametrize("name", [name for name in BASELINES if name != REFITTED])
def test_every_baseline_learns_from_source_rows_alone(name, task, pool):
    fitted, test = fit(name, task, pool), task.splits["ood_test"]
    probabilities = fitted.predictor.predict_proba(test.frame)
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert roc_auc_score(test.labels, probabilities[:, 1]) > 0.65
    assert (fitted.sees, fitted.model is None) == ("source", name in ("blend", "no_pool"))
    assert fitted.file_bytes > 1000
    if name in ("blend", "no_pool"):
        assert fitted.size > 10
    elif name not in LIBRARIES:
        assert fitted.size == {"full_pool": len(pool), "linear": 0}.get(name, 10)
    source = replace(task, splits={split: task.splits[split] for split in ("train", "validation")})
    np.testing.assert_array_equal(fit(name, source, pool).predictor.predict_proba(test.frame), probabilities)


def test_no_pool_is_the_teacher_without_its_pruned_trees(task, pool):
    others = {name: share for name, share in task.outcome.usual_teacher.items() if name != "pruned"}
    frame = task.splits["ood_test"].frame
    expected = blend(pool, task, range(10), others).predict_proba(frame)
    np.testing.assert_allclose(fit("no_pool", task).predictor.predict_proba(frame), expected, atol=1e-6)


@pytest.mark.parametrize("name", BOOSTERS)
def test_a_booster_stops_early_and_a_seed_fixes_it_on_any_thread_count(name, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    # A small table is never divided among threads.
    task = sp.load_task("crash")
    frame, predictions = task.splits["validation"].frame, []
    for seed, threads in ((0, "1"), (0, "3"), (1, "1")):
        monkeypatch.setenv("SHIFTPRUNE_THREADS", threads)
        fitted = fit(name, task, seed=seed)
        assert 10 < fitted.size < 1000
        predictions.append(fitted.predictor.predict_proba(frame))
    np.testing.assert_array_equal(predictions[0], predictions[1])
    assert not np.array_equal(predictions[0], predictions[2])
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", BOOSTERS)
def test_tuning_repairs_a_poor_setting_once_for_all_seeds(name, task, monkeypatch, tmp_path):
    monkeypatch.setenv("SHIFTPRUNE_CACHE", str(tmp_path))
    poor = {"max_rounds": 20, "parameters": {"max_depth" if name == "xgboost" else "depth": 1}}
    untuned, tuned = fit(name, task, **poor), fit(name, task, trials=3, **poor)
    rows = task.splits["validation"]
    before, after = (
        roc_auc_score(rows.labels, each.predictor.predict_proba(rows.frame)[:, 1])
        for each in (untuned, tuned)
    )
    assert after > before
    assert fit(name, task, seed=1, trials=3, **poor).parameters == tuned.parameters
    assert len(list(tmp_path.rglob("*.journal"))) == 1


@pytest.mark.parametrize("name", BOOSTERS)
def test_a_value_that_the_library_refuses_is_an_input_error(name, task):
    with pytest.raises(sp.InputError, match=rf"(?i){name} could not be fitted.*subsample"):
        fit(name, task, parameters={"subsample": 7})


def test_the_random_ensemble_follows_the_seed(task, pool):
    first, second = (set(fit("random", task, pool, seed).model.members) for seed in (0, 1))
    assert first != second


def test_a_baseline_that_is_given_shifted_labels_says_so(task, pool):
    assert fit("greedy", task, pool, proxy="ood_validation/brier").sees == "target_labels"


def test_catboost_takes_its_threads_as_a_setting(task):
    assert fit("catboost", task, max_rounds=5, parameters={"thread_count": 1}).parameters["thread_count"] == 1


def test_greedy_takes_the_proxy_of_the_ensemble_beside_it(task, pool):
    same, named, usual = (
        fit(name, task, pool, **overrides).model.members.tolist()
        for name, overrides in (("greedy_same_proxy", {}), ("greedy", {"proxy": PROXY}), ("greedy", {}))
    )
    assert same == named != usual


def test_xgboost_can_use_its_exact_method_on_encoded_columns(task):
    fitted = fit("xgboost", task, max_rounds=20, columns="encoded", parameters={"tree_method": "exact"})
    rows = task.splits["validation"]
    assert roc_auc_score(rows.labels, fitted.predictor.predict_proba(rows.frame)[:, 1]) > 0.75
