"""Fit and evaluate the method of one job, and pack the outcome for logging."""

import json
import logging
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import pandas as pd

from shiftprune import report
from shiftprune.baselines import Fitted, Inputs, fit_baseline
from shiftprune.baselines.family import baseline_family
from shiftprune.baselines.fitting import fit_members
from shiftprune.encoding.broken_columns import each_column_once
from shiftprune.evaluation import RECALLS, Evaluation, evaluate_splits
from shiftprune.evaluation.breakdowns import results_by_group
from shiftprune.evaluation.coverage import coverage_by_size
from shiftprune.evaluation.subgroups import DOMAIN, group_metric
from shiftprune.experiment.jobs import MethodJob, fixed_size, flatten
from shiftprune.experiment.pools import current_pool
from shiftprune.experiment.rule_records import with_rules
from shiftprune.experiment.stored_pools import LoadedSettings
from shiftprune.experiment.workers import Failure, attempt
from shiftprune.finishing.options import FinishingOptions
from shiftprune.finishing.rules.constraints import CONSTRAINTS, directions_of
from shiftprune.finishing.stored_blend import StoredBlend
from shiftprune.learners import Learner
from shiftprune.model import Model
from shiftprune.model.history import brief_groups, extent_of, merged
from shiftprune.model.predictor import amended, having_selected, trained, with_history
from shiftprune.operations.adapt import adapted_model
from shiftprune.pool import Pool
from shiftprune.report.parts.spreadsheet import csv_bytes
from shiftprune.study import Study, create_study
from shiftprune.study.objectives import COSTS, most_revealing
from shiftprune.task.task import Task
from shiftprune.tracking import EVALUATION_FILE, MODEL_FOLDER, Record, read_files


def run_method(
    job: MethodJob, storage: str | None, task: Task, later: Mapping[str, Task] | None = None
) -> list[Record | Failure]:
    """An outcome for each of the job's `blank_records`, so that `pruned` survives a failure of `refined`.

    `later` has, by digest, the tasks of followers that keep this job's model through later folds.
    """
    selecting = task.without_tests()
    pool = current_pool(selecting, job.pool, job.seed) if job.pool else None
    started = time.perf_counter()
    study = _search(job, selecting, pool, storage) if job.search else None
    searching = time.perf_counter() - started
    fits: dict[tuple[str, ...], tuple[Fitted, float]] = {}

    def fit(each: MethodJob, own: Task) -> tuple[Fitted, float]:
        method = each.adapted_from or each.method
        if (key := (method, *each.finishing)) not in fits:
            started = time.perf_counter()
            fitted = _fit(replace(each, method=method, adapted_from=None), selecting, pool, study)
            fits[key] = fitted, searching + time.perf_counter() - started
        (fitted, seconds), started = fits[key], time.perf_counter()
        if each.method == "adapted" and "ood_validation" in own.splits:
            fitted = _adapted(fitted, own)
        return fitted, seconds + time.perf_counter() - started

    def fit_and_evaluate(each: MethodJob) -> Record:
        own = (later or {}).get(each.dataset_digest, task)
        fitted, seconds = fit(each, own)
        # A proxy that was screened on this task was chosen with its OOD labels, whatever it reads.
        if each.screened == "here":
            fitted = replace(fitted, sees="target_labels")
        if each.kind == "fold":
            own = replace(own, splits={name: own.splits[name] for name in ("train", "ood_test")})
        record = _filled(each, own, fitted, study, seconds)
        if "rules" not in each.finishing or each.kind == "fold":
            return record
        free = {name: value for name, value in each.finishing.items() if name not in CONSTRAINTS}
        is_costed = each.kind == "method" and free != each.finishing
        rival = fit(replace(each, finishing=free), own)[0].predictor if is_costed else None
        unconstrained = evaluate_splits(rival, own, fitted.sees) if rival else {}
        return with_rules(record, cast(Model, fitted.model), unconstrained, pictures=each.log.pictures)

    return [attempt(fit_and_evaluate, each) for each in (job, *job.followers)]


