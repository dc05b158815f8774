"""Views of predictions that the user made elsewhere."""

from typing import Any

import numpy as np

from shiftprune.proxies.engine.sums import CERTAIN
from shiftprune.proxies.views import View
from shiftprune.runtime.errors import InputError

_MEMBERS_PER_BLOCK = 256


def stored_view(probabilities: Any, labels: Any, like: View | None = None) -> View:
    """Check and convert a (rows, members) matrix. With `like`, it must be of the same members."""
    matrix, classes = _numbers(probabilities, "probabilities"), _numbers(labels, "labels")
    if matrix.ndim != 2 or not matrix.size or classes.shape != matrix.shape[:1]:
        raise InputError(
            "Stored probabilities must be shaped (rows, members), with one label for each row; "
            f"these are {matrix.shape}, with labels shaped {classes.shape}."
        )
    if like is not None and matrix.shape[1] != len(like.predictions):
        raise InputError(
            f"The shifted rows have predictions of {matrix.shape[1]:,} members, but the others of "
            f"{len(like.predictions):,}. Give the same members in the same order."
        )
    if not 0 <= matrix.min() <= matrix.max() <= 1:
        raise InputError(
            "Stored probabilities must lie from 0 to 1, with none missing. Convert any logits first."
        )
    if set(np.unique(classes).tolist()) != {0, 1}:
        raise InputError(
            f"Labels must be 0 and 1 with both present, not {np.unique(classes)[:5].tolist()}. "
            "Pass `labels == positive_class`."
        )
    predictions = np.empty(matrix.shape[::-1], np.uint8)
    for start in range(0, len(predictions), _MEMBERS_PER_BLOCK):
        block = slice(start, start + _MEMBERS_PER_BLOCK)
        predictions[block] = np.rint(matrix[:, block].T.astype(np.float64) * CERTAIN)
    return View(predictions, classes.astype(np.uint8), like.positive_share if like else float(classes.mean()))


def _numbers(values: Any, what: str) -> np.ndarray:
    try:
        array = np.asarray(values)
        return array if array.dtype.kind in "biuf" else array.astype(np.float64)
    except (TypeError, ValueError):
        remedy = " Pass `labels == positive_class`." if what == "labels" else ""
        raise InputError(f"Stored {what} must be an array of numbers, with none missing.{remedy}") from None
