"""The recipe from chosen members to a model. Keywords, flags and study-file keys are all made from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal

from shiftprune.runtime.options import option


@dataclass(kw_only=True, eq=False, repr=False)
class FinishingOptions:
    weighted: bool = option("", "Fit a non-negative weight for each chosen tree.", default=False, flag=bool)
    refine: bool = option(
        "", "Keep the trees' splits and refit their outputs jointly, as `refined`.", default=False, flag=bool
    )
    # Runs and estimators ship a model, so to them the default is "auto": wherever the members are trees.
    distill: bool | Literal["auto"] = option(
        "",
        "Teach the trees and a linear part a mix of models, as `distilled`. It holds up best under shift.",
        default=False,
        flag=bool,
    )
    teacher: Mapping[Any, float] | str | float | None = option(
        "NAME=SHARE,...", "The teacher's families, such as linear or any baseline, with their shares; or 0.2."
    )
    interval: float | None = option(
        "LEVEL", "The share of labels that a number's interval should hold. By default 0.9.", flag=float
    )
    rules: int | None = option(
        "N", "Prune to this many readable rules, beside a curve for each column.", flag=int
    )
    increasing: Sequence[str] = option(
        "COL", "A column with which the prediction may never fall.", several=True, default=()
    )
    decreasing: Sequence[str] = option(
        "COL", "A column with which the prediction may never rise.", several=True, default=()
    )


FINISHING_OPTIONS = {each.name: each for each in fields(FinishingOptions)}


def finishing_of(holder: object, **changes: Any) -> FinishingOptions:
    """The options among the attributes of an estimator or a study file."""
    return FinishingOptions(**{name: getattr(holder, name) for name in FINISHING_OPTIONS} | changes)


def changed(options: FinishingOptions) -> dict[str, Any]:
    """The options that are not at their defaults, so that a new one changes no key."""
    return {name: value for name, value in vars(options).items() if value != FINISHING_OPTIONS[name].default}
