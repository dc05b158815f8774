"""The settings of an experiment, as a study file and the command line give them."""

import itertools
import math
from functools import partial
from typing import Annotated, Any, Literal, Self

import pydantic
from pydantic import BeforeValidator, Discriminator, Field, NonNegativeInt, PositiveInt, Tag

from shiftprune.baselines import DEFAULT_BASELINES, REFITTED, BaselineSettings, baseline_grid
from shiftprune.experiment.stored_pools import StoredSettings
from shiftprune.finishing.families import FAMILIES, teacher_shares
from shiftprune.finishing.options import FINISHING_OPTIONS
from shiftprune.pool import PoolSettings
from shiftprune.proxies import DEFAULT_PROXY, DEFAULT_SIZE
from shiftprune.runtime.errors import InputError
from shiftprune.runtime.settings import Settings
from shiftprune.screening.running import DEFAULT_ENSEMBLES, EnsembleCount
from shiftprune.screening.truth import DEFAULT_TRUTH
from shiftprune.study import DEFAULT_GENERATIONS, Generations, SearchSettings
from shiftprune.task.options import TABLE_OPTIONS

MAX_JOBS = 100_000


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _search_axes(section: dict[str, Any]) -> dict[tuple[str, str], Any]:
    """The values to try for each setting of a `search` section, and for each of its `options`."""
    axes = {("", key): _listed(value) for key, value in section.items()}
    if isinstance(options := section.get("options"), dict):
        del axes["", "options"]
        axes |= {("options", key): _listed(value) for key, value in options.items()}
    return axes


def _pool(values: dict[str, Any]) -> PoolSettings | StoredSettings:
    """One grid may hold both kinds of pool, and each takes its own settings."""
    stored = {key: values.pop(key) for key in StoredSettings.model_fields if key in values}
    grown = PoolSettings.parse(values)
    is_grown = not stored or ("predictions" in stored and stored["predictions"] is None)
    return grown if is_grown else StoredSettings.parse(stored)


def _as_text(value: Any) -> Any:
    return str(value) if isinstance(value, bool | int | float) else value


def _count_or_auto(what: str, value: Any) -> int | str:
    if value != "auto" and not (str(value).isdecimal() and int(value) > 0):
        raise ValueError(f"{what} is a whole number of at least 1, or auto, not {value!r}.")
    return value if value == "auto" else int(value)


# A setting with one value needs no brackets.
_Listed = BeforeValidator(_listed)
_Text = Annotated[str, BeforeValidator(_as_text)]
_Seed = Annotated[int, Field(ge=0, lt=2**31)]
Size = Annotated[int | Literal["auto"], BeforeValidator(partial(_count_or_auto, "A size"))]
_Generations = Annotated[Generations, BeforeValidator(partial(_count_or_auto, "The length of a search"))]


_OPTION_KEYS: dict[str, Any] = {
    name: ((Annotated[tuple[_Text, ...], _Listed] if option.metadata["several"] else _Text) | None, None)
    for name, option in TABLE_OPTIONS.items()
}


class Dataset(pydantic.create_model("TableKeys", __base__=Settings, **_OPTION_KEYS)):  # type: ignore[misc]
    """A task's name, or a file or folder, with the options of `load_task`."""

    data: _Text
    name: _Text | None = None
    split_seed: _Seed | None = None


class TopProxies(Settings):
    """The best proxies of a screening, on each task itself or averaged over the study's other tasks."""

    top: PositiveInt
    screened_on: Literal["this_task", "other_tasks"]
    by: str = "spearman"


class ScreeningSettings(Settings):
    ensembles: EnsembleCount = DEFAULT_ENSEMBLES
    truth: str = DEFAULT_TRUTH
    proxies: Annotated[tuple[str, ...], _Listed] | None = None


class Logging(Settings):
    models: bool = True
    pictures: bool = True


_Objectives = Annotated[tuple[str, ...], _Listed, Field(min_length=1, max_length=2)]
_ProxyEntry = Annotated[
    Annotated[_Objectives, Tag("name")] | Annotated[TopProxies, Tag("screened")],
    Discriminator(lambda entry: "screened" if isinstance(entry, dict | TopProxies) else "name"),
]
_DatasetEntry = Annotated[
    Dataset, BeforeValidator(lambda entry: {"data": entry} if isinstance(entry, str) else entry)
]
_Some = Field(min_length=1)


_FINISHING_KEYS: dict[str, Any] = {
    name: (each.type, each.default) for name, each in FINISHING_OPTIONS.items()
}


