"""How a baseline of the user's own is fitted."""

import pickle
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from inspect import signature
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field, NonNegativeInt

from shiftprune.baselines.fitting import Fitted, Inputs
from shiftprune.baselines.settings import BaselineSettings, Range
from shiftprune.baselines.tuning import TUNING_SEED, tuned_parameters
from shiftprune.encoding import Encoder
from shiftprune.model import Model
from shiftprune.model.predictor import Predictor
from shiftprune.proxies import Sees
from shiftprune.runtime.autologging import without_autologging
from shiftprune.runtime.code_digest import code_digest
from shiftprune.runtime.errors import InputError
from shiftprune.runtime.progress import progress
from shiftprune.runtime.settings import asked_by_name, check_options
from shiftprune.task.digests import hash_of
from shiftprune.task.splitting import ORIGINS, missing_origin
from shiftprune.task.task import Task

_GIVEN_IF_NAMED = ("seed", "pool", "size")
_TUNING_KEYS = ("trials", "search_space")


class CustomSettings(BaselineSettings):
    options: dict[str, Any] = Field(default_factory=dict)
    trials: NonNegativeInt = 0
    search_space: dict[str, Range] = Field(default_factory=dict)

    @property
    def parameters(self) -> dict[str, Any]:
        return self.options


@dataclass(frozen=True, eq=False)
class UsersBaseline:
    name: str
    fit: Callable[..., Any]
    sees: Sees
    search_space: Mapping[str, Any]

    @property
    def named_inputs(self) -> list[str]:
        """The `Inputs` that `fit` asks for, besides the task."""
        return [name for name in _GIVEN_IF_NAMED if name in signature(self.fit).parameters]

    def origins(self, options: Mapping[str, Any]) -> dict[str, bool]:
        """The `ORIGINS` of the training rows that `fit` asks for, and whether it needs each."""
        return asked_by_name(self.fit, [name for name in ORIGINS if name not in options])

    def check(self, settings: CustomSettings, task: Task) -> None:
        needed = [name for name, needs in self.origins(settings.options).items() if needs]
        if need := missing_origin(task.splits["train"], needed):
            raise InputError(f"On {task.name}, the baseline {self.name} needs {need}.")

    def is_axis(self, option: str, value: Any) -> bool:
        """A list stands for several values only where `fit` evidently takes one."""
        parameter = signature(self.fit).parameters.get(option)
        return isinstance(value, list) and parameter is not None and np.isscalar(parameter.default)

    def settings(self, given: Mapping[str, Any], trials: int | None) -> CustomSettings:
        """An option that is set is not tuned, unless the same settings give it a range."""
        own = signature(self.fit).parameters
        tuning = {key: given[key] for key in _TUNING_KEYS if key in given and key not in own}
        options = {key: value for key, value in given.items() if key not in tuning}
        space = tuning.get("search_space", {})
        if isinstance(space, Mapping):
            usual = {key: span for key, span in self.search_space.items() if key not in options}
            space = {key: span for key, span in {**usual, **space}.items() if span is not None}
        if not space and tuning.get("trials"):
            raise InputError(f"The baseline {self.name} has nothing to tune. Give it a search_space.")
        tuning |= {"search_space": space} | ({"trials": trials} if space and trials is not None else {})
        try:
            settings = CustomSettings.parse({"options": options, **tuning})
        except InputError as error:
            raise InputError(f"In the settings of the baseline {self.name}: {error}") from None
        for named in (options, options | settings.search_space):
            check_options(
                f"the baseline {self.name}", self.fit, named, [*self.named_inputs, *self.origins(options)]
            )
        return settings


def fit_custom(baseline: UsersBaseline, settings: CustomSettings, inputs: Inputs) -> Fitted:
    task, origins = _as_seen(inputs.task, baseline.sees), baseline.origins(settings.options)
    train, validation = task.splits["train"], task.splits["validation"]
    given = {name: getattr(inputs, name) for name in baseline.named_inputs}
    given |= {name: getattr(train, name) for name in origins}

    def fit(options: Mapping[str, Any], seed: int) -> tuple[Predictor, Any]:
        with without_autologging():
            model = baseline.fit(task, **given | ({"seed": seed} if "seed" in given else {}), **options)
        return model if isinstance(model, Model) else _UsersModel(inputs.name, model, inputs.task), model

    def score(options: Mapping[str, Any]) -> float:
        predictor = fit(options, TUNING_SEED)[0]
        scores = predictor._scores(validation.frame)
        return predictor.target.headline_value(validation.labels, scores, validation.weights)

    options = settings.options
    if settings.trials > 1:
        of_pool = [inputs.pool.digest, inputs.size] if inputs.pool is not None else []
        key = hash_of(task.fingerprint(), inputs.code or code_digest(vars(baseline)), of_pool)
        options = tuned_parameters(inputs.name, settings, key, score)
    with progress(f"Fitting {inputs.name}"):
        predictor, model = fit(options, inputs.seed)
    if isinstance(model, Model):
        return replace(Fitted.of(model, baseline.sees), parameters=options)
    return Fitted(predictor, 0, _pickled_bytes(model), baseline.sees, parameters=options)


class _UsersModel(Predictor):
    def __init__(self, name: str, model: Any, task: Task) -> None:
        method = task.outcome.response_method
        if not hasattr(model, method):
            raise InputError(f"The baseline {name} must return a model with {method}, not {model!r:.80}.")
        self._name, self._predict, self._encoder = name, getattr(model, method), task.encoder
        self.target = task.outcome
        # A model that was fitted on the classes' own names may list them in another order.
        own = np.asarray(getattr(model, "classes_", ()), object).tolist()
        by_name = set(own) == set(task.classes) != set(range(len(own)))
        self._columns = [own.index(label) for label in task.classes] if by_name else ...

    @property
    def encoder(self) -> Encoder:
        return self._encoder

    def _scores(self, frame: pd.DataFrame) -> np.ndarray:
        target, found = self.target, np.asarray(self._predict(frame.copy()), float)
        expected = (len(frame), *filter(None, [len(target.classes)]))
        if found.shape != expected or not np.isfinite(found).all():
            raise InputError(
                f"The baseline {self._name} must predict finite numbers shaped {expected}. "
                f"Its predictions are shaped {found.shape}."
            )
        if wanted := target.fault_in(found):
            raise InputError(f"The baseline {self._name} must predict {wanted}.")
        return target.scores_of(found.T[self._columns].T)


def _as_seen(task: Task, sees: Sees) -> Task:
    if sees == "target_labels":
        return task
    splits = {name: split for name, split in task.splits.items() if name != "ood_validation"}
    return replace(task, splits=splits, unlabelled=None if sees == "source" else task.unlabelled)


def _pickled_bytes(model: object) -> int:
    with suppress(pickle.PicklingError, TypeError, AttributeError):
        return len(pickle.dumps(model))
    return 0
