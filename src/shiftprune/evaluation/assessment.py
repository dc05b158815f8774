"""A fitted model on labelled rows: overall, group by group, and against other models."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from shiftprune.evaluation.answers import own_answers, rival_answers
from shiftprune.evaluation.coverage import coverage_by_size, shortfall
from shiftprune.evaluation.subgroups import ALL_ROWS, mark_worst, subgroups
from shiftprune.model.predictor import Predictor
from shiftprune.runtime.errors import ShiftPruneWarning
from shiftprune.runtime.progress import progress
from shiftprune.targets import Target, Weights
from shiftprune.targets.metrics.bootstrap import Plan, resampling_plan
from shiftprune.targets.metrics.evaluation import Answers, Evaluation, paired_difference
from shiftprune.task.splitting import Split

FEW_GROUPS = 20


@dataclass(frozen=True)
class Assessment:
    """`answers` are by the name of a model. The first is the one assessed, and the others are its rivals."""

    target: Target
    rows: Split
    answers: Mapping[str, Answers]

    @cached_property
    def plan(self) -> Plan:
        return resampling_plan(self.rows.labels, self.rows.groups)

    @property
    def n_independent(self) -> int:
        """The number of things that the intervals resample: groups if there are any, or else rows."""
        return len(self.rows) if self.rows.groups is None else len(np.unique(self.rows.groups))

    @cached_property
    def table(self) -> pd.DataFrame:
        """The table of `results.csv`: all rows first, and then the groups of each column in `rows.by`."""
        results = [{"by": "", "group": ALL_ROWS, **each, "worst": False} for each in self._results(None)]
        for column, values in self.rows.by.items():
            with progress(f"Scoring by {column}"):
                results += self.by_groups({column: values})
        table = pd.DataFrame(results)
        return table[["model", *table.columns.drop(["model", "worst"]), "worst"]]

    @property
    def metrics(self) -> dict[str, float]:
        """The first model's figures on all rows, where they are defined."""
        return self.table.select_dtypes("number").iloc[0].dropna().to_dict()

    @cached_property
    def coverages(self) -> dict[str, list[dict[str, Any]]]:
        """`coverage_by_size` for each model that has an interval."""
        found = {name: coverage_by_size(self.rows, each) for name, each in self.answers.items()}
        return {name: lines for name, lines in found.items() if lines}

    @property
    def interval_lines(self) -> list[dict[str, Any]]:
        """The lines of `intervals.csv`."""
        return [{"model": name, **line} for name, lines in self.coverages.items() for line in lines]

    def by_groups(self, columns: Mapping[str, pd.Series]) -> Iterator[dict[str, Any]]:
        for column, values in columns.items():
            groups = list(subgroups(values))
            results = [
                [{"by": column, "group": name, **each} for each in self._results(at)] for name, at in groups
            ]
            judged = [self.target.can_judge(self.rows.labels[at]) for _, at in groups]
            for of_one_model in zip(*results, strict=True):
                mark_worst(of_one_model, judged)
            yield from (result for of_one_group in results for result in of_one_group)

    def evaluations(self, at: np.ndarray | None = None) -> list[Evaluation]:
        """Each model's scores on these rows, from the same resamples."""
        labels, weights, plan, answers = self._part(at)
        return [self.target.evaluate(labels, each, weights, plan) for each in answers]

    def _part(self, at: np.ndarray | None) -> tuple[np.ndarray, Weights, Plan, list[Answers]]:
        at = np.arange(len(self.rows)) if at is None else at
        weights, (draws, offsets) = None if self.rows.weights is None else self.rows.weights[at], self.plan
        answers = [each.take(at) for each in self.answers.values()]
        return self.rows.labels[at], weights, (draws, offsets[at]), answers

    def _results(self, at: np.ndarray | None) -> Iterator[dict[str, Any]]:
        (labels, weights, plan, answers), evaluations = self._part(at), self.evaluations(at)
        for name, own, evaluation in zip(self.answers, answers, evaluations, strict=True):
            result: dict[str, Any] = {"model": name, "n_rows": len(labels), **evaluation.metrics}
            del result["predict_seconds"]
            result |= self.target.detailed_metrics(labels, own, weights, plan)
            if evaluation is not evaluations[0]:
                result |= paired_difference(evaluations[0], evaluation).named("difference")
                result |= self.target.loss_difference(labels, answers[0], own, weights, plan)
            yield result


def assess(name: str, model: Predictor, table: Any, rows: Split, rivals: Mapping[str, Any]) -> Assessment:
    """`rows` are the labelled ones of `table`, from which each rival reads its own columns."""
    answers = {name: own_answers(model, rows.frame)}
    for label, rival in rivals.items():
        own = f"{label} (against)" if label in answers else label
        answers[own] = rival_answers(label, rival, model, table, rows.positions)
    assessment = Assessment(model.target, rows, answers)
    if rows.labels.min() == rows.labels.max():
        _warn(f"All {len(rows):,} rows have the same label, so {model.target.headline} is undefined.")
    if rows.groups is not None and assessment.n_independent < FEW_GROUPS:
        _warn(f"The rows form only {assessment.n_independent} groups, so the intervals are too narrow.")
    for caution in shortfall(assessment.coverages.get(name, []), "these rows"):
        _warn(caution)
    return assessment


def _warn(message: str) -> None:
    warnings.warn(message, ShiftPruneWarning, stacklevel=4)
