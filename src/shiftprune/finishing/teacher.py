"""The teacher: a fixed mix of families of models, which fail in different ways under shift."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from shiftprune.encoding import Encoder
from shiftprune.finishing.calibrating import calibrate
from shiftprune.finishing.families import Family
from shiftprune.finishing.linear import LinearFit
from shiftprune.finishing.trends import Trend
from shiftprune.model import Model
from shiftprune.model.calibration import Calibration
from shiftprune.model.predictor import Predictor
from shiftprune.pool import Pool
from shiftprune.targets import Target
from shiftprune.task.task import Task


@dataclass(eq=False)
class Teacher(Predictor):
    """`families` and their `shares` are by name. `loss` is the mean on `validation`, before calibration."""

    families: Mapping[str, Sequence[Predictor]]
    shares: Mapping[str, float]
    loss: float
    calibration: Calibration
    target: Target

    _is_calibrated = True

    @classmethod
    def fit(cls, mix: Sequence[tuple[Family, float]], task: Task, pool: Pool, pruned: Model) -> Self:
        task, rows, target = task.without_tests(), task.splits["validation"], task.outcome
        families = {family.name: family.fit(task, pool, pruned) for family, _ in mix}
        by_family, encoded = _family_scores(families, rows.frame), target.encode(rows.labels)
        losses = [np.average(target.losses(each, encoded), weights=rows.weights) for each in by_family]
        shares = np.array([share for _, share in mix]) * target.teacher_weights(np.array(losses))
        shares /= shares.sum()
        mixed = np.einsum("f,f...", shares, by_family)
        loss = float(np.average(target.losses(mixed, encoded), weights=rows.weights))
        calibrated = calibrate(task, mixed, target.score_scale)
        return cls(families, dict(zip(families, shares, strict=True)), loss, *calibrated)

    @property
    def models(self) -> list[Predictor]:
        return [model for family in self.families.values() for model in family]

    @property
    def encoder(self) -> Encoder:
        return self.models[0].encoder

    @property
    def trend(self) -> LinearFit | None:
        """The sum of the families' lines that go on beyond the training range, where all else is flat."""
        lines = [
            (self.shares[name] / len(models), model.line)
            for name, models in self.families.items()
            for model in models
            if isinstance(model, Trend)
        ]
        return (
            replace(lines[0][1], terms=np.sum([share * line.terms for share, line in lines], 0))
            if lines
            else None
        )

    def mix(self, frame: pd.DataFrame) -> np.ndarray:
        """The scores before calibration."""
        return np.einsum("f,f...", list(self.shares.values()), _family_scores(self.families, frame))

    def _scores(self, frame: pd.DataFrame) -> np.ndarray:
        return self.calibration(self.mix(frame))


def _family_scores(families: Mapping[str, Sequence[Predictor]], frame: pd.DataFrame) -> np.ndarray:
    return np.array([np.mean([each._scores(frame) for each in own], axis=0) for own in families.values()])
