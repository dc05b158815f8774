"""From an address to its model. A folder is opened without MLflow."""

from typing import Any

from shiftprune.learners import Learner, load_predictor
from shiftprune.model import Model


def open_model(address: str) -> Model | Learner:
    """The model in a folder, or at a `models:/` or `runs:/` address."""
    if not address.startswith(("models:/", "runs:/")):
        return load_predictor(address)
    from shiftprune.tracking import load_model_uri

    return load_model_uri(address)


def open_any_model(address: str) -> Any:
    """Like `open_model`, or else any MLflow model. Loading one of those runs its code."""
    from shiftprune.tracking.uses import load_foreign_model

    return load_foreign_model(address) or open_model(address)
