from functools import cache

import numpy as np
import pandas as pd
import pytest

import shiftprune as sp
from shiftprune.finishing.building import blend
from shiftprune.finishing.grafting import graft
from shiftprune.model.linear import REACH

MEMBERS = range(15)


@cache
def rising(column):
    """Sales that rise with `column`, whose top fifth is shifted."""
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({column: rng.integers(2000, 2020, 2000), "shop": rng.choice(list("abc"), 2000)})
    rows["sales"] = 20 + (rows[column] - 2000) + 3 * (rows["shop"] == "a") + rng.normal(size=2000)
    shift = {"time": column} if column == "year" else {"ood_data": rows[rows[column] >= 2016]}
    task = sp.Task.from_frame(
        rows if column == "year" else rows[rows[column] < 2016], target="sales", **shift
    )
    return sp.grow_pool(task, 15), task


@pytest.mark.parametrize("column", ["year", "floor_area"])
def test_a_trend_goes_on_for_any_number_and_the_old_teacher_stays_flat(column):
    pool, task = rising(column)
    rows = task.splits["ood_validation"]
    new, old = (sp.build_model(pool, task, MEMBERS, distill=True, teacher=each) for each in (None, "0.2"))
    assert np.mean(rows.labels - old.predict(rows.frame)) > 2
    assert abs(np.mean(rows.labels - new.predict(rows.frame))) < 1.2


@pytest.mark.filterwarnings("ignore::shiftprune.ShiftPruneWarning")
def test_the_student_has_the_teachers_slope_up_to_its_reach_and_is_flat_beyond():
    pool, task = rising("year")
    last = task.splits["train"].times.max()
    end = last + REACH * (last - 2000)
    rows = pd.DataFrame({"year": [last + 1, end, end + 1, 1e300, np.inf], "shop": "a"})
    student, teacher = sp.build_model(pool, task, MEMBERS, distill=True), blend(pool, task, MEMBERS)
    rises = np.diff(student.scores(rows))
    assert rises[0] == pytest.approx(np.diff(teacher.scores(rows))[0], rel=0.05) and rises[0] > 0
    assert not rises[1:].any()


def test_predict_says_when_rows_lie_beyond_the_reach(recwarn):
    model = sp.build_model(*rising("year"), MEMBERS)
    model.predict(pd.DataFrame({"year": [2016, 2025], "shop": "a"}))
    assert not [each for each in recwarn if "far beyond" in str(each.message)]
    with pytest.warns(sp.ShiftPruneWarning, match="1 of 2 rows lie far beyond the training range of 'year'"):
        model.predict(pd.DataFrame({"year": [2016, 2040], "shop": "a"}))


@pytest.mark.filterwarnings("ignore:.*gives away the label")
def test_a_few_real_large_labels_are_learnt():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        {"size": np.append(rng.lognormal(0, 1, 598), [150, 400]).repeat(10), "noise": rng.normal(size=6000)}
    )
    task = sp.Task.from_frame(rows.assign(y=rows["size"] * rng.normal(1, 0.03, 6000)), target="y")
    model = sp.build_model(sp.grow_pool(task, 15), task, MEMBERS, distill=True)
    assert task.outcome.high < 100
    np.testing.assert_allclose(
        model.predict(pd.DataFrame({"size": [150, 400], "noise": 0})), [150, 400], rtol=0.2
    )


@pytest.mark.parametrize("shape", [(), (3,)])
def test_grafting_changes_no_score_and_splits_where_the_errors_are(pool, task, shape):
    rng, trees = np.random.default_rng(0), pool._members.trees.take(range(3))
    trees = trees.with_values(rng.normal(size=(len(trees.nodes), *shape)))
    features = pool._members.encoder.transform(task.splits["train"].frame)
    errors = rng.normal(size=(len(features), *shape))
    grafted, ones = graft(trees, features, errors, np.ones(len(features))), np.ones(3)
    np.testing.assert_array_equal(grafted.weighted_sum(features, ones), trees.weighted_sum(features, ones))
    left = [
        pd.DataFrame(errors).groupby(each.leaves(features)[0]).transform("mean") - pd.DataFrame(errors)
        for each in (grafted, trees)
    ]
    assert np.square(left[0]).sum().sum() < 0.97 * np.square(left[1]).sum().sum()
