"""The families of models that a teacher can mix. Each is one model, or the mean of a few."""

import pkgutil
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np

from shiftprune.finishing.linear import fit_linear
from shiftprune.finishing.row_caps import with_capped_rows
from shiftprune.learners import fit_learner
from shiftprune.model import Model
from shiftprune.model.predictor import Predictor
from shiftprune.pool import Pool
from shiftprune.runtime.errors import InputError
from shiftprune.runtime.progress import progress
from shiftprune.task.task import Task

# The shares are not fitted, because source rows would give the linear model none.
DEFAULT_TEACHER = {"pruned": 0.3, "xgboost": 0.4, "linear": 0.3}

_BOOSTER_PARAMETERS = {"learning_rate": 0.1}
# Splits on one level suit categories whose levels shift, and splits on sets of levels suit the others.
_SETS_OF_LEVELS = {"max_cat_to_onehot": 4}
# Baselines are built on this package, so they are looked up by name rather than imported.
_BASELINE_FAMILY = "shiftprune.baselines.family:baseline_family"


class Family(NamedTuple):
    """`fit` takes the task, the pool and the pruned ensemble. `sees` is what it reads of the task."""

    name: str
    fit: Callable[[Task, Pool, Model], Sequence[Predictor]]
    sees: Literal["source", "target_features", "target_labels"] = "source"


def _boosters(task: Task, pool: Pool, pruned: Model) -> list[Predictor]:
    """They get calendar parts if the trees that will learn from them have any."""
    calendar = bool(pruned.encoder.parts)
    return task._once(("boosters", calendar), partial(_fit_boosters, calendar))


def _fit_boosters(calendar: bool, task: Task) -> list[Predictor]:
    task = with_capped_rows(task, "the teacher's boosters")
    has_sets = any(column.width >= _SETS_OF_LEVELS["max_cat_to_onehot"] for column in task.encoder.columns)
    with progress("Fitting the teacher's boosters"):
        return [
            fit_learner("xgboost", task, seed, _BOOSTER_PARAMETERS | own, calendar=calendar)
            for seed, own in enumerate([{}, _SETS_OF_LEVELS][: 1 + has_sets])
        ]


FAMILIES = {
    each.name: each
    for each in (
        Family("pruned", lambda task, pool, pruned: [pruned]),
        Family("xgboost", _boosters),
        Family("linear", lambda task, pool, pruned: [fit_linear(task, pruned.encoder)]),
    )
}


def teacher_shares(teacher: Mapping[Any, Any] | str | None) -> dict[Any, float]:
    """The checked shares of a mapping, or of a text such as "pruned=0.5,linear=0.5"."""
    if teacher is None:
        return DEFAULT_TEACHER
    shares = teacher
    try:
        if isinstance(teacher, str):
            pairs = (each.split("=") for each in teacher.split(","))
            shares = {name.strip(): float(share) for name, share in pairs}
        is_sound = isinstance(shares, Mapping) and all(
            isinstance(share, Real) and 0 <= float(share) < np.inf for share in shares.values()
        )
    except ValueError:
        is_sound = False
    if not (is_sound and isinstance(shares, Mapping) and any(shares.values())):
        raise InputError(
            f"`teacher` gives each family a share, none negative and not all 0, such as "
            f"pruned=0.5,linear=0.5, not {teacher!r:.80}."
        )
    return {name: float(share) for name, share in shares.items() if share}


def teacher_families(teacher: Mapping[Any, Any] | str | None) -> list[tuple[Family, float]]:
    return [(_family(name), share) for name, share in teacher_shares(teacher).items()]


def _family(name: str | Family) -> Family:
    if isinstance(name, Family):
        return name
    return FAMILIES.get(name) or pkgutil.resolve_name(_BASELINE_FAMILY)(name)
