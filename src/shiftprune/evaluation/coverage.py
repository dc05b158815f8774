"""How well an interval holds: on all rows, and in each fifth of them by the size of the prediction."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from shiftprune.model.interval import percent
from shiftprune.targets import Answers
from shiftprune.targets.metrics.bootstrap import bootstrap_means, estimate, resampling_plan
from shiftprune.targets.metrics.numbers import interval_metrics
from shiftprune.task.splitting import Split

ALL_SIZES = "all"
SIZES = ("lowest fifth", "second fifth", "middle fifth", "fourth fifth", "highest fifth")
_FEWEST_ROWS = 20
# A smaller shortfall is not worth a warning. The worst fifth is partly bad luck, so it gets twice this.
_SHORTFALL = 0.05


def coverage_by_size(rows: Split, answers: Answers) -> list[dict[str, Any]]:
    """The lines of `intervals.csv`, with all rows first. There are none without an interval."""
    if answers.ends is None:
        return []
    (low, high), (draws, offsets) = answers.ends, resampling_plan(rows.labels, rows.groups)
    is_held = (low <= rows.labels) & (rows.labels <= high)
    parts = {ALL_SIZES: np.ones(len(rows), bool)}
    if len(rows) >= len(SIZES) * _FEWEST_ROWS and np.ptp(answers.expected):
        # Equal predictions stay together, since the order of the rows may follow their labels.
        fifths = np.searchsorted(np.quantile(answers.expected, [0.2, 0.4, 0.6, 0.8]), answers.expected)
        parts |= {SIZES[fifth]: fifths == fifth for fifth in np.unique(fifths)}
    lines = []
    for name, at in parts.items():
        own, weights = answers.take(at), rows.row_weights[at]
        metrics = interval_metrics(rows.labels[at], own, weights)
        (resampled,) = bootstrap_means(is_held[None, at], weights, (draws, offsets[at]))
        coverage = estimate(metrics.pop("coverage"), resampled).named("coverage")
        span = {"prediction_from": float(own.expected.min()), "prediction_to": float(own.expected.max())}
        lines.append({"predictions": name, **span, "n_rows": int(at.sum()), **coverage, **metrics})
    return lines


def is_clearly_short(line: Mapping[str, Any]) -> bool:
    """By more than chance explains, and by enough to matter."""
    level = line["interval_level"]
    allowed = min(_SHORTFALL, (1 - level) / 2) * (1 if line["predictions"] == ALL_SIZES else 2)
    is_short = line["coverage"] < level - allowed and line["coverage_high"] < level
    return bool(is_short and line["n_rows"] >= _FEWEST_ROWS)


def shortfall(lines: Sequence[Mapping[str, Any]], rows: str) -> Iterator[str]:
    """A warning if one model's interval is clearly short on these `rows`, or else on a fifth of them."""
    if short := list(filter(is_clearly_short, lines)):
        line = short[0] if short[0] is lines[0] else min(short, key=lambda each: each["coverage"])
        part = "" if line is lines[0] else f" in the {line['predictions']} by prediction"
        yield (
            f"The {percent(line['interval_level'])} interval holds only {line['coverage']:.0%} "
            f"of {rows}{part}. To renew it, adapt the model to labelled rows like them."
        )
