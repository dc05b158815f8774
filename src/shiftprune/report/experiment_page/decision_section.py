"""The opening of a report: what was tested, which model to deploy, how good it is, and how to deploy it."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from shiftprune.evaluation import WeakSpot
from shiftprune.model.interval import percent
from shiftprune.report.experiment_page.pictures import standing_picture
from shiftprune.report.parts.blocks import (
    Block,
    Commands,
    Facts,
    Items,
    Picture,
    Table,
    difference_cell,
    interval,
    number,
    score_cell,
    verdict,
    verdict_in_words,
)
from shiftprune.report.parts.headlines import R2
from shiftprune.report.results.backtest import BacktestResults, backtests_in
from shiftprune.report.results.comparison import Comparison
from shiftprune.report.results.findings import Decision, Findings
from shiftprune.report.results.statistics import OURS, VARIANT, in_setting
from shiftprune.runtime.memory import format_bytes
from shiftprune.targets.metrics.evaluation import USUAL_LEVEL


class _Standing:
    """One decision's run, beside the baselines of its dataset, seed, size and pool."""

    def __init__(self, comparison: Comparison, decision: Decision) -> None:
        self.comparison, self.decision, self.headline = comparison, decision, comparison.headline
        runs, paired = comparison.runs, comparison.paired
        self.by_split = {
            row["split"]: row for row in runs[runs["run_id"] == decision.run_id].to_dict("records")
        }
        self.split = next(split for split in comparison.splits if split in self.by_split)
        self.run = self.by_split[self.split]
        self.leads = paired[(paired["run_id"] == decision.run_id) & (paired["split"] == self.split)]
        # The best baseline is the one that leaves the smallest lead.
        self.lead = next(iter(self.leads.sort_values("difference", kind="stable").to_dict("records")), None)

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

    def over_seeds(self) -> Mapping[str, Any] | None:
        assert self.lead is not None
        means, keys = self.comparison.differences, ["dataset", *VARIANT, "baseline", "split"]
        means = means[(means[keys] == pd.Series({key: self.lead[key] for key in keys})).all(axis=1)]
        return next(iter(means[means["n_seeds"] > 1].to_dict("records")), None)


def decision_section(findings: Findings, comparisons: list[Comparison]) -> Iterator[Block]:
    standings = [
        _Standing(comparison, decision)
        for decision in findings.decisions or _without_models(comparisons)
        for comparison in comparisons
        if (comparison.runs["run_id"] == decision.run_id).any()
    ]
    if len(standings) > 1:
        yield _overview(standings, findings)
        if refits := [
            f"{each.run['dataset']}: {each.decision.refit}" for each in standings if each.decision.refit
        ]:
            yield Items("The models to deploy repeat these runs on all rows.", refits)
        weakest = [
            [each.run["dataset"], each.name(), _weakest(spots, each)]
            for each in standings
            if (spots := each.decision.weak_spots)
        ]
        if weakest:
            yield Table(
                "Where each model is weakest", ["Dataset", "Model", "Groups"], weakest, 3, folded=True
            )
    if not standings or findings.n_experiments > 1:
        return
    first = standings[0]
    decision, dataset = first.decision, first.run["dataset"]
    yield Facts(list(_facts(first, findings.shifted_rows.get(dataset, ""), backtests_in(findings))))
    yield Picture(
        f"{dataset}: {first.headline.name} on {first.split}, with 95% intervals. They overlap more than "
        "paired differences do, since all methods share the luck of the rows.",
        standing_picture(first.neighbours(), decision.run_id, first.split),
    )
    if decision.commands:
        yield Commands("To register and serve it, from where you ran the experiment:", decision.commands)


def _without_models(comparisons: list[Comparison]) -> Iterator[Decision]:
    for comparison in comparisons:
        ours = comparison.main(comparison.runs[comparison.runs["method"].isin(OURS)])
        for run_id in ours.drop_duplicates("dataset")["run_id"]:
            yield Decision(run_id, "the first listed")


def _overview(standings: list[_Standing], findings: Findings) -> Table:
    rows: list[list[Any]] = []
    for each in standings:
        run, lead = each.run, each.lead
        shift = findings.shifted_rows.get(run["dataset"], "") or ("" if each.split == "ood_test" else "none")
        baseline = [lead["baseline"], difference_cell(lead)] if lead else ["", ""]
        metric = f"{each.headline.name} on {each.split}"
        rows.append(
            [run["dataset"], shift, each.name(), each.decision.run_id, metric, score_cell(run), *baseline]
        )
    header = ["Dataset", "Shift", "Model", "Run id", "Metric", "Score", "Best baseline", "Lead"]
    return Table("The model to deploy for each dataset", header, rows, n_names=5)


