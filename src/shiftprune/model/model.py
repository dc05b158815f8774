"""The pruned ensemble, which stands alone: encoder, members, weights, any linear part, and calibration."""

import copy
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd

from shiftprune.encoding import Encoder
from shiftprune.encoding.broken_columns import warn_of_broken_columns
from shiftprune.encoding.compact import CompactRows
from shiftprune.encoding.conforming import conform
from shiftprune.model.background import Background
from shiftprune.model.calibration import Calibration
from shiftprune.model.estimator_api import FittedEstimator
from shiftprune.model.explainer import Explainer
from shiftprune.model.interval import Interval
from shiftprune.model.linear import LinearPart
from shiftprune.model.overview import overview
from shiftprune.model.predictor import Predictor, derived, restored
from shiftprune.model.reach import warn_of_far_rows
from shiftprune.model.reasons import Direction, Reasons, Wording
from shiftprune.model.rule_tables import RuleTables
from shiftprune.pool.members import Members, load_members
from shiftprune.pool.storage import reading, writing
from shiftprune.pool.trees.members import TreeMembers
from shiftprune.runtime import notebook
from shiftprune.runtime.errors import InputError
from shiftprune.runtime.imports import naming_missing_packages
from shiftprune.targets import Binary, Label, Target, load_target

REQUIREMENTS = ["narwhals", "numba", "numpy", "pandas", "psutil", "pyarrow", "pydantic"]


