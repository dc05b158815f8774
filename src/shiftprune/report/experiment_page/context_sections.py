"""The sections on how the search went and on the data."""

from collections.abc import Iterator, Mapping

import pandas as pd

from shiftprune.report.experiment_page.pictures import fitness_panels, pareto_panels, shift_picture
from shiftprune.report.parts.blocks import Block, Items, Picture, Table, interval, number
from shiftprune.report.results.comparison import Comparison
from shiftprune.report.results.findings import Findings
from shiftprune.report.results.statistics import OURS, SAME_PROXY
from shiftprune.tables.values import listed

_MOST_SEARCHES_DRAWN = 6
_MOST_COLUMNS_LISTED = 50


def search_section(findings: Findings, comparison: Comparison) -> Iterator[Block]:
    # With two objectives no one ensemble is the best so far, and the front says more.
    single = {run_id: best for run_id, best in findings.fitness.items() if run_id not in findings.fronts}
    curves = [(title, best[name]) for title, best in _searches(comparison, single) for name in best]
    if curves:
        caption = (
            "The best fitness so far, by generation. A flat line means that no generation improved on the "
            f"start, which is common after a greedy one.{_left_out(len(curves))}"
        )
        yield Picture(caption, fitness_panels(curves[:_MOST_SEARCHES_DRAWN]))
    if fronts := _searches(comparison, findings.fronts):
        caption = f"The ensembles that no other beats on both objectives.{_left_out(len(fronts))}"
        yield Picture(caption, pareto_panels(fronts[:_MOST_SEARCHES_DRAWN]))


def shift_section(findings: Findings) -> Iterator[Block]:
    for dataset, shift in findings.shifts.items():
        compared = (
            f"{dataset}: {shift.n_source:,} training rows against {shift.n_unlabelled:,} unlabelled rows."
        )
        if auc := shift.domain_auc:
            yield (
                f"{compared} A classifier tells them apart with a held-out AUC of {auc.value:.3f} "
                f"({interval(auc.low, auc.high, '.3f')}), where 0.5 means alike and 1 means no overlap. "
                "Without labels, a change in how the outcome depends on the columns cannot be seen."
            )
            if shift.clocks:
                yield (
                    f"The classifier was not given {listed(shift.clocks)}. A date, or a number that has "
                    "passed all its training values, marks any later file whatever else has changed."
                )
        else:
            yield f"{compared} That is too few to say how far apart the populations are as a whole."
        yield Picture(f"{dataset}: the columns that differ most.", shift_picture(shift))
        yield Table(
            f"{dataset}: what moved in each column",
            [
                "Column",
                "Group that moved most",
                "Training share",
                "Unlabelled share",
                "Distance",
                "By chance",
            ],
            [
                [
                    column.column,
                    column.group,
                    *(number(share, ".1%") for share in (column.source_share, column.unlabelled_share)),
                    *(number(distance, ".3f") for distance in (column.distance, column.chance)),
                ]
                for column in shift.columns[:_MOST_COLUMNS_LISTED]
            ],
            n_names=2,
        )


def notes_section(findings: Findings) -> Iterator[Block]:
    yield from (Items(dataset, notes) for dataset, notes in findings.notes.items() if notes)


def failure_section(findings: Findings) -> Iterator[Block]:
    if findings.failures:
        yield Items("These jobs failed, and are missing from everything below.", findings.failures)


def settings_section(findings: Findings) -> Iterator[Block]:
    if findings.settings:
        rows = [[name, str(value)] for name, value in findings.settings.items()]
        yield Table("Settings and versions", ["Name", "Value"], rows, n_names=2, folded=True)


def _searches(comparison: Comparison, by_run: Mapping[str, pd.DataFrame]) -> list[tuple[str, pd.DataFrame]]:
    """A title and the data of each search. Methods that share the search of `pruned` are left out."""
    sharing = {*OURS, *SAME_PROXY} - {"pruned"}
    runs = comparison.runs.drop_duplicates("run_id")
    runs = runs[runs["run_id"].isin(list(by_run)) & ~runs["method"].isin(sharing)]
    runs = runs.assign(variant=comparison.variant_names(runs)).sort_values("seed", kind="stable")
    several = len(comparison.datasets) > 1
    return [
        (f"{run.dataset}, " * several + f"seed {run.seed}, {run.variant}", by_run[run.run_id])
        for run in runs.itertuples()
    ]


def _left_out(n_panels: int) -> str:
    more = n_panels - _MOST_SEARCHES_DRAWN
    return f" The runs in MLflow hold {more:,} more." if more > 0 else ""
