"""A whole model of another library, which takes raw rows like our own."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from importlib.metadata import packages_distributions
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from shiftprune.encoding import Encoder
from shiftprune.learners.boosters import CatBoost, LightGBM, XGBoost
from shiftprune.learners.features import Features
from shiftprune.learners.forest import RandomForest
from shiftprune.learners.library import LabelledMatrix, Library, Training
from shiftprune.learners.settings import LearnerSettings, Parameters, packaged_settings
from shiftprune.model.model import REQUIREMENTS, Model, load_model, own_folder
from shiftprune.model.predictor import Predictor, restored
from shiftprune.pool.storage import reading, writing
from shiftprune.targets import Target, load_target
from shiftprune.task.splitting import Split
from shiftprune.task.task import Task

LIBRARIES: dict[str, type[Library]] = {
    each.name: each for each in (XGBoost, CatBoost, LightGBM, RandomForest)
}
_ROWS_PER_BATCH = 100_000
_TREES_FILE = "trees.bin"


@dataclass(eq=False)
class Learner(Predictor):
    """Made by `fit_learner` or `load_learner`. `parameters` are those that the library was given."""

    library: Library
    features: Features
    target: Target
    parameters: Parameters

    @property
    def n_trees(self) -> int:
        return self.library.n_trees

    @property
    def encoder(self) -> Encoder:
        return self.features.encoder

    @property
    def classes_(self) -> np.ndarray:
        return self.target.class_array

    def _scores(self, frame: pd.DataFrame) -> np.ndarray:
        batches = (frame.iloc[row : row + _ROWS_PER_BATCH] for row in range(0, len(frame), _ROWS_PER_BATCH))
        scores = [self.library.scores(self.features.transform(batch)) for batch in batches]
        return np.concatenate([np.empty((0, *self.target.shape)), *scores])

    def file_bytes(self) -> int:
        """The size of the library's own model file."""
        return len(self.library.to_bytes())

    def requirements(self) -> list[str]:
        """The distributions that loading and predicting import, under their installed names."""
        installed = packages_distributions()
        return sorted({*REQUIREMENTS}.union(*(installed[package] for package in self.library.packages)))

    def save(self, folder: str | PathLike[str]) -> None:
        with writing(Path(folder), "learner") as (scratch, header):
            (scratch / _TREES_FILE).write_bytes(self.library.to_bytes())
            header.update(
                self._header(),
                library=self.library.name,
                features=self.features.to_dict(),
                parameters=self.parameters,
                history=self._history,
            )
            header["format_version"] = max(
                header["format_version"], header["features"]["encoder"]["format_version"]
            )

    def _content(self) -> list[object]:
        return [*super()._content(), np.frombuffer(self.library.to_bytes(), np.uint8)]


def load_learner(folder: str | PathLike[str]) -> Learner:
    with reading(Path(folder), "learner") as header:
        library = LIBRARIES[header["library"]].from_bytes(Path(folder, _TREES_FILE).read_bytes())
        features = Features.from_dict(header["features"])
        learner = Learner(library, features, load_target(header), header["parameters"])
        return restored(learner, header)


def load_predictor(folder: str | PathLike[str]) -> Model | Learner:
    """Open whichever of the two is saved in `folder`, or inside the MLflow model there."""
    own = own_folder(folder)
    return load_learner(own) if (own / "learner.json").is_file() else load_model(own)


def fit_learner(
    name: str,
    task: Task,
    seed: int = 0,
    parameters: Mapping[str, object] | None = None,
    *,
    calendar: bool = True,
) -> Learner:
    """Fit one of `LIBRARIES` on `train`, with its packaged settings and these `parameters` on top."""
    settings = settings_of(name, parameters, calendar)
    return fit_prepared(name, prepare(task, settings), settings, seed)


def settings_of(name: str, parameters: Mapping[str, object] | None, calendar: bool) -> LearnerSettings:
    values = {
        key: value for key, value in packaged_settings(name).items() if key in LearnerSettings.model_fields
    }
    values["calendar"] = calendar
    settings = LearnerSettings.parse(values | {"parameters": {**values["parameters"], **(parameters or {})}})
    LIBRARIES[name].check(settings, set(parameters or ()))
    return settings


def prepare(task: Task, settings: LearnerSettings, directions: Mapping[str, int] | None = None) -> Training:
    """A date with one of the `directions` loses its calendar parts, which rise and fall."""
    train, validation = task.splits["train"], task.splits["validation"]
    encoded = settings.columns == "encoded"
    features = (
        Features(task.encoder, {}, encoded)
        if encoded
        else Features.fit(task.encoder, train.frame, calendar=settings.calendar)
    )
    if directions:
        features = replace(features, encoder=features.encoder.without_calendar(directions))

    def labelled(split: Split) -> LabelledMatrix:
        encoded_labels = task.outcome.library_labels(split.labels)
        return LabelledMatrix(features.transform(split.frame), split.labels, encoded_labels, split.weights)

    signs = features.signs(directions) if directions else ()
    return Training(features, task.outcome, labelled(train), labelled(validation), signs=signs)


def fit_prepared(name: str, training: Training, settings: LearnerSettings, seed: int) -> Learner:
    fitted, parameters = LIBRARIES[name].fit_scaled(training, settings, seed)
    return Learner(fitted, training.features, training.target, parameters)
