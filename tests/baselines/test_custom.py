from dataclasses import replace

import numpy as np
import pytest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import shiftprune as sp
from shiftprune.baselines import Inputs, baseline_grid, baseline_settings, fit_baseline
from shiftprune.evaluation import evaluate_splits

pytestmark = pytest.mark.usefixtures("registries")


def fitted(task, fit, settings=None, **options):
    sp.register_baseline("mine", fit, **options)
    return fit_baseline(baseline_settings("mine", settings), Inputs("mine", task, 7, None, 5, None))


def linear(task, labels=None):
    steps = FunctionTransformer(task.encoder.transform), SimpleImputer(), StandardScaler()
    model, train = (
        make_pipeline(*steps, LogisticRegression() if task.classes else Ridge()),
        task.splits["train"],
    )
    return model.fit(train.frame, train.labels if labels is None else labels)


def test_the_contract_of_a_baseline(task_of_each_kind):
    task, calls = task_of_each_kind, []

    def fit(task, seed, note=""):
        calls.append((set(task.splits), seed, note))
        return linear(task)

    found = evaluate_splits(fitted(task, fit, {"note": "set"}).predictor, task)["ood_test"].metrics
    assert calls == [({"train", "validation"}, 7, "set")]
    model, rows = linear(task), task.splits["ood_test"]
    if task.classes:
        expected = roc_auc_score(np.eye(len(task.classes))[rows.labels], model.predict_proba(rows.frame))
    else:
        expected = r2_score(rows.labels, model.predict(rows.frame))
    assert found[task.outcome.headline] == pytest.approx(expected, abs=1e-4)


def test_classes_that_a_model_knows_by_name_keep_their_meaning(task):
    splits = {
        name: (split.frame, np.array(["well", "ill"])[split.labels]) for name, split in task.splits.items()
    }
    named, rows = sp.Task.from_splits(splits, classes=["well", "ill"]), task.splits["id_test"].frame
    by_name = fitted(named, lambda task: linear(task, splits["train"][1])).predictor.predict_proba(rows)
    np.testing.assert_allclose(by_name, linear(named).predict_proba(rows), atol=1e-3)


def test_shifted_labels_are_given_only_to_a_baseline_that_says_it_sees_them(task):
    seen = []
    result = fitted(task, lambda task: seen.extend(task.splits) or linear(task), sees="target_labels")
    assert (set(seen), result.sees) == ({"train", "validation", "ood_validation"}, "target_labels")


def test_a_baseline_is_tuned_on_validation_once_and_is_given_its_domains(task, monkeypatch, tmp_path):
    monkeypatch.setenv("SHIFTPRUNE_CACHE", str(tmp_path))
    calls = []

    def fit(task, domains, times=None, n_rows=8):
        calls.append(n_rows)
        assert domains is task.splits["train"].domains and times is None
        return linear(replace(task, splits={"train": task.splits["train"].take(np.arange(n_rows))}))

    sp.register_baseline("mine", fit, search_space={"n_rows": {"low": 500, "high": 900}})
    inputs = Inputs("mine", task, 0, None, 5, None, code="first")
    best = fit_baseline(baseline_settings("mine", trials=3), inputs).parameters["n_rows"]
    assert calls[0] == 8 and len(calls) == 4 and best == calls[-1] >= 500
    for code, n_calls in (("first", 5), ("edited", 9)):
        fit_baseline(baseline_settings("mine", trials=3), inputs._replace(code=code, seed=1))
        assert len(calls) == n_calls
    assert not baseline_settings("mine", {"n_rows": 20}, trials=3).trials


def test_a_list_is_an_axis_only_where_one_value_is_expected():
    sp.register_baseline("mine", lambda task, k=1, layers=(2,), columns=None, trials=0: None)
    whole = {"layers": [8, 8], "columns": ["a", "b"], "trials": 9}
    grid = baseline_grid("mine", [{"k": [1, 2], **whole}, {"k": 3}])
    assert [each.options for each in grid] == [{"k": 1, **whole}, {"k": 2, **whole}, {"k": 3}]


def test_misuse_is_named(task):
    for message, call in {
        "built-in baseline": lambda: sp.register_baseline("pruned", linear),
        "must be a function": lambda: sp.register_baseline("mine", LogisticRegression()),
        "Unknown sees": lambda: sp.register_baseline("mine", linear, sees="tests"),
        "Did you mean 'labels'": lambda: fitted(task, linear, {"label": 1}),
        "nothing to tune": lambda: fitted(task, linear, {"trials": 3}),
        "Unknown option.*'k'": lambda: fitted(task, linear, {"search_space": {"k": {"low": 1, "high": 2}}}),
        "missing a required argument: 'y'": lambda: fitted(task, lambda X, y: None),
        "with predict_proba, not None": lambda: fitted(task, lambda task: None),
    }.items():
        with pytest.raises(sp.InputError, match=message):
            call()
