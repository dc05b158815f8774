"""The probability from which a row is flagged, chosen for a recall, a precision, an alert rate or a cost."""

import warnings
from dataclasses import asdict, dataclass
from numbers import Real

import numpy as np
import pandas as pd

from shiftprune.runtime.errors import InputError, ShiftPruneWarning
from shiftprune.targets import Weights
from shiftprune.task.splitting import Split

# Sums of weights are rounded, and a goal that is met exactly must count as met.
_SLACK = 1e-9
_FEW_ROWS = 20


@dataclass(frozen=True)
class Goal:
    """Exactly one of these. `cost` is that of a false positive and that of a false negative."""

    recall: float | None = None
    precision: float | None = None
    alert_rate: float | None = None
    cost: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        given = {name: value for name, value in asdict(self).items() if value is not None}
        if len(given) != 1:
            raise InputError("Give exactly one of `recall`, `precision`, `alert_rate` and `cost`.")
        ((name, value),) = given.items()
        if name != "cost" and not (isinstance(value, Real) and 0 < float(value) <= 1):
            raise InputError(f"`{name}` is a share above 0 and at most 1, such as 0.8, not {value!r}.")
        if name == "cost" and not (
            np.shape(value) == (2,)
            and all(isinstance(each, Real) and 0 < float(each) < np.inf for each in value)
        ):
            raise InputError(
                "`cost` is two numbers above 0: the cost of a false positive, and that of a false negative."
            )

    def __str__(self) -> str:
        if self.cost is not None:
            return (
                f"the least cost, at {self.cost[0]:g} a false positive and {self.cost[1]:g} a false negative"
            )
        if self.alert_rate is not None:
            return f"an alert rate of at most {self.alert_rate:g}"
        return (
            f"a recall of at least {self.recall:g}"
            if self.recall
            else f"a precision of at least {self.precision:g}"
        )


def best_threshold(rows: Split, probabilities: np.ndarray, goal: Goal) -> float:
    if goal.alert_rate is None and rows.labels.min() == rows.labels.max():
        raise InputError(f"The {len(rows):,} labelled rows are all of one class. Give rows of both.")
    cuts = operating_points(rows.labels, probabilities, rows.weights)
    if goal.recall is not None:
        best = (cuts["recall"] >= goal.recall - _SLACK).idxmax()
    elif goal.alert_rate is not None:
        best = cuts.index[cuts["alert_rate"] <= goal.alert_rate + _SLACK][-1]
    elif goal.cost is not None:
        best = (cuts[["false_positives", "false_negatives"]] @ np.array(goal.cost, float)).round(9).idxmin()
    else:
        precise = cuts[cuts["precision"] >= (goal.precision or 0) - _SLACK]
        if precise.empty:
            raise InputError(
                f"No threshold gives {goal} on these rows: the highest is {cuts['precision'].max():.3f}. "
                "Lower `precision`, or ask for an `alert_rate`."
            )
        best = precise["recall"].idxmax()
    threshold = float(cuts["threshold"][best])
    if (n_flagged := np.count_nonzero(probabilities >= threshold)) < _FEW_ROWS:
        warnings.warn(
            f"This threshold flags only {n_flagged} of the {len(rows):,} rows, so on new rows it may be far "
            "from the goal. Give more rows, or a goal that flags more.",
            ShiftPruneWarning,
            stacklevel=3,
        )
    return threshold


def operating_points(labels: np.ndarray, probabilities: np.ndarray, weights: Weights = None) -> pd.DataFrame:
    """A row for each distinct way to cut, from flagging no row to flagging all.

    A threshold lies midway between two probabilities, so that rounding in an exported model moves no row.
    """
    values, ranks = np.unique(-probabilities, return_inverse=True)
    factors = np.ones(len(labels)) if weights is None else weights
    hits, false_alarms = (
        np.append(0, np.bincount(ranks, factors * (labels == at)).cumsum()) for at in (1, 0)
    )
    above, below = np.append(1.0, -values), np.append(-values, 0.0)
    thresholds = np.maximum((above + below) / 2, np.nextafter(below, 2))
    thresholds[-1] = 0.0
    with np.errstate(invalid="ignore"):
        points = {
            "threshold": thresholds,
            "recall": hits / hits[-1],
            "precision": hits / (hits + false_alarms),
            "alert_rate": (hits + false_alarms) / (hits[-1] + false_alarms[-1]),
            "false_positives": false_alarms,
            "false_negatives": hits[-1] - hits,
        }
    # No threshold leaves out a row whose probability is exactly 1.
    return pd.DataFrame(points)[thresholds <= 1] if thresholds[0] > 1 else pd.DataFrame(points)
