import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score

from shiftprune.screening.criteria import CRITERIA, TOPS, Ranked, judge
from shiftprune.screening.pairs import RIDGE, fit_pairs


def percentiles(values):
    return (stats.rankdata(values) - 0.5) / len(values)


def test_criteria_match_their_definitions_in_both_directions():
    rng = np.random.default_rng(0)
    truth = rng.normal(size=200)
    proxy = truth + rng.normal(size=200)
    for sign, found in zip((1, -1), judge(proxy[None], Ranked(truth[None]))[0, :, :, 0], strict=True):
        values = sign * proxy
        expected = {
            "pearson": stats.pearsonr(values, truth)[0],
            "spearman": stats.spearmanr(values, truth)[0],
        }
        for k in TOPS:
            top, true_top = np.argsort(-values)[:k], np.argsort(-truth)[:k]
            expected[f"precision_at_{k}"] = len(set(top) & set(true_top)) / k
            expected[f"percentile_at_{k}"] = percentiles(values)[true_top].mean()
            expected[f"true_percentile_at_{k}"] = percentiles(truth)[top].mean()
        assert dict(zip(CRITERIA, found, strict=True)) == pytest.approx(expected, abs=1e-6)


def test_ties_share_their_rank_and_unusable_proxies_have_no_score():
    truth = np.arange(30.0)
    tied, undefined = truth // 7, np.where(truth == 29, np.nan, truth)
    scores = judge(np.array([tied, undefined, np.full(30, 0.1)]), Ranked(truth[None]))[0]
    assert scores[0, CRITERIA.index("spearman"), 0] == pytest.approx(stats.spearmanr(tied, truth)[0])
    assert np.isnan(scores[..., 1:]).all()


def test_pairs_match_ridge_regression():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2, 300, 4)) + rng.normal(size=(2, 300, 1))
    y = stats.zscore(2 * x[..., 1] - x[..., 3] + rng.normal(size=(2, 300)), axis=1)
    x = stats.zscore(x, axis=1)
    full = np.array([np.corrcoef(np.c_[x[half], y[half]].T) for half in (0, 1)])
    best = fit_pairs(np.array(list("abcd")), full[:, :4, :4], full[:, 4, :4], variance=3).iloc[0]
    ridge = Ridge(alpha=RIDGE * 300).fit(x[0][:, [1, 3]], y[0])
    r2 = r2_score(y[1], ridge.predict(x[1][:, [1, 3]]))
    assert (best["first"], best["second"]) == ("b", "d")
    expected = [*ridge.coef_ / np.abs(ridge.coef_).sum(), r2, 3 * (1 - r2)]
    assert best[["first_weight", "second_weight", "r2", "mse"]].tolist() == pytest.approx(expected, abs=1e-6)
