"""Proxies, closed-form searches, screening and `prune`, for several classes and for numbers."""

import numpy as np
import pytest
from sklearn import ensemble, linear_model, metrics

import shiftprune as sp
from shiftprune.proxies import PoolViews, as_proxy
from shiftprune.proxies.metrics import METRICS
from shiftprune.proxies.slices import SLICES
from shiftprune.study import greedy_ensemble
from tests.made_up import stays
from tests.proxies.twins import plain_proxy


def test_every_metric_matches_its_twin(pool, task):
    views, members = PoolViews.of(pool, task), np.arange(3, 12)
    for metric in (each for each in METRICS if task.outcome.kind in each.kinds):
        for name in (f"oob_missing/{metric.name}", f"oob_missing/{metric.name}/domains/max"):
            expected = plain_proxy(views, name)(members)
            assert as_proxy(name).bind(views, 9)([members])[0] == pytest.approx(expected, abs=3e-5), name


def test_a_proxy_of_the_wrong_kind_is_refused_by_name(pool, task):
    name = "oob/mae" if task.classes else "oob/auc"
    with pytest.raises(sp.InputError, match=f"{name} needs a .* task, and this one is {task.outcome.kind}"):
        sp.create_study(pool, task, proxy=name, size=5)


def test_a_users_metric_gets_numbers_in_their_own_units(pool, task):
    if task.classes:
        function, name = metrics.roc_auc_score, "validation/auc"
    else:
        function, name = metrics.mean_absolute_error, "validation/mae"
    views = PoolViews.of(pool, task)
    ours, theirs = (as_proxy(each, "maximize").bind(views, 3)([[0, 1, 2]]) for each in (name, function))
    np.testing.assert_allclose(ours, theirs)


def test_greedy_selection_takes_the_best_member_at_each_step(task):
    pool, name = (
        sp.grow_pool(task, 30, voting="soft", cache=False),
        "oob/brier" if task.classes else "oob/mse",
    )
    scorer, members = as_proxy(name).bind(PoolViews.of(pool, task), 5), []
    for _ in range(5):
        members.append(min(set(range(30)) - set(members), key=lambda each: scorer([[*members, each]])[0]))
    assert greedy_ensemble(pool, task, name, 5, seed=0).tolist() == members


def test_screening_keeps_every_slice(pool, task):
    screening = sp.screen(pool, task, n_ensembles=40, size=4, proxies=["validation/*"])
    assert screening.truth == task.outcome.usual_truth
    assert {name.split("/")[2] for name in screening.proxies["proxy"] if name.count("/") > 1} >= {
        cut.name for cut in SLICES if cut.name in ("kmeans5", "eiil", "boundary", "importance", "domains")
    }


@pytest.fixture(scope="module")
def numeric(task):
    rows = stays(task.outcome.kind, 900)
    return rows[["age", "visits", "pulse"]], rows["stay"]


def test_a_whole_forest_predicts_as_it_did_up_to_calibration(task, numeric):
    (X, y), kind = (
        numeric,
        ensemble.RandomForestClassifier if task.classes else ensemble.RandomForestRegressor,
    )
    forest = kind(12, min_samples_leaf=5, random_state=0).fit(X[:600], y[:600])
    model = sp.prune(forest, X[600:], y[600:], size=12, X_train=X[:600], y_train=y[:600], n_generations=1)
    if task.classes:
        np.testing.assert_allclose(
            model._parts.weighted_sum(X, model.weights), forest.predict_proba(X), atol=1e-6
        )
    else:
        assert np.corrcoef(model.predict(X), forest.predict(X))[0, 1] == pytest.approx(1)


def test_lists_and_stored_predictions_keep_the_good_member(task, numeric):
    (X, y), kind = numeric, linear_model.LogisticRegression if task.classes else linear_model.Ridge
    X = (X - X.mean()) / X.std()
    members = [kind().fit(X[:600], labels) for labels in (y[1:601], y[:600], y[2:602])]
    assert sp.prune(members, X[600:], y[600:], size=1, n_generations=1).members.tolist() == [1]
    stored = np.stack(
        [(each.predict_proba if task.classes else each.predict)(X[600:]) for each in members], 1
    )
    labels = members[0].classes_.searchsorted(y[600:]) if task.classes else y[600:]
    assert sp.prune(stored, labels, size=1, n_generations=1).tolist() == [1]
