"""Where each model to deploy stands among its baselines."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from shiftprune.report.parts.headlines import by_headline
from shiftprune.report.results.comparison import Comparison
from shiftprune.report.results.findings import Decision, Findings
from shiftprune.report.results.statistics import OURS, VARIANT, in_setting


class Standing:
    """One decision's run, beside the baselines of its dataset, seed, size and pool."""

    def __init__(self, comparison: Comparison, decision: Decision) -> None:
        self.comparison, self.decision, self.headline = comparison, decision, comparison.headline
        runs, paired = comparison.runs, comparison.paired
        self.by_split = {
            row["split"]: row for row in runs[runs["run_id"] == decision.run_id].to_dict("records")
        }
        self.split = next(split for split in comparison.splits if split in self.by_split)
        self.run = self.by_split[self.split]
        leads = paired[(paired["run_id"] == decision.run_id) & (paired["split"] == self.split)]
        # The best baseline is the one that leaves the smallest lead.
        self.leads = leads.sort_values("difference", kind="stable")
        self.lead = next(iter(self.leads.to_dict("records")), None)

    def name(self) -> str:
        runs = self.comparison.runs
        variant = self.comparison.variant_names(runs[runs["run_id"] == self.decision.run_id]).iloc[0]
        return f"{variant}, seed {self.run['seed']}" if runs["seed"].nunique() > 1 else variant

    def neighbours(self) -> pd.DataFrame:
        """This run, the others of its proxy, and the baselines that it is compared with."""
        run, runs = self.run, self.comparison.runs
        runs = runs[(runs["dataset"] == run["dataset"]) & (runs["seed"] == run["seed"])]
        runs = in_setting(runs, run["asked_size"], run["pool"])
        siblings = runs["label"].isin([run["label"].replace(run["method"], method, 1) for method in OURS])
        return runs[siblings | runs["run_id"].isin(self.leads["baseline_run_id"])]

    def over_seeds(self, lead: Mapping[str, Any]) -> Mapping[str, Any] | None:
        """The mean of one of `leads`, if there are several seeds."""
        means, keys = self.comparison.differences, ["dataset", *VARIANT, "baseline", "split"]
        means = means[(means[keys] == pd.Series({key: lead[key] for key in keys})).all(axis=1)]
        return next(iter(means[means["n_seeds"] > 1].to_dict("records")), None)


def comparisons_in(findings: Findings) -> list[Comparison]:
    chosen = [decision.run_id for decision in findings.decisions]
    return [Comparison(part, chosen) for part in by_headline(findings.results)]


def standings_in(findings: Findings, comparisons: list[Comparison]) -> list[Standing]:
    return [
        Standing(comparison, decision)
        for decision in findings.decisions or _without_models(comparisons)
        for comparison in comparisons
        if (comparison.runs["run_id"] == decision.run_id).any()
    ]


def _without_models(comparisons: list[Comparison]) -> Iterator[Decision]:
    for comparison in comparisons:
        ours = comparison.main(comparison.runs[comparison.runs["method"].isin(OURS)])
        for run_id in ours.drop_duplicates("dataset")["run_id"]:
            yield Decision(run_id, "the first listed")