class Model(Predictor, FittedEstimator):
    """Predicts from raw rows. Made by `Study.best_model`, `prune` or `load_model`.

    It is a fitted scikit-learn classifier or regressor, but predicts without scikit-learn.

    Attributes:
        classes_: The labels as the training table wrote them; of two, the negative one first. A model that
            predicts a number has none.
        members: The members' indices in the pool that they came from.
        weights: Each member's weight in the ensemble's score.
        interval: For a number, its prediction interval: the `level`, the `widening`, and a text that says
            how it was made. It is None for classes, and for the one width of release 0.2.0.
    """

    _is_calibrated = True
    # What it knows of its training rows. A model pickled by release 0.1.0 has no such attribute of its own.
    _background: Background | None = None

    def __init__(
        self,
        parts: Members,
        members: np.ndarray,
        weights: np.ndarray,
        calibration: Calibration,
        target: Target,
        linear: LinearPart | None = None,
        background: Background | None = None,
        interval: Interval | None = None,
    ) -> None:
        if (
            not members.shape == weights.shape == (len(parts),)
            or not np.isfinite(weights).all()
            or np.shape(calibration.intercept) != target.shape
        ):
            raise ValueError("its members, weights and classes do not match")
        if background and not background.fits(parts):
            raise ValueError("its summaries of the training rows do not match it")
        parts = parts.take(np.arange(len(parts)), parts.encoder.for_new_rows())
        self._parts, self._calibration, self.target = parts, calibration, target
        self.members, self.weights, self._linear = members, weights, linear
        self.classes_, self._background, self.interval = target.class_array, background, interval

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Release 0.1.0 pickled two classes in place of a target, and no linear part.
        old = {"target": Binary(tuple(state.pop("_classes"))), "_linear": None} if "_classes" in state else {}
        vars(self).update(old | state)

    def __repr__(self) -> str:
        return f"<Model of {self.size:,} members for {self.target}>"

    def _repr_html_(self) -> str:
        rules = self.rules() if has_rules(self) else None
        parts = "trees" if isinstance(self._parts, TreeMembers) else "members"
        made = f"{self.size:,} {parts}" if rules is None else f"{len(rules):,} rules"
        beside = " and an effect for each column" * bool(self._linear)
        return notebook.card(f"A model of {made}{beside}", overview(self), rules)

    @property
    def size(self) -> int:
        return len(self.members)

    @property
    def n_nodes(self) -> int:
        """The number of nodes in all the trees; members that are not trees count as 0."""
        return int(self._parts.node_counts.sum())

    @property
    def encoder(self) -> Encoder:
        return self._parts.encoder

    def _scores(self, frame: pd.DataFrame) -> np.ndarray:
        if isinstance(self._parts, TreeMembers):
            return np.concatenate([self._compact_scores(rows) for rows in self.encoder.compact(frame)])
        scores = self._parts.weighted_sum(frame, self.weights)
        return self._calibration(
            scores + self._linear.scores(frame, self.encoder) if self._linear else scores
        )

    def _compact_scores(self, rows: CompactRows) -> np.ndarray:
        scores = cast(TreeMembers, self._parts).trees.weighted_sum(rows, self.weights)
        if self._linear:
            scores += self._linear.compact_scores(rows, self.encoder.reader.term_variables)
        return self._calibration(scores)

    def scores(self, frame: Any) -> np.ndarray:
        """Each row's calibrated score: its log-odds, a score for each class, or its standardised number."""
        # A plain record is read without a frame, and a table once for both the scores and the checks.
        is_trees = isinstance(self._parts, TreeMembers)
        if is_trees and (rows := self.encoder.reader.of_record(frame)) is not None:
            return self._compact_scores(rows)
        frame = self._as_frame(frame)
        rows = (
            next(self.encoder.compact(frame)) if is_trees and len(frame) <= self.encoder.batch_rows else None
        )
        scores = self._scores(frame) if rows is None else self._compact_scores(rows)
        reported = warn_of_broken_columns(self.encoder, frame, rows)
        if self._background:
            warn_of_far_rows(self.encoder, self._background, frame, rows, reported)
        return scores

    def explain(self, X: Any, *, label: Label | None = None, reference: Any = None) -> pd.DataFrame:
        """SHAP values: a column for each raw column, and "(base)". A row sums to its log-odds or its number.

        Args:
            X: The rows to explain.
            label: Of several classes, the one whose score to explain. By default, each row's predicted class.
            reference: Rows to start from in place of the training rows. A model of release 0.1.0 needs them.
        """
        model = self if reference is None else self.with_reference(reference)
        return explainer_of(model).table(self._checked_frame(X), label)

    def reasons(
        self,
        X: Any,
        n_reasons: int = 3,
        *,
        direction: Direction | None = None,
        wording: Wording | None = None,
    ) -> pd.DataFrame:
        """Each row's largest effects, as `predict --reasons` writes them.

        Args:
            X: The rows to explain.
            n_reasons: How many to give for each.
            direction: "up" lists only what raised the score, and "down" only what lowered it.
            wording: Your own text for each column, as a mapping or a file. Columns with one text count once.
        """
        reasons = Reasons(self.encoder, n_reasons, direction, wording)
        return explainer_of(self).reasons(self._checked_frame(X), reasons)

    def rules(self) -> pd.DataFrame:
        """Of a model made with `rules`: each `rule`, its `effect`, and its `share` of the training rows."""
        return rule_tables_of(self).rules()

    def curves(self) -> pd.DataFrame:
        """The rest of a model of rules: the base, and each `column`'s `effect` at each `value`."""
        return rule_tables_of(self).curves()

    def rule_front(self) -> pd.DataFrame:
        """How well fewer rules did when this model was trained, to choose their number by."""
        return pd.DataFrame(rule_tables_of(self).rulebook.front)

    def with_reference(self, X: Any) -> "Model":
        """A copy that holds summaries of these rows, for `explain` and `monitor`. It predicts the same."""
        rows = conform(self._as_frame(X), self.encoder, "The reference")
        if not len(rows):
            raise InputError("The reference has no rows. Give some that are like the training rows.")
        data = {"rows": {"reference": len(rows)}}
        return derived(self, with_background(self, rows, rows), "reference", data=data)

    def _content(self) -> list[Any]:
        values = [self._parts.trees.values] if isinstance(self._parts, TreeMembers) else []
        linear = self._linear and self._linear.to_dict()
        return [*super()._content(), self.members, self.weights, asdict(self._calibration), linear, *values]

    def requirements(self) -> list[str]:
        """The distributions that loading and predicting import, besides shiftprune."""
        return sorted({*REQUIREMENTS, *self._parts.requirements()})

    def save(self, folder: str | PathLike[str]) -> None:
        """Write the model to `folder` as JSON and arrays, for `load_model`."""
        with writing(Path(folder), "model") as (scratch, header):
            header.update(
                self._header(),
                pool_indices=self.members.tolist(),
                weights=self.weights.tolist(),
                calibration=asdict(self._calibration),
                members=self._parts.save(scratch),
                history=self._history,
            )
            if self._linear:
                header.update(linear=self._linear.to_dict(), format_version=max(2, header["format_version"]))
            if has_rules(self):
                # An earlier release would predict the same, but adapt it without regard to its constraints.
                header.update(format_version=3)
            if self._background:
                self._background.save(scratch)


