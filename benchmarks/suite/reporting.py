"""The suite's results as Markdown. Seeds are averaged within a task, and tasks weigh the same."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from benchmarks import markdown
from benchmarks.suite.scores import Fit, Scores
from shiftprune.evaluation import Estimate, estimate, paired_difference
from shiftprune.report.experiment_page.across_section import deviation_table
from shiftprune.report.parts.exports import latex
from shiftprune.report.results.across_datasets import lead_tests
from shiftprune.runtime.errors import unknown

# The source rows that are shown beside each shifted split, so that tuning need not see a test split.
SOURCE_SPLITS = {"ood_test": "id_test", "ood_validation": "validation"}
RIVALS = ("xgboost", "catboost", "autogluon", "tabm", "anchorboosting", "no_pool", "blend", "pruned")
_SHOWN = {"auc": ("AUC", "log_loss", "log loss"), "r2": ("R²", "coverage", "coverage")}


def headline_name(scores: Scores, split: str) -> str:
    return _SHOWN[next(iter(scores.values()))[split].headline][0]


def results_table(scores: Scores, split: str) -> str:
    """A row for each method, best first. One that lacks a task gets no means."""
    tasks, source = _tasks(scores), SOURCE_SPLITS[split]
    headline = next(iter(scores.values()))[split].headline
    name, second, second_name = _SHOWN[headline]

    def by_task(method: str, on: str, metric: str) -> list[float]:
        return [
            _mean(
                [scores[Fit(method, task, seed)][on].metrics[metric] for seed in _seeds(scores, task, method)]
            )
            for task in tasks
        ]

    rows = []
    methods = dict.fromkeys(fit.method for fit in scores)
    for method in sorted(methods, key=lambda each: -np.nan_to_num(_mean(by_task(each, split, headline)))):
        aucs = by_task(method, split, headline)
        means = map(_mean, (aucs, by_task(method, split, second), by_task(method, source, headline)))
        counts = [len(_seeds(scores, task, method)) for task in tasks]
        seeds = str(max(counts)) if min(counts) == max(counts) else f"{min(counts)} to {max(counts)}"
        rows.append([f"`{method}`", *map(_figure, [*aucs, *means]), seeds])
    means_header = ["Mean", f"Mean {second_name}", f"Mean {name} on `{source}`"]
    return markdown.table(
        [f"{name} on `{split}`", *(f"`{task}`" for task in tasks), *means_header, "Seeds"], rows
    )


def differences_table(scores: Scores, split: str, method: str, rivals: Sequence[str] = RIVALS) -> str:
    """A column for each rival that ran: `method`'s figure minus theirs, with its 95% interval over rows."""
    methods, tasks = {fit.method for fit in scores}, _tasks(scores)
    if method not in methods:
        raise unknown("method", method, sorted(methods), "Name one that ran with --method.")
    rivals = [rival for rival in rivals if rival in methods - {method}]
    columns = []
    for rival in rivals:
        by_task = [difference(scores, split, method, rival, [task]) for task in tasks]
        n_ahead, n_shared = (
            sum(each.value > 0 for each in by_task),
            sum(not np.isnan(each.value) for each in by_task),
        )
        mean = difference(scores, split, method, rival, tasks)
        columns.append([*map(_interval, [*by_task, mean]), f"{n_ahead} of {n_shared}"])
    names = [*(f"`{task}`" for task in tasks), "Mean", "Tasks ahead"]
    header = [f"`{method}` minus, on `{split}`", *(f"`{rival}`" for rival in rivals)]
    return markdown.table(header, zip(names, *columns, strict=True))


def tests_across_tasks(scores: Scores, split: str, method: str, rivals: Sequence[str]) -> pd.DataFrame:
    """The `lead_tests` of `method` against each rival, on the tasks that both ran."""
    return lead_tests(
        {
            rival: [difference(scores, split, method, rival, [task]).value for task in _tasks(scores)]
            for rival in rivals
            if rival != method
        }
    )


