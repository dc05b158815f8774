"""The verdict on a run, for a good model, a broken one and an unclear one of each kind of label."""

import html
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import shiftprune as sp
from shiftprune.evaluation import evaluate
from shiftprune.report import WARNED, Decision, Findings, Folds, results_table, verdict_on, write_report
from shiftprune.report.experiment_page.screening_section import screening_verdict
from shiftprune.targets import Answers
from shiftprune.targets.metrics.numbers import evaluate_numbers
from tests.report.made_up_findings import results

KINDS = ("binary", "multiclass", "regression")
REGISTER = "shiftprune register ours --name risk"
DECISION = Decision("ours", "the default", folder="model", commands=[REGISTER])
TEMPLATE = results(methods=["pruned"], splits=["ood_test"])[["dataset", "seed", "size", "sees", "file_bytes"]]


def evaluation(kind, skill, n_rows, seed=0):
    """Of a model that knows this share of the signal. Numbers are predicted 0.1 too high."""
    signal, noise, guess = np.random.default_rng(seed).normal(size=(3, n_rows, 3))
    truth, known = signal + noise / 2, skill * signal + guess / 10
    if kind == "regression":
        expected = known[:, 0] - known[:, 0].mean() + truth[:, 0].mean() + 0.1
        return evaluate_numbers(truth[:, 0], Answers(expected, ends=expected + np.c_[[-1, 1]], level=0.8))
    odds = np.exp(known)
    if kind == "binary":
        return evaluate(truth[:, 0] > 0, odds[:, 0] / (1 + odds[:, 0]))
    return evaluate(truth.argmax(axis=1), odds / odds.sum(axis=1, keepdims=True))


def table(**evaluations):
    """Keywords are a method, `ours` for distilled, and any split but ood_test after `__`."""
    blank = dict.fromkeys(("proxy", "asked_size", "pool", "screened", "search", "setting", "shift"), "")
    rows = []
    for key, found in evaluations.items():
        name, _, split = key.partition("__")
        own = {"run_id": name, "method": name.replace("ours", "distilled"), "split": split or "ood_test"}
        own["proxy"] = "oob/auc" * (name == "ours")
        rows.append({**TEMPLATE.iloc[0], **blank, **own, **found.metrics, "seconds": 1, "evaluation": found})
    return results_table(rows)


def verdict_of(**evaluations):
    return verdict_on(Findings(results=table(**evaluations), decisions=[DECISION]))


@pytest.mark.parametrize("kind", KINDS)
def test_a_good_model_is_to_be_used_and_a_lead_needs_its_interval(kind):
    ours = evaluation(kind, 1, 1000)
    verdict = verdict_of(ours=ours, xgboost=evaluation(kind, 0.1, 1000))
    assert verdict.headline.startswith("Good. Use the distilled model (100 trees")
    assert verdict.claim.endswith("It is better than chance, and ahead of the best baseline.")
    assert [step.command for step in verdict.steps] == [REGISTER]
    assert f"{ours.metrics[ours.headline]:.0%}" in verdict.findings["Result"]
    assert bool(verdict.findings["Errors"]) == (kind == "regression")
    assert "not clearly different from the best" in verdict_of(ours=ours, xgboost=ours).claim


@pytest.mark.parametrize("kind", KINDS)
def test_a_model_of_noise_is_broken_whatever_its_baselines_do(kind):
    verdict = verdict_of(ours=evaluation(kind, 0, 1000), xgboost=evaluation(kind, -1, 1000))
    assert verdict.headline.startswith("Broken. Do not use") and verdict.claim.endswith(
        "no better than chance."
    )
    assert "Check that the label" in verdict.steps[0].advice and not verdict.steps[0].command


@pytest.mark.parametrize(("kind", "skill"), [("binary", 0.05), ("multiclass", 0.03), ("regression", 0.1)])
def test_few_rows_leave_it_unclear(kind, skill):
    ours = evaluation(kind, skill, 16, seed=2)
    assert ours.metrics[ours.headline] > (0 if kind == "regression" else 0.5), "its estimate alone would pass"
    verdict = verdict_of(ours=ours)
    assert verdict.word == "Unclear" and "not clearly better than chance" in verdict.claim


