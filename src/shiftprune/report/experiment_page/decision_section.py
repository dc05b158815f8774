"""Behind the summary: what was tested, why this model was chosen, where it is weak, and how to serve it."""

from collections.abc import Iterator, Mapping
from typing import Any

from shiftprune.evaluation import WeakSpot
from shiftprune.report.experiment_page.pictures import standing_picture
from shiftprune.report.parts.blocks import (
    Block,
    Commands,
    Facts,
    Items,
    Picture,
    Table,
    difference_cell,
    number,
    score_cell,
)
from shiftprune.report.parts.headlines import R2
from shiftprune.report.results.backtest import BacktestResults, backtests_in
from shiftprune.report.results.comparison import Comparison
from shiftprune.report.results.findings import Findings
from shiftprune.report.results.standing import Standing, standings_in


def decision_section(findings: Findings, comparisons: list[Comparison]) -> Iterator[Block]:
    standings = standings_in(findings, comparisons)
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


def _overview(standings: list[Standing], findings: Findings) -> Table:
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
    standing: Standing, shifted_rows: str, backtests: list[BacktestResults]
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
    if any(each.dataset == run["dataset"] for each in backtests):
        yield "Backtest", "Outside the sections Summary and Backtest, this page is about that one shift."
    if decision.commands:
        yield "Why", f"{standing.name()} is {decision.reason}. Test rows played no part in the choice."
    if decision.weak_spots:
        yield "Weakest", _weakest(decision.weak_spots, standing)
    elif decision.weak_spots is not None:
        yield "Weakest", "Not known: no group had enough rows to be judged on its own."


def _weakest(spots: list[WeakSpot], standing: Standing) -> str:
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
