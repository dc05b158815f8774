import pickle
from xml.etree import ElementTree

import pandas as pd
import pytest

from shiftprune.report import fitness_picture
from shiftprune.report.parts.blocks import Cell, Picture, Table
from shiftprune.report.parts.exports import export_files
from shiftprune.report.results.comparison import Comparison
from shiftprune.report.results.variants import against_all, mean_ranks, variant_differences
from tests.report.made_up_findings import results

TEST = ["ood_test"]


def test_any_pair_gets_the_interval_that_a_baseline_gets():
    runs = results("ab", range(3), splits=TEST)
    comparison = Comparison(runs.query("not (dataset == 'b' and seed == 2 and method == 'xgboost')"))
    pairs = variant_differences(comparison)
    assert len(pairs) == 3 * 6 * 5 // 2
    for ours in ("pruned", "refined"):
        plain = comparison.differences.query("method == @ours").set_index(["dataset", "baseline"])
        columns = ["n_seeds", *(name for name in plain if name.startswith("difference"))]
        found = against_all(pairs, ours).set_index(["dataset", "second"]).loc[plain.index]
        pd.testing.assert_frame_equal(found[columns], plain[columns], check_names=False)


def test_two_sizes_are_paired_in_either_order():
    runs = results(methods=["pruned"], sizes=("100", "5"), splits=TEST)
    pairs = variant_differences(Comparison(runs))
    (row,) = against_all(pairs, "pruned, size 5").itertuples()
    assert row.second == "pruned, size 100"
    assert row.difference == pytest.approx(runs["auc"].iloc[1] - runs["auc"].iloc[0])
    assert row.difference_low < row.difference < row.difference_high


def test_ranks_are_means_over_datasets_among_the_variants_that_have_all():
    complete = results("abc", methods=["pruned", "xgboost", "random"], splits=TEST)
    ranks = mean_ranks(Comparison(pd.concat([complete, results("a", methods=["refined"], splits=TEST)])))
    plain = complete.pivot(index="method", columns="dataset", values="auc").rank(ascending=False)
    assert ranks.set_index("variant")["mean_rank"].to_dict() == plain.mean(axis=1).to_dict()
    assert ranks["mean_rank"].is_monotonic_increasing and ranks["wins"].sum() == 3
    assert mean_ranks(Comparison(complete.query("method == 'pruned' or dataset == 'a'"))).empty


def test_tables_become_latex_and_figures_svg_and_pdf():
    cell = Cell("\N{MINUS SIGN}0.5", ["1 to 2"], "best")
    table = Table("../a\nb", ["Name", "R²"], [[r"[\input{x}] 5% & a_b", cell]])
    png = fitness_picture(pd.DataFrame({"oob/brier": [0.3, 0.2]}))
    files = export_files(["text", table, table, Picture("Fitness. More words.", png)])
    assert list(files) == ["a-b.tex", "a-b-2.tex", "fitness.svg", "fitness.pdf"]
    comment, _, _, header, _, row, *_ = files["a-b.tex"].decode().splitlines()
    assert (comment, header) == ("% ../a b", r"Name & R$^2$ \\")
    assert row.startswith(r"{[}\textbackslash{}input\{x\}{]} 5\% \& a\_b & ") and r"\textbf{$-$0.5}" in row
    assert ElementTree.fromstring(files["fitness.svg"]).tag.endswith("svg")
    assert files["fitness.pdf"].startswith(b"%PDF")
    assert type(pickle.loads(pickle.dumps(png))) is bytes
