import logging

import pytest

import shiftprune as sp
from shiftprune.experiment.methods import run_method
from shiftprune.experiment.plan import Plan
from shiftprune.experiment.pools import release_pool
from shiftprune.experiment.study_file import StudyFile
from shiftprune.runtime.memory import limit_memory
from tests.made_up import patients


@pytest.fixture
def plan_of(tmp_path):
    patients(3000).to_csv(file := tmp_path / "patients.csv", index=False)
    data = {"data": str(file), "target": "readmitted", "domain": "hospital", "ood": "east"}
    base = {"datasets": [data], "pool": {"n_trees": 200}, "sizes": 8, "baselines": ["random", "xgboost"]}
    base["distill"] = False
    return lambda command="run", **settings: Plan(StudyFile.parse(base | settings), command)


def keys(plan):
    jobs = [*plan.screening_jobs(), *plan.method_jobs(lambda *_: [])]
    records = [record for job in jobs for record in job.blank_records()]
    return {"parent": plan.key} | {each.params.get("method", "screening"): each.key for each in records}


def changed(before, after):
    return {name for name in before if before[name] != after[name]}


@pytest.mark.parametrize(
    ("settings", "budget", "expected"),
    [
        ({"refine": True, "weighted": True}, "1GB", set()),
        ({}, "1MB", {"parent", "pruned"}),
        ({"proxies": "validation/auc"}, "1MB", set()),
        ({"proxies": "validation/auc", "refine": True, "sizes": 100}, "1MB", {"parent", "refined"}),
        ({"command": "screen"}, "1GB", set()),
        ({"command": "screen"}, "1MB", {"parent", "screening"}),
    ],
)
def test_the_budget_is_in_a_key_only_if_rows_are_sampled(plan_of, settings, budget, expected, monkeypatch):
    monkeypatch.setattr("shiftprune.experiment.plan.check_pool_fits", lambda *_: None)
    before = keys(plan_of(**settings))
    with limit_memory(budget):
        assert changed(before, keys(plan_of(**settings))) == expected


@pytest.mark.parametrize("option", ["weighted", "refine"])
def test_the_smallest_budget_that_keeps_a_key_samples_no_rows(plan_of, option, caplog):
    search = {"start": "random", "swaps": 0, "population": 4}
    plan = plan_of(**{option: True}, sizes=150, generations=1, search=search, log={"pictures": False})

    def cell_under(budget):
        with limit_memory(f"{budget}B"):
            return plan.method_jobs(lambda *_: [])[0]

    low, high = 10**5, 10**9
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if cell_under(middle) == cell_under(10**9) else (middle, high)
    for budget, samples in ((high, False), (high // 2, True)):
        caplog.clear()
        with limit_memory(f"{budget}B"), caplog.at_level(logging.INFO, "shiftprune"):
            run_method(cell_under(budget), None, plan.tasks["patients"])
        assert ("memory budget" in caplog.text) == samples
    release_pool()


@pytest.mark.usefixtures("registries")
@pytest.mark.parametrize(
    ("register", "proxy"),
    [
        (
            lambda n: sp.register_metric("mine", lambda y, p: abs(y - p).mean() ** n, direction="minimize"),
            "mine",
        ),
        (
            lambda n: sp.register_metric("mine", lambda y, p: p**n, direction="minimize", per_row=True),
            "mine+auc",
        ),
        (lambda n: sp.register_view("mine", lambda rows, _: rows.assign(age=rows["age"] + n)), "mine/auc"),
        (lambda n: sp.register_slice("mine", lambda rows: rows["age"] // (10 * n)), "oob/auc/mine"),
    ],
)
def test_editing_a_registered_part_changes_the_keys_of_the_cells_that_use_it(plan_of, register, proxy):
    def keys_with(n):
        register(n)
        return [keys(plan) for plan in (plan_of(proxies=proxy), plan_of(), plan_of("screen"))]

    first = keys_with(1)
    assert keys_with(1) == first
    assert list(map(changed, first, keys_with(2))) == [{"parent", "pruned"}, set(), {"parent", "screening"}]
