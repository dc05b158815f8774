"""Split a model's answer for each row among the raw columns."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from shiftprune.encoding import Encoder
from shiftprune.model.background import Background
from shiftprune.model.calibration import Calibration
from shiftprune.model.linear import LinearPart
from shiftprune.model.reasons import Reasons
from shiftprune.model.tree_shap import TreeShap
from shiftprune.pool.members import Members
from shiftprune.pool.trees.members import TreeMembers
from shiftprune.runtime.errors import InputError, unknown
from shiftprune.runtime.progress import Advance
from shiftprune.tables.values import key_of, text_of
from shiftprune.targets import Target

BASE = "(base)"
_VALUES_AT_ONCE = 2**23
_LEAST_STEP = 1e-6


class Explainer:
    """Effects are in log-odds, in one class's score, or in the units of a predicted number."""

    def __init__(
        self,
        parts: Members,
        weights: np.ndarray,
        linear: LinearPart | None,
        calibration: Calibration,
        target: Target,
        background: Background | None,
    ) -> None:
        if not isinstance(parts, TreeMembers):
            raise InputError(
                "Only a model of trees can be explained exactly, and this one holds other estimators. "
                "Give its predictions to an explainer for any model, such as shap.PermutationExplainer."
            )
        if background is None or background.leaf_rows is None:
            raise InputError(
                "This model does not know how its training rows went through its trees: release 0.1.0 made "
                "it, or it is a whole pool. Give rows like those that it was trained on as `reference`."
            )
        self.encoder, self._calibration, self._target = parts.encoder, calibration, target
        self._parts, self._weights, self._linear = parts, weights, linear
        self.n_outputs = int(np.prod(target.shape))
        self._trees = TreeShap(parts.trees, self.encoder.feature_columns, background.leaf_rows)
        values = parts.trees.values.reshape(-1, self.n_outputs)
        self._values = values * np.repeat(weights, parts.node_counts)[:, None].astype(float)
        self._base = (self._values * self._trees.leaf_shares[:, None]).sum(axis=0)
        self._mean_terms = np.zeros((len(self.encoder.term_columns), self.n_outputs))
        if linear:
            for at, (column, own) in enumerate(zip(self.encoder.columns, background.columns, strict=True)):
                raw, shares = own.stand_ins(column)
                self._mean_terms[at] = shares @ self._term(at, raw)
            for at, masses in enumerate(background.part_masses, start=len(self.encoder.columns)):
                self._mean_terms[at] = np.average(linear.values[at], axis=0, weights=masses)
            self._base += linear.intercept + self._mean_terms.sum(axis=0)

    def table(
        self, frame: pd.DataFrame, label: object = None, advance: Advance | None = None
    ) -> pd.DataFrame:
        """A column for each raw column, and `BASE`. Of several classes: `label`, or the likeliest."""
        outputs = self._likeliest(frame) if label is None else np.full(len(frame), self._position_of(label))
        return pd.DataFrame(
            self.effects(frame, outputs, advance),
            frame.index,
            [*(column.name for column in self.encoder.columns), BASE],
        )

    def reasons(self, frame: pd.DataFrame, reasons: Reasons, advance: Advance | None = None) -> pd.DataFrame:
        """Of several classes, those for each row's likeliest."""
        return reasons.table(frame, self.effects(frame, self._likeliest(frame), advance)[:, :-1])

    def effects(self, frame: pd.DataFrame, outputs: np.ndarray, advance: Advance | None = None) -> np.ndarray:
        """Each column's effect on the row's own one of `outputs`, and last the base."""
        found = np.zeros((len(frame), len(self.encoder.columns) + 1))
        # Text is read a whole column at once, since any one value may settle how the others are spelt.
        pairs = zip(self.encoder.columns, self.encoder.select(frame), strict=True)
        frame = pd.DataFrame(
            {column.name: column.typed(values).array for column, values in pairs}, copy=False
        )
        places = {name: place for place, name in enumerate(frame)}
        for output, positions in self._batches(outputs):
            rows, raw = frame.iloc[positions], np.zeros((len(positions), len(self.encoder.columns)))
            self._trees.add_to(raw, self.encoder.transform(rows), self._values[:, output], advance)
            # A calendar part has the name of its date, and so adds to that column's effect.
            for at, values in enumerate(self.encoder.select_terms(rows) if self._linear else ()):
                raw[:, places[values.name]] += (
                    self._term(at, values)[:, output] - self._mean_terms[at, output]
                )
            found[positions] = self._calibrated(raw, output)
        if exposure := self.encoder.exposure:
            found[:, self.encoder.columns.index(exposure)] = np.log(self.encoder.exposures(frame))
        return found

    def by_output(self, frame: pd.DataFrame, advance: Advance | None = None) -> np.ndarray:
        """`effects` for every output, shaped (outputs, rows, columns + 1)."""
        return np.array(
            [self.effects(frame, np.full(len(frame), at), advance) for at in range(self.n_outputs)]
        )

    def _batches(self, outputs: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        step = max(1, _VALUES_AT_ONCE // self.encoder.n_features)
        for output in np.unique(outputs):
            positions = np.flatnonzero(outputs == output)
            for start in range(0, len(positions), step):
                yield output, positions[start : start + step]

    def _term(self, at: int, values: pd.Series) -> np.ndarray:
        """The linear part's table for one of the `term_columns`, looked up."""
        assert self._linear
        alone = LinearPart(np.zeros(self._target.shape), [self._linear.knots[at]], [self._linear.values[at]])
        encoder = Encoder((replace(self.encoder.term_columns[at], calendar=()),))
        return alone.scores(values.to_frame(), encoder).reshape(len(values), -1)

    def _calibrated(self, raw: np.ndarray, output: int) -> np.ndarray:
        calibration, start = self._calibration, self._base[output]
        base, slopes = np.ravel(calibration(self._base))[output], np.full(len(raw), calibration.slope)
        if not calibration.is_straight:
            # The logit of a mean is no sum over trees, so a row's effects are all stretched by its secant.
            curve, steps = Calibration(calibration.scale, calibration.slope, 0.0), raw.sum(axis=1)
            steps[np.abs(steps) < _LEAST_STEP] = _LEAST_STEP
            slopes = (curve(start + steps) - curve(start)) / steps
        base, zero, one = self._target.explained(np.array([base, 0, 1]))
        slopes *= one - zero
        return np.column_stack([raw * slopes[:, None], np.full(len(raw), base)])

    def _likeliest(self, frame: pd.DataFrame) -> np.ndarray:
        if not self._target.shape:
            return np.zeros(len(frame), int)
        scores = self._parts.weighted_sum(frame, self._weights)
        scores += self._linear.scores(frame, self.encoder) if self._linear else 0
        return self._calibration(scores).argmax(axis=1)

    def _position_of(self, label: object) -> int:
        if not self._target.shape:
            raise InputError("This model has one score for each row, so leave out `label`.")
        keys = [key_of(text_of(each)) for each in self._target.classes]
        if key_of(text_of(label)) not in keys:
            raise unknown("class", label, self._target.classes)
        return keys.index(key_of(text_of(label)))
