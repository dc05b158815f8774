"""The one road from raw rows to an answer, for our models, the teacher and other libraries' learners."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, ClassVar, Self, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from shiftprune.encoding import Encoder
from shiftprune.encoding.broken_columns import warn_of_broken_columns
from shiftprune.model.history import Step, extent_of, merged, new_step, with_rows_seen
from shiftprune.model.interval import Interval
from shiftprune.runtime.errors import InputError
from shiftprune.targets import Answers, Target
from shiftprune.task.digests import hash_of
from shiftprune.task.splitting import Split
from shiftprune.task.task import Task


class Predictor(ABC):
    """`X` is any table or record with the training columns in any order, or an array with them in order."""

    target: Target
    # Classes have none. Nor has a stored model of release 0.2.0, whose target holds its one width.
    interval: Interval | None = None
    # Whether its scores were calibrated on `validation`, which then flatters them.
    _is_calibrated: ClassVar[bool] = False
    _history: tuple[Step, ...] = ()
    # By split, if it has these and cannot predict.
    _stored_scores: Mapping[str, np.ndarray] | None = None

    @property
    @abstractmethod
    def encoder(self) -> Encoder: ...

    @abstractmethod
    def _scores(self, frame: pd.DataFrame) -> np.ndarray:
        """`scores` without its warnings, for rows that have been checked or that we made up."""

    def scores(self, frame: Any) -> np.ndarray:
        """Each row's calibrated score, as `target` reads it. With an exposure, it is that of the rate."""
        return self._scores(self._checked_frame(frame))

    def predict_proba(self, X: Any) -> np.ndarray:
        """Calibrated probabilities shaped (rows, classes), in the order of `classes_`.

        Raises:
            InputError: If the model predicts a number, or `X` lacks one of its columns.
        """
        return self.target.probabilities(self.scores(X))

    def predict(self, X: Any) -> np.ndarray:
        """The predicted label or number of each row.

        Returns:
            An array with an entry for each row.

        Raises:
            InputError: If `X` lacks a column of the model, or a value cannot be read as that column was in
                training.
        """
        predictions = self.target.predictions(self.scores(X))
        return predictions * self.encoder.exposures(X) if self.encoder.exposure else predictions

    def predict_table(self, X: Any) -> pd.DataFrame:
        """Each row's `prediction` with its probabilities or interval, as the command and the server give.

        Returns:
            `prediction`, and then `probability`, a `probability_` column for each class, or `low` and `high`.
            It has the index of `X`, if that is a pandas frame.

        Raises:
            InputError: If `X` lacks a column of the model, or a value cannot be read as that column was in
                training.
        """
        # The interval finds its columns by name. A record has names, and is read quicker without a frame.
        rows = self._as_frame(X) if self.interval and type(X) is not dict else X
        table = self._table(rows, self.scores(rows))
        table = table.mul(self.encoder.exposures(rows), axis=0) if self.encoder.exposure else table
        return table.set_axis(X.index) if isinstance(X, pd.DataFrame) else table

    def _table(self, rows: Any, scores: np.ndarray) -> pd.DataFrame:
        """`predict_table` for these scores, before any exposure."""
        if not self.interval:
            return self.target.prediction_table(scores)
        predictions = self.target.expected(scores)
        low, high = self.interval.ends(self.target, rows, predictions)
        return pd.DataFrame({"prediction": predictions, "low": low, "high": high})

    def _answers(self, frame: pd.DataFrame, scores: np.ndarray) -> Answers:
        """What the metrics judge, given the rows and their scores."""
        answers = self.target.answers(scores)
        if not self.interval:
            return answers
        ends = self.interval.ends(self.target, frame, answers.expected)
        return replace(answers, ends=ends, level=self.interval.level)

    def with_threshold(self, threshold: float | None) -> Self:
        """A copy that predicts the positive class from this probability up. None removes the threshold.

        If `choose_threshold` gave it for this model, the copy keeps its goal, and knows those rows.
        """
        changed = copy.copy(self)
        changed.target = self.target.with_threshold(threshold)
        if history := CHOSEN_THRESHOLDS.get(self, {}).get(threshold):
            return with_history(changed, history)
        return derived(self, changed, "threshold", settings={"threshold": threshold})

    def _content(self) -> list[Any]:
        """Arrays and plain data that tell this model from any other."""
        return [self._header()]

    def _header(self) -> dict[str, Any]:
        """The target and the interval, as entries of a stored header."""
        interval = {"interval": self.interval.to_dict(), "format_version": 3} if self.interval else {}
        return self.target.to_dict() | interval

    def _checked_frame(self, X: Any) -> pd.DataFrame:
        frame = self._as_frame(X)
        warn_of_broken_columns(self.encoder, frame)
        return frame

    def _as_frame(self, X: Any) -> pd.DataFrame:
        return self.encoder.as_frame(X)


