import numpy as np
import pandas as pd

from shiftprune.evaluation import evaluate
from shiftprune.report import Decision, cautions
from tests.report.made_up_findings import results

VALIDATION = {"splits": ["validation"]}


def run_of(method, labels, probabilities):
    evaluation = evaluate(labels, probabilities)
    return results(methods=[method], **VALIDATION, evaluation=evaluation, **evaluation.metrics)


def test_a_model_that_keeps_up_needs_no_warning():
    assert cautions(results(seeds=(0, 1))) == []


def test_a_model_far_behind_is_named_once_with_the_best_baseline():
    poor = results(seeds=(0, 1), methods=["random"], **VALIDATION, method="pruned")
    (warning,) = cautions(pd.concat([poor, results(seeds=(0, 1), methods=["full_pool", "xgboost"])]))
    assert "the pruned model" in warning and "far behind xgboost on validation" in warning


def test_a_baseline_that_was_selected_on_validation_raises_no_alarm():
    poor = results(methods=["random"], **VALIDATION, method="pruned")
    flattered = results(methods=["refined"], **VALIDATION, method="validation_auc", proxy="validation/auc")
    assert cautions(pd.concat([poor, flattered])) == []


def test_a_constant_model_is_named_without_any_baseline():
    (warning,) = cautions(run_of("pruned", np.arange(6) % 2, np.full(6, 0.4)))
    assert "is constant" in warning


def test_a_blurred_rare_class_is_noticed_though_auc_hardly_moves():
    x = np.linspace(0, 1, 4000)
    blurred, sharp = run_of("pruned", x > 0.996, 0.5 * (x > 0.98)), run_of("xgboost", x > 0.996, x)
    (warning,) = cautions(pd.concat([blurred, sharp]))
    assert "average precision 0.200 against 1.000" in warning


def test_an_adapted_model_is_judged_by_its_start_and_rules_by_themselves():
    poor, best = results(methods=["random"], **VALIDATION, method="distilled"), results(methods=["xgboost"])
    adapted, rules = (results(methods=["xgboost"], method=name, run_id=name) for name in ("adapted", "rules"))
    (warning,) = cautions(pd.concat([poor, adapted, best]), [Decision("adapted", "")])
    assert "the distilled model, before it was adapted, is far behind" in warning
    assert cautions(pd.concat([poor, rules, best])) == []


def test_only_the_shipped_model_is_judged():
    poor = results(methods=["random"], **VALIDATION, method="pruned")
    every = pd.concat(
        [poor, results(methods=["xgboost"], method="distilled", run_id="d"), results(methods=["xgboost"])]
    )
    assert cautions(every) == cautions(every, [Decision("d", "")]) == []
    assert "the pruned model" in cautions(every, [Decision(poor["run_id"].iloc[0], "")])[0]