def _adapted(start: Fitted, task: Task) -> Fitted:
    assert isinstance(start.model, Model)
    # The task's own splits may be as shifted as they like, and the report says how.
    with each_column_once(except_for=task.encoder.columns):
        return Fitted.of(adapted_model(start.model, task.splits["ood_validation"]), "target_labels")


def _fit(job: MethodJob, task: Task, pool: Pool | None, study: Study | None) -> Fitted:
    options = dict(job.finishing)
    families = {name: baseline_family(name, settings, job.seed) for name, settings in job.families.items()}
    if families:
        options["teacher"] = {families.get(name, name): share for name, share in options["teacher"].items()}
    fitted = _fit_method(job, task, pool, study, options)
    return replace(fitted, sees=most_revealing(fitted.sees, *(each.sees for each in families.values())))


def _fit_method(
    job: MethodJob, task: Task, pool: Pool | None, study: Study | None, options: dict[str, Any]
) -> Fitted:
    if job.baseline is not None:
        code = dict(job.key_parts).get(f"code.baseline.{job.method}", "")
        proxy, size = (
            next((name for name in job.objectives if name not in COSTS), ""),
            fixed_size(job.size, job.pool),
        )
        inputs = Inputs(job.method, task, job.seed, pool, size, study, proxy, options.get("teacher"))
        directions = directions_of(FinishingOptions(**options), task)
        return fit_baseline(
            job.baseline, inputs._replace(interval=options.get("interval"), code=code, directions=directions)
        )
    assert study is not None and pool is not None
    if isinstance(job.pool, LoadedSettings):
        return fit_members(pool, task, study.best_ensemble, study.sees, **options)
    method = job.method
    model = study.best_model(**options, refine=method == "refined", distill=method == "distilled")
    is_taught_on_target = (
        method in ("distilled", "rules") and task.unlabelled is not None and study.sees == "source"
    )
    return Fitted.of(model, "target_features" if is_taught_on_target else study.sees)


def _search(job: MethodJob, task: Task, pool: Pool | None, storage: str | None) -> Study:
    """Run the job's search, from its checkpoint in `storage` if there is one."""
    assert pool is not None and job.size and job.search and job.generations
    record = job.blank_records()[0]
    study = create_study(
        pool,
        task,
        proxy=list(job.objectives),
        size=job.size,
        seed=job.seed,
        storage=storage,
        study_name=f"{record.name[:200]} {record.key}",
        load_if_exists=True,
        **job.search.model_dump(),
    )
    with _without_notices():
        study.optimize("auto" if job.generations == "auto" else max(0, job.generations - study.n_generations))
    return study


@contextmanager
def _without_notices() -> Iterator[None]:
    """Each of an experiment's searches would say that it has stalled. The page shows where they ended."""
    logger = logging.getLogger(Study.__module__)
    level = logger.level
    logger.setLevel(logging.WARNING)
    try:
        yield
    finally:
        logger.setLevel(level)


