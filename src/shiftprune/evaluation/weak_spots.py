"""The groups of rows on which a model does worst.

Half of the rows find them and the other half score them, since the worst of many groups is partly bad luck.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from shiftprune.encoding.broken_columns import each_column_once
from shiftprune.evaluation.subgroups import MISSING, spell_range
from shiftprune.model.predictor import Predictor
from shiftprune.tables.values import kind_of
from shiftprune.targets import Target
from shiftprune.task.splitting import Split

_MOST_ROWS = 20_000
_MOST_COLUMNS = 300
_FEWEST_ROWS, _SMALLEST_SHARE = 100, 0.05
_N_SPOTS = 3


class WeakSpot(NamedTuple):
    """`share` is of the split's rows. `metrics` are from the half that did not find the group."""

    column: str
    group: str
    share: float
    metrics: dict[str, float]


def find_weak_spots(predictor: Predictor, split: Split, domain: str = "domain") -> list[WeakSpot]:
    """The worst level or quartile of each of the three columns with the worst ones, the domain included."""
    target, rows = predictor.target, np.random.default_rng(0).permutation(len(split))[:_MOST_ROWS]
    frame, labels = split.frame.iloc[rows], split.labels[rows]
    weights = np.ones(len(rows)) if split.weights is None else split.weights[rows]
    with each_column_once(except_for=predictor.encoder.columns):
        scores = predictor._scores(frame)
        answers = predictor._answers(frame, scores)
    columns = dict(frame.iloc[:, :_MOST_COLUMNS].items())
    if split.domains is not None:
        columns[domain] = pd.Series(split.domains[rows]).infer_objects()
    finds, excess = np.arange(len(rows)) % 2 == 0, _excess_losses(target, labels, scores)
    worst: dict[str, tuple[float, str, np.ndarray]] = {}
    for name, values in columns.items():
        for group, inside in _groups(values):
            if all(target.can_judge(labels[at & (weights > 0)]) for at in (inside & finds, inside & ~finds)):
                at = inside & finds
                loss = float(np.average(excess[at], weights=weights[at]))
                if name not in worst or loss > worst[name][0]:
                    worst[name] = loss, group, inside
    spots = []
    for name, (_, group, inside) in sorted(worst.items(), key=lambda item: -item[1][0])[:_N_SPOTS]:
        at = inside & ~finds
        metrics = target.evaluate(labels[at], answers.take(at), weights[at]).metrics
        defined = {metric: value for metric, value in metrics.items() if np.isfinite(value)}
        spots.append(WeakSpot(str(name), group, float(inside.mean()), defined))
    return spots


def _groups(values: pd.Series) -> Iterator[tuple[str, np.ndarray]]:
    """Each group's name and rows, if it has enough of them but not all."""
    values = values.reset_index(drop=True)
    is_ranged = kind_of(values) != "category" and values.nunique() > 4
    codes = pd.factorize(np.ceil(4 * values.rank(pct=True)) if is_ranged else values)[0]
    for code, count in zip(*np.unique(codes, return_counts=True), strict=True):
        if max(_FEWEST_ROWS, _SMALLEST_SHARE * len(values)) <= count < len(values):
            own = values[codes == code]
            ends = [] if code < 0 else [own.min(), own.max()] if is_ranged else [own.iloc[0]]
            yield spell_range(ends) or MISSING, codes == code


def _excess_losses(target: Target, labels: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Each row's loss, less what its own probabilities promise. For a number, that is the squared error.

    AUC or R² within a group would always blame the most telling column, which hardly varies there.
    """
    scores = np.asarray(scores, np.float64)
    return target.losses(scores, target.encode(labels)) - target.losses(scores, target.means(scores))
