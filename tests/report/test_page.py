import itertools
import re

import numpy as np
import pandas as pd
import pytest

import shiftprune as sp
from shiftprune.evaluation import Estimate, Shift
from shiftprune.evaluation.shift import ColumnShift
from shiftprune.proxies import as_proxy
from shiftprune.report import RESULT_COLUMNS, Findings, screening_pictures, write_report
from shiftprune.report.experiment_page.result_sections import headline, score_section
from shiftprune.report.experiment_page.screening_section import screening_verdict
from shiftprune.report.parts.blocks import Items, Table, verdict
from shiftprune.report.results.comparison import Comparison
from tests.browser import browser_page
from tests.report.made_up_findings import results

SCRIPT, FORMULA, MATH = "<script>alert(1)</script>", "=1+1", r"$\nonsense{x$ 日本"


def headings(folder):
    return re.findall("<h2>(.*)</h2>", (folder / "report.html").read_text("utf-8"))


def screening_of(pool, task, seed=0, proxies=("bse", "uwl1", "ec_std", "oob/brier")):
    return sp.screen(pool, task, n_ensembles=60, size=10, seed=seed, proxies=proxies)


@pytest.fixture(scope="module")
def full_report(tmp_path_factory, pool, task):
    """Every section, with awkward names wherever a user can put one."""
    grid = {"datasets": [SCRIPT, FORMULA], "seeds": [0, 1], "splits": ["id_test", "ood_test"]}
    screened = {"methods": ["pruned"], "screened": "elsewhere", "screened_rank": 1, "proxy": MATH}
    runs = pd.concat(
        [
            results(**grid, sizes=["100", "25", "auto"]),
            results(**grid, shares=[(0.7, 0.5)]).query("method != 'xgboost'"),
            results(**grid, **screened, run_id="screened"),
        ]
    )
    curve = pd.DataFrame({MATH: [0.3, 0.2, 0.1], "n_trees": [1, 5, 9]})
    columns = tuple(ColumnShift(name, 0.4, 0.1, name, 0.2, 0.6) for name in (SCRIPT, FORMULA, MATH))
    findings = Findings(
        title=SCRIPT,
        results=runs,
        fitness={runs["run_id"].iloc[0]: curve},
        fronts={runs["run_id"].iloc[0]: curve},
        shifts={FORMULA: Shift(100, 50, Estimate(0.7, 0.6, 0.8), columns)},
        screenings={FORMULA: screening_of(pool, task), MATH: screening_of(pool, task, seed=1)},
        notes={SCRIPT: [SCRIPT]},
        failures=[SCRIPT],
        settings={SCRIPT: SCRIPT},
    )
    folder = tmp_path_factory.mktemp("report")
    assert set(write_report(findings, folder)) == set(folder.iterdir())
    return folder


def test_a_single_run_shows_only_what_it_supports(tmp_path):
    runs = results()
    write_report(Findings(results=runs), tmp_path)
    expected = [
        "Summary",
        "Decision",
        "AUC",
        "Paired differences",
        "Variants",
        "Precision and recall",
        "Cost and other metrics",
    ]
    assert headings(tmp_path) == expected
    written = pd.read_csv(tmp_path / "results.csv")
    assert tuple(written) == RESULT_COLUMNS
    np.testing.assert_allclose(written["auc"], runs["auc"])


@pytest.mark.parametrize(
    ("findings", "words"),
    [
        (Findings(), "no finished runs"),
        (Findings(results=results(methods=["xgboost"])), "xgboost"),
        (Findings(results=results(methods=["pruned"], splits=["id_test"])), "no labelled shifted rows"),
    ],
    ids=["nothing", "one baseline", "no baseline and no shift"],
)
def test_sparse_findings_still_make_a_page(findings, words, tmp_path):
    assert words in write_report(findings, tmp_path)[-1].read_text("utf-8")
    assert "Paired differences" not in headings(tmp_path)


def test_a_screening_of_one_proxy_is_a_whole_report(pool, task, tmp_path):
    screening = screening_of(pool, task, proxies=["oob/brier"])
    paths = write_report(Findings(screenings={"patients": screening}), tmp_path)
    assert [path.name for path in paths] == ["proxies.csv", "pairs.csv", "report.html"]
    assert headings(tmp_path) == ["Summary", "Screening"]
    pd.testing.assert_frame_equal(pd.read_csv(paths[0]), screening.proxies, check_dtype=False)


