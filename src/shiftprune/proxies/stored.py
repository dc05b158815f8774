"""Views of predictions that the user made elsewhere."""

from typing import Any

import numpy as np

from shiftprune.pool.foreign.rare_events import are_flattened, is_rare
from shiftprune.pool.foreign.stored import as_scores
from shiftprune.proxies.views import View
from shiftprune.runtime.errors import InputError
from shiftprune.targets import Regression, Target, target_of_classes

_MEMBERS_PER_BLOCK = 256
_OF_NUMBERS = 'For predictions of a number, pass task="regression".'


def stored_view(predictions: Any, labels: Any, like: View | None = None, task: str | None = None) -> View:
    """Check and convert (rows, members), or (rows, members, classes). `like` is of the same members."""
    matrix, labels = _numbers(predictions, "probabilities"), _numbers(labels, "labels")
    if matrix.ndim not in (2, 3) or not matrix.size or labels.shape != matrix.shape[:1]:
        raise InputError(
            "Stored probabilities must be shaped (rows, members) or (rows, members, classes), with one label "
            f"for each row; these are {matrix.shape}, with labels shaped {labels.shape}."
        )
    matrix = matrix[..., 1] if matrix.shape[2:] == (2,) else matrix
    if like is not None and matrix.T.shape[:-1] != like.predictions.shape[:-1]:
        raise InputError(
            f"The shifted rows have predictions of {matrix.shape[1]:,} members, but the others of "
            f"{like.predictions.shape[-2]:,}. Give the same members and classes in the same order."
        )
    target = like.target if like else _target_of(matrix, labels, task)
    _check(matrix, labels, target)
    shares = like.positive_share if like else target.member_labels(labels).mean(axis=0)
    scale = like.scale if like else target.member_scale()
    if not like and scale == "probability" and is_rare(shares) and are_flattened(matrix, shares):
        scale = "log_odds"
    scores = np.empty(matrix.shape[::-1], np.uint8)
    for start in range(0, matrix.shape[1], _MEMBERS_PER_BLOCK):
        block = slice(start, start + _MEMBERS_PER_BLOCK)
        scores[..., block, :] = as_scores(matrix[:, block], target, shares if scale == "log_odds" else None)
    return View.of(target, scores, labels, shares, scale)


def _target_of(matrix: np.ndarray, labels: np.ndarray, task: str | None) -> Target:
    are_numbers = matrix.ndim == 2 and len(np.unique(labels)) > 2 and (labels != labels.round()).any()
    if task != "regression" and (task or not are_numbers):
        return target_of_classes(range(matrix.shape[2] if matrix.ndim == 3 else 2))
    if matrix.ndim != 2 or not np.isfinite(labels).all() or labels.min() == labels.max():
        raise InputError("Regression takes predictions shaped (rows, members), and finite labels that vary.")
    return Regression.fit(labels.astype(np.float64))


def _check(matrix: np.ndarray, labels: np.ndarray, target: Target) -> None:
    if not target.classes:
        if not (np.isfinite(matrix).all() and np.isfinite(labels).all()):
            raise InputError("Stored predictions and their labels must be finite, with none missing.")
        return
    if not 0 <= matrix.min() <= matrix.max() <= 1:
        raise InputError(
            "Stored probabilities must lie from 0 to 1, with none missing. Convert any logits first. "
            + _OF_NUMBERS
        )
    found = np.unique(labels).tolist()
    if target.shape and not (len(found) > 1 and set(found) <= set(target.classes)):
        raise InputError(
            f"Labels must be the classes' positions, 0 to {len(target.classes) - 1}, with at least two "
            f"present, not {found[:5]}."
        )
    if not target.shape and found != [0, 1]:
        raise InputError(
            f"Labels must be 0 and 1 with both present, not {found[:5]}. Pass `labels == positive_class`."
        )


def _numbers(values: Any, what: str) -> np.ndarray:
    try:
        array = np.asarray(values)
        array = array.astype(np.uint8) if array.dtype == bool else array
        return array if array.dtype.kind in "iuf" else array.astype(np.float64)
    except (TypeError, ValueError):
        remedy = " Pass `labels == positive_class`." if what == "labels" else ""
        raise InputError(f"Stored {what} must be an array of numbers, with none missing.{remedy}") from None
