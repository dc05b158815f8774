"""The sections of the main comparison."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from shiftprune.baselines import BASELINES
from shiftprune.report.experiment_page.pictures import difference_picture, pr_panels
from shiftprune.report.parts.blocks import (
    Block,
    Cell,
    Items,
    Picture,
    Table,
    difference_cell,
    grid,
    interval,
    number,
    score_cell,
    verdict_in_words,
)
from shiftprune.report.parts.headlines import AUC
from shiftprune.report.results.comparison import Comparison, mean_precisions
from shiftprune.report.results.published import as_in_paper, cites_paper, published, published_auc
from shiftprune.report.results.statistics import ALL_DATASETS
from shiftprune.runtime.memory import format_bytes

_SEES = {
    "source": "train and validation, and no shifted rows",
    "target_features": "shifted rows too, without their labels",
    "target_labels": "the labels of ood_validation too, so it is not scored on that split",
}
_PAPER_TABLES = {"ood_test": "Table 5", "id_test": "Table 6"}


def headline(comparison: Comparison) -> Iterator[Block]:
    """Summarise the chosen proxy, or else the first. Picking the best would be a choice on test rows."""
    several, (key, name) = len(comparison.datasets) > 1, comparison.headline[:2]
    dataset = ALL_DATASETS if several else comparison.datasets[0]
    where = f"averaged over {len(comparison.datasets)} datasets" if several else f"of {dataset}"
    scores, differences = (
        comparison.main(rows, comparison.split) for rows in (comparison.summary, comparison.differences)
    )
    scores = scores[(scores["dataset"] == dataset) & scores["label"].isin(comparison.labels)]
    if scores.empty and several and comparison.labels:
        yield f"No ensemble was scored on {comparison.split} of every dataset, so there is no mean over them."
    scores = scores.sort_values(
        "label", key=lambda labels: labels.map(comparison.labels.index), kind="stable"
    )
    for row in scores.drop_duplicates("method").to_dict("records"):
        against: dict[str, list[str]] = {}
        for lead in differences[
            (differences["dataset"] == dataset) & (differences["label"] == row["label"])
        ].to_dict("records"):
            against.setdefault(verdict_in_words(lead), []).append(
                f"{lead['baseline']} ({number(lead['difference'], '+.4f')})"
            )
        proxy = row["label"].removeprefix(f"{row['method']}: ")
        seeds = f", with {row['n_seeds']} seeds" if row["n_seeds"] > 1 else ""
        yield Items(
            f"The {row['method']} ensemble ({row['size']:,.0f} trees, {proxy}) has an {name} of "
            f"{number(row[key])} on {comparison.split} {where}{seeds}; "
            f"95% interval {interval(row[f'{key}_low'], row[f'{key}_high'])}.",
            [f"Against {', '.join(against[words])}, it is {words}." for words in sorted(against)],
        )
    if len(scores) and several:
        yield "These verdicts are about these datasets only. For others, see Across datasets."
    if len(scores) and (differences["n_seeds"] > 1).any():
        yield (
            "A lead must hold both over rows and over seeds. With few seeds the second test is strict, so a "
            "large lead that varies from seed to seed can fail where a small and steady one passes."
        )


def score_section(comparison: Comparison) -> Iterator[Block]:
    rows, names = comparison.main(comparison.summary), {"label": "Method", "sees": "Sees"}
    name = comparison.headline.name
    seeds = " and a 95% t interval over seeds" if (rows["n_seeds"] > 1).any() else ""
    yield f"Under each {name}: a 95% bootstrap interval over rows{seeds}. A column's best is bold."
    if len(comparison.sizes) > 1 or len(comparison.pools) > 1:
        yield f"The main comparison is that of size {comparison.size} and the pool {comparison.pool}."

    def cell(row: Mapping[str, Any], best: bool) -> Cell:
        ours = score_cell(row, best)
        theirs = published_auc(row["dataset"], row["split"], row["label"])
        return ours if theirs is None else replace(ours, details=[*ours.details, f"paper {theirs:.4f}"])

    if len(comparison.datasets) == 1:
        ordered = rows.sort_values(
            "split", key=lambda splits: splits.map(comparison.splits.index), kind="stable"
        )
        yield grid(f"{name} on {comparison.datasets[0]}", ordered, names, "split", cell)
    else:
        for split in comparison.splits:
            table = _PAPER_TABLES.get(split, "") * (comparison.headline is AUC)
            caption = f"{name} on {split}{as_in_paper(table, comparison.datasets)}"
            yield grid(
                caption, rows[rows["split"] == split], names, "dataset", cell, split not in _PAPER_TABLES
            )
    yield Items(
        "No selection saw id_test or ood_test. Methods are selected or calibrated on validation, "
        "so its scores are optimistic. Under Sees is what each selection read:",
        [f"{sees}: {_SEES[sees]}" for sees in rows["sees"].unique()],
    )
    is_comparable = len(comparison.datasets) > 1 or comparison.datasets[0] in published()["datasets"]
    if not (is_comparable and cites_paper(comparison.datasets) and comparison.headline is AUC):
        return
    for split, words in (("ood_test", "Table 5: OOD AUC"), ("id_test", "Table 6: ID AUC")):
        yield _published_table(split, f"Published on the paper's own four tasks, {words}")


def difference_section(comparison: Comparison) -> Iterator[Block]:
    rows = comparison.main(comparison.differences)
    judged = rows[rows["split"] == comparison.split]
    if judged.empty:
        return
    yield (
        "Both methods are scored on the same resampled rows, so these intervals are usually narrower than "
        "those of the scores. A triangle marks a difference whose intervals exclude zero; "
        "none is adjusted for multiple comparisons."
    )
    first = min(judged["label"], key=comparison.labels.index)
    yield Picture(
        f"{first} against each baseline on {comparison.split}, with 95% bootstrap intervals.",
        difference_picture(_mean_first(judged[judged["label"] == first])),
    )
    for label, found in rows.groupby("label", sort=False):
        names = {"baseline": "Baseline"}
        if len(comparison.datasets) == 1:
            tests = pd.concat([found[found["split"] == split] for split in comparison.splits])
            yield grid(
                f"{comparison.headline.name} of {label} minus the baseline's",
                tests,
                names,
                "split",
                difference_cell,
                label != first,
            )
        else:
            caption = f"{comparison.headline.name} of {label} minus the baseline's, on {comparison.split}"
            found = found[found["split"] == comparison.split]
            yield grid(caption, found, names, "dataset", difference_cell, label != first)


def curve_section(comparison: Comparison) -> Iterator[Block]:
    runs = comparison.drawn(comparison.main(comparison.runs, comparison.split))
    if len(runs):
        panels = {dataset: mean_precisions(found) for dataset, found in runs.groupby("dataset", sort=False)}
        seeds = ", averaged over seeds" if runs["seed"].nunique() > 1 else ""
        paper = as_in_paper("Figure 3", comparison.datasets) if comparison.headline is AUC else ""
        caption = f"{comparison.headline.curves} on {comparison.split}{seeds}{paper}."
        yield Picture(caption, pr_panels(panels, comparison.headline.key))


def cost_section(comparison: Comparison) -> Iterator[Block]:
    rows = comparison.main(comparison.summary, comparison.split)
    yield (
        "Prediction is timed from raw rows to predictions. The time to fit leaves out growing the pool, "
        "and work that another run had cached."
    )
    others = {metric: name for metric, name in comparison.headline.others.items() if metric in rows}
    spec = ".4f" if comparison.headline is AUC else ",.5g"
    header = ["Method", "Trees", "File", "Predict (µs/row)", "Fit (s)", *others.values()]
    for dataset, found in rows[rows["dataset"] != ALL_DATASETS].groupby("dataset", sort=False):
        body = [
            [
                row["label"],
                number(row["size"], ",.0f"),
                format_bytes(row["file_bytes"]),
                number(1e6 * row["predict_seconds"] / row["n_rows"], ",.1f"),
                number(row["seconds"], ",.1f"),
                *(number(row[metric], spec) for metric in others),
            ]
            for row in found.to_dict("records")
        ]
        caption = f"{dataset}, {found['n_rows'].iloc[0]:,.0f} rows of {comparison.split}"
        yield Table(caption, header, body, folded=dataset != comparison.datasets[0])


def _published_table(split: str, caption: str) -> Table:
    rows = [
        [name if name in BASELINES else f"pruned: {name}", *map(number, aucs)]
        for name, aucs in published()["auc"][split].items()
    ]
    return Table(caption, ["Method", *published()["datasets"]], rows, folded=True)


def _mean_first(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.sort_values("dataset", key=lambda datasets: datasets != ALL_DATASETS, kind="stable")
