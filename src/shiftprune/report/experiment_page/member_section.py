"""Which named members were chosen from a pool of stored predictions."""

from collections.abc import Iterator

import pandas as pd

from shiftprune.report.parts.blocks import Block, Table, number
from shiftprune.report.results.comparison import Comparison
from shiftprune.report.results.findings import RUN_COLUMNS, Findings
from shiftprune.report.results.statistics import OURS

_MOST_VARIANTS, _MOST_MEMBERS = 6, 30


def member_table(findings: Findings) -> pd.DataFrame:
    """A row for each run and chosen member."""
    rows = [(run, *member) for run, weights in findings.members.items() for member in weights.items()]
    runs = findings.results.drop_duplicates("run_id")[[*RUN_COLUMNS, "search", "pool"]]
    return runs.merge(pd.DataFrame(rows, columns=["run_id", "member", "weight"]))


def member_section(findings: Findings, comparison: Comparison) -> Iterator[Block]:
    runs = comparison.runs.drop_duplicates("run_id")
    runs = runs[runs["method"].isin(OURS) & runs["run_id"].isin(list(findings.members))]
    for at, (dataset, own) in enumerate(runs.groupby("dataset", sort=False)):
        by_run = pd.DataFrame([findings.members[run] for run in own["run_id"]], own.index).fillna(0)
        weights = by_run.groupby(comparison.variant_names(own), sort=False).mean().head(_MOST_VARIANTS)
        heaviest = weights.sum().loc[lambda totals: totals > 0].nlargest(_MOST_MEMBERS).index
        body = [[name, *(number(each, ".2f") * (each > 0) for each in weights[name])] for name in heaviest]
        caption = f"The heaviest members on {dataset}, with their mean weights over seeds"
        yield Table(caption, ["Member", *weights.index], body, folded=at > 0)
    if len(runs):
        yield "members.csv has every member of every run."
