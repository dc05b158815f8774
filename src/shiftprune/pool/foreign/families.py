"""The families of members that can be named: only these, since a study file must run no code."""

import inspect
from importlib import import_module
from typing import Any, NamedTuple

from sklearn.base import BaseEstimator
from sklearn.utils import all_estimators

from shiftprune.runtime.errors import InputError, unknown
from shiftprune.targets import Target


class _Booster(NamedTuple):
    """`fixed` keeps a member quiet, off the disk, and to one thread, since several are fitted at once."""

    library: str
    fixed: dict[str, Any]


_BOOSTERS = {
    "XGB": _Booster("xgboost", {"n_jobs": 1}),
    "LGBM": _Booster("lightgbm", {"n_jobs": 1, "verbose": -1}),
    "CatBoost": _Booster(
        "catboost", {"thread_count": 1, "verbose": 0, "allow_writing_files": False, "random_state": 0}
    ),
}


def named_members(names: str, parameters: dict[str, Any], target: Target) -> list[BaseEstimator]:
    """One name with its parameters, or several joined by + with the parameters under each name."""
    families = [name.strip() for name in names.split("+")]
    if len(families) == 1:
        return [_named(names, parameters, target)]
    for name, own in parameters.items():
        if name not in families or not isinstance(own, dict):
            raise InputError(
                f"With several families, member_params holds a section for each, such as {families[0]}: "
                f"{{...}}. {name!r} is not one."
            )
    if "tree" in families:
        raise InputError(f"In a mix of families, name trees as DecisionTree{target.estimator_type.title()}.")
    return [_named(name, parameters.get(name, {}), target) for name in families]


def _named(name: str, parameters: dict[str, Any], target: Target) -> BaseEstimator:
    estimators = dict(all_estimators(type_filter=target.estimator_type))
    boosters = {stem + target.estimator_type.title(): booster for stem, booster in _BOOSTERS.items()}
    if name not in estimators and name not in boosters:
        raise unknown("member", name, ["tree", *estimators, *boosters])
    library, fixed = boosters.get(name, ("", {}))
    try:
        family = getattr(import_module(library), name) if library else estimators[name]
    except ImportError:
        raise InputError(f"{name} needs {library}. Install it with `pip install {library}`.") from None
    accepted = {*inspect.signature(family).parameters, *(family().get_params() if library else ())} - {
        "kwargs"
    }
    for key in parameters:
        if key not in accepted:
            raise unknown(f"parameter of {name}", key, sorted(accepted))
    try:
        return family(**parameters | fixed)
    except TypeError as error:
        raise InputError(f"{name} cannot be made from member_params: {error}") from None
