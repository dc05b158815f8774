import sys
from pathlib import Path

import pytest

import shiftprune as sp
from tests.made_up import patients

ATTACK = "<img src=x onerror=alert(1)>"
CELL = f"""
import shiftprune as sp
from tests.blank_pictures import blank_pictures
from tests.made_up import patients

rows = patients(600).rename(columns={{"age": {ATTACK!r}}})
with blank_pictures():
    small = dict(pool_size=30, size=4, generations=1, distill=False, baselines=[])
    result = sp.run(rows, target="readmitted", name={ATTACK!r}, **small)
display(result, result.model)
"""


def test_a_real_kernel_shows_the_page_in_a_frame_and_the_model(folder, monkeypatch):
    pytest.importorskip("ipykernel")
    nbclient, v4 = pytest.importorskip("nbclient"), pytest.importorskip("nbformat").v4
    monkeypatch.setenv("IPYTHONDIR", str(folder))
    paths = [str(Path(__file__).parents[2]), *sys.path]
    notebook = v4.new_notebook(cells=[v4.new_code_cell(f"import sys; sys.path[:0] = {paths!r}{CELL}")])
    nbclient.execute(notebook, kernel_name="python3")
    progress, result, model = (each.data for each in notebook.cells[0].outputs if "data" in each)
    assert not any(progress.values()), "the line of progress is cleared"
    assert "Use the pruned model" in result["text/plain"] and "<iframe" in result["text/html"]
    assert "A model of 4 trees" in model["text/html"] and "&lt;img src=x" in model["text/html"]
    assert not any(tag in each["text/html"] for each in (result, model) for tag in ("<img", "<style"))


def test_rules_and_estimators_show_their_model_as_text():
    rows = patients(500).rename(columns={"age": ATTACK})
    estimator = sp.ShiftPruneClassifier(n_trees=30, size=4, n_generations=1, rules=3, teacher={"pruned": 1})
    assert "A model of" not in estimator._repr_mimebundle_()["text/html"]
    shown = estimator.fit(rows.drop(columns="readmitted"), rows["readmitted"])._repr_mimebundle_()[
        "text/html"
    ]
    assert f"A model of {len(estimator.model_.rules())} rules" in shown and ">share</th>" in shown
    assert "&lt;img src=x" in shown and ATTACK not in shown


def test_a_study_shows_itself_before_and_after_its_search(pool, task):
    study = sp.create_study(
        pool, task, proxy=["oob/brier", "n_nodes"], size=4, population=10, study_name=ATTACK
    )
    assert "no result yet" in study._repr_html_()
    study.optimize(1)
    shown = study._repr_html_()
    assert f"{study.best_value:,.6g}" in shown and ">n_nodes</th>" in shown and ATTACK not in shown
    assert repr(study) == "<Study on oob/brier and n_nodes, at generation 1>"
