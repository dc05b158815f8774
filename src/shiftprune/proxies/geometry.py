"""Rows as points, for the methods that need distances or a linear model."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from shiftprune.proxies.engine.batch import Memo
from shiftprune.proxies.views import sample_rows

if TYPE_CHECKING:
    from shiftprune.task.task import Task

_REFERENCE_ROWS = 3000
_MOST_DEVIATIONS = 5


class Geometry(Memo):
    """A scaling of the encoded features, and a reference sample of training rows on which to fit.

    Numbers and dates are standardised. One-hot features stay 0 or 1, since standardising a rare level would
    put its rows far from all others. A missing value lies at the mean. What is fitted on the reference is
    kept with `once`, and serves every view.
    """

    def __init__(self, task: Task) -> None:
        super().__init__()
        self._encoder = task.encoder
        rows = sample_rows(task, "train", _REFERENCE_ROWS)
        features = np.ma.masked_invalid(self._encoder.transform(rows.frame).astype(np.float64))
        is_category = np.array([column.kind == "category" for column in self._encoder.columns])
        spread = features.std(axis=0).filled(0)
        self._centre = features.mean(axis=0).filled(0).astype(np.float32)
        unscaled = is_category[self._encoder.feature_columns] | (spread == 0)
        self._scale = np.where(unscaled, 1, spread).astype(np.float32)
        self.reference = self.points(rows.frame)
        self.reference_labels = task.outcome.as_classes(rows.labels)

    def points(self, frame: pd.DataFrame) -> np.ndarray:
        """The rows as finite float32, shaped (rows, features)."""
        points = self._encoder.transform(frame) - self._centre
        points /= self._scale
        return np.clip(np.nan_to_num(points, copy=False), -_MOST_DEVIATIONS, _MOST_DEVIATIONS, out=points)
