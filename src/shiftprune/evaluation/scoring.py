"""Score one fitted method on a task's splits."""

import math
import time
from dataclasses import replace

from shiftprune.encoding.broken_columns import each_column_once
from shiftprune.model.predictor import Predictor
from shiftprune.targets.metrics.bootstrap import resampling_plan
from shiftprune.targets.metrics.evaluation import Evaluation
from shiftprune.task.task import Task

EVALUATED_SPLITS = ("validation", "id_test", "ood_validation", "ood_test")
_WARM_UP_ROWS = 2000


def is_held_out(split: str, sees: str) -> bool:
    """False for `ood_validation` if its labels selected the method: a score there would flatter it."""
    return (split, sees) != ("ood_validation", "target_labels")


def evaluate_splits(predictor: Predictor, task: Task, sees: str = "source") -> dict[str, Evaluation]:
    """Predict and score each of `EVALUATED_SPLITS` that the task has and that `is_held_out`."""
    stored = predictor._stored_scores
    # The task's own splits may be as shifted as they like, and the report says how.
    with each_column_once(except_for=task.encoder.columns):
        # Warm up both the code for few rows and that for many, so that compiling is not timed.
        for n_rows in () if stored else (1, _WARM_UP_ROWS):
            predictor._scores(task.splits["train"].frame.head(n_rows))
        evaluations = {}
        for name in EVALUATED_SPLITS:
            if name in task.splits and is_held_out(name, sees):
                split, started = task.splits[name], time.perf_counter()
                scores = stored[name] if stored else predictor._scores(split.frame)
                seconds = math.nan if stored else time.perf_counter() - started
                target, plan = predictor.target, resampling_plan(split.labels, split.groups)
                answers = predictor._answers(split.frame, scores)
                evaluation = target.evaluate(split.labels, answers, split.weights, plan)
                metrics = evaluation.metrics | {"predict_seconds": seconds}
                evaluations[name] = replace(evaluation, metrics=metrics, scores=scores, answers=answers)
    return evaluations
