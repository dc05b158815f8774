import pickle

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from xgboost import XGBClassifier

import shiftprune as sp
from shiftprune.proxies import PoolViews, as_proxy

SPLITS = ("train", "validation", "ood_validation")


@pytest.fixture(scope="module")
def models(task):
    """They read different columns, and only some know the classes by name."""
    frame, labels = task.splits["train"].frame, task.splits["train"].labels
    names = np.array(task.classes)[labels]
    return [
        XGBClassifier(n_estimators=10, max_depth=2, n_jobs=1).fit(
            frame[["glucose", "age", "visits"]], labels
        ),
        LogisticRegression().fit(frame[["visits", "age"]], names),
        KNeighborsClassifier(15).fit(frame[["pulse"]], labels),
        LogisticRegression().fit(frame[["pulse"]], names),
    ]


def predictions(models, frame):
    return np.column_stack([each.predict_proba(frame[each.feature_names_in_])[:, 1] for each in models])


def noisy_predictions(task):
    """Five members, each noisier than the one before."""
    rng, stored = np.random.default_rng(0), {}
    for name in SPLITS:
        labels = task.splits[name].labels
        encoded = 0.25 + task.outcome.encode(labels) / 2 if task.classes else labels
        members = np.stack(
            [encoded + rng.normal(0, 0.2 + noise / 4, encoded.shape) for noise in range(5)], axis=1
        )
        stored[name] = members.clip(0, 1) if task.classes else members
    return stored


def test_fitted_models_are_screened_searched_weighted_and_saved(models, task, tmp_path):
    screening = sp.screen(models, task, size=2, n_ensembles=20, proxies=["validation_gaussian/brier"])
    assert screening.proxies["spearman"].iloc[0] > 0.5
    stored = {"storage": tmp_path / "s.journal", "study_name": "s"}
    sp.create_study(models, task, size=2, population=4, **stored).optimize(1)
    study = sp.load_study(models, task, **stored)
    weights, rows = study.best_weights(), task.splits["id_test"].frame
    assert weights.index.tolist() == [0, 1] and weights.sum() == pytest.approx(1)
    study.best_model(weighted=True).save(tmp_path / "model")
    model = sp.load_model(tmp_path / "model")
    np.testing.assert_allclose(model.weights, weights)
    blended = predictions(models[:2], rows) @ weights
    assert (np.diff(model.predict_proba(rows)[np.argsort(blended), 1]) > -1e-6).all()


@pytest.mark.parametrize("proxy", ["oob/brier", "validation/auc/kmeans5/worst", "ood_validation/log_loss"])
def test_stored_predictions_score_as_the_models_that_made_them(models, task, proxy):
    stored = {name: predictions(models, task.splits[name].frame) for name in SPLITS}
    pools = sp.adopt_pool(stored, task), sp.adopt_pool(models, task, out_of_fold=stored["train"])
    from_stored, from_models = (
        as_proxy(proxy).bind(PoolViews.of(each, task), 2)([[0, 1], [1, 2]]) for each in pools
    )
    np.testing.assert_allclose(from_stored, from_models)
    if proxy == "oob/brier":
        blended = np.vstack([stored["train"], stored["validation"]])[:, :2].mean(axis=1)
        labels = np.append(task.splits["train"].labels, task.splits["validation"].labels)
        assert from_stored[0] == pytest.approx(np.square(blended - labels).mean(), abs=1e-4)


def test_stored_predictions_of_every_kind_give_weights(task_of_each_kind):
    task, stored = task_of_each_kind, noisy_predictions(task_of_each_kind)
    error = "brier" if task.classes else "mse"
    screening = sp.screen(stored, task, size=2, n_ensembles=20, proxies=[f"*/{error}"], truth=error)
    assert set(screening.proxies["proxy"]) == {f"oob/{error}", f"validation/{error}"}
    study = pickle.loads(pickle.dumps(sp.create_study(stored, task, size=3, population=4)))
    study.optimize(2)
    assert study.best_weights().sort_values(ascending=False).index.tolist() == [0, 1, 2]
    assert study.best_weights(fit=False).tolist() == [1 / 3] * 3
    with pytest.raises(sp.InputError, match="best_weights"):
        study.best_model()


def test_named_families_take_turns_and_survive_the_cache(task_of_each_kind, tmp_path, monkeypatch, caplog):
    task, kind = task_of_each_kind, task_of_each_kind.outcome.estimator_type.title()
    monkeypatch.setenv("SHIFTPRUNE_CACHE", str(tmp_path))
    families = {f"{stem}{kind}": {"n_estimators": 3} for stem in ("XGB", "CatBoost")}
    families[f"MLP{kind}"] = {"hidden_layer_sizes": 4, "solver": "lbfgs", "tol": 0.1}
    grown, cached = (
        sp.grow_pool(task, 4, member="+".join(families), member_params=families) for _ in range(2)
    )
    assert [type(each).__name__ for each in cached._members.estimators] == [*families, f"XGB{kind}"]
    rows = task.splits["validation"].frame
    assert (grown.predict(rows) == cached.predict(rows)).all() and "unusable" not in caplog.text
    assert sp.build_model(cached, task, range(4), weighted=True).predict(rows).shape == (len(rows),)


def test_repeats_and_weights_give_the_same_model(pool, task):
    rows = task.splits["id_test"].frame
    repeated, weighted = (
        sp.build_model(pool, task, [9, 4, 9]),
        sp.build_model(pool, task, [9, 4], weights=[2, 1]),
    )
    assert (repeated.size, repeated.members.tolist()) == (2, [9, 4])
    np.testing.assert_allclose(repeated.predict_proba(rows), weighted.predict_proba(rows))
    assert not np.allclose(
        repeated.predict_proba(rows), sp.build_model(pool, task, [9, 4]).predict_proba(rows)
    )


def test_misuse_is_named(models, pool, task):
    stored, train = noisy_predictions(task), task.splits["train"]
    foreign = LogisticRegression().fit(train.frame[["age"]].rename(columns={"age": "years"}), train.labels)
    for message, call in {
        "never reads the test": lambda: sp.adopt_pool({"ood_test": stored["train"]}, task),
        r"must be shaped \(\d+, members\)": lambda: sp.adopt_pool({"train": stored["train"].T}, task),
        "from 0 to 1": lambda: sp.adopt_pool({"train": stored["train"] - 1}, task),
        "4 members, but predictions of 5": lambda: sp.adopt_pool(models, task, out_of_fold=stored["train"]),
        "this task's validation rows": lambda: sp.create_study(
            {"train": stored["train"]}, task, size=2
        ).optimize(),
        "not stored": lambda: sp.create_study(stored, task, size=2, proxy="oob_gaussian/auc").optimize(),
        "call its fit": lambda: sp.adopt_pool([LogisticRegression()], task),
        "Give a classifier": lambda: sp.adopt_pool([LinearRegression().fit([[0], [1]], [0, 1])], task),
        "'years'.*task lacks": lambda: sp.adopt_pool([foreign], task),
        "use prune": lambda: sp.create_study(stored["train"], train.labels),
        "a section for each": lambda: sp.grow_pool(task, 2, member="SVC+GaussianNB", member_params={"C": 1}),
        "DecisionTreeClassifier": lambda: sp.grow_pool(task, 2, member="tree+SVC"),
        "none negative": lambda: sp.build_model(pool, task, [1, 2], weights=[1, -1]),
    }.items():
        with pytest.raises(sp.InputError, match=message):
            call()
