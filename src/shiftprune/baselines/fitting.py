"""How each kind of baseline is fitted."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self, cast

import numpy as np

from shiftprune.baselines.settings import BaselineSettings, LibrarySettings, SelectionSettings
from shiftprune.baselines.tuning import TUNING_SEED, tuned_parameters
from shiftprune.finishing.building import blend, blend_without_pool, build_model, fit_linear_model
from shiftprune.finishing.intervals import with_interval
from shiftprune.finishing.stored_blend import blend_stored
from shiftprune.finishing.teacher import Teacher
from shiftprune.learners import Learner, Parameters, fit_prepared, prepare
from shiftprune.learners.library import Training
from shiftprune.model import Model
from shiftprune.model.predictor import Predictor
from shiftprune.pool import Pool
from shiftprune.proxies import Sees, as_proxy
from shiftprune.runtime.progress import progress
from shiftprune.study import Study, greedy_ensemble
from shiftprune.task.task import Task

_MANY_LEVELS = 30


class Inputs(NamedTuple):
    """What a baseline is fitted from.

    `proxy` is that of the pruned ensemble beside it. `search` is the experiment's search, finished on that
    proxy or on the one in the baseline's settings. `code` is the digest of a plugin's.
    """

    name: str
    task: Task
    seed: int
    pool: Pool | None
    size: int
    search: Study | None
    proxy: str = ""
    teacher: Any = None
    interval: float | None = None
    code: str = ""
    directions: Mapping[str, int] | None = None


@dataclass(frozen=True)
class Fitted:
    """A method that is ready to evaluate. `size` counts trees, and `model` is what can be saved."""

    predictor: Predictor
    size: int
    file_bytes: int
    sees: Sees = "source"
    model: Model | Learner | None = None
    parameters: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, model: Model, sees: Sees = "source") -> Self:
        with tempfile.TemporaryDirectory() as scratch:
            model.save(Path(scratch, "model"))
            file_bytes = sum(file.stat().st_size for file in Path(scratch).rglob("*") if file.is_file())
        return cls(model, model.size, file_bytes, sees, model)

    def with_interval(self, task: Task, level: float | None) -> Self:
        """With the kind of interval that our own models have, unless it has one at this level."""
        own = self.predictor.interval
        if own and level in (None, own.level):
            return self
        predictor = with_interval(self.predictor, task, level)
        return replace(self, predictor=predictor, model=self.model and cast(Model | Learner, predictor))


def fit_members(pool: Pool, task: Task, members: np.ndarray, sees: Sees = "source", **options: Any) -> Fitted:
    if pool._unrounded is None:
        return Fitted.of(build_model(pool, task, members, **options), sees)
    blended = blend_stored(pool, task, members, weighted=options.get("weighted", False))
    return Fitted(blended, len(blended.weights), 0, sees).with_interval(task, options.get("interval"))


def fit_full_pool(settings: BaselineSettings, inputs: Inputs) -> Fitted:
    assert inputs.pool is not None
    return fit_members(inputs.pool, inputs.task, np.arange(len(inputs.pool)))


def fit_random(settings: BaselineSettings, inputs: Inputs) -> Fitted:
    assert inputs.pool is not None
    members = np.random.default_rng(inputs.seed).choice(len(inputs.pool), inputs.size, replace=False)
    return fit_members(inputs.pool, inputs.task, np.sort(members))


def fit_greedy(settings: SelectionSettings, inputs: Inputs) -> Fitted:
    assert inputs.pool is not None
    proxy = settings.proxy_for(inputs.task.outcome)
    members = greedy_ensemble(inputs.pool, inputs.task, proxy, inputs.size, inputs.seed)
    return fit_members(inputs.pool, inputs.task, members, as_proxy(proxy).sees)


def fit_greedy_same_proxy(settings: BaselineSettings, inputs: Inputs) -> Fitted:
    return fit_greedy(SelectionSettings(proxy=inputs.proxy), inputs)


def fit_searched(settings: SelectionSettings, inputs: Inputs) -> Fitted:
    assert inputs.pool is not None and inputs.search is not None
    if inputs.pool._unrounded is not None:
        return fit_members(inputs.pool, inputs.task, inputs.search.best_ensemble, inputs.search.sees)
    return Fitted.of(inputs.search.best_model(), inputs.search.sees)


def fit_linear(settings: BaselineSettings, inputs: Inputs) -> Fitted:
    return Fitted.of(fit_linear_model(inputs.task))


def fit_blend(settings: BaselineSettings, inputs: Inputs) -> Fitted:
    assert inputs.pool is not None and inputs.search is not None
    teacher = blend(inputs.pool, inputs.task, inputs.search.best_ensemble, inputs.teacher)
    return _fitted_teacher(teacher, inputs.search.sees)


def fit_no_pool(settings: BaselineSettings, inputs: Inputs) -> Fitted:
    return _fitted_teacher(blend_without_pool(inputs.task), "source")


def _fitted_teacher(teacher: Teacher, sees: Sees) -> Fitted:
    sizes = np.sum([_trees_and_bytes(model) for model in teacher.models], axis=0).tolist()
    return Fitted(teacher, sizes[0], sizes[1], sees)


def _trees_and_bytes(model: Predictor) -> tuple[int, int]:
    if isinstance(model, Model):
        return model.size, Fitted.of(model).file_bytes
    return getattr(model, "n_trees", 0), model.file_bytes() if hasattr(model, "file_bytes") else 0


def fit_library(settings: LibrarySettings, inputs: Inputs) -> Fitted:
    training = prepare(inputs.task, settings, inputs.directions)
    tuned = tuned_settings(inputs.name, settings, inputs.task, training)
    with progress(f"Fitting {inputs.name}"):
        learners = [
            fit_prepared(inputs.name, training, each, inputs.seed) for each in _rivals(tuned, training)
        ]
    learner = max(learners, key=lambda each: _validation_score(each, training))
    return Fitted(learner, learner.n_trees, learner.file_bytes(), "source", learner, learner.parameters)


def _rivals(settings: LibrarySettings, training: Training) -> list[LibrarySettings]:
    columns = [training.features.encoder.columns[at] for at in training.features.categories]
    if not settings.for_many_levels or all(len(column.levels) < _MANY_LEVELS for column in columns):
        return [settings]
    return [
        settings,
        settings.model_copy(update={"parameters": settings.parameters | settings.for_many_levels}),
    ]


def _validation_score(learner: Learner, training: Training) -> float:
    matrix, labels, _, weights = training.validation
    return training.target.headline_value(labels, learner.library.scores(matrix), weights)


def tuned_settings(name: str, settings: LibrarySettings, task: Task, training: Training) -> LibrarySettings:
    def using(parameters: Parameters) -> LibrarySettings:
        return settings.model_copy(update={"parameters": parameters})

    def score(parameters: Parameters) -> float:
        return _validation_score(fit_prepared(name, training, using(parameters), TUNING_SEED), training)

    problem = task.fingerprint("train", "validation") + "".join(map(str, training.signs))
    return using(tuned_parameters(name, settings, problem, score))
