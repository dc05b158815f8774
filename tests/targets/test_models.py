"""Several classes, numbers and weights, from the pool to a stored model and its scores."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.base import is_classifier, is_regressor

import shiftprune as sp
from shiftprune.evaluation import evaluate_splits
from shiftprune.learners import LIBRARIES, fit_learner, load_learner
from shiftprune.targets import Answers
from shiftprune.targets.metrics.bootstrap import resampling_plan
from shiftprune.targets.metrics.classes import evaluate
from shiftprune.targets.metrics.numbers import evaluate_numbers
from tests.made_up import stays

QUICK = {"n_trees": 60, "size": 12, "n_generations": 1, "search_params": {"population": 4}}
FLOOR = {"auc": 0.88, "r2": 0.65}


def headline(predictor, task, split="validation"):
    rows = task.splits[split]
    return task.outcome.headline_value(rows.labels, predictor.scores(rows.frame))


@pytest.mark.parametrize("finish", [{}, {"weighted": True}, {"refine": True}, {"distill": True}], ids=str)
def test_each_finish_learns_and_is_stored_whole(pool, task, finish, tmp_path):
    study = sp.create_study(pool, task, size=12)
    study.optimize(1)
    model, rows = study.best_model(**finish), task.splits["id_test"].frame
    assert model.size == 12 and headline(model, task) > FLOOR[task.outcome.headline]
    model.save(tmp_path)
    table = model.predict_table(rows)
    for copy in (sp.load_model(tmp_path), pickle.loads(pickle.dumps(model))):
        pd.testing.assert_frame_equal(copy.predict_table(rows), table)
    pd.testing.assert_frame_equal(model.predict_table(rows.head(0)).head(0), table.head(0), check_dtype=False)
    if task.classes:
        assert list(table) == ["prediction", "probability", *(f"probability_{each}" for each in task.classes)]
        np.testing.assert_allclose(table.iloc[:, 2:].sum(axis=1), 1)
        assert is_classifier(model)
    else:
        assert list(table) == ["prediction", "low", "high"] and is_regressor(model)
        covered = evaluate_splits(model, task)["validation"].metrics["coverage"]
        assert 0.9 <= covered < 0.93


def test_a_stored_pool_predicts_alike_and_hides_its_own_rows(pool, task, tmp_path):
    pool.save(tmp_path)
    train = task.splits["train"].frame
    predictions = pool.predict(train)
    assert predictions.shape == (*task.outcome.shape, 60, len(train))
    np.testing.assert_array_equal(sp.load_pool(tmp_path).predict(train), predictions)
    hidden, row = pool.predict_out_of_bag(train, np.arange(len(train))), pool.in_bag(0)[0]
    others = [member for member in range(60) if row not in pool.in_bag(member)]
    np.testing.assert_allclose(hidden[..., 0, row], predictions[..., others, row].mean(axis=-1), atol=0.51)


@pytest.mark.parametrize("name", LIBRARIES)
def test_each_library_learns_and_is_stored(task, name, tmp_path):
    quick = {"random_forest": {"max_leaf_nodes": 16}}.get(name, {"learning_rate": 0.4})
    learner, rows = fit_learner(name, task, parameters=quick), task.splits["id_test"].frame
    assert headline(learner, task) > FLOOR[task.outcome.headline]
    learner.save(tmp_path)
    pd.testing.assert_frame_equal(load_learner(tmp_path).predict_table(rows), learner.predict_table(rows))


def test_a_pool_of_foreign_members(task, tmp_path):
    member = "GaussianNB" if task.classes else "Ridge"
    study = sp.create_study(sp.grow_pool(task, 20, member=member, cache=False), task, size=5)
    study.optimize(1)
    study.best_model().save(tmp_path)
    assert headline(sp.load_model(tmp_path), task) > FLOOR[task.outcome.headline]


@pytest.mark.filterwarnings("ignore::shiftprune.ShiftPruneWarning")
def test_one_wild_label_does_not_flatten_the_members():
    rows = stays("regression")
    days = rows.pop("stay")
    wild = days.mask(days.index == 5, 1e6)
    regressor = sp.ShiftPruneRegressor(**QUICK, distill=False).fit(rows[:1000], wild[:1000])
    assert regressor.score(rows[1000:], days[1000:]) > 0.65


@pytest.mark.parametrize("kind", ["binary", "multiclass", "regression"])
@pytest.mark.parametrize("distill", [False, True])
def test_rows_count_by_their_weight(kind, distill):
    """Two thirds of the rows have shuffled labels, and next to no weight."""
    rows = stays(kind, 2100)
    labels = rows.pop("stay").to_numpy()
    is_true = np.arange(1800) % 3 == 0
    noisy = np.where(is_true, labels[:1800], np.random.default_rng(0).permutation(labels[:1800]))
    estimator = (sp.ShiftPruneRegressor if kind == "regression" else sp.ShiftPruneClassifier)(
        **QUICK, distill=distill
    )
    scorer = metrics.get_scorer("neg_mean_squared_error" if kind == "regression" else "neg_log_loss")
    plain, weighted = (
        -scorer(estimator.fit(rows[:1800], noisy, weights), rows[1800:], labels[1800:])
        for weights in (None, np.where(is_true, 1, 1e-3))
    )
    assert weighted < 0.8 * plain


def test_class_weights_and_own_validation_rows():
    rows = stays("multiclass", 900)
    labels = rows.pop("stay")
    held_out = {"X_val": rows[600:], "y_val": labels[600:]}
    plain, leaning = (
        sp.ShiftPruneClassifier(**QUICK, class_weight=each, distill=False).fit(
            rows[:600], labels[:600], **held_out
        )
        for each in (None, {"brief": 1, "long": 1, "usual": 8})
    )
    assert (leaning.predict(rows) == "usual").mean() > 0.1 + (plain.predict(rows) == "usual").mean()
    # Calibration gives each class its share of the rows that it used.
    shares = labels[600:].value_counts(normalize=True).sort_index()
    np.testing.assert_allclose(plain.predict_proba(rows[600:]).mean(axis=0), shares, atol=0.004)


def test_the_metrics_of_several_classes_and_their_resamples_match_scikit_learn():
    rng = np.random.default_rng(0)
    labels, weights = rng.integers(3, size=200), rng.exponential(size=200)
    probabilities = rng.dirichlet(np.ones(3), 200) / 2 + np.eye(3)[np.where(weights > 1, labels, 0)] / 2
    found, (draws, offsets) = evaluate(labels, probabilities, weights=weights), resampling_plan(labels)

    def auc(weights):
        return metrics.roc_auc_score(labels, probabilities, sample_weight=weights, multi_class="ovr")

    assert found.metrics["auc"] == pytest.approx(auc(weights))
    assert found.bootstrap_scores[7] == pytest.approx(auc(weights * draws[offsets + 7]))
    assert found.metrics["log_loss"] == pytest.approx(
        metrics.log_loss(labels, probabilities, sample_weight=weights)
    )
    assert found.metrics["accuracy"] == pytest.approx(
        np.average(probabilities.argmax(1) == labels, weights=weights)
    )


def test_the_metrics_of_numbers_and_their_resamples_match_scikit_learn():
    labels, errors, weights = np.random.default_rng(0).exponential(size=(3, 200))
    predictions = labels + errors - 1
    found, (draws, offsets) = (
        evaluate_numbers(labels, Answers(predictions), weights=weights),
        resampling_plan(labels),
    )
    plain = {
        "r2": metrics.r2_score,
        "rmse": metrics.root_mean_squared_error,
        "mae": metrics.mean_absolute_error,
    }
    for name, metric in plain.items():
        assert found.metrics[name] == pytest.approx(metric(labels, predictions, sample_weight=weights))
    resampled = metrics.r2_score(labels, predictions, sample_weight=weights * draws[offsets + 7])
    assert found.bootstrap_scores[7] == pytest.approx(resampled)
