"""Every baseline. A new one is an entry here, and its default settings in `baselines/<name>.yaml`."""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple, get_args

from shiftprune.baselines import fitting
from shiftprune.baselines.custom import CustomSettings, UsersBaseline, fit_custom
from shiftprune.baselines.refitting import fit_refitted
from shiftprune.baselines.settings import BaselineSettings, LibrarySettings, RefitSettings, SelectionSettings
from shiftprune.learners import LIBRARIES, packaged_settings
from shiftprune.proxies import Sees
from shiftprune.proxies.registry import Registry
from shiftprune.runtime.errors import InputError, unknown


class Baseline(NamedTuple):
    """`needs` names the optional `Inputs` that `fit` reads. It is fitted once for each value of those.

    One that needs `proxy` follows each pruned ensemble, and shares that ensemble's search if it needs one.
    """

    settings: type[BaselineSettings]
    fit: Callable[[Any, fitting.Inputs], fitting.Fitted]
    needs: tuple[Literal["pool", "size", "proxy", "search"], ...] = ()
    by_default: bool = True
    sees: Sees = "source"
    takes_constraints: bool = False


_MOST_SETTINGS = 1000
# The rival of `adapted`. It reads the labels of `ood_validation`.
REFITTED = "xgboost_refitted"
BASELINES = {
    "xgboost": Baseline(LibrarySettings, fitting.fit_library, takes_constraints=True),
    "catboost": Baseline(LibrarySettings, fitting.fit_library, takes_constraints=True),
    "full_pool": Baseline(BaselineSettings, fitting.fit_full_pool, ("pool",)),
    "validation_auc": Baseline(SelectionSettings, fitting.fit_searched, ("pool", "size", "search")),
    "greedy": Baseline(SelectionSettings, fitting.fit_greedy, ("pool", "size")),
    "random": Baseline(BaselineSettings, fitting.fit_random, ("pool", "size")),
    "greedy_same_proxy": Baseline(BaselineSettings, fitting.fit_greedy_same_proxy, ("pool", "size", "proxy")),
    "linear": Baseline(BaselineSettings, fitting.fit_linear),
    "blend": Baseline(BaselineSettings, fitting.fit_blend, ("pool", "size", "proxy", "search")),
    "no_pool": Baseline(BaselineSettings, fitting.fit_no_pool, by_default=False),
    "random_forest": Baseline(LibrarySettings, fitting.fit_library, by_default=False),
    "lightgbm": Baseline(LibrarySettings, fitting.fit_library, by_default=False, takes_constraints=True),
    REFITTED: Baseline(
        RefitSettings, fit_refitted, by_default=False, sees="target_labels", takes_constraints=True
    ),
}
DEFAULT_BASELINES = tuple(name for name, baseline in BASELINES.items() if baseline.by_default)


# An experiment's own methods are listed beside the baselines, so their names are taken too.
_OTHER_METHODS = ("pruned", "refined", "distilled", "rules", "adapted", "screening", "none")
USERS_BASELINES: Registry[UsersBaseline] = Registry("baseline", reserved=[*BASELINES, *_OTHER_METHODS])


def register_baseline(
    name: str,
    fit: Callable[..., Any],
    *,
    sees: Sees = "source",
    search_space: Mapping[str, Any] | None = None,
) -> None:
    """Add a baseline, which `--baselines` and a study file can then name.

    `fit(task)` returns a `Model`, or any object whose `predict_proba` takes raw rows; for regression, its
    `predict`. It is also given `seed`, `pool` and `size` if it has parameters of those names, and the
    training rows' `domains` and `times`. Its other parameters can be set under `baseline_settings`.
    `search_space` has the ranges in which `tuning_trials` tunes them, as in `{"k": {"low": 5, "high": 50}}`.

    The task has the splits `train` and `validation`. With `sees="target_features"` it also has its
    unlabelled rows, and with "target_labels" `ood_validation` too.

    Raises:
        InputError: If the name is not valid, or is that of a built-in method.

    >>> import shiftprune as sp
    >>> register_baseline("first", lambda task, pool, size: sp.build_model(pool, task, range(size)))
    """
    if not callable(fit) or isinstance(fit, type):
        raise InputError(f"A baseline must be a function that fits a model to a task, not {fit!r:.80}.")
    if sees not in get_args(Sees):
        raise unknown("sees", sees, get_args(Sees))
    CustomSettings.parse({"search_space": search_space or {}})
    USERS_BASELINES.add_for_user(UsersBaseline(name, fit, sees, dict(search_space or {})))