def test_a_model_that_only_the_shift_breaks_is_sent_to_adapt():
    verdict = verdict_of(ours=evaluation("binary", -1, 500), ours__id_test=evaluation("binary", 1, 500))
    assert "worse than chance" in verdict.claim and "--adapt" in verdict.steps[0].advice


def test_the_same_standing_is_said_once():
    skills = {"ours": 1, "linear": 0.2, "xgboost": 0.05}
    ahead = verdict_of(**{name: evaluation("binary", skill, 1000) for name, skill in skills.items()})
    assert ahead.claim.endswith("It is better than chance, and ahead of the best baseline.")
    assert "ahead of the best booster, xgboost" in ahead.findings["Baselines"]


def test_a_weak_model_or_one_that_is_behind_is_not_called_good():
    weak = verdict_of(ours=evaluation("binary", 0.02, 5000))
    assert weak.word == "" and "a little better than chance" in weak.claim
    skills = {"ours": 0.2, "linear": 1, "xgboost": 0.05}
    behind = verdict_of(**{name: evaluation("binary", skill, 1000) for name, skill in skills.items()})
    assert behind.word == "" and behind.claim.endswith("ahead of xgboost, and behind the best baseline.")
    assert "behind the best baseline, linear" in behind.findings["Baselines"]
    assert "ahead of the best booster, xgboost" in behind.findings["Baselines"]


def test_a_number_has_its_bias_and_coverage():
    ours = evaluation("regression", 1, 500)
    expected = f"predicts 0.1 too high (its bias). Its 80% interval holds {ours.metrics['coverage']:.0%} of"
    assert expected in verdict_of(ours=ours).findings["Errors"]


@pytest.mark.parametrize(
    ("rivals", "relation"), [((0.1, 0.1, 0.1), "ahead of"), ((0.01, 1, 1), "not clearly")]
)
def test_a_backtest_is_judged_across_its_folds(rivals, relation):
    folds = [
        table(ours=evaluation("binary", 1, 600, at), xgboost=evaluation("binary", skill, 600, at))
        for at, skill in enumerate(rivals)
    ]
    every = pd.concat([each.assign(fold=str(2001 + at)) for at, each in enumerate(folds)], ignore_index=True)
    findings = Findings(results=folds[0], decisions=[DECISION])
    assert "ahead of" in verdict_on(findings).claim
    verdict = verdict_on(replace(findings, backtests={"insurance": Folds("year", "year", every)}))
    mean = every.loc[every["method"] == "distilled", "auc"].mean()
    assert relation in verdict.claim and f"AUC {mean:.3f}" in verdict.findings["Result"]
    assert "over 3 years" in verdict.findings["Result"]


def test_the_page_opens_with_it_and_only_the_one_beside_the_model_names_its_folder(tmp_path, undrawn):
    notes = {"visits": ["Read as numbers: 'age'.", f"{WARNED}'<b>' gives the label away."]}
    runs = table(ours=evaluation("binary", 1, 300)).assign(dataset="visits")
    findings = Findings(results=runs, decisions=[DECISION], notes=notes)
    verdict = verdict_on(findings)
    assert verdict.word == "" and verdict.findings["Warning"] == "visits: '<b>' gives the label away."
    beside = write_report(findings, tmp_path, unattached=tmp_path / "alone.html")[-1].read_text("utf-8")
    alone = (tmp_path / "alone.html").read_text("utf-8")
    assert verdict.headline in html.unescape(alone.split("<h2>")[1]) and "<b>" not in alone
    assert "model/" in beside and "model/" not in alone and "paper" not in beside


@pytest.mark.parametrize(
    ("choosing", "held_out", "opening"),
    [(2, 2, "Good. Use the proxy"), (2, -2, "Unclear. Keep the default"), (-2, -2, "no better than chance")],
)
def test_a_screening_needs_both_halves(pool, task, choosing, held_out, opening):
    screening = sp.screen(pool, task, n_ensembles=60, size=10, proxies=["oob/brier"])
    columns = ["choosing_score", "spearman", "above_chance"]
    screening.proxies[columns] = [choosing, held_out, min(choosing, held_out) > 0]
    assert opening in screening_verdict({"patients": screening}, screening, "").headline
