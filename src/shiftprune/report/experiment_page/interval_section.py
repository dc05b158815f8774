"""How well each method's prediction interval holds, and how that of the model to deploy was made."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from shiftprune.evaluation.coverage import shortfall
from shiftprune.report.parts.blocks import Block
from shiftprune.report.parts.coverage import TERMS, by_size_blocks, coverage_table
from shiftprune.report.results.findings import RUN_COLUMNS, Findings
from shiftprune.task.splitting import TEST_SPLITS


def interval_table(findings: Findings) -> pd.DataFrame:
    """The table of `intervals.csv`: a row for each run, split and size of prediction."""
    return pd.DataFrame(
        {**run, "split": split, **line}
        for run in _runs(findings)
        for split, lines in findings.intervals[run["run_id"]]["splits"].items()
        for line in lines
    )


def interval_section(findings: Findings) -> Iterator[Block]:
    for dataset, runs in _by_dataset(findings).items():
        method, shown = runs[0]["method"], _tested(findings, runs[0])
        made = " ".join(findings.intervals[runs[0]["run_id"]]["sentences"])
        yield f"{dataset}, {method}: {made}"
        yield from by_size_blocks(f", for {method} on {dataset}", shown, "Split")
        split = list(shown)[-1]
        others = {(run["method"],): lines[0] for run in runs if (lines := _tested(findings, run).get(split))}
        if len(others) > 1:
            yield coverage_table(f"Each method's interval on {split} of {dataset}", ["Method"], others)
    if findings.intervals:
        yield f"{TERMS} Each method's first run is shown, and intervals.csv has them all."


def interval_cautions(findings: Findings) -> Iterator[str]:
    """A sentence for each test split on which the interval of the model to deploy is clearly short."""
    for dataset, (run, *_) in _by_dataset(findings).items():
        for split, lines in _tested(findings, run).items():
            # An adapted model is meant for the shifted rows, so source rows cannot judge it.
            if run["method"] != "adapted" or split == "ood_test":
                yield from (f"{dataset}, {run['method']}: {each}" for each in shortfall(lines, split))


def _runs(findings: Findings) -> list[dict[str, Any]]:
    runs = findings.results[RUN_COLUMNS].drop_duplicates("run_id").to_dict("records")
    return [run for run in runs if run["run_id"] in findings.intervals]


def _by_dataset(findings: Findings) -> dict[str, list[dict[str, Any]]]:
    """One run of each method. The run to deploy comes first."""
    chosen = {decision.run_id for decision in findings.decisions}
    found: dict[str, dict[str, Any]] = {}
    for run in sorted(_runs(findings), key=lambda run: run["run_id"] not in chosen):
        found.setdefault(run["dataset"], {}).setdefault(run["method"], run)
    return {dataset: list(by_method.values()) for dataset, by_method in found.items()}


def _tested(findings: Findings, run: dict[str, Any]) -> dict[str, list[dict[str, Any]]]:
    """The run's lines by test split; or, if the task has none, by any split."""
    splits = findings.intervals[run["run_id"]]["splits"]
    return {name: splits[name] for name in TEST_SPLITS if name in splits} or splits
