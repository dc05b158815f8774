"""Each kind of label is one `Target` in one registry. Other code asks it for things, never for its kind."""

from collections.abc import Sequence
from typing import Any

from shiftprune.runtime.errors import InputError
from shiftprune.targets.base import TARGETS, Kind, Label, Target
from shiftprune.targets.binary import Binary
from shiftprune.targets.label_column import LabelColumn
from shiftprune.targets.log_link import Poisson, Tweedie
from shiftprune.targets.metrics.bootstrap import Weights
from shiftprune.targets.metrics.evaluation import Answers
from shiftprune.targets.multiclass import Multiclass
from shiftprune.targets.numeric import Numeric
from shiftprune.targets.regression import Regression

LOSSES: dict[str, type[Numeric]] = {"squared": Regression, "poisson": Poisson, "tweedie": Tweedie}


def target_of_classes(classes: Sequence[Label]) -> Target:
    if len(classes) < 2:
        raise ValueError("it has fewer than two classes")
    return Binary(tuple(classes)) if len(classes) == 2 else Multiclass(tuple(classes))


def load_target(header: dict[str, Any]) -> Target:
    """The inverse of `Target.to_dict`. Formats 1 and 2 name no target, and hold one of the first three."""
    column = LabelColumn.from_header(header)
    name = header.get("target") or ("regression" if "regression" in header else None)
    name = name or target_of_classes(header["classes"]).name
    if name not in TARGETS:
        raise InputError(f"This model predicts a {name!r} target, which is unknown here. Upgrade shiftprune.")
    target = TARGETS[name](tuple(header["classes"]), column, **header.get(name, {}))
    return target.with_threshold(header["threshold"]) if "threshold" in header else target