def replace_parts(model: Model, **changes: Any) -> Model:
    """A copy of `model` with some arguments of its constructor replaced."""
    own: dict[str, Any] = {
        name: getattr(model, name) for name in ("members", "weights", "target", "interval")
    }
    hidden: dict[str, Any] = {name: getattr(model, f"_{name}") for name in ("parts", "calibration", "linear")}
    background = model._background
    if background and changes.keys() & {"weights", *hidden}:
        # The stored predictions of the training rows do not describe the changed model.
        background = replace(background, predictions=(), mean_predictions=())
    own["background"] = background
    return Model(**own | hidden | changes)


def with_background(
    model: Model, rows: pd.DataFrame, held_out: pd.DataFrame, most_trees: float = np.inf
) -> Model:
    """A copy that holds summaries of the training `rows`, and of its predictions for `held_out`."""
    described, predict = copy.copy(model), partial(_expected, model)
    background = Background.of(rows, held_out, model._parts, model._linear, predict, most_trees)
    if (time := time_position(model)) is not None:
        # Reference rows from a single period do not show what is normal.
        earlier = model._background.normals if model._background else ()
        background = replace(
            background, normals=background.normal_drift(rows, model.encoder, time) or earlier
        )
    described._background = background
    return described


def time_position(model: Model) -> int | None:
    """Where the time column is among the model's columns, if it has one."""
    name = model.target.column and model.target.column.time
    return next((at for at, each in enumerate(model.encoder.columns) if each.name == name), None)


def with_population(model: Model, rows: pd.DataFrame) -> Model:
    """A copy that measures drift from these rows of the population that it now serves."""
    moved = copy.copy(model)
    if model._background:
        moved._background = model._background.counted_on(rows, model.encoder, partial(_expected, model))
    return moved


def _expected(model: Model, frame: pd.DataFrame) -> np.ndarray:
    return model.target.expected(model._scores(frame))


def background_of(model: Model) -> Background:
    if model._background is None:
        raise InputError(
            "This model holds no summaries of its training rows, since release 0.1.0 made it. "
            "Give rows like those that it was trained on as `reference`."
        )
    return model._background


def explainer_of(model: Model) -> Explainer:
    return Explainer(
        model._parts, model.weights, model._linear, model._calibration, model.target, model._background
    )


def own_folder(folder: str | PathLike[str]) -> Path:
    """Where a folder keeps its own model, whatever others have been put inside it."""
    return Path(folder, "data", "ensemble") if Path(folder, "MLmodel").is_file() else Path(folder)


def has_rules(model: object) -> bool:
    return isinstance(model, Model) and isinstance(model._parts, TreeMembers) and bool(model._parts.rulebook)


def rule_tables_of(model: Model) -> RuleTables:
    return RuleTables(model._parts, model._linear, model._calibration, model.target)


def load_model(folder: str | PathLike[str], *, trusted: Sequence[str] = ()) -> Model:
    """Open a model written by `Model.save`, or the one inside an MLflow model folder.

    Args:
        folder: The model's folder.
        trusted: Full names of further classes that members may be made of. Loading such a class runs its
            code, so only those of scikit-learn, XGBoost, LightGBM and CatBoost load unasked.

    Returns:
        The model, whichever release stored it up to this one.

    Raises:
        InputError: If the folder holds no model, a damaged one, one of a later release, or a class that is
            not trusted.
    """
    folder = own_folder(folder)
    with naming_missing_packages(), reading(folder, "model") as header:
        parts = load_members(folder, header["members"], trusted)
        model = Model(
            parts,
            np.array(header["pool_indices"], np.int64),
            np.array(header["weights"], np.float64),
            Calibration(**header["calibration"]),
            load_target(header),
            LinearPart.from_dict(header["linear"], parts.encoder) if "linear" in header else None,
            Background.load(folder) if Background.FILE in header["files"] else None,
        )
        return restored(model, header)