def _filled(job: MethodJob, task: Task, fitted: Fitted, study: Study | None, seconds: float) -> Record:
    blank, evaluations = job.blank_records()[0], evaluate_splits(fitted.predictor, task, fitted.sees)
    params = {**blank.params, "sees": fitted.sees, **flatten(dict(fitted.parameters), "used.")}
    fitness = _fitness(study) if study else {}
    front = study.pareto_front() if study and len(job.objectives) == 2 else None
    if study and front is not None:
        front["kept"] = [list(members) == study.best_ensemble.tolist() for members in front["members"]]
    groups = results_by_group(fitted.predictor.target, task, evaluations)
    stored = {
        "groups": groups,
        "splits": {split: evaluation.to_dict() for split, evaluation in evaluations.items()},
        "fitness": fitness,
        "front": None if front is None else front.drop(columns="members").to_dict("list"),
    }
    if interval := fitted.predictor.interval:
        by_split = {
            name: coverage_by_size(task.splits[name], each.answers)
            for name, each in evaluations.items()
            if each.answers
        }
        stored["interval"] = {"sentences": list(interval.sentences()), "splits": by_split}
    if isinstance(blend := fitted.predictor, StoredBlend):
        stored["members"] = blend.weights.to_dict()
    curve_file, axis = task.outcome.curves
    curves = pd.DataFrame({axis: RECALLS, **{split: each.precisions for split, each in evaluations.items()}})
    files = {EVALUATION_FILE: json.dumps(stored).encode(), f"{curve_file}.csv": csv_bytes(curves)}
    if front is not None:
        files["pareto_front.csv"] = csv_bytes(front)
    if job.log.pictures:
        files[f"{curve_file}.png"] = report.pr_picture(evaluations, blank.name)
        if fitness:
            files["fitness.png"] = report.fitness_picture(pd.DataFrame(fitness))
        if front is not None:
            files["pareto_front.png"] = report.pareto_picture(front.drop(columns="members"))
    if isinstance(fitted.model, Model) and job.size is not None:
        files["members.csv"] = csv_bytes(
            pd.DataFrame({"member": fitted.model.members, "weight": fitted.model.weights})
        )
    if isinstance(blend, StoredBlend):
        files["members.csv"] = csv_bytes(blend.weights.reset_index())
    # A whole pool is too large to log.
    if fitted.model is not None and job.log.models and not (job.pool and job.size is None):
        with tempfile.TemporaryDirectory() as scratch:
            model = _with_results(fitted.model, task, params, evaluations)
            model = amended(model, groups=brief_groups(groups)) if groups else model
            model = amended(model, **job.held_out.history) if job.held_out else model
            model.save(Path(scratch, MODEL_FOLDER))
            files |= read_files(Path(scratch))
    metrics = {
        f"{split}_{name}": value
        for split, each in evaluations.items()
        for name, value in each.metrics.items()
    }
    for group in groups:
        if group["by"] == DOMAIN and group["worst"]:
            metrics[f"{group['split']}_worst_domain_{group_metric(group)}"] = group[group_metric(group)]
    if job.held_out:
        metrics = job.held_out.metrics | {f"n_{name}_rows": len(rows) for name, rows in task.splits.items()}
    return replace(
        blank,
        params=params,
        metrics={**metrics, "n_trees": fitted.size, "file_bytes": fitted.file_bytes, "seconds": seconds},
        curves=dict(zip(("fitness", "second_fitness"), fitness.values(), strict=False)),
        files=files,
    )


def _with_results(
    model: Model | Learner, task: Task, params: dict[str, str], evaluations: dict[str, Evaluation]
) -> Model | Learner:
    """The run's settings go with the training, and its scores with the last step, which may be adapting."""
    model = model if model._history else trained(model, task)
    steps = list((model if model._history[1:] else having_selected(model, task, params["sees"]))._history)
    rows = {name: len(split) for name, split in task.splits.items()}
    steps[0] = merged(steps[0], data={"rows": rows, **extent_of(task, task.splits)}, settings={"run": params})
    scores = {
        split: {name: value for name, value in each.metrics.items() if name != "predict_seconds"}
        for split, each in evaluations.items()
    }
    return with_history(model, [*steps[:-1], merged(steps[-1], scores=scores)])


def _fitness(study: Study) -> dict[str, list[float]]:
    """For each objective, its best value up to each generation."""
    names = study.pareto_front().columns.drop("members")
    trials = study.optuna_study.get_trials(deepcopy=False)
    values = pd.DataFrame(
        [trial.user_attrs.get("best_values", trial.values) or [None] * len(names) for trial in trials],
        columns=names,
        dtype=float,
    )
    return {
        name: (values[name].cummax() if direction.name == "MAXIMIZE" else values[name].cummin()).tolist()
        for name, direction in zip(names, study.optuna_study.directions, strict=True)
    }
