"""From chosen members to a calibrated model."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from shiftprune.finishing.calibrating import calibrate
from shiftprune.finishing.distillation import distill_trees
from shiftprune.finishing.families import teacher_families
from shiftprune.finishing.intervals import check_level, with_interval
from shiftprune.finishing.lesson import Lesson
from shiftprune.finishing.linear import fit_linear
from shiftprune.finishing.options import FinishingOptions
from shiftprune.finishing.refinement import refine_trees
from shiftprune.finishing.rules.constraints import constraint_options, directions_of
from shiftprune.finishing.rules.teaching import Taught, rule_count, teach_rules
from shiftprune.finishing.teacher import Teacher
from shiftprune.finishing.weighting import fit_weights, merged_weights
from shiftprune.model.linear import LinearPart
from shiftprune.model.model import Model, with_background
from shiftprune.model.predictor import trained
from shiftprune.pool import Pool, check_same_training
from shiftprune.pool.members import Members
from shiftprune.pool.pool import subset
from shiftprune.pool.scales import Scale
from shiftprune.pool.trees import Trees
from shiftprune.pool.trees.members import TreeMembers
from shiftprune.runtime.errors import InputError
from shiftprune.runtime.options import takes_options
from shiftprune.task.task import Task

# A larger model is a whole pool, kept as a baseline: counting its leaves would cost more than building it.
_MOST_TREES_COUNTED = 1000


@takes_options(FinishingOptions)
def build_model(
    pool: Pool,
    task: Task,
    members: Sequence[int] | np.ndarray,
    *,
    weights: ArrayLike | None = None,
    **options: Any,
) -> Model:
    """Detach `members` from the pool and calibrate them on `validation`. No shifted label is read.

    Args:
        pool: The pool that the members were chosen from, by any means.
        task: The data that the pool was grown on.
        members: Their indices. One that is named twice is kept once, with twice the weight.
        weights: Your own weight for each of `members`. They are scaled to sum to 1.

    Returns:
        A model that needs neither the pool nor the task.

    Raises:
        InputError: If the pool was grown on other rows, a member is not in it, or options contradict one
            another.

    Example:
        >>> import shiftprune as sp
        >>> task = sp.load_task("insurance")
        >>> sp.build_model(sp.grow_pool(task, n_trees=10, cache=False), task, [7, 2, 7, 7]).weights.tolist()
        [0.75, 0.25]
    """
    if not isinstance(pool, Pool) or not isinstance(task, Task):
        raise InputError(f"Expected a Pool and a Task, not {type(pool).__name__} and {type(task).__name__}.")
    recipe = FinishingOptions(**options)
    weighted, refine, mix = recipe.weighted, recipe.refine, teacher_families(recipe.teacher, task.outcome)
    if weights is not None and (weighted or refine):
        raise InputError("`weighted` and `refine` would replace your weights. Leave out one or the other.")
    check_level(recipe.interval, task.outcome)
    check_same_training(pool, task)
    if "validation" not in task.splits:
        raise InputError("A model is calibrated on the validation split, and this task has none.")
    # A cached pool may come from the same table in another file form; the model learns this one's spellings.
    parts, members = subset(pool, members, task.encoder), np.asarray(members)
    shares = merged_weights(members, fit_weights(pool, task, members) if weighted and not refine else weights)
    if len(shares) < len(members):
        parts, members = subset(pool, shares.index, task.encoder), shares.index.to_numpy()
    n_rules, directions = rule_count(recipe, isinstance(parts, TreeMembers)), directions_of(recipe, task)
    distill = distills(recipe, isinstance(parts, TreeMembers)) and not n_rules
    factors, scale = shares.to_numpy(copy=True), task.outcome.averaged_scale(pool.scale)
    if refine:
        parts, factors, scale = refine_trees(parts, task), np.ones(len(parts)), task.outcome.score_scale
    model = _calibrated(task, parts, members, factors, scale)
    teacher = {family.name: share for family, share in mix} if distill or n_rules else None
    if n_rules:
        lesson = Lesson.of(Teacher.fit(mix, task, pool, model), task, cast(TreeMembers, parts))
        model = rule_model(task, teach_rules(pool, np.asarray(members), task, lesson, n_rules, directions))
    elif distill:
        parts, linear = distill_trees(cast(TreeMembers, parts), Teacher.fit(mix, task, pool, model), task)
        model = _calibrated(task, parts, members, np.ones(len(parts)), task.outcome.score_scale, linear)
    settings = vars(recipe) | {"distill": distill, "teacher": teacher, "rules": n_rules}
    settings |= constraint_options(directions)
    model = with_interval(model, task, recipe.interval)
    return _described(model, task, size=len(members), pool_size=len(pool), **settings)


def distills(recipe: FinishingOptions, of_trees: bool) -> bool:
    """A `teacher` asks for it too. "auto" distills trees, unless another way to finish them is asked for."""
    if recipe.distill not in (True, False, "auto"):
        raise InputError(f"`distill` must be True, False or 'auto', not {recipe.distill!r}.")
    is_asked = recipe.teacher is not None or (recipe.distill != "auto" and bool(recipe.distill))
    if is_asked and not of_trees:
        raise InputError("Only trees can be distilled: a grown pool with member='tree', or a forest.")
    return is_asked or (recipe.distill == "auto" and of_trees and not (recipe.weighted or recipe.refine))


def rule_model(task: Task, taught: Taught) -> Model:
    """A calibration's slope is positive, so it keeps the constraints."""
    parts, scale = taught.parts, task.outcome.score_scale
    return _calibrated(task, parts, taught.origins, np.ones(len(parts)), scale, taught.linear)


def blend(pool: Pool, task: Task, members: Sequence[int] | np.ndarray, teacher: Any = None) -> Teacher:
    """The teacher of `build_model(..., distill=True)`."""
    return Teacher.fit(teacher_families(teacher, task.outcome), task, pool, build_model(pool, task, members))


def blend_without_pool(task: Task) -> Teacher:
    """The default teacher less its pruned trees, with the other shares in proportion."""
    shares = {name: share for name, share in task.outcome.usual_teacher.items() if name != "pruned"}
    # The other families read nothing of the pool, and of the pruned ensemble only its encoder.
    return Teacher.fit(teacher_families(shares, task.outcome), task, cast(Pool, None), fit_linear_model(task))


def fit_linear_model(task: Task) -> Model:
    """The teacher's linear model on its own, as a model without trees."""
    train = task.splits["train"]
    encoder = task.encoder.with_rates(train.frame, task.outcome.member_labels(train.labels), train.weights)
    encoder = encoder.with_calendar(train.frame)
    no_trees = TreeMembers(
        encoder, Trees.pack([], encoder.n_features).with_values(np.empty((0, *task.outcome.shape)))
    )
    linear = fit_linear(task, encoder).part
    return _described(_calibrated(task, no_trees, [], np.ones(0), task.outcome.score_scale, linear), task)


def _described(model: Model, task: Task, **settings: Any) -> Model:
    train, validation = task.splits["train"].frame, task.splits["validation"].frame
    return trained(with_background(model, train, validation, _MOST_TREES_COUNTED), task, **settings)


def _calibrated(
    task: Task,
    parts: Members,
    members: Sequence[int] | np.ndarray,
    weights: np.ndarray,
    scale: Scale,
    linear: LinearPart | None = None,
) -> Model:
    validation = task.splits["validation"]
    scores = parts.weighted_sum(validation.frame, weights)
    if linear:
        scores += linear.scores(validation.frame, parts.encoder)
    return Model(parts, np.array(members, np.int64), weights, *calibrate(task, scores, scale), linear)
