"""Members made elsewhere: their names, and their probabilities of rare events."""

import numpy as np
import optuna
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

import shiftprune as sp
from shiftprune.proxies import PoolViews

pytestmark = pytest.mark.filterwarnings("ignore::shiftprune.ShiftPruneWarning")


def made_up(n_rows, intercept):
    """Rows, labels, and probabilities: noisy ones that are too high, and the true ones."""
    random = np.random.default_rng(3)
    x = random.normal(size=n_rows)
    rows = pd.DataFrame({"blood pressure": x, "noisy": x + random.normal(size=n_rows)})
    stored = pd.DataFrame({"rough": expit(intercept + 1 + rows["noisy"]), "true": expit(intercept + x)})
    return rows, (random.random(n_rows) < stored["true"].to_numpy()).astype(int), stored


def best(pool, task, proxy, **options):
    study = sp.create_study(pool, task, size=1, proxy=proxy, **options)
    study.optimize(1)
    return study


def test_lightgbm_members_are_given_columns_with_spaces_in_their_names():
    rows, labels, _ = made_up(600, 0)
    members = [
        LGBMClassifier(n_estimators=5, verbose=-1, n_jobs=1).fit(rows[columns][:300], labels[:300])
        for columns in (["noisy", "blood pressure"], ["blood pressure"])
    ]
    model = sp.prune(members, rows[300:], labels[300:], size=2, n_generations=1)
    assert list(model.feature_names_in_) == ["noisy", "blood pressure"]
    assert (model.predict(rows) == labels).mean() > 0.6
    pool = sp.adopt_pool(members, sp.Task.from_splits({"train": (rows, labels)}))
    own = members[1].predict_proba(rows[["blood pressure"]])[:, 1]
    np.testing.assert_allclose(pool.predict(rows)[1] / 255, own, atol=0.002)


def test_frames_of_predictions_are_matched_by_name():
    rows, labels, stored = made_up(600, 0)
    task = sp.Task.from_splits({"train": (rows, labels), "validation": (rows, labels)})
    swapped = stored[["true", "rough"]]
    study = best({"train": stored, "validation": swapped}, task, "validation/brier")
    assert study.best_ensemble.tolist() == [1] and study.best_weights().to_dict() == {"true": 1}
    views = PoolViews.from_predictions(stored, labels, swapped, labels)
    assert (views.view("validation").predictions == views.view("ood_validation").predictions).all()

    by_position = sp.adopt_pool({"train": stored.to_numpy(), "validation": stored.to_numpy()}, task).digest
    for names in (["a", "b"], ["a", "a"]):
        other = stored.set_axis(names, axis=1)
        assert sp.adopt_pool({"train": other, "validation": stored}, task).digest == by_position
    with pytest.raises(sp.InputError, match="'rough', 'new'"):
        sp.adopt_pool({"train": stored, "validation": swapped.set_axis(["true", "new"], axis=1)}, task)


@pytest.fixture(scope="module")
def rare():
    rows, labels, stored = made_up(40_000, -7.2)
    return rows, labels, stored, sp.Task.from_splits({"train": (rows, labels), "validation": (rows, labels)})


@pytest.mark.parametrize("metric", ["auc", "log_loss"])
def test_the_true_probabilities_of_a_rare_event_win(rare, metric):
    _, labels, stored, task = rare
    assert best({"validation": stored}, task, f"validation/{metric}").best_ensemble == [1]
    for given, outcomes in ((stored, labels), (1 - stored, 1 - labels)):
        assert sp.prune(given, outcomes, size=1, proxy=f"validation/{metric}", n_generations=1) == [1]


def test_fitted_members_keep_their_small_probabilities(rare):
    rows, labels, _, task = rare
    members = [LogisticRegression().fit(rows[[name]], labels) for name in ("noisy", "blood pressure")]
    forest = RandomForestClassifier(2, max_depth=3, min_samples_leaf=4000, random_state=0).fit(rows, labels)
    assert len(np.unique(sp.adopt_pool(members, task).predict(rows)[1])) > 40
    for ensemble in (members, forest):
        model = sp.prune(ensemble, rows, labels, size=1, proxy="validation/auc", n_generations=1)
        assert model._calibration.scale == "log_odds"
        assert model.predict_proba(rows)[:, 1].mean() == pytest.approx(labels.mean(), rel=0.1)


def test_sure_members_of_a_common_event_are_averaged_as_before():
    rows, labels, _ = made_up(600, 0)
    sure = {"train": np.where(labels, 0.999, 0.001)[:, None]}
    assert sp.adopt_pool(sure, sp.Task.from_splits({"train": (rows, labels)})).scale == "probability"


def test_a_study_that_began_with_flattened_probabilities_goes_on_so(rare, monkeypatch):
    *_, stored, task = rare
    given, kept = {"validation": stored}, {"storage": optuna.storages.InMemoryStorage(), "study_name": "old"}
    with monkeypatch.context() as earlier:
        earlier.setattr("shiftprune.pool.foreign.rare_events._RARE", 0)
        begun = best(given, task, "validation/auc", **kept)
    opened = sp.load_study(given, task, **kept)
    opened.optimize(1)
    assert opened.best_value == begun.best_value != best(given, task, "validation/auc").best_value
