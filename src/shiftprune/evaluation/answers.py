"""What a model says of some labelled rows, in one form whichever library made it."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from shiftprune.encoding.conforming import read_like
from shiftprune.evaluation.subgroups import typed_if_possible
from shiftprune.model.predictor import Predictor
from shiftprune.pool.foreign.inputs import respelt
from shiftprune.runtime.errors import InputError
from shiftprune.tables.files import open_table_file
from shiftprune.tables.values import column_name, distinct, key_of, kind_of, listed, locate, text_of
from shiftprune.targets import Answers, Target
from shiftprune.targets.labels import label_order, matching_key

_log = logging.getLogger(__name__)


def own_answers(model: Predictor, frame: pd.DataFrame) -> Answers:
    return model._answers(frame, model.scores(frame))


def rival_answers(name: str, rival: Any, model: Predictor, table: Any, positions: np.ndarray) -> Answers:
    """The answers of any model for the rows of `table` at `positions`, with classes in `model`'s order."""
    target, features = model.target, [column.name for column in model.encoder.columns]
    rival = _unwrapped(rival)
    if not isinstance(rival, Predictor):
        if not hasattr(rival, "predict"):
            raise InputError(f"`against` takes fitted models, and {name} is a {type(rival).__name__}.")
        frame = _plain_table(table, model).iloc[positions]
        answers = _foreign_answers(name, rival, _inputs(name, rival, frame, features), target)
        return answers.scaled(1 / model.encoder.exposures(frame))
    if rival.target.kind != target.kind:
        raise InputError(
            f"{name} is a {rival.target.kind} model, and cannot be compared with a {target.kind} one."
        )
    frame = read_like(table, rival.encoder.columns, [], features, "The table").iloc[positions]
    answers = own_answers(rival, frame)
    if answers.predicted is None:
        ours = read_like(table, model.encoder.columns, [], features, "The table").iloc[positions]
        return answers.scaled(rival.encoder.exposures(frame) / model.encoder.exposures(ours))
    order = _class_order(name, rival.target.classes, target)
    by_class = _column_for_each_class(answers.expected)
    return Answers(_in_order(by_class, order), np.argsort(order)[answers.predicted.astype(int)])


def _unwrapped(model: Any) -> Any:
    """The model inside an estimator or an MLflow wrapper, whose `predict` would give no probabilities."""
    with suppress(AttributeError, NotImplementedError):
        inner = model.get_raw_model()
        if hasattr(inner, "predict_proba") or hasattr(inner, "feature_name"):
            return inner
    return model.model_ if isinstance(getattr(model, "model_", None), Predictor) else model


def _plain_table(table: Any, model: Predictor) -> pd.DataFrame:
    """The values much as pandas would read them, since that is how another library's model was trained."""
    if not isinstance(table, str | PathLike):
        return model.encoder.as_frame(table)
    with open_table_file(Path(table).expanduser(), whole=True) as file:
        pairs = enumerate(zip(file.names, file.columns(), strict=True))
        columns = {column_name(at, name): values.reset_index(drop=True) for at, (name, values) in pairs}
    numbers = {key_of(column.name): column for column in model.encoder.columns if column.kind == "number"}
    return pd.DataFrame(
        {
            name: numbers[key_of(name)].typed(values) if key_of(name) in numbers else _plain_values(values)
            for name, values in columns.items()
        }
    )


def _plain_values(raw: pd.Series) -> pd.Series:
    if raw.dtype.kind != "O":
        return raw
    if kind_of(typed := typed_if_possible(raw)) == "number":
        return typed
    codes, values = distinct(raw)
    if set(map(key_of, values)) <= {"true", "false"}:
        return pd.Series(np.array([key_of(value) == "true" for value in values])[codes])
    texts = [value.strip() if isinstance(value, str) else value for value in values]
    return (
        pd.Series([np.nan if text in ("", None) else text for text in texts])
        .take(codes)
        .reset_index(drop=True)
    )