AnyPredictor = TypeVar("AnyPredictor", bound=Predictor)
# `choose_threshold` returns a plain number and leaves its model as it is. How it chose waits here.
CHOSEN_THRESHOLDS: WeakKeyDictionary[Predictor, dict[float | None, tuple[Step, ...]]] = WeakKeyDictionary()


def model_in(given: Any, kind: type[AnyPredictor], caller: str, remedy: str = "") -> AnyPredictor:
    """`given`, or its model if it is a fitted estimator. Every public function takes either."""
    if not isinstance(model := getattr(given, "model_", given), kind):
        raise InputError(
            f"{caller} takes a shiftprune Model, not a {type(model).__name__}. Use the result of prune, "
            f"load_model or best_model, or one of its estimators once fitted. {remedy}".strip()
        )
    return model


def with_history(model: AnyPredictor, steps: Iterable[Step]) -> AnyPredictor:
    changed = copy.copy(model)
    changed._history = tuple(steps)
    return changed


def restored(model: AnyPredictor, header: dict[str, Any]) -> AnyPredictor:
    """A copy with the history and the interval of a stored header."""
    changed = with_history(model, header.get("history", ()))
    changed.interval = Interval.from_dict(header["interval"]) if "interval" in header else None
    return changed


def trained(model: AnyPredictor, task: Task, **settings: Any) -> AnyPredictor:
    """A copy whose history starts with its training on `task`."""
    splits, held_out = ("train", "validation"), task.splits["validation"]
    rows = {name: len(task.splits[name]) for name in splits}
    data = {"name": task.name, "digest": task.split_digest(*splits), "label": task.target, "rows": rows}
    scores = {
        "validation": model.target.main_scores(
            held_out.labels, model._scores(held_out.frame), held_out.weights
        )
    }
    step = new_step("train", data=data | extent_of(task, splits), settings=settings, scores=scores)
    # A task's models differ in how they read its rows only by the levels that they know.
    reading = tuple((each.name, each.kind, each.all_levels.levels) for each in model.encoder.columns)
    (seen,) = task._once(
        ("seen", reading),
        lambda task: with_rows_seen([{}], model.encoder, [task.splits[each] for each in splits]),
    )
    return with_history(model, [step | seen])


def having_seen(model: AnyPredictor, *splits: Split) -> AnyPredictor:
    """A copy that knows these rows as those of its last step."""
    return with_history(model, with_rows_seen(model._history, model.encoder, splits))


def having_selected(model: AnyPredictor, task: Task, sees: str) -> AnyPredictor:
    """A newly trained model, which has also seen `ood_validation` if its selection read those labels."""
    names = [name for name in ("train", "validation", "ood_validation") if name in task.splits]
    return having_seen(model, *(task.splits[name] for name in names)) if sees == "target_labels" else model


def digest_of(model: Predictor) -> str:
    return hash_of(*model._content())


def derived(parent: Predictor, model: AnyPredictor, action: str, **parts: Any) -> AnyPredictor:
    """A copy of `model` with the history of `parent`, and the step that led from there."""
    step = new_step(action, parent={"digest": digest_of(parent)}, **parts)
    return with_history(model, [*parent._history, step])


def amended(model: AnyPredictor, **parts: Any) -> AnyPredictor:
    """A copy that knows more of its last step."""
    return with_history(model, [*model._history[:-1], merged(model._history[-1], **parts)])