def across_table(scores: Scores, split: str, method: str, rivals: Sequence[str] = RIVALS) -> str:
    return leads_table(f"`{method}` minus, on `{split}`", tests_across_tasks(scores, split, method, rivals))


def pairs_table(by_task: pd.DataFrame, pairs: Sequence[tuple[str, str]]) -> str:
    """The first of each pair less the second. `by_task` has a column for each method that was run."""
    leads = {f"{a}` less `{b}": (by_task[a] - by_task[b]).tolist() for a, b in pairs if {a, b} <= {*by_task}}
    return leads_table("Difference", lead_tests(leads))


def leads_table(title: str, tests: pd.DataFrame) -> str:
    """A row for each of `lead_tests`, with the task as the unit. Holm's correction is for these rows."""
    rows = [
        [
            f"`{lead.second}`",
            str(lead.n_datasets),
            _interval(Estimate(lead.difference, lead.difference_low, lead.difference_high)),
            f"{lead.median:+.4f}",
            f"{lead.wins}, {lead.ties}, {lead.losses}",
            f"{lead.p_value:.3f}",
            f"{lead.p_holm:.3f}",
        ]
        for lead in tests.itertuples()
    ]
    header = ["Tasks", "Mean (95% interval over tasks)", "Median", "Wins, ties, losses", "Wilcoxon's p"]
    return markdown.table([title, *header, "Holm's p"], rows)


def by_run(scores: Scores, split: str, methods: Sequence[str]) -> pd.DataFrame:
    """The `variant`, `dataset` and `score` of each fit of these methods, in their order."""
    rows = [
        (method, fit.task, splits[split].metrics[splits[split].headline])
        for method in dict.fromkeys(methods)
        for fit, splits in scores.items()
        if fit.method == method
    ]
    return pd.DataFrame(rows, columns=["variant", "dataset", "score"])


def latex_table(scores: Scores, split: str, methods: Sequence[str]) -> str:
    caption = f"Mean and standard deviation over seeds of {headline_name(scores, split)} on {split}"
    return latex(deviation_table(caption, by_run(scores, split, methods)))


def difference(scores: Scores, split: str, method: str, rival: str, tasks: Sequence[str]) -> Estimate:
    """The mean difference in AUC or R² over `tasks`, on the seeds that both ran; NaN if a task has none.

    Every method is scored on the same resamples of a split, so the interval is that of a paired bootstrap
    over rows. It says nothing of other tasks or seeds.
    """
    values, resampled = [], []
    for task in tasks:
        pairs = [
            (scores[Fit(method, task, seed)][split], scores[Fit(rival, task, seed)][split])
            for seed in _seeds(scores, task, method, rival)
        ]
        if not pairs:
            return Estimate(np.nan, np.nan, np.nan)
        values.append(_mean([paired_difference(ours, theirs).value for ours, theirs in pairs]))
        resampled.append(
            np.mean([ours.bootstrap_scores - theirs.bootstrap_scores for ours, theirs in pairs], axis=0)
        )
    return estimate(_mean(values), np.mean(resampled, axis=0))


def _tasks(scores: Scores) -> list[str]:
    return list(dict.fromkeys(fit.task for fit in scores))


def _seeds(scores: Scores, task: str, *methods: str) -> list[int]:
    """The seeds with which every one of `methods` ran on `task`."""
    seeds = sorted({fit.seed for fit in scores})
    return [seed for seed in seeds if all(Fit(method, task, seed) in scores for method in methods)]


def _mean(values: Sequence[float]) -> float:
    return float(np.mean(values)) if values else np.nan


def _figure(value: float) -> str:
    return "" if np.isnan(value) else f"{value:.4f}"


def _interval(found: Estimate) -> str:
    return "" if np.isnan(found.value) else f"{found.value:+.4f} ({found.low:+.4f}, {found.high:+.4f})"
