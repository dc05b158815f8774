"""Assemble the HTML page and the CSV files."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import pandas as pd

from shiftprune.report.experiment_page import ablation_sections, context_sections, result_sections
from shiftprune.report.experiment_page.across_section import across_section
from shiftprune.report.experiment_page.backtest_section import backtest_section
from shiftprune.report.experiment_page.decision_section import decision_section
from shiftprune.report.experiment_page.interval_section import interval_section, interval_table
from shiftprune.report.experiment_page.member_section import member_section, member_table
from shiftprune.report.experiment_page.screening_section import by_truth, screening_section
from shiftprune.report.experiment_page.subgroup_section import subgroup_section, subgroup_table
from shiftprune.report.experiment_page.summary_section import verdict_on
from shiftprune.report.experiment_page.variant_sections import rank_section, variant_section
from shiftprune.report.model_pages.rules import Printout, rule_section
from shiftprune.report.parts.blocks import Block
from shiftprune.report.parts.exports import export_files
from shiftprune.report.parts.rendering import render
from shiftprune.report.parts.spreadsheet import write_csv
from shiftprune.report.results.across_datasets import leads_across_datasets
from shiftprune.report.results.backtest import backtests_in
from shiftprune.report.results.comparison import Comparison
from shiftprune.report.results.findings import Findings
from shiftprune.report.results.published import cites_paper
from shiftprune.report.results.standing import comparisons_in
from shiftprune.report.results.variants import mean_ranks, variant_differences
from shiftprune.runtime.atomic import atomic_file
from shiftprune.screening import Screening

EXPORTS = "report_files"
_Screenings = tuple[dict[str, Screening], Screening]


def write_report(
    findings: Findings, folder: Path, *, exports: bool = False, unattached: Path | None = None
) -> list[Path]:
    """Write `report.html` and each CSV file that the findings support. Return their paths, the page last.

    With `exports`, the folder `EXPORTS` gets each figure as SVG and PDF, and each table as LaTeX.
    The file `unattached` gets the page for a place where no model's folder is beside it.
    """
    comparisons = comparisons_in(findings)
    pairs, screenings = list(map(variant_differences, comparisons)), by_truth(findings.screenings)
    paths, tables = [], defaultdict(list)
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in _tables(findings, comparisons, pairs, screenings):
        tables[name].append(table)
    # Tables come first, so that the numbers are on disk whatever happens to a picture.
    for name, parts in tables.items():
        paths.append(folder / f"{name}.csv")
        write_csv(pd.concat(parts, ignore_index=True), paths[-1])
    sections: dict[str, list[Block]] = {}
    for heading, blocks in _sections(findings, comparisons, pairs, screenings):
        if found := list(blocks):
            sections.setdefault(heading, []).extend(found)
    files = export_files(chain(*sections.values())) if exports else {}
    files = {f"{EXPORTS}/{name}": content for name, content in files.items()}
    beside = next((f"{each.folder}/, beside this page" for each in findings.decisions if each.folder), "")
    if unattached:
        unattached.write_bytes(_page(findings, comparisons, sections, ""))
    for name, content in (files | {"report.html": _page(findings, comparisons, sections, beside)}).items():
        paths.append(folder / name)
        paths[-1].parent.mkdir(parents=True, exist_ok=True)
        with atomic_file(paths[-1]) as scratch:
            scratch.write_bytes(content)
    return paths


def _page(
    findings: Findings, comparisons: list[Comparison], sections: dict[str, list[Block]], model_folder: str
) -> bytes:
    if verdict := verdict_on(findings, model_folder, comparisons):
        sections = {"Summary": [verdict], **sections}
    run = f"Run {findings.run_id}" if findings.run_id else "The runs listed under Settings"
    byline = f"{run}, finished {findings.finished:%Y-%m-%d %H:%M %Z}" if findings.finished else ""
    datasets = [*findings.results["dataset"].unique(), *findings.screenings]
    return render(findings.title, sections, byline, cites_paper=cites_paper(datasets)).encode()


def _printout(findings: Findings) -> Printout | None:
    """That of the first model to deploy, or else the first, if any model is made of rules."""
    runs = [*(decision.run_id for decision in findings.decisions), *findings.printouts]
    return next((Printout(**findings.printouts[run]) for run in runs if run in findings.printouts), None)


def _tables(
    findings: Findings,
    comparisons: list[Comparison],
    pairs: list[pd.DataFrame],
    screenings: list[_Screenings],
) -> Iterator[tuple[str, pd.DataFrame]]:
    if comparisons:
        yield "results", findings.results.drop(columns="evaluation")
    for folds in findings.backtests.values():
        yield "backtest", folds.results.drop(columns="evaluation")
    if printout := _printout(findings):
        yield from printout.frames().items()
    if findings.subgroups:
        yield "groups", subgroup_table(findings)
    if findings.members:
        yield "members", member_table(findings)
    if findings.intervals:
        yield "intervals", interval_table(findings)
    for comparison, of_variants in zip(comparisons, pairs, strict=True):
        yield "summary", comparison.summary
        if len(comparison.differences):
            yield "differences", comparison.paired
            yield "mean_differences", comparison.differences
        if len(of_variants):
            yield "variant_differences", of_variants
            if len(comparison.datasets) > 1:
                yield "ranks", mean_ranks(comparison)
                yield "across_datasets", leads_across_datasets(comparison, of_variants)
    for _, overall in screenings:
        truth = {"truth": overall.truth} if len(screenings) > 1 else {}
        yield "proxies", overall.proxies.assign(**truth)
        yield "pairs", overall.pairs.assign(**truth)
    if len(findings.screenings) > 1:
        rankings = {dataset: each.proxies for dataset, each in findings.screenings.items()}
        yield "proxies_by_dataset", pd.concat(rankings, names=["dataset"]).reset_index("dataset")
    for name, shift in findings.shifts.items():
        yield "shift", pd.DataFrame([{"dataset": name, **column._asdict()} for column in shift.columns])


def _sections(
    findings: Findings,
    comparisons: list[Comparison],
    pairs: list[pd.DataFrame],
    screenings: list[_Screenings],
) -> Iterator[tuple[str, Iterable[Block]]]:
    yield "Failures", context_sections.failure_section(findings)
    yield "Decision", decision_section(findings, comparisons)
    for backtest in backtests_in(findings):
        yield "Backtest", backtest_section(backtest)
    if printout := _printout(findings):
        yield "Rules", rule_section(printout)
    for comparison, of_variants in zip(comparisons, pairs, strict=True):
        if len(comparison.datasets) > 1 or comparison.runs["seed"].nunique() > 1:
            yield "On average", result_sections.headline(comparison)
        if len(comparison.datasets) > 1 and len(of_variants):
            leads = leads_across_datasets(comparison, of_variants)
            yield "Across datasets", across_section(comparison, leads)
        yield "Ranks", rank_section(comparison)
    for comparison, of_variants in zip(comparisons, pairs, strict=True):
        # Where classes and numbers are mixed, each has its own sections.
        mark = f" ({comparison.headline.name})" if len(comparisons) > 1 else ""
        yield comparison.headline.name, result_sections.score_section(comparison)
        yield f"Paired differences{mark}", result_sections.difference_section(comparison)
        yield f"Variants{mark}", variant_section(comparison, of_variants)
        yield comparison.headline.curves, result_sections.curve_section(comparison)
        yield f"Cost and other metrics{mark}", result_sections.cost_section(comparison)
        yield f"Members{mark}", member_section(findings, comparison)
        yield f"Ensemble size{mark}", ablation_sections.size_section(comparison)
        yield f"Pools{mark}", ablation_sections.pool_section(comparison)
        yield f"Screened proxies{mark}", ablation_sections.transfer_section(comparison)
        yield f"Search{mark}", context_sections.search_section(findings, comparison)
    yield "Prediction intervals", interval_section(findings)
    yield "By group", subgroup_section(findings)
    for group, overall in screenings:
        yield "Screening" + f" ({overall.truth})" * (len(screenings) > 1), screening_section(group, overall)
    yield "Shift", context_sections.shift_section(findings)
    yield "Notes on the data", context_sections.notes_section(findings)
    yield "Settings", context_sections.settings_section(findings)