def _inputs(name: str, rival: Any, frame: pd.DataFrame, usual: list[str]) -> pd.DataFrame:
    """The columns that the rival names, or else those of our model."""
    schema = rival.metadata.get_input_schema() if hasattr(rival, "get_raw_model") else None
    if schema is not None and schema.has_input_names():
        wanted, types = (
            schema.input_names(),
            dict(zip(schema.input_names(), schema.numpy_types(), strict=True)),
        )
    else:
        named = [
            getattr(rival, each, None) for each in ("feature_names_in_", "feature_names_", "feature_name")
        ]
        found = next((each() if callable(each) else each for each in named if each is not None), usual)
        # Fitted to an array, LightGBM and CatBoost make names up.
        wanted, types = usual if found[0] in ("Column_0", "0") and found[0] not in frame else list(found), {}
    names = respelt(wanted, frame.columns)
    inputs = frame.iloc[:, locate(names, frame.columns, f"For {name}, the table")].set_axis(names, axis=1)
    # MLflow refuses whole numbers where its signature says double.
    floats = {each: kind for each, kind in types.items() if kind.kind == "f" and each in inputs}
    return inputs.astype({each: kind for each, kind in floats.items() if inputs[each].dtype.kind in "iuf"})


def _foreign_answers(name: str, rival: Any, inputs: pd.DataFrame, target: Target) -> Answers:
    if not target.classes and hasattr(rival, "predict_proba"):
        raise InputError(f"{name} predicts classes, and cannot be compared with a model of a number.")
    predict = getattr(rival, "predict_proba", rival.predict)
    try:
        output = predict(inputs)
    except Exception as error:
        # Boosters take text only as pandas categories.
        texts = [each for each, dtype in inputs.dtypes.items() if dtype.kind == "O"]
        try:
            output = predict(inputs.astype(dict.fromkeys(texts, "category")))
        except Exception:
            raise InputError(
                f"{name} cannot predict these rows: {error}\nIt must take the table's raw columns, so put "
                "its preprocessing in a pipeline with it."
            ) from error
    values, classes = _numbers(name, output, target)
    if (
        len(values) != len(inputs)
        or not np.isfinite(values).all()
        or (values.ndim > 1 and not target.classes)
    ):
        raise InputError(f"{name} did not give one finite answer for each of the {len(inputs):,} rows.")
    if not target.classes:
        return Answers(values)
    is_labels = not hasattr(rival, "predict_proba") and values.ndim == 1 and np.isin(values, (0, 1)).all()
    if is_labels or values.min() < 0 or values.max() > 1:
        raise InputError(f"{name} gives no probabilities. Have it return them, one column for each class.")
    by_class = _column_for_each_class(values)
    order = _class_order(name, list(classes or getattr(rival, "classes_", range(by_class.shape[1]))), target)
    return Answers(_in_order(by_class, order), by_class[:, order].argmax(axis=1))


def _numbers(name: str, output: Any, target: Target) -> tuple[np.ndarray, Sequence[Any]]:
    """A model's output as an array, and the classes of its columns if they are named."""
    classes: Sequence[Any] = ()
    if isinstance(output, pd.DataFrame):
        named = [f"probability_{label}" for label in target.classes]
        if target.classes and set(named) <= set(output):
            output, classes = output[named], target.classes
        elif (column := "probability" if target.classes else "prediction") in output:
            output = output[column]
        elif set(map(key_of, output)) == set(map(key_of, target.classes)):
            classes = list(output)
    try:
        values = np.asarray(output, np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{name} gives labels or text. Have it return probabilities or numbers.") from None
    return values[:, 0] if values.shape[1:] == (1,) else np.atleast_1d(values), classes


def _column_for_each_class(probabilities: np.ndarray) -> np.ndarray:
    return np.column_stack([1 - probabilities, probabilities]) if probabilities.ndim == 1 else probabilities


def _in_order(by_class: np.ndarray, order: list[int]) -> np.ndarray:
    return by_class[:, order[1] if len(order) == 2 else order]


def _class_order(name: str, theirs: Sequence[Any], target: Target) -> list[int]:
    """For each of our classes, its position among theirs."""
    ours, keys = target.classes, [text_of(label).casefold() for label in theirs]
    matches = [matching_key(label, keys) for label in ours]
    if len(theirs) == len(ours) and None not in matches:
        return [keys.index(str(match)) for match in matches]
    if list(theirs) != list(range(len(ours))):
        raise InputError(f"{name} has the classes {listed(keys)}, but the model has {listed(ours)}.")
    numbered = list(ours) if len(ours) == 2 else sorted(ours, key=label_order)
    _log.info("%s numbers its classes from 0. They are taken to be %s.", name, listed(numbered))
    return [numbered.index(label) for label in ours]
