"""Which kind of task a label poses, and what is refused."""

import numpy as np
import pandas as pd
import pytest

import shiftprune as sp
from tests.made_up import stays

ROWS = stays("regression", 600)


def task_of(labels, **options):
    return sp.Task.from_frame(ROWS.assign(stay=labels), target="stay", **options)


@pytest.mark.parametrize("kind", ["binary", "multiclass", "regression"])
def test_the_kind_is_inferred_and_stated(kind):
    task = sp.Task.from_frame(stays(kind, 600), target="stay")
    assert task.outcome.kind == kind
    assert any(note.startswith(f"The task is {kind}") for note in task.notes)


def test_a_rating_is_asked_about_and_then_taken_either_way():
    ratings = pd.qcut(ROWS["stay"], 5, labels=False) + 1
    with pytest.raises(sp.InputError, match=r"classes or amounts.*`task`"):
        task_of(ratings)
    assert task_of(ratings, task="multiclass").classes == (1, 2, 3, 4, 5)
    assert set(task_of(ratings, task="regression").splits["train"].labels) == {1, 2, 3, 4, 5}
    assert task_of(ratings, positive=[4, 5]).outcome.kind == "binary"


def test_numbers_typed_with_decimal_commas_give_the_same_labels():
    days = ROWS["stay"].round(2)
    typed = task_of(days.map("{:.2f}".format).str.replace(".", ","))
    np.testing.assert_allclose(typed.splits["train"].labels, task_of(days).splits["train"].labels)


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (2.5, {"task": "regression"}, "2.5"),
        (ROWS["stay"].mask(ROWS.index == 3, np.inf), {}, "infinite"),
        ([f"kind {at % 60}" for at in range(600)], {}, "limit of 50"),
        (list("abc") * 200, {"task": "regression"}, "'a'"),
        (list("abc") * 200, {"task": "binary"}, "`positive`"),
        (list("abc") * 200, {"task": "ranking"}, "multiclass"),
    ],
)
def test_bad_labels_are_refused_with_their_cause(labels, options, message):
    with pytest.raises(sp.InputError, match=message):
        task_of(labels, **options)


def test_a_class_that_only_shifted_rows_have_is_left_out_with_a_warning():
    rows = stays("multiclass", 900)
    rows.loc[rows.query("hospital == 'east'").index[:30], "stay"] = "moved"
    with pytest.warns(sp.ShiftPruneWarning, match="Left out 30 .*'moved'"):
        task = sp.Task.from_frame(rows, target="stay", domain="hospital", ood="east")
    assert task.classes == ("brief", "long", "usual")


def test_a_class_that_the_shifted_rows_lack_is_noted():
    rows = stays("multiclass").query("hospital != 'east' or stay != 'brief'")
    task = sp.Task.from_frame(rows, target="stay", domain="hospital", ood="east")
    assert any("ood_test split lacks 'brief'" in note for note in task.notes)


@pytest.mark.parametrize(("bad", "message"), [(-1, "negative in 1"), (np.nan, "missing or infinite in 1")])
def test_bad_weights_are_refused(bad, message):
    with pytest.raises(sp.InputError, match=message):
        sp.Task.from_frame(ROWS.assign(w=np.r_[bad, np.ones(599)]), target="stay", weight="w")


def test_the_unit_of_weights_is_of_no_account_and_they_are_no_feature():
    weights = np.arange(600) % 3 + 1
    first, second, equal = (
        sp.Task.from_frame(ROWS.assign(w=each), target="stay", weight="w")
        for each in (weights, 8 * weights, 2)
    )
    assert first.fingerprint() == second.fingerprint() != equal.fingerprint()
    assert equal.fingerprint() == sp.Task.from_frame(ROWS, target="stay").fingerprint()


@pytest.mark.parametrize(("name", "n_classes"), [("storms", 5), ("cps_wages", 0)])
def test_the_bundled_tasks(name, n_classes):
    task = sp.load_task(name)
    assert len(task.classes) == n_classes and len(task.splits["ood_test"]) > 5000
