"""Domains and times, as a user's metric, a search and a screening's truth get them."""

import numpy as np
import pandas as pd
import pytest

import shiftprune as sp
from shiftprune.proxies import PoolViews, as_proxy, random_ensembles
from shiftprune.screening.truth import measure, truth_term
from tests.made_up import patients

pytestmark = pytest.mark.usefixtures("registries")
ENSEMBLES = random_ensembles(40, 6, 5, np.random.default_rng(0))


@pytest.fixture(scope="module")
def sites():
    rows = patients(2400).assign(day=np.arange(2400))
    task = sp.Task.from_frame(rows, target="readmitted", domain="hospital", ood=["east", "west"], time="day")
    return task, sp.grow_pool(task, n_trees=40, cache=False)


def worst_brier(labels, probabilities, domains):
    return pd.Series((labels - probabilities) ** 2).groupby(domains).mean().max()


def test_a_metric_gets_the_domains_and_times_of_its_own_rows(sites):
    task, pool = sites
    sp.register_metric("worst", worst_brier, direction="minimize")
    sp.register_metric("latest", lambda y, p, times=None: times.max(), direction="minimize")

    def values(name):
        return as_proxy(name).bind(PoolViews.of(pool, task), 5)(ENSEMBLES)

    for view in ("oob", "validation_gaussian"):
        np.testing.assert_allclose(values(f"{view}/worst"), values(f"{view}/brier/domains/worst"))
    rows = task.splits["validation"]
    assert (
        values("validation/latest/domains/min")[0] == pd.Series(rows.times).groupby(rows.domains).max().min()
    )
    with pytest.raises(sp.InputError, match="cannot be per_row"):
        sp.register_metric("worst", worst_brier, direction="minimize", per_row=True)


def test_a_search_gets_them_too_and_is_held_to_what_it_says_it_reads(sites):
    task, pool = sites

    def search(function, **options):
        sp.register_search("mine", lambda problem: (function(problem), [0])[1], **options)
        study = sp.create_study(pool, task, size=2, proxy="ood_validation/auc", algorithm="mine")
        study.optimize()
        return study.sees

    seen, rows = [], task.splits["validation"]
    sees = search(lambda p: seen.extend([p.domains("validation"), p.times("validation")]), reads="nothing")
    assert (sees, list(seen[0]), list(seen[1])) == ("source", list(rows.domains), list(rows.times))
    with pytest.raises(sp.InputError, match="calls score"):
        search(lambda problem: problem.score([[0]]), reads="rows")
    with pytest.raises(sp.InputError, match="name the view"):
        search(lambda problem: problem.labels(), reads="nothing")


def test_the_worst_domain_can_be_the_truth(sites, task):
    two_sites, pool = sites
    view = PoolViews.of(pool, two_sites).view("ood_validation")
    own = [view.take(np.flatnonzero(view.domains == site)) for site in ("east", "west")]
    by_site = [measure(truth_term("auc", view.target), [each], ENSEMBLES) for each in own]
    worst = measure(truth_term("auc/domains/worst", view.target), [view], ENSEMBLES)
    np.testing.assert_allclose(worst, np.min(by_site, axis=0))

    options = {"n_ensembles": 40, "size": 5, "proxies": "oob/auc"}
    assert sp.screen(pool, two_sites, truth="auc/domains/worst", **options).truth == "auc/domains/min"
    for truth, message in {"auc/domains/worst": "needs two domains", "auc/kmeans5": "over domains"}.items():
        with pytest.raises(sp.InputError, match=message):
            sp.screen(pool, task, truth=truth, **options)
