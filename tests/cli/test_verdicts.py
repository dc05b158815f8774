"""The answer that each command opens with, for a good, a broken and an unclear case of each kind of label."""

import html
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import shiftprune as sp
from shiftprune.evaluation.assessment import Assessment, assess
from shiftprune.model.labelled import labelled_rows
from shiftprune.operations.promote import _lead
from shiftprune.report.model_pages.verdicts.comparison import adaptation_verdict, promotion_verdict
from shiftprune.report.model_pages.verdicts.health import evaluation_verdict
from shiftprune.report.model_pages.verdicts.next_steps import NextSteps
from shiftprune.targets import Answers
from shiftprune.targets.metrics.bootstrap import Estimate
from tests.finishing.test_adaptation import KINDS, model_of, shifted
from tests.made_up import stays

STEPS = NextSteps("model", "rows.csv", name="risk", alias="champion")


def mirrored(kind, n_rows=400):
    """What made a stay long now makes it brief."""
    rows = stays(kind, n_rows, seed=4)
    return rows.assign(age=116 - rows["age"], visits=(4 - rows["visits"]).clip(0))


def blurred(kind, n_rows, share):
    """This share of the rows has the label of another."""
    rows, n_moved = stays(kind, n_rows, seed=6), int(share * n_rows)
    return rows.assign(stay=[*np.roll(rows["stay"][:n_moved], 1), *rows["stay"][n_moved:]])


def fresh(kind, n_rows=500):
    return stays(kind, n_rows, seed=5)


CASES = {
    "evaluate": {"Good": fresh, "Broken": mirrored, "Unclear": lambda kind: blurred(kind, 60, 0.1)},
    "monitor": {
        "Good": fresh,
        "Broken": lambda kind: fresh(kind).assign(age=np.nan),
        "Unclear": lambda kind: fresh(kind).eval("age = age + 15"),
    },
    "adapt": {"Better": lambda kind: shifted(kind, 200, 1), "Unclear": lambda kind: fresh(kind, 80)},
    "threshold --recall 0.8": {"Good": fresh, "Broken": mirrored, "Unclear": lambda kind: fresh(kind, 40)},
}


@pytest.fixture
def answer(cli, undrawn):
    """Run a command, and check that its page opens with the same words. No store is needed for those."""
    Path("mlflow.db").write_text("not a database")

    def run(command, model, rows, name="rows.csv"):
        model.save("model")
        rows.to_csv(name, index=False)
        said = cli(*command.split(), "--out", "out", "--", "model", name).out.partition("\n\n")[0]
        page = html.unescape(Path("out/report.html").read_text("utf-8")).partition("</section>")[0]
        headline, *lines = said.splitlines()
        assert f">{headline}</p>" in page and all(line[18:].strip() in page for line in lines)
        return said

    return run


@pytest.mark.parametrize(
    ("command", "word", "kind"),
    [
        (command, word, kind)
        for command, cases in CASES.items()
        for word in cases
        for kind in (KINDS[:1] if "threshold" in command else KINDS)
    ],
)
def test_each_command_opens_with_its_verdict(answer, command, word, kind):
    said = answer(command, model_of(kind), CASES[command][word](kind))
    assert said.startswith(f"{word}. ") and "  shiftprune " in said
    assert "AUC" not in said and "log" not in said and "nan" not in said


@pytest.mark.parametrize(
    ("kind", "direction"),
    [
        ("binary", "Higher values of age raise the chance of 'long'"),
        ("multiclass", "Higher values of age"),
        ("regression", "Higher values of age raise the prediction"),
    ],
)
def test_explain_says_which_way(answer, kind, direction):
    said = answer("explain", model_of(kind), fresh(kind))
    assert said.startswith("The model relies most on 'age', 'visits'") and direction in said
    assert "where it is renal" in said and "odds" not in said


def test_the_next_command_can_be_pasted(answer, cli):
    rows = mirrored("binary", 100).rename(columns={"stay": "it's y"})
    Path("adapted").mkdir()
    model = model_of("binary")
    rows.to_csv("-my $(rows).csv", index=False)
    model.save("model")
    said = cli("evaluate", "model", "./-my $(rows).csv", "--target", "it's y", "--out", "out").out
    (line,) = (line for line in said.splitlines() if line.lstrip().startswith("shiftprune"))
    assert cli(*shlex.split(line)[1:]).out.startswith("Better.") and Path("adapted-2/model").is_dir()


