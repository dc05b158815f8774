import numpy as np
import pytest

import shiftprune as sp
from shiftprune.proxies import PoolViews, as_proxy
from shiftprune.study.local_search import SampledSearch, greedy_ensemble, local_search
from shiftprune.study.squared_error import Output, SquaredErrorSearch


def silent(amount):
    pass


@pytest.fixture(params=[False, True], ids=["plain", "calibrated"])
def problem(request):
    rng = np.random.default_rng(0)
    labels, weights = rng.integers(0, 2, 2500), rng.random(2500)
    predictions = (rng.integers(0, 200, (41, 2500)) + rng.integers(0, 55, (41, 1)) * labels).astype(np.uint8)

    def loss(members):
        mean = predictions[members].mean(axis=0) / 255
        if request.param:
            mean = np.polyval(np.polyfit(mean, labels, 1, w=np.sqrt(weights)), mean)
        return np.average((mean - labels) ** 2, weights=weights)

    return SquaredErrorSearch([Output(predictions, labels, weights, request.param)]), loss


def test_closed_form_greedy_equals_its_plain_twin(problem):
    search, loss = problem
    expected = []
    for _ in range(8):
        expected.append(min(set(range(41)) - set(expected), key=lambda member: loss([*expected, member])))
    assert search.greedy(8, silent) == expected


def test_swaps_end_where_no_single_swap_helps(problem):
    search, loss = problem
    members = search.swap([0, 1, 2, 3], 1000, silent)
    outsiders = set(range(41)) - set(members)
    neighbours = [[*members[:at], new, *members[at + 1 :]] for at in range(4) for new in outsiders]
    assert loss(members) <= min(map(loss, neighbours))
    assert len(set(search.swap([0, 1, 2, 3], 1, silent)) - {0, 1, 2, 3}) == 1


@pytest.mark.parametrize("voting", ["soft", "log_odds"])
@pytest.mark.parametrize("metric", ["brier", "calibrated_brier", "log_loss", "calibrated_log_loss"])
def test_closed_forms_come_close_to_scoring_every_candidate(task, voting, metric):
    pool = sp.grow_pool(task, 200, voting=voting)
    scorer = as_proxy(f"oob/{metric}").bind(PoolViews.of(pool, task), 10)
    found = local_search(scorer, -1, 200, seed=0).greedy(10, silent)
    exhaustive = SampledSearch(scorer, -1, 200, seed=0).greedy(10, silent)
    ours, best, unchosen = scorer(np.array([found, exhaustive, range(10)]))
    assert ours - best < 0.1 * (unchosen - best)


def test_sampled_swaps_improve_any_proxy(pool, task):
    scorer = as_proxy("validation/auc").bind(PoolViews.of(pool, task), 5)
    improved = local_search(scorer, 1, len(pool), seed=0).swap([0, 1, 2, 3, 4], 3, silent)
    before, after = scorer(np.array([range(5), improved]))
    assert after > before
    assert len(set(improved)) == 5


@pytest.mark.parametrize("proxy", ["oob/calibrated_log_loss", "oob/brier"])
def test_the_greedy_baseline_takes_the_start_of_an_earlier_search(task, proxy, monkeypatch):
    pool = sp.grow_pool(task, 30, cache=False)
    afresh = greedy_ensemble(pool, task, proxy, 6, seed=1)
    sp.create_study(pool, task, proxy=proxy, size=8).optimize(1)
    monkeypatch.delattr(SquaredErrorSearch, "greedy")
    np.testing.assert_array_equal(greedy_ensemble(pool, task, proxy, 6, seed=1), afresh)
