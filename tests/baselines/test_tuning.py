from concurrent.futures import ThreadPoolExecutor

import pytest

from shiftprune.baselines import baseline_settings
from shiftprune.baselines.tuning import journal_path, tuned_parameters


class Objective:
    def __init__(self, interrupt_after=None):
        self.tried, self.interrupt_after = [], interrupt_after

    def __call__(self, parameters):
        if len(self.tried) == self.interrupt_after:
            raise KeyboardInterrupt
        self.tried.append(parameters)
        return parameters["subsample"]


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SHIFTPRUNE_CACHE", str(tmp_path))


def tune(trials, objective, rows="rows", **overrides):
    return tuned_parameters(
        "xgboost", baseline_settings("xgboost", {"trials": trials, **overrides}), rows, objective
    )


def test_the_first_trial_is_the_untuned_setting_and_the_best_wins():
    untuned, objective = baseline_settings("xgboost").parameters, Objective()
    assert tune(0, objective) == untuned
    assert not objective.tried
    best = tune(7, objective)
    assert objective.tried[0] == untuned
    assert len({parameters["subsample"] for parameters in objective.tried}) == 7
    assert best == max(objective.tried, key=lambda parameters: parameters["subsample"])


def test_an_interrupted_tuning_resumes_to_the_same_trials():
    whole, first, second = Objective(), Objective(interrupt_after=6), Objective()
    expected = tune(8, whole, "other rows")
    with pytest.raises(KeyboardInterrupt):
        tune(8, first)
    assert tune(8, second) == expected
    assert first.tried + second.tried == whole.tried


def test_trials_cached_by_a_longer_tuning_do_not_change_a_shorter_one():
    short = tune(2, Objective())
    assert tune(8, Objective()) != short
    assert tune(2, Objective(interrupt_after=0)) == short


def test_another_space_is_tuned_afresh():
    objective = Objective()
    tune(2, Objective())
    tune(2, objective, search_space={"subsample": {"low": 0.1, "high": 0.2}})
    assert [parameters["subsample"] < 0.2 for parameters in objective.tried] == [False, True]


def test_concurrent_runs_share_the_work():
    objective = Objective()
    with ThreadPoolExecutor(3) as threads:
        first, *others = threads.map(lambda _: tune(6, objective), range(3))
    assert others == [first, first]
    assert len(objective.tried) == 6


@pytest.mark.parametrize(
    "damage",
    [
        lambda kept: kept[:-20],
        lambda kept: b"\0\xff\n" + kept,
        lambda kept: b"junk",
        lambda kept: kept + b"x\n",
    ],
    ids=["cut short", "bad start", "overwritten", "bad end"],
)
def test_a_damaged_journal_costs_only_time(damage):
    expected = tune(5, Objective(), "other rows")
    tune(3, Objective())
    path = journal_path("xgboost", baseline_settings("xgboost"), "rows")
    path.write_bytes(damage(path.read_bytes()))
    assert tune(5, Objective()) == expected
