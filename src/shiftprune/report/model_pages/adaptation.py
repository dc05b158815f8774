"""The page of `adapt`: the model as it was, against held-out answers of the adapted one."""

from collections.abc import Iterator

import numpy as np

from shiftprune.evaluation.assessment import Assessment
from shiftprune.evaluation.thresholds import Goal
from shiftprune.model import Model
from shiftprune.model.interval import percent
from shiftprune.report.model_pages.assessment import (
    NAMES,
    before_and_after_blocks,
    decisions_in_words,
    with_interval,
)
from shiftprune.report.model_pages.verdicts.words import amount
from shiftprune.report.parts.blocks import Block
from shiftprune.targets.metrics.bootstrap import Estimate, bootstrap_means, estimate
from shiftprune.task.splitting import Split

_METHOD = (
    "The rows were dealt into five folds, and each fold was scored by the model adapted to the other four. "
    "The saved model is adapted to all rows. The estimate holds for rows like these, and not for a later "
    "period that has moved again. Where some rows are alike, such as those of one day or one patient, name "
    "that column with --group."
)


class BeforeAndAfter:
    """`held_out` are the cross-validated scores of `rows`."""

    def __init__(self, original: Model, adapted: Model, rows: Split, held_out: np.ndarray) -> None:
        target, scores = original.target, original._scores(rows.frame)
        answers = {
            "after": adapted._answers(rows.frame, held_out),
            "before": original._answers(rows.frame, scores),
        }
        self._renewed, self._old_target = adapted._history[-1].get("settings", {}), target
        self._threshold = getattr(adapted.target, "threshold", None)
        self.assessment = Assessment(target, rows, answers)
        self._after, self._before = self.assessment.table.to_dict("records")
        encoded = target.encode(rows.labels)
        changes = target.losses(held_out, encoded) - target.losses(scores, encoded)
        (resampled,) = bootstrap_means(changes[None], rows.weights, self.assessment.plan)
        self.loss_change: Estimate = estimate(np.average(changes, weights=rows.weights), resampled)

    def summary(self) -> Iterator[str]:
        before, after, key = self._before, self._after, self.assessment.target.headline
        yield f"Cross-validated on {after['n_rows']:,} rows:"
        if not np.isnan(before[key]):
            change = with_interval(before, "difference", "+.4f")
            yield f"{NAMES[key]} {before[key]:.4f} before and {after[key]:.4f} after, a change of {change}."
        value, low, high = self.loss_change
        if "log_loss" in before:
            name, change = "log loss", f"{value:+.4f} ({low:+.4f} to {high:+.4f})"
            old, new = before["log_loss"], after["log_loss"]
            yield f"Log loss {old:.4f} before and {new:.4f} after, a change of {change}."
        else:
            name = "deviance" if "deviance" in before else "squared error"
            yield f"RMSE {before['rmse']:.4g} before and {after['rmse']:.4g} after."
            if "deviance" in before:
                yield f"Deviance {before['deviance']:.4g} before and {after['deviance']:.4g} after."
            yield (
                f"The old interval covers {before['coverage']:.0%} of the rows. To cover "
                f"{percent(after['interval_level'])}, its mean width goes from "
                f"{amount(before['interval_width'])} to {amount(after['interval_width'])}."
            )
        if high < 0:
            yield f"Adapting clearly lowers the {name}."
        elif low > 0:
            yield f"Adapting raises the {name} on these rows. Keep the original model."
        else:
            yield f"These rows show no clear change in the {name}. More labels would tell."
        if goal := self._renewed.get("goal"):
            old, new = vars(self._old_target)["threshold"], self._renewed["threshold"]
            yield f"The threshold for {Goal(**goal)} moves from {old:.4g} to {new:.4g}."
            yield decisions_in_words(after)
        if before.get("auc_high", 1) < 0.5:
            yield "The original model is worse than chance here. Check that the labels mean what they did."

    def sections(self) -> dict[str, list[Block]]:
        return {
            "In figures": list(self.summary()),
            "Before and after": [_METHOD, *before_and_after_blocks(self.assessment)],
        }

    def scores(self) -> dict[str, dict[str, float]]:
        keys = ("auc", "auc_low", "auc_high", "log_loss", "r2", "r2_low", "r2_high", "rmse")
        defined = [key for key in keys if not np.isnan(self._before.get(key, np.nan))]
        stages = {"before": self._before, "cross_validated": self._after}
        return {stage: {key: row[key] for key in defined} for stage, row in stages.items()}

    def metrics(self) -> dict[str, float]:
        named = {f"{stage}_{key}": row[key] for stage, row in self.scores().items() for key in row}
        threshold = {} if self._threshold is None else {"threshold": self._threshold}
        return named | threshold | {"n_rows": self._before["n_rows"]}
