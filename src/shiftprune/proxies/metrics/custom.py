"""Users' own metrics."""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np

from shiftprune.proxies.engine.batch import Batch
from shiftprune.proxies.metrics.metric import (
    EVERY_KIND,
    METRICS,
    Compute,
    Direction,
    Metric,
    check_direction,
    mean_of,
)
from shiftprune.runtime.errors import InputError
from shiftprune.runtime.settings import asked_by_name
from shiftprune.task.splitting import ORIGINS, missing_origin


def register_metric(
    name: str,
    function: Callable[..., Any],
    *,
    direction: Direction,
    per_row: bool = False,
    explanation: str = "",
) -> None:
    """Add a metric, which then works with every view and slice. `explanation` is shown beside its `name`.

    `function(labels, probabilities)` takes two arrays shaped (rows,) and returns a number, or NaN where it
    has none. On importance-weighted views it is also given `sample_weight`.

    A parameter named `members` is given each member's probabilities, shaped (members, rows). A function that
    takes only `members`, `probabilities` or both needs no labels, and so also works on the `target` view.

    Parameters named `domains` and `times` are given those of the rows. With a default of None, the metric
    also works on rows that have none.

    With `per_row`, it returns one value for each row, from that row alone, and the metric is their mean.
    Such a function is tabulated once, so the metric is as fast as a built-in one.

    Raises:
        InputError: If the name is not valid or is built in, or `direction` is unknown.

    >>> register_metric("absolute", lambda y, p: abs(y - p), direction="minimize", per_row=True)
    >>> register_metric("spread", lambda members: members.std(axis=0).mean(), direction="maximize")
    """
    check_direction(direction)
    if not callable(function):
        raise InputError(f"A metric must be a function of labels and probabilities, not {function!r:.80}.")
    if not per_row:
        METRICS.add_for_user(metric_from_function(name, function, direction, explanation))
        return
    asked = _Asked.by(name, function)
    for read in (*["members"] * asked.members, *asked.needed_origins):
        raise InputError(f"The metric {name!r} reads the {read}, so it cannot be per_row. Return their mean.")

    def by_row(labels: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        return asked.call(function, labels, probabilities)

    if np.shape(by_row(np.array([0, 1, 1]), np.array([0.2, 0.4, 0.6]))) != (3,):
        raise InputError(f"With per_row=True, the metric {name!r} must return one value for each row.")
    explanation = explanation or f"Your metric {name}"
    METRICS.add_for_user(Metric(name, mean_of(by_row), direction, explanation, needs_labels=asked.labels))


def metric_from_function(
    name: str, function: Callable[..., Any], direction: Direction, explanation: str = ""
) -> Metric:
    asked, explanation = _Asked.by(name, function), explanation or f"Your metric {name}"
    compute = _group_by_group(name, function, asked)
    return Metric(
        name,
        compute,
        direction,
        explanation,
        asked.labels,
        takes_weights=asked.weights,
        costly=True,
        kinds=EVERY_KIND,
        needs_origins=asked.needed_origins,
    )


class _Asked(NamedTuple):
    """What a function's parameters ask for. Two of any other name are the labels and the probabilities."""

    labels: bool = True
    probabilities: bool = True
    members: bool = False
    weights: bool = False
    origins: tuple[str, ...] = ()
    needed_origins: tuple[str, ...] = ()

    @classmethod
    def by(cls, name: str, function: Callable[..., Any]) -> Self:
        try:
            parameters = inspect.signature(function).parameters
        except (TypeError, ValueError):
            return cls()
        origins = asked_by_name(function, list(ORIGINS))
        named: dict[str, Any] = {"members": "members" in parameters, "weights": "sample_weight" in parameters}
        named |= {"origins": tuple(origins), "needed_origins": tuple(filter(origins.get, origins))}
        others = [
            each for key, each in parameters.items() if key not in ("members", "sample_weight", *origins)
        ]
        required = [
            each.name for each in others if each.default is each.empty and each.kind is not each.VAR_KEYWORD
        ]
        if required in (["labels"], ["probabilities"], []) and (
            named["members"] or required == ["probabilities"]
        ):
            return cls("labels" in required, "probabilities" in required, **named)
        if len(others) < 2 and not any(each.kind is each.VAR_POSITIONAL for each in others):
            raise InputError(
                f"The metric {name!r} must take labels and probabilities, or parameters named 'members' or "
                f"'probabilities', not ({', '.join(parameters)})."
            )
        return cls(**named)

    def call(
        self, function: Callable[..., Any], labels: np.ndarray, probabilities: np.ndarray, **more: Any
    ) -> Any:
        if self.labels and self.probabilities:
            return function(labels, probabilities, **more)
        if self.labels or self.probabilities:
            more |= {"labels": labels} if self.labels else {"probabilities": probabilities}
        return function(**more)


def _group_by_group(name: str, function: Callable[..., Any], asked: _Asked) -> Compute:
    def compute(batch: Batch) -> np.ndarray:
        groups, weights = batch.groups, batch.view.weights
        values = np.empty((len(batch.ensembles), groups.count))
        if need := missing_origin(batch.view, asked.needed_origins):
            raise InputError(f"The metric {name!r} needs {need}, in every table.")
        by_row = {"sample_weight": weights} | {each: getattr(batch.view, each) for each in asked.origins}
        for group in range(groups.count):
            rows = groups.rows(group)
            more = {key: own[rows] for key, own in by_row.items() if own is not None}
            for index, sums in enumerate(batch.sums):
                if asked.members:
                    more["members"] = batch.view.member_predictions(batch.ensembles[index], rows)
                # Signed labels, so that the user's `2 * labels - 1` does not wrap around.
                labels, predictions = groups.encoded[rows] + np.int64(0), batch.probabilities[sums[rows]]
                value = asked.call(
                    function,
                    batch.view.target.in_units(labels),
                    batch.view.target.in_units(predictions),
                    **more,
                )
                if np.ndim(value) or np.asarray(value).dtype.kind not in "biuf":
                    raise InputError(f"The metric {name!r} must return one number, not {value!r:.80}.")
                values[index, group] = value
        return values

    return compute