def _facts(
    standing: _Standing, shifted_rows: str, backtests: list[BacktestResults]
) -> Iterator[tuple[str, str]]:
    run, decision = standing.run, standing.decision
    if standing.split == "ood_test":
        which = shifted_rows or "the shifted rows"
        which = which if which.startswith("the ") else f"the rows with {which}"
        fit, judged = ("the held-out fit", "it") if decision.refit else ("training", "the model")
        tested = f"{run['n_rows']:,.0f} of them test {judged}."
        yield "Shift", f"In {run['dataset']}, {which} were kept out of {fit}. {tested}"
    else:
        yield (
            "Shift",
            f"None. {run['dataset']} has no labelled shifted rows, so nothing here measures a shift.",
        )
    parts = "rules" if run["method"] == "rules" else "trees"
    model = f"{standing.name()} ({run['size']:,.0f} {parts}, {format_bytes(run['file_bytes'])})"
    if decision.commands:
        holder = f"{decision.folder}/ holds" if decision.folder else "Deploy"
        yield "Model", f"{holder} {model}. {decision.refit}".strip()
        yield "Why", f"It is {decision.reason}. Test rows played no part in the choice."
    else:
        yield "Model", f"None was logged, so there is none to deploy. The first listed is {model}."
    yield "Held-out score" if decision.refit else "Score", _score(standing)
    for backtest in filter(lambda each: each.dataset == run["dataset"], backtests):
        said = [text for heading, text in backtest.facts() if heading in ("Across folds", "Worst fold")]
        yield (
            "Backtest",
            " ".join([*said, "Outside the section Backtest, this page is about the one shift above."]),
        )
    if standing.lead:
        yield "Best baseline", " ".join(filter(None, [*_against_baseline(standing), decision.advice]))
    if decision.weak_spots:
        yield "Weakest", _weakest(decision.weak_spots, standing)
    elif decision.weak_spots is not None:
        yield "Weakest", "Not known: no group had enough rows to be judged on its own."


def _score(standing: _Standing) -> str:
    run, key = standing.run, standing.headline.key
    text = f"{standing.headline.name} {_estimate(run, key)} on {standing.split}"
    if standing.split == "ood_test" and (source := standing.by_split.get("id_test")):
        text += f", against {number(source[key])} on unshifted rows (id_test)"
    if standing.headline is R2:
        # Runs of release 0.2.0 name no level.
        level = percent(np.nan_to_num(run.get("interval_level", USUAL_LEVEL), nan=USUAL_LEVEL))
        covered = number(run["coverage"], ".1%")
        text += f". Its RMSE is {run['rmse']:,.5g}, and its {level} interval holds {covered} of the rows"
    return f"{text}."


def _against_baseline(standing: _Standing) -> Iterator[str]:
    lead, key = standing.lead, standing.headline.key
    assert lead is not None
    relation = {"ahead": "ahead of it", "level": "not clearly different", "behind": "behind it"}[
        verdict(lead)
    ]
    yield (
        f"{lead['baseline']}, with {number(standing.run[key] - lead['difference'])}. The model is "
        f"{relation}: {_estimate(lead, 'difference', '+.4f')} on the same rows."
    )
    if mean := standing.over_seeds():
        seeds = interval(mean["difference_seeds_low"], mean["difference_seeds_high"], "+.4f")
        yield (
            f"Averaged over {mean['n_seeds']} seeds it is {verdict_in_words(mean)}: "
            f"{number(mean['difference'], '+.4f')}, with an interval over seeds of {seeds}."
        )


def _weakest(spots: list[WeakSpot], standing: _Standing) -> str:
    def scored(metrics: Mapping[str, Any]) -> str:
        if standing.headline is R2:
            rmse = number(metrics.get("rmse"), ",.5g")
            return f"RMSE {rmse}, and the interval holds {metrics['coverage']:.0%}"
        return (
            f"AUC {number(metrics.get('auc'), '.3f')}, calibration error {metrics['calibration_error']:.3f}"
        )

    lines = [
        f"Where {spot.column} is {spot.group} ({spot.share:.0%} of rows): {scored(spot.metrics)}."
        for spot in spots
    ]
    rule = "have the largest errors" if standing.headline is R2 else "are where it is most overconfident"
    found = f"These groups {rule}: one half of {standing.split} found them, and the other scored them."
    return "\n".join([*lines, f"On all rows: {scored(standing.run)}. {found}"])


def _estimate(row: Mapping[str, Any], key: str, spec: str = ".4f") -> str:
    value, low, high = (row.get(f"{key}{end}", float("nan")) for end in ("", "_low", "_high"))
    return f"{number(value, spec)} ({interval(low, high, spec)})"
