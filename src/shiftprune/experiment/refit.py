"""The job that fits the method to ship once more, on all labelled rows.

No rows are left to judge it, so it carries the scores of the same method's fits that held rows out.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from shiftprune import tracking
from shiftprune.evaluation import EVALUATED_SPLITS
from shiftprune.experiment.jobs import HeldOut, MethodJob, digest
from shiftprune.experiment.plan import Plan
from shiftprune.model.history import brief_groups
from shiftprune.report import OURS
from shiftprune.report.results.statistics import score_interval

_NOTE = (
    "This model was trained on all labelled rows, so none was left to test it. Its scores are those of the "
    "same method's held-out fits."
)


def refit_jobs(plan: Plan, jobs: Sequence[MethodJob], store: tracking.Store, run_id: str) -> list[MethodJob]:
    """For each dataset, that of the method that the finished experiment has chosen."""
    single = {each.key: each for each in _single(jobs)}
    runs = tracking.finished_children(store, run_id, tracking.read_overview(store, run_id))
    metrics = {run.data.tags[tracking.KEY_TAG]: run.data.metrics for run in runs}
    refits = []
    for candidates in tracking.candidates(store, run_id).values():
        run = tracking.best_of(store, candidates).run
        chosen = single[run.data.tags[tracking.KEY_TAG]]
        folds = [each for each in _in_folds(chosen, jobs) if each.key in metrics]
        held_out = _held_out(plan, chosen, folds, metrics)
        groups = tracking.read_json(store, run.info.run_id, tracking.EVALUATION_FILE).get("groups", ())
        held_out.history["groups"] = brief_groups(groups)
        refits.append(replace(_refit(plan, chosen, folds), held_out=held_out))
    return refits


def possible_refits(plan: Plan, jobs: Sequence[MethodJob]) -> list[list[MethodJob]]:
    """For each dataset, the refit of each method that might be chosen, with the usual choice first."""
    ours = [each for each in _single(jobs) if each.kind == "method" and each.method in OURS]
    ours = sorted(
        (each for each in ours if not each.adapted_from), key=lambda each: tracking.rank(each.method)
    )
    return [
        [_refit(plan, each, _in_folds(each, jobs)) for each in ours if each.dataset == dataset]
        for dataset, cuts in plan.cuts.items()
        if cuts.all_rows
    ]


def _single(jobs: Sequence[MethodJob]) -> list[MethodJob]:
    return [replace(each, followers=()) for job in jobs for each in (job, *job.followers)]


def _in_folds(chosen: MethodJob, jobs: Sequence[MethodJob]) -> list[MethodJob]:
    """The jobs of the folds that differ from `chosen` in their rows alone."""
    rows = {name: getattr(chosen, name) for name in ("kind", "fold", "dataset_digest", "log", "key_parts")}
    alike = (
        each for job in jobs if job.fold for each in (job, *job.followers) if each.method == chosen.method
    )
    return [each for each in alike if replace(each, **rows, followers=()) == chosen]


def _refit(plan: Plan, chosen: MethodJob, folds: Sequence[MethodJob]) -> MethodJob:
    task = plan.cuts[chosen.dataset].all_rows
    assert task is not None
    log = chosen.log.model_copy(update={"pictures": False})
    job = plan.keyed(
        replace(
            chosen, kind="refit", fold=None, dataset_digest=task.fingerprint(), log=log, refit_of=chosen.key
        )
    )
    of_folds = [("held_out_folds", digest([each.key for each in folds]))] if folds else []
    return replace(job, key_parts=(*job.key_parts, ("scores", tracking.HELD_OUT), *of_folds))


def _held_out(
    plan: Plan, chosen: MethodJob, folds: Sequence[MethodJob], metrics: Mapping[str, Mapping[str, float]]
) -> HeldOut:
    cuts = plan.cuts[chosen.dataset]
    scores = {split: own for split in EVALUATED_SPLITS if (own := _of_split(metrics[chosen.key], split))}
    flat = {f"{split}_{name}": value for split, own in scores.items() for name, value in own.items()}
    rows = {name: len(split) for name, split in cuts.task.splits.items()}
    about: dict[str, Any] = {"note": _NOTE, "rows": rows, "fold": chosen.fold}
    if not (cuts.backtest and folds):
        return HeldOut(flat, {"scores": scores, "held_out": about})
    by_fold = {each.fold: _of_split(metrics[each.key], "ood_test") for each in folds}
    key = cuts.task.outcome.headline
    values = [own[key] for own in by_fold.values()]
    low, high = score_interval(values)
    across = {"mean": float(np.mean(values)), "low": low, "high": high, "worst": min(values)}
    flat |= {f"backtest_{name}_{key}": float(value) for name, value in across.items()}
    backtest = {"column": cuts.backtest.column, "unit": cuts.backtest.unit, "metric": key, **across}
    return HeldOut(flat, {"scores": scores, "held_out": about, "backtest": backtest | {"folds": by_fold}})


def _of_split(metrics: Mapping[str, float], split: str) -> dict[str, float]:
    own = {
        name.removeprefix(f"{split}_"): metrics[name] for name in sorted(metrics) if name.startswith(split)
    }
    return {name: value for name, value in own.items() if name != "predict_seconds"}
