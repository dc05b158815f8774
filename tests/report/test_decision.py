from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from shiftprune.evaluation import WeakSpot, paired_difference
from shiftprune.report import Decision, Findings, verdict_on
from shiftprune.report.experiment_page.context_sections import search_section
from shiftprune.report.experiment_page.decision_section import decision_section
from shiftprune.report.parts.blocks import Commands, Facts, Picture, Table, verdict_in_words
from shiftprune.report.results.comparison import Comparison
from tests.report.made_up_findings import results

SPOT = WeakSpot("ward", "renal", 0.2, {"auc": 0.61, "calibration_error": 0.2})


def test_a_grid_opens_with_the_run_that_was_chosen():
    runs = results(seeds=(0, 1), sizes=("100", "25"), shares=((0.3, 0.3), (0.7, 0.5)))
    chosen = runs.query("method == 'pruned' and seed == 1 and size == 25 and max_row_share == 0.7").iloc[-1]
    decision = Decision(chosen["run_id"], "the default", "", "model", ["shiftprune register"], [SPOT])
    findings = Findings(results=runs, decisions=[decision], shifted_rows={"insurance": "region = south"})
    comparison = Comparison(runs, [decision.run_id])
    facts, picture, commands = decision_section(findings, [comparison])
    assert (type(facts), type(picture), type(commands)) == (Facts, Picture, Commands)
    said = dict(facts.facts)
    assert "region = south" in said["Shift"] and "ward is renal" in said["Weakest"]
    verdict = verdict_on(findings)
    assert f"Use the pruned, size 25, {chosen['pool']}, seed 1 model " in verdict.claim
    assert f"AUC {chosen['auc']:.3f}" in verdict.findings["Result"]
    best = runs.query("method == 'xgboost' and seed == 1 and split == 'ood_test'").iloc[0]
    gap, against = (
        paired_difference(chosen["evaluation"], best["evaluation"]).value,
        verdict.findings["Baselines"],
    )
    assert f"the best baseline, xgboost (AUC {best['auc']:.3f}" in against
    assert f"{abs(gap):.3f}" in against and "over 2 seeds" in against
    assert (comparison.size, comparison.pool) == ("25", chosen["pool"])


def test_several_datasets_get_a_line_each_and_no_command_without_a_model():
    runs = results("ab")
    table, *_ = decision_section(Findings(results=runs), [Comparison(runs)])
    assert isinstance(table, Table) and [row[0] for row in table.rows] == ["a", "b"]
    verdict = verdict_on(Findings(results=runs))
    assert [line[:3] for line in verdict.findings["Models"].splitlines()] == [
        "a: ",
        "b: ",
    ] and not verdict.steps
    assert "none to deploy" in verdict_on(Findings(results=results())).claim


@pytest.mark.parametrize(
    ("seeds", "words"),
    [((0.01, 0.04), "ahead"), ((-0.1, 0.15), "ahead on these rows, but not clearly over seeds")],
)
def test_a_lead_that_only_the_seeds_put_in_doubt_says_so(seeds, words):
    names = ("difference_low", "difference_high", "difference_seeds_low", "difference_seeds_high")
    assert verdict_in_words(dict(zip(names, (0.02, 0.03, *seeds), strict=True))) == words


def test_search_panels_say_what_differs_and_a_front_marks_the_ensemble_kept():
    runs = results(methods=["pruned"], sizes=("10", "25"), splits=["ood_test"])
    curve = pd.DataFrame({"oob/brier": [0.3, 0.2, 0.1], "n_nodes": [1, 5, 9]})
    findings = Findings(results=runs, fitness=dict.fromkeys(runs["run_id"], curve[["oob/brier"]]))
    (curves,) = search_section(findings, Comparison(runs))
    titles = [panel.get_title() for panel in curves.png.figure.axes]
    assert titles == ["seed 0, pruned, size 10", "seed 0, pruned, size 25"]

    fronts = dict.fromkeys(runs["run_id"], curve.assign(kept=[False, True, False]))
    (front,) = search_section(replace(findings, fronts=fronts), Comparison(runs))
    np.testing.assert_array_equal(front.png.figure.axes[0].lines[-1].get_xydata(), [[5, 0.2]])
