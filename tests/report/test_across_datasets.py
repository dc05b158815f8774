import numpy as np
import pandas as pd
import pytest
from scipy import stats

from shiftprune.report.experiment_page.across_section import across_section, deviation_table, rank_cliques
from shiftprune.report.parts.exports import latex
from shiftprune.report.results.across_datasets import (
    critical_difference,
    holm,
    lead_tests,
    leads_across_datasets,
)
from shiftprune.report.results.comparison import Comparison
from shiftprune.report.results.variants import variant_differences
from tests.report.made_up_findings import results


def test_leads_are_counted_and_tested_with_the_dataset_as_the_unit():
    leads = {
        "weak": [*np.arange(1, 9) / 100, 0],
        "same": [0, 1e-15],
        "lone": [0.1, np.nan],
        "mixed": [1, -2, 3],
    }
    tests = lead_tests(leads).set_index("second")
    assert tests[["wins", "ties", "losses"]].T.to_dict("list") == {
        "weak": [8, 1, 0],
        "same": [0, 2, 0],
        "mixed": [2, 0, 1],
    }
    assert tests["p_value"].tolist() == pytest.approx([2 / 2**8, 1, 0.75])
    assert tests["p_holm"].tolist() == pytest.approx([3 * 2 / 2**8, 1, 1])
    ends = stats.ttest_1samp(leads["weak"], 0).confidence_interval()
    assert tests.loc["weak", ["difference_low", "difference_high"]].tolist() == pytest.approx(list(ends))
    assert lead_tests({}).empty


def test_holms_correction_keeps_the_order_of_the_p_values():
    assert holm(np.array([0.04, 0.01, 0.03, 0.005])).tolist() == pytest.approx([0.06, 0.03, 0.06, 0.02])


def test_the_critical_difference_is_that_of_demsars_example():
    assert critical_difference(4, 14) == pytest.approx(1.25, abs=0.005)
    assert rank_cliques(np.array([1, 1.5, 2, 2.9, 5]), 1.25) == [(0, 2), (2, 3)]


def test_the_section_tests_the_chosen_variant_on_its_means_over_seeds():
    runs = results("abc", (0, 1), methods=["pruned", "xgboost", "random"], splits=["ood_test"])
    comparison = Comparison(runs)
    leads = leads_across_datasets(comparison, variant_differences(comparison))
    means = runs.pivot_table("auc", "dataset", "method")
    assert leads.set_index("second")["median"].to_dict() == pytest.approx(
        {rival: (means["pruned"] - means[rival]).median() for rival in ("xgboost", "random")}
    )
    words, table, picture, deviations = across_section(comparison, leads)
    assert "no p can be under 0.05" in words and not any(row[1].style for row in table.rows)
    assert picture.png.startswith(b"\x89PNG") and deviations.header == ["", "a", "b", "c"]


def test_the_compact_table_has_one_line_a_cell_and_its_long_side_down():
    runs = [("x_1", "a", 0.7), ("x_1", "a", 0.9), ("y", "a", 0.5), ("y", "b", -1), ("y", "c", 0)]
    lines = latex(
        deviation_table("", pd.DataFrame(runs, columns=["variant", "dataset", "score"]))
    ).splitlines()
    assert lines[3] == r" & x\_1 & y \\"
    assert lines[5:7] == [r"a & \textbf{0.800$\pm$0.141} & 0.500 \\", r"b &  & \textbf{$-$1.000} \\"]