def test_screenings_are_averaged_over_datasets(full_report):
    each = pd.read_csv(full_report / "proxies_by_dataset.csv")
    overall = pd.read_csv(full_report / "proxies.csv", index_col="proxy")

    def when_maximised(table):
        return table["spearman"].where(table["direction"] == "maximize", -table["spearman"])

    expected = when_maximised(each).groupby(each["proxy"]).mean()
    assert when_maximised(overall).to_dict() == pytest.approx(expected.to_dict(), abs=1e-6)


def test_the_headline_follows_the_first_proxy_and_not_the_best():
    weak = results(methods=["random"]).assign(method="pruned", proxy="oob/auc", run_id="weak")
    (statement,) = headline(Comparison(pd.concat([weak, results(methods=["pruned", "xgboost"])])))
    assert isinstance(statement, Items)
    assert "oob/auc" in statement.caption
    assert statement.lines[0].startswith("Against xgboost") and statement.lines[0].endswith("it is behind.")


@pytest.mark.parametrize(
    ("rows", "seeds", "expected"),
    [
        ((1, 2), (np.nan, np.nan), "ahead"),
        ((1, 2), (-1, 3), "level"),
        ((-1, 2), (1, 2), "level"),
        ((-2, -1), (-2, -1), "behind"),
        ((np.nan, np.nan), (np.nan, np.nan), "level"),
    ],
)
def test_a_lead_must_hold_over_rows_and_seeds(rows, seeds, expected):
    names = (f"difference{over}_{end}" for over, end in itertools.product(("", "_seeds"), ("low", "high")))
    assert verdict(dict(zip(names, (*rows, *seeds), strict=True))) == expected


def test_published_figures_stand_only_beside_the_papers_own_tasks():
    datasets = ["vote", "brfss2020_diabetes", "diabetes_readmission"]
    runs = results(datasets, methods=["pruned", "refined", "xgboost"], proxy=as_proxy("bse+cbcel").name)
    table = next(block for block in score_section(Comparison(runs)) if isinstance(block, Table))
    beside = {
        (row[0], dataset, cell.details[-1])
        for row in table.rows
        for dataset, cell in zip(table.header[2:], row[2:], strict=True)
        if "paper" in cell.details[-1]
    }
    assert beside == {
        ("pruned: bse+cbcel", "diabetes_readmission", "paper 0.6765"),
        ("xgboost", "diabetes_readmission", "paper 0.6850"),
    }


def test_a_grid_adds_its_sections(full_report):
    assert {"Failures", "Ensemble size", "Pools", "Screened proxies", "Search", "Screening", "Shift"} < set(
        headings(full_report)
    )


def test_names_stay_text_in_every_file(full_report):
    assert "<script" not in (full_report / "report.html").read_text("utf-8")
    for path in full_report.glob("*.csv"):
        assert FORMULA not in pd.read_csv(path, dtype=str).to_numpy()
    assert f"'{FORMULA}" in set(pd.read_csv(full_report / "results.csv")["dataset"])


def test_a_browser_loads_the_page_without_errors_or_requests(full_report):
    address, problems = (full_report / "report.html").as_uri(), []
    with browser_page() as page:
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda problem: problems.append(problem))
        page.on("request", lambda request: request.url == address or problems.append(request.url))
        page.goto(address)
        assert page.inner_text("h1") == page.title() == SCRIPT
        widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
        assert len(widths) >= 10
        assert all(widths)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        tables = page.locator("section:has(h2:text-is('Screening')) .wide")
        assert tables.count() and tables.evaluate_all(
            "all => all.every(each => each.scrollWidth <= each.clientWidth)"
        )
    assert problems == []


def test_a_screening_opens_with_a_command_and_plots_the_truth_that_was_screened(pool, task):
    screening = sp.screen(
        pool, task, n_ensembles=200, size=5, truth="brier", proxies=["oob/brier", "oob/auc"]
    )
    for is_above_chance, proxy in ((True, f" --proxy {screening.top()[0]}"), (False, "")):
        screening.proxies["above_chance"] = is_above_chance
        (step,) = screening_verdict({"patients": screening}, screening, "shiftprune run --data a.csv").steps
        assert step.command == f"shiftprune run --data a.csv{proxy}"
    (panel,) = screening_pictures({"patients": screening})["proxy_against_truth.png"].figure.axes
    drawn = panel.collections[0].get_offsets()[:, 1]
    assert panel.get_ylabel() == "brier under shift" and 0 < drawn.min() < drawn.max() < 0.4
    np.testing.assert_array_equal(drawn, screening.diagnostics.truth_values)