def baseline_named(name: str) -> Baseline:
    if name in BASELINES:
        return BASELINES[name]
    if name not in USERS_BASELINES:
        names = [*BASELINES, *(each.name for each in USERS_BASELINES)]
        raise unknown("baseline", name, names, "A `plugin` can add one.")
    users = USERS_BASELINES[name]
    fit, named = partial(fit_custom, users), users.named_inputs
    if "size" in named:
        return Baseline(CustomSettings, fit, ("pool", "size"), sees=users.sees)
    return Baseline(CustomSettings, fit, ("pool",) if "pool" in named else (), sees=users.sees)


def fit_baseline(settings: BaselineSettings, inputs: fitting.Inputs) -> fitting.Fitted:
    """Fit the baseline `inputs.name`, with the test rows out of its reach."""
    task = inputs.task.without_tests()
    fitted = baseline_named(inputs.name).fit(settings, inputs._replace(task=task))
    return fitted.with_interval(task, inputs.interval)


def baseline_grid(
    name: str, sections: Sequence[Mapping[str, Any]], trials: int | None = None
) -> list[BaselineSettings]:
    """The settings of each section, and for a baseline of the user's each combination of its lists."""
    points: list[dict[str, Any]] = []
    for section in sections:
        axes = [
            value if name in USERS_BASELINES and USERS_BASELINES[name].is_axis(key, value) else [value]
            for key, value in section.items()
        ]
        if not all(axes) or len(points) + math.prod(map(len, axes)) > _MOST_SETTINGS:
            raise InputError(f"The baseline {name} must have from 1 to {_MOST_SETTINGS:,} settings.")
        points += [dict(zip(section, values, strict=True)) for values in itertools.product(*axes)]
    return [baseline_settings(name, point, trials) for point in points]


def baseline_settings(
    name: str, overrides: Mapping[str, Any] | None = None, trials: int | None = None
) -> BaselineSettings:
    """Read `baselines/<name>.yaml` and apply `overrides`, and `trials` if the baseline can be tuned.

    Entries of `parameters` and `search_space` are overridden one by one, and `None` removes one.
    """
    if baseline_named(name).settings is CustomSettings:
        return USERS_BASELINES[name].settings(overrides or {}, trials)
    values = packaged_settings(name)
    for key, override in (overrides or {}).items():
        if isinstance(override, Mapping) and isinstance(values.get(key), dict):
            override = {
                entry: value for entry, value in (values[key] | override).items() if value is not None
            }
        values[key] = override
    if "for_many_levels" in values and "for_many_levels" not in (overrides or {}):
        # What the user has set is not second-guessed.
        chosen = (overrides or {}).get("parameters") or {}
        values["for_many_levels"] = {
            key: each for key, each in values["for_many_levels"].items() if key not in chosen
        }
    if trials is not None and "trials" in values:
        values["trials"] = trials
    try:
        settings = BASELINES[name].settings.parse(values)
        if isinstance(settings, LibrarySettings):
            # Checking names imports the library, which the packaged settings do not need.
            changed = {"parameters", "search_space"} & set(overrides or ())
            LIBRARIES[name].check(
                settings, {*settings.parameters, *settings.search_space} if changed else set()
            )
    except InputError as error:
        raise InputError(f"In the settings of the baseline {name}: {error}") from None
    return settings
