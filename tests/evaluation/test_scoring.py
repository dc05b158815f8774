import json
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn import metrics

import shiftprune as sp
from shiftprune.evaluation import EVALUATED_SPLITS, METRICS, RECALLS, Evaluation, evaluate, evaluate_splits
from tests.made_up import stays
from tests.made_up_models import model_of


@pytest.mark.parametrize("decimals", [1, 8])
def test_metrics_match_scikit_learn(decimals):
    random = np.random.default_rng(0)
    probabilities = np.round(random.uniform(0.06, 0.94, 800), decimals)
    labels = random.random(800) < probabilities
    found = evaluate(labels, probabilities).metrics
    assert tuple(found) == METRICS
    assert found["auc_low"] < found["auc"] < found["auc_high"]
    assert found["average_precision"] == pytest.approx(metrics.average_precision_score(labels, probabilities))
    assert found["accuracy"] == pytest.approx(metrics.accuracy_score(labels, probabilities > 0.5))
    assert found["brier"] == pytest.approx(metrics.brier_score_loss(labels, probabilities))
    assert found["log_loss"] == pytest.approx(metrics.log_loss(labels, probabilities))


def test_the_weighted_precision_curve_matches_scikit_learn():
    random = np.random.default_rng(0)
    probabilities, weights = random.random(300).round(2), random.integers(3, size=300) / 2
    labels = random.random(300) < probabilities
    found = evaluate(labels, probabilities, weights).metrics["average_precision"]
    assert found == pytest.approx(
        metrics.average_precision_score(labels, probabilities, sample_weight=weights)
    )


def test_a_worked_example():
    evaluation = evaluate([1, 0, 1, 1, 1, 0], [0.95, 0.92, 0.75, 0.65, 0.55, 0.15])
    # Recall rises by a quarter at the precisions 1, 2/3, 3/4 and 4/5.
    assert evaluation.metrics["auprc_at_recall_20"] == 1
    assert evaluation.metrics["auprc_at_recall_40"] == pytest.approx((0.25 + 0.15 * 2 / 3) / 0.4)
    assert evaluation.precisions[np.isin(RECALLS, [0.25, 0.3, 1])] == pytest.approx([1, 2 / 3, 4 / 5])
    assert evaluation.metrics["calibration_error"] == pytest.approx((0.87 + 0.25 + 0.35 + 0.45 + 0.15) / 6)


def test_certain_mistakes_cost_a_finite_amount():
    found = evaluate([0, 1], [1.0, 0.0]).metrics
    assert np.isfinite([value for name, value in found.items() if name != "predict_seconds"]).all()
    assert (found["auc"], found["brier"], found["calibration_error"]) == (0, 1, 1)


@pytest.mark.parametrize("labels", [[0, 1, 1], [1, 1, 1]])
def test_round_trip_through_strict_json(labels):
    evaluation = evaluate(labels, [0.2, 0.4, 0.9])
    restored = Evaluation.from_dict(json.loads(json.dumps(evaluation.to_dict(), allow_nan=False)))
    np.testing.assert_equal(vars(restored), vars(evaluation))
    assert np.isnan(restored.metrics["auc"]) == (0 not in labels)


def test_every_split_but_train_is_scored(task):
    def by_age(frame):
        return frame["age"].to_numpy() / 150

    def answers(frame, scores):
        return task.outcome.answers(scores)

    predictor = SimpleNamespace(_scores=by_age, _stored_scores=None, _answers=answers, target=task.outcome)
    evaluations = evaluate_splits(predictor, task)
    assert tuple(evaluations) == EVALUATED_SPLITS
    for name, evaluation in evaluations.items():
        split = task.splits[name]
        assert evaluation.metrics["auc"] == pytest.approx(
            metrics.roc_auc_score(split.labels, split.frame["age"])
        )
        assert evaluation.metrics["n_rows"] == len(split)


def test_a_tasks_groups_are_resampled_whole():
    copies = stays("binary", 400).assign(patient=range(400)).sample(frac=9, replace=True, random_state=0)
    widths = []
    for option in ("drop", "group"):
        task = sp.Task.from_frame(copies, target="stay", domain="hospital", ood="east", **{option: "patient"})
        metrics = evaluate_splits(model_of("binary"), task)["ood_test"].metrics
        widths.append(metrics["auc_high"] - metrics["auc_low"])
    assert widths[1] > 2 * widths[0]
