import json
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import shiftprune as sp
from shiftprune.evaluation.thresholds import Goal, best_threshold
from shiftprune.task.splitting import Split
from tests.made_up import stays
from tests.made_up_models import model_of

ROWS = st.lists(st.tuples(st.booleans(), st.integers(0, 9), st.integers(1, 3)), max_size=30)


@pytest.mark.filterwarnings("ignore:This threshold flags only")
@given(ROWS, st.sampled_from([0.1, 0.25, 0.5, 1.0]))
def test_no_other_cut_meets_a_goal_better(rows, share):
    labels, tenths, weights = np.array([(True, 9, 9), (False, 0, 1), *rows]).T
    split, p = Split(pd.DataFrame(), labels, None, labels, weights / 1), tenths / 10

    def outcome(threshold):
        return weights[(p >= threshold) & (labels == 1)].sum(), weights[p >= threshold].sum()

    def chosen(**goal):
        return outcome(best_threshold(split, p, Goal(**goal)))

    cuts, n_positive = [outcome(each) for each in [*p, 1]], weights[labels == 1].sum()
    assert chosen(recall=share) == min(cut for cut in cuts if cut[0] >= share * n_positive)
    assert chosen(alert_rate=share) == max(cut for cut in cuts if cut[1] <= share * weights.sum())
    costs = {cut: cut[1] - cut[0] + 4 * share * (n_positive - cut[0]) for cut in cuts}
    assert costs[chosen(cost=(1, 4 * share))] == pytest.approx(min(costs.values()))
    if precise := [cut for cut in cuts if 0 < share * cut[1] <= cut[0]]:
        assert chosen(precision=share) == max(precise, key=lambda cut: (cut[0], -cut[1]))
    else:
        with pytest.raises(sp.InputError, match="the highest is"):
            chosen(precision=share)


def test_a_threshold_is_kept_by_a_copy_and_raises_the_stored_format(tmp_path):
    plain, rows = model_of("binary"), stays("binary", 400, seed=5)
    model = plain.with_threshold(sp.choose_threshold(plain, rows, alert_rate=0.1))
    versions = []
    for each in (plain, model):
        each.save(tmp_path / "model")
        versions.append(json.loads((tmp_path / "model/model.json").read_text())["format_version"])
    assert versions == [1, 2] and plain.target.threshold is None
    for each in (sp.load_model(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert 0.09 < (each.predict(rows) == "long").mean() <= 0.1


@pytest.mark.parametrize(
    ("kind", "goal", "message"),
    [
        ("binary", {}, "exactly one"),
        ("binary", {"recall": 0.5, "precision": 0.5}, "exactly one"),
        ("binary", {"recall": 80}, "such as 0.8"),
        ("binary", {"cost": (1, -1)}, "above 0"),
        ("regression", {"recall": 0.5}, "two classes"),
    ],
)
def test_bad_goals_are_named(kind, goal, message):
    with pytest.raises(sp.InputError, match=message):
        sp.choose_threshold(model_of(kind), stays(kind, 50), **goal)


def test_adapting_renews_a_threshold_for_its_goal(tmp_path):
    def later(n_rows, seed):
        rows = stays("binary", n_rows, seed)
        return rows.assign(age=rows["age"] - 15)

    plain, test = model_of("binary"), later(3000, 11)
    chosen = sp.choose_threshold(plain, stays("binary", 600, 5), alert_rate=0.1)
    assert type(chosen) is float
    plain.with_threshold(chosen).save(tmp_path / "model")
    once = sp.adapt(sp.load_model(tmp_path / "model"), later(600, 7))
    twice = sp.adapt(once, later(600, 9))
    assert len({each.target.threshold for each in (once, twice)} - {chosen}) == 2
    for each in (once, twice):
        assert (each.predict(test) == "long").mean() == pytest.approx(0.1, abs=0.03)

    for_recall = plain.with_threshold(sp.choose_threshold(plain, stays("binary", 600, 5), recall=0.8))
    with pytest.warns(sp.ShiftPruneWarning) as said:
        kept = sp.adapt(for_recall, later(50, 7).assign(stay="long"))
    assert kept.target == for_recall.target and "all of one class" in str(said[-1].message)