class StudyFile(pydantic.create_model("FinishingKeys", __base__=Settings, **_FINISHING_KEYS)):  # type: ignore[misc]
    """A grid over datasets, seeds, proxies, sizes and every `pool` or `search` setting that is a list."""

    name: _Text | None = None
    description: str = ""
    datasets: Annotated[tuple[_DatasetEntry, ...], _Listed, _Some] = (Dataset(data="insurance"),)
    seeds: Annotated[tuple[_Seed, ...], _Listed, _Some] = (0,)
    # Whether each seed also cuts the splits anew.
    resplit: bool | None = None
    proxies: Annotated[tuple[_ProxyEntry, ...], _Listed, _Some] = ((DEFAULT_PROXY,),)
    sizes: Annotated[tuple[Size, ...], _Listed, _Some] = (DEFAULT_SIZE,)
    pool: dict[str, Any] = Field(default_factory=dict)
    # Each section is a grid of its own, so that algorithms with different options can be compared.
    search: Annotated[tuple[dict[str, Any], ...], _Listed, _Some] = ({},)
    generations: _Generations = DEFAULT_GENERATIONS
    # Unless it is set, a pool is distilled if its members are trees and no rules are asked for.
    distill: bool | None = None
    increasing: Annotated[tuple[_Text, ...], _Listed] = ()
    decreasing: Annotated[tuple[_Text, ...], _Listed] = ()
    adapt: bool = False
    backtest: Annotated[int, Field(ge=1, strict=True)] | None = None
    # Unless it is set, a backtest implies it.
    refit: bool | None = None
    baselines: Annotated[tuple[str, ...], _Listed] = DEFAULT_BASELINES
    baseline_settings: dict[str, Annotated[tuple[dict[str, Any], ...], _Listed, _Some]] = Field(
        default_factory=dict
    )
    tuning_trials: NonNegativeInt | None = None
    screening: ScreeningSettings = ScreeningSettings()
    log: Logging = Logging()

    @pydantic.model_validator(mode="after")
    def _check_parts(self) -> Self:
        n_proxies = sum(entry.top if isinstance(entry, TopProxies) else 1 for entry in self.proxies)
        axes = (self.datasets, self.seeds, self.sizes, *map(_listed, self.pool.values()))
        n_searches = sum(math.prod(map(len, _search_axes(section).values())) for section in self.search)
        if (n_jobs := n_proxies * n_searches * math.prod(map(len, axes))) > MAX_JOBS:
            raise ValueError(
                f"The grid has {n_jobs:,} jobs, above the limit of {MAX_JOBS:,}. Split the study."
            )
        if not self.pools():
            raise ValueError("pool: A list of values must hold at least one.")
        if not self.searches():
            raise ValueError("search: A list of values must hold at least one.")
        for name in self.baseline_settings:
            self._settings_of(name)
        if self.resplit and (self.backtest or self.refit):
            raise ValueError("`backtest` and `refit` make cuts of their own. Leave out `resplit`, or them.")
        if self.refit and not self.log.models:
            raise ValueError("`refit` makes a model to ship, and `log` keeps none. Leave one of them out.")
        self.chosen_baselines()
        self.taught_baselines()
        return self

    @property
    def refits(self) -> bool:
        return bool(self.backtest and self.log.models) if self.refit is None else self.refit

    def pools(self) -> list[PoolSettings | StoredSettings]:
        combinations = itertools.product(*map(_listed, self.pool.values()))
        try:
            return [_pool(dict(zip(self.pool, values, strict=True))) for values in combinations]
        except InputError as error:
            raise InputError(f"pool: {error}") from None

    def searches(self) -> list[SearchSettings]:
        found = []
        for axes in map(_search_axes, self.search):
            for values in itertools.product(*axes.values()):
                point = dict(zip(axes, values, strict=True))
                settings = {key: value for (group, key), value in point.items() if not group}
                options = {key: value for (group, key), value in point.items() if group}
                try:
                    found.append(SearchSettings.parse({"options": options, **settings}))
                except InputError as error:
                    raise InputError(f"search: {error}") from None
        return found

    def chosen_baselines(self) -> dict[str, list[BaselineSettings]]:
        if self.baselines in ((), ("none",)):
            return {}
        return {name: self._settings_of(name) for name in (*self.baselines, *[REFITTED] * self.adapt)}

    def taught_baselines(self) -> dict[str, BaselineSettings]:
        """Those that the teacher has as families."""
        grids = {
            name: self._settings_of(name) for name in teacher_shares(self.teacher) if name not in FAMILIES
        }
        for name in (name for name, grid in grids.items() if len(grid) > 1):
            raise InputError(
                f"The teacher's family {name} takes one setting, and baseline_settings has a grid."
            )
        return {name: grid[0] for name, grid in grids.items()}

    def _settings_of(self, name: str) -> list[BaselineSettings]:
        return baseline_grid(name, self.baseline_settings.get(name, [{}]), self.tuning_trials)
