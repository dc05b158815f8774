"""How a baseline of the user's own is fitted."""

import pickle
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from inspect import signature
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from shiftprune.baselines.fitting import Fitted, Inputs
from shiftprune.baselines.settings import BaselineSettings
from shiftprune.encoding import Encoder
from shiftprune.model import Model
from shiftprune.model.predictor import Predictor
from shiftprune.proxies import Sees
from shiftprune.runtime.autologging import without_autologging
from shiftprune.runtime.errors import InputError
from shiftprune.runtime.progress import progress
from shiftprune.task.task import Task

_GIVEN_IF_NAMED = ("seed", "pool", "size")


class CustomSettings(BaselineSettings):
    options: dict[str, Any] = Field(default_factory=dict)


def named_inputs(fit: Callable[..., Any]) -> list[str]:
    """The `Inputs` that `fit` asks for, besides the task."""
    return [name for name in _GIVEN_IF_NAMED if name in signature(fit).parameters]


def fit_custom(fit: Callable[..., Any], sees: Sees, settings: CustomSettings, inputs: Inputs) -> Fitted:
    given = {name: getattr(inputs, name) for name in named_inputs(fit)}
    with progress(f"Fitting {inputs.name}"), without_autologging():
        model = fit(_as_seen(inputs.task, sees), **given, **settings.options)
    if isinstance(model, Model):
        return Fitted.of(model, sees)
    return Fitted(_UsersModel(inputs.name, model, inputs.task), 0, _pickled_bytes(model), sees)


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
