"""The families of models that a teacher can mix. Each is one model, or the mean of a few."""

import pkgutil
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np

from shiftprune.finishing.linear import fit_linear
from shiftprune.finishing.row_caps import with_capped_rows
from shiftprune.finishing.trends import fit_trend
from shiftprune.learners import Parameters, fit_learner
from shiftprune.model import Model
from shiftprune.model.predictor import Predictor
from shiftprune.pool import Pool
from shiftprune.runtime.errors import InputError
from shiftprune.runtime.progress import progress
from shiftprune.targets import Target
from shiftprune.task.task import Task

# Teachers by name. The default one is the target's `usual_teacher`.
NAMED_TEACHERS = {"0.2": {"pruned": 0.3, "xgboost": 0.4, "linear": 0.3}}

_BOOSTER_PARAMETERS: Parameters = {"learning_rate": 0.1}
# Splits on one level suit categories whose levels shift, and splits on sets of levels suit the others.
_SETS_OF_LEVELS = {"max_cat_to_onehot": 4}
# Baselines are built on this package, so they are looked up by name rather than imported.
_BASELINE_FAMILY = "shiftprune.baselines.family:baseline_family"


class Family(NamedTuple):
    """`fit` takes the task, the pool and the pruned ensemble. `sees` is what it reads of the task."""

    name: str
    fit: Callable[[Task, Pool, Model], Sequence[Predictor]]
    sees: Literal["source", "target_features", "target_labels"] = "source"


def _has_sets(task: Task) -> bool:
    return any(column.width >= _SETS_OF_LEVELS["max_cat_to_onehot"] for column in task.encoder.columns)


def _trend(task: Task, pool: Pool, pruned: Model, *, recent: bool, boosts: bool) -> list[Predictor]:
    """With a time column, the two boosted ones also differ in how they split levels."""
    by_sets = _has_sets(task) and not (recent and task.splits["train"].times is not None)
    boosting = _BOOSTER_PARAMETERS | (_SETS_OF_LEVELS if by_sets else {}) if boosts else None
    return [fit_trend(task, pruned.encoder, recent=recent, boosting=boosting)]


def _boosters(task: Task, pool: Pool, pruned: Model) -> list[Predictor]:
    """They get calendar parts if the trees that will learn from them have any."""
    calendar = bool(pruned.encoder.parts)
    return task._once(("boosters", calendar), partial(_fit_boosters, calendar))


def _fit_boosters(calendar: bool, task: Task) -> list[Predictor]:
    task = with_capped_rows(task, "the teacher's boosters")
    with progress("Fitting the teacher's boosters"):
        return [
            fit_learner("xgboost", task, seed, _BOOSTER_PARAMETERS | own, calendar=calendar)
            for seed, own in enumerate([{}, _SETS_OF_LEVELS][: 1 + _has_sets(task)])
        ]


FAMILIES = {
    each.name: each
    for each in (
        Family("pruned", lambda task, pool, pruned: [pruned]),
        Family("xgboost", _boosters),
        Family("linear", lambda task, pool, pruned: [fit_linear(task, pruned.encoder)]),
        Family("linear_trend", partial(_trend, recent=False, boosts=False)),
        Family("trend", partial(_trend, recent=False, boosts=True)),
        Family("recent_trend", partial(_trend, recent=True, boosts=True)),
    )
}


def teacher_shares(teacher: Any) -> dict[Any, float]:
    """The checked shares of a mapping, a name or a text such as "pruned=0.5,linear=0.5"; none for None."""
    if teacher is None or str(teacher) in NAMED_TEACHERS:
        return NAMED_TEACHERS.get(str(teacher), {})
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


def teacher_families(teacher: Any, target: Target) -> list[tuple[Family, float]]:
    shares = teacher_shares(teacher) or target.usual_teacher
    return [(_family(name), share) for name, share in shares.items()]


def _family(name: str | Family) -> Family:
    if isinstance(name, Family):
        return name
    return FAMILIES.get(name) or pkgutil.resolve_name(_BASELINE_FAMILY)(name)