def test_adapting_is_not_praised_while_it_finds_fewer(answer):
    rows = blurred("binary", 1200, 0.4)
    rare = rows[(rows["stay"] == "brief") | (rows.index % 7 == 0)]
    said = answer("adapt", model_of("binary"), rare)
    assert re.match(
        r"Unclear. Adapting makes .* more accurate.* finds only \d of .* original finds \d\d\.", said
    )
    assert "shiftprune threshold out/model OTHER_ROWS.csv --recall 0." in said


def test_monitor_agrees_with_explain_and_knows_the_rows_that_were_adapted_to(answer):
    model, rows = model_of("binary"), fresh("binary").eval("pulse = pulse + 30")
    assert answer("monitor", model, rows).startswith("Good. The model hardly uses what has drifted: 'pulse'")
    sizes = model.explain(rows).drop(columns="(base)").abs().mean()
    importance = pd.read_csv("out/drift.csv", index_col="column")["importance"]
    assert importance.to_dict() == pytest.approx((sizes / sizes.sum()).to_dict())
    rows = shifted("binary", 200, 1)
    said = answer("monitor", sp.adapt(model, rows), rows)
    assert said.startswith("Good. No column") and "the rows that it was adapted to" in said


def judged(kind, rows, change=lambda expected: expected, model=None, is_seen=False):
    model = model or model_of(kind)
    rows = labelled_rows(model, rows)
    answers = model._answers(rows.frame, model.scores(rows.frame))
    expected = change(answers.expected)
    if kind == "regression":
        answers = Answers(expected, ends=answers.ends + expected - answers.expected, level=answers.level)
    else:
        answers = Answers(expected, model.target.decisions(expected))
    assessment = Assessment(model.target, rows, {"model": answers})
    return evaluation_verdict(assessment, model._history, STEPS, is_seen).headline


def test_each_fault_is_named():
    rows = fresh("binary", 1200)
    rare = rows[(rows["stay"] == "brief") | (rows.index % 30 == 0)]
    assert judged("binary", rare).startswith("Broken. Its probabilities of 'long' are far too high")
    assert judged("binary", blurred("binary", 800, 0.5)).startswith(
        "Broken. The model is clearly worse than at"
    )
    assert judged("binary", rows, is_seen=True).startswith("Unclear. The model has seen")
    assert judged("binary", rows.head(12)).startswith("Unclear. These 12 rows hold too few")
    assert judged("binary", rows[rows["stay"] == "long"]).startswith("Unclear. All 600 rows have the same")
    timid = judged(
        "multiclass", fresh("multiclass"), lambda p: p * np.where(p.max(0) == p.max(0).min(), 0.05, 1)
    )
    assert "finds only" in timid and "rows that are 'usual'" in timid
    high = judged("regression", fresh("regression"), lambda expected: expected + 2)
    assert high.startswith("Broken.") and "too high on average" in high and "ranges are too narrow" in high


def test_less_varied_labels_do_not_break_a_model_whose_errors_are_the_same():
    rows = fresh("regression", 3000).query("52 < age < 62 and 0 < visits < 4")
    assert sp.evaluate(model_of("regression"), rows)["r2"][0] < 0.65
    assert judged("regression", rows).startswith("Good.")


def test_a_threshold_that_has_left_its_goal_is_broken():
    model, rows = model_of("binary"), fresh("binary")
    model = model.with_threshold(sp.choose_threshold(model, stays("binary", 300, seed=8), recall=0.8))
    assert judged("binary", rows, model=model).startswith("Good.")
    assert "misses the goal of finding 80%" in judged("binary", rows, lambda p: p**12, model)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.filterwarnings("ignore:The 90% interval holds only")
def test_a_new_model_against_an_old_one(kind):
    def verdict(new, old, table):
        assessment = assess("new", new, table, rows := labelled_rows(new, table), {"old": old})
        lead = _lead(assessment.table.iloc[1].to_dict(), len(rows))
        return promotion_verdict(assessment, "version 1", lead, STEPS).headline

    old, table = model_of(kind), shifted(kind, 300, 2)
    new = sp.adapt(old, shifted(kind, 200, 1))
    assert verdict(new, old, table).startswith("Better. The new model is clearly better than version 1")
    assert verdict(old, new, table).startswith("Worse. The new model is clearly worse, so version 1 stays")
    assert verdict(old, old, table).startswith("Unclear.")
    harmed = assess("after", old, table, labelled_rows(old, table), {"before": new})
    said = adaptation_verdict(harmed, Estimate(0.3, 0.2, 0.4), (new, old), STEPS, is_seen=False).headline
    assert said.startswith("Worse. Adapting makes") and "Keep the original" in said
    if kind == "binary":
        assert "But it finds only" in verdict(new.with_threshold(0.97), old, table)
