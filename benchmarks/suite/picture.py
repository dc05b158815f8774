"""How far a method is ahead of each rival, task by task; and the methods' mean ranks."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks.suite.reporting import by_run, difference, headline_name, tests_across_tasks
from benchmarks.suite.scores import Scores
from shiftprune.report.experiment_page.across_section import critical_difference_picture
from shiftprune.runtime.errors import InputError

_RIVALS = {"xgboost": ("tuned XGBoost", "#0072B2", "o"), "catboost": ("tuned CatBoost", "#D55E00", "s")}
_RIVALS["autogluon"] = ("AutoGluon", "#009E73", "D")


def draw_leads(scores: Scores, split: str, method: str, path: Path) -> None:
    """Each task's interval is over its rows, and that of the mean is over tasks."""
    tasks = list(dict.fromkeys(fit.task for fit in scores))
    means = tests_across_tasks(scores, split, method, list(_RIVALS)).set_index("second")
    if means.empty:
        raise InputError(f"--picture needs two tasks, and one of {', '.join(_RIVALS)}.")
    tasks.sort(key=lambda task: -difference(scores, split, method, means.index[0], [task]).value)
    lines = ["Mean", *tasks]
    figure = Figure(figsize=(7.5, 1.0 + 0.34 * len(lines)), layout="constrained")
    axes = figure.subplots()
    for at, (rival, mean) in enumerate(means[["difference", "difference_low", "difference_high"]].iterrows()):
        name, colour, marker = _RIVALS[rival]
        value, low, high = np.transpose(
            [mean.tolist(), *(difference(scores, split, method, rival, [task]) for task in tasks)]
        )
        heights = np.arange(len(lines)) + 0.22 * (at - (len(means) - 1) / 2)
        axes.hlines(heights, low, high, colour, linewidth=1.2)
        axes.plot(value, heights, marker, color=colour, markersize=4.5, label=f"over {name}")
    axes.axhspan(-0.5, 0.5, color="0.93", zorder=0)
    axes.axvline(0, color="0.3", linewidth=0.8)
    axes.set(yticks=range(len(lines)), yticklabels=lines, ylim=(len(lines) - 0.5, -0.5))
    axes.set_xlabel(
        f"shiftprune's lead in {headline_name(scores, split)} on the shifted rows\n"
        "95% intervals: over rows for a task, over tasks for the mean"
    )
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right")
    figure.savefig(path, dpi=120, facecolor="white")


def draw_ranks(scores: Scores, split: str, methods: Sequence[str], path: Path) -> None:
    """The critical-difference picture of those methods that ran on every task."""
    means = by_run(scores, split, methods).pivot_table("score", "variant", "dataset").dropna()
    if min(means.shape) < 2:
        raise InputError("--ranks needs two tasks, and two methods that ran on all.")
    path.write_bytes(critical_difference_picture(means.rank(ascending=False).mean(axis=1), means.shape[1]))
