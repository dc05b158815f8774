import numpy as np
import pandas as pd
import pytest
from scipy import stats

from shiftprune.proxies import as_proxy
from shiftprune.report import comparison_table
from shiftprune.report.experiment_page.result_sections import headline
from shiftprune.report.results.comparison import Comparison
from shiftprune.report.results.statistics import (
    ALL_DATASETS,
    differences,
    mean_differences,
    score_interval,
    summary,
)
from tests.report.made_up_findings import results

TEST = ["ood_test"]


def test_the_mean_over_seeds_has_both_intervals():
    runs = results(seeds=range(3), methods=["pruned"], splits=TEST)
    (row,) = summary(runs).itertuples()
    assert (row.n_seeds, row.auc) == (3, pytest.approx(runs["auc"].mean()))
    over_seeds = stats.ttest_1samp(runs["auc"], 0).confidence_interval()
    assert (row.auc_seeds_low, row.auc_seeds_high) == pytest.approx(tuple(over_seeds))
    resampled = np.mean([evaluation.bootstrap_scores for evaluation in runs["evaluation"]], axis=0)
    assert (row.auc_low, row.auc_high) == pytest.approx(np.quantile(resampled, [0.025, 0.975]))


def test_datasets_weigh_the_same_when_a_cell_is_missing():
    runs = pd.concat(
        [results(["a"], range(3), splits=TEST), results(["b"], range(2), ["pruned"], splits=TEST)]
    )
    (mean,) = summary(runs).query("dataset == @ALL_DATASETS").itertuples()
    assert (mean.method, mean.n_seeds) == ("pruned", 2)
    assert mean.auc == pytest.approx(runs.query("method == 'pruned'").groupby("dataset")["auc"].mean().mean())


def test_there_is_no_mean_difference_where_a_dataset_lost_its_ensemble():
    runs = pd.concat([results("ab", splits=TEST), results("c", methods=["xgboost"], splits=TEST)])
    assert set(mean_differences(runs)["dataset"]) == {"a", "b"}
    (sentence,) = headline(Comparison(runs))
    assert "there is no mean" in sentence


def test_a_run_is_compared_with_the_baselines_of_its_own_cell():
    runs = results("ab", (0, 1), sizes=("25", "auto"), shares=((0.3, 0.3), (0.5, 0.5)), splits=TEST)
    pairs, by_id = differences(runs), runs.set_index("run_id")
    assert len(pairs) == 4 * runs["method"].isin(["pruned", "refined"]).sum()
    for pair in pairs.itertuples():
        ours, other = by_id.loc[pair.run_id], by_id.loc[pair.baseline_run_id]
        assert all(other[key] in (ours[key], "") for key in ("dataset", "seed", "pool", "asked_size"))
        assert pair.difference == pytest.approx(ours["auc"] - other["auc"])


def test_a_missing_baseline_is_not_replaced_by_one_of_another_size():
    runs = pd.concat([results(methods=["pruned"], sizes=["25"]), results(methods=["random"])])
    assert differences(runs).empty


def test_screened_proxies_are_averaged_by_rank():
    screened = {"methods": ["pruned"], "splits": TEST, "screened": "elsewhere", "screened_rank": 1}
    runs = [results([name], proxy=f"oob/{name}", **screened) for name in ("auc", "brier")]
    gaps = mean_differences(pd.concat([*runs, results(["auc", "brier"], methods=["random"], splits=TEST)]))
    assert list(gaps["dataset"]) == ["auc", "brier", ALL_DATASETS]
    assert set(gaps["label"]) == {"pruned: top 1 screened elsewhere"}


def test_the_terminal_table_shows_only_what_varies():
    plain = comparison_table(results())
    assert list(plain) == ["method", "trees", "id_test AUC", "ood_test AUC", "95% interval", "file"]
    assert list(plain["method"][:3]) == ["pruned", "xgboost", "refined"]
    shipped = results(methods=["refined"])["run_id"][:1].tolist()
    assert list(comparison_table(results(), shipped)["method"][:3]) == [
        "refined (chosen)",
        "xgboost",
        "pruned",
    ]
    other = results("ab", methods=["pruned"], proxy=as_proxy("bse+cbcel").name, sees="target_labels")
    varied = comparison_table(pd.concat([results("ab"), other]))
    assert {"dataset", "sees"} < set(varied)
    assert "pruned: bse+cbcel" in set(varied["method"])


def test_distilled_leads_and_a_baseline_of_one_proxy_meets_only_that_proxy():
    runs = pd.concat(
        results(methods=["pruned"], splits=TEST, method=method, proxy=proxy, run_id=f"{method} {proxy}")
        for proxy in ("oob/auc", "oob/brier")
        for method in ("pruned", "distilled", "greedy_same_proxy")
    )
    assert list(comparison_table(runs)["method"][:2]) == ["distilled: oob/auc", "distilled: oob/brier"]
    assert next(headline(Comparison(runs))).caption.startswith("The distilled ensemble")
    pairs = differences(runs)
    assert list(pairs["method"]) == ["distilled"] * 2 + ["pruned"] * 2
    assert (pairs["baseline_run_id"] == "greedy_same_proxy " + pairs["proxy"]).all()


def test_a_stored_score_on_rows_that_selection_saw_is_not_shown():
    runs = results(methods=["pruned"], splits=["ood_validation", "ood_test"], sees="target_labels")
    assert list(summary(runs)["split"]) == TEST


def test_an_interval_of_scores_stops_at_one():
    assert score_interval([0.97, 0.984, 0.992]) == (pytest.approx(0.9543, abs=1e-4), 1.0)
