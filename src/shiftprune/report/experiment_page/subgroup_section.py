"""An experiment's results in each shifted domain, and in the groups that `by` asked for."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from shiftprune.evaluation.subgroups import DOMAIN, group_metric
from shiftprune.report.model_pages.assessment import NAMES, metric_cell, with_interval
from shiftprune.report.parts.blocks import Block, Cell, Table
from shiftprune.report.results.findings import RUN_COLUMNS, Findings


def subgroup_table(findings: Findings) -> pd.DataFrame:
    """The table of `groups.csv`: a row for each run, split and group."""
    runs = findings.results[RUN_COLUMNS].drop_duplicates("run_id").to_dict("records")
    return pd.DataFrame(
        [{**run, **group} for run in runs for group in findings.subgroups.get(run["run_id"], ())]
    )


def subgroup_section(findings: Findings) -> Iterator[Block]:
    for dataset, split, column, rows in _breakdowns(findings):
        key, runs = (
            group_metric(rows.iloc[0].to_dict()),
            [own for _, own in rows.groupby("run_id", sort=False)],
        )
        body: dict[str, list[Cell | str]] = {}
        for row in (row for run in runs for row in run.to_dict("records")):
            cell = metric_cell(row, key)
            cells = body.setdefault(row["group"], [row["group"], f"{row['n_rows']:,.0f}"])
            cells.append(replace(cell, details=[*cell.details, *["worst"] * row["worst"]]))
        header = [column, "Rows", *(run["method"].iloc[0] for run in runs)]
        yield Table(f"{NAMES[key]} by {column} on {split} of {dataset}", header, list(body.values()))
    if any(findings.subgroups.values()):
        yield (
            "Each method's first run is shown, and groups.csv has them all. The worst of many groups is "
            "partly bad luck, so read it with its interval. A group with very few rows is never marked."
        )


def worst_groups(findings: Findings) -> Iterator[str]:
    """A sentence for each breakdown, about the model to deploy."""
    for dataset, split, column, rows in _breakdowns(findings):
        own = rows[rows["run_id"] == rows["run_id"].iloc[0]]
        for row in own[own["worst"]].to_dict("records"):
            key = group_metric(row)
            yield (
                f"{dataset}, {row['method']}: the worst {column} of {len(own)} on {split} is {row['group']}, "
                f"with {NAMES[key]} {with_interval(row, key, '.3f')}."
            )


def _breakdowns(findings: Findings) -> Iterator[tuple[str, str, str, pd.DataFrame]]:
    """By dataset, split and column, the groups of one run for each method. The run to deploy comes first."""
    if (table := subgroup_table(findings)).empty:
        return
    is_chosen = table["run_id"].isin([decision.run_id for decision in findings.decisions])
    table = pd.concat([table[is_chosen], table[~is_chosen]])
    for (dataset, split, by), rows in table.groupby(["dataset", "split", "by"], sort=False):
        shown = rows["run_id"].isin(rows.drop_duplicates("method")["run_id"])
        yield str(dataset), str(split), "shifted domain" if by == DOMAIN else str(by), rows[shown]
