"""The units of an experiment's work. A job holds exactly the settings that decide its result."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import pydantic

from shiftprune import __version__
from shiftprune.baselines import BaselineSettings, baseline_named
from shiftprune.experiment.stored_pools import LoadedSettings
from shiftprune.experiment.study_file import Logging, ScreeningSettings
from shiftprune.pool import PoolSettings
from shiftprune.proxies import DEFAULT_SIZE
from shiftprune.study import Generations, SearchSettings
from shiftprune.tracking import Record

JobPool = PoolSettings | LoadedSettings
_NOT_SHOWN = ("log", "objectives", "kind")
_NOT_DECIDING = ("followers", "key_parts", "held_out")
_LATER_DEFAULTS = (("adapted_from", None), ("kind", "method"), ("fold", None), ("refit_of", None))


class HeldOut(NamedTuple):
    """What is known of a refit from the fits that held rows out: as MLflow's metrics, and for its history."""

    metrics: dict[str, float]
    history: dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class MethodJob:
    """One method on one dataset and seed. Settings that the method ignores are None.

    So a booster is the same job for every pool and size, and is fitted once.
    """

    dataset: str
    dataset_digest: str
    seed: int
    method: str
    log: Logging
    pool: JobPool | None = None
    size: int | Literal["auto"] | None = None
    objectives: tuple[str, ...] = ()
    search: SearchSettings | None = None
    generations: Generations | None = None
    baseline: BaselineSettings | None = None
    # Those of `FinishingOptions` that the method has, where they are not at their defaults.
    finishing: Mapping[str, Any] = field(default_factory=dict)
    # The settings of the baselines that are families of its teacher.
    families: Mapping[str, BaselineSettings] = field(default_factory=dict)
    # The method whose model `adapted` starts from, or `frozen` keeps.
    adapted_from: str | None = None
    screened: Literal["here", "elsewhere"] | None = None
    screened_rank: int | None = None
    # Only a "method" is in results.csv. That may be of a fold too.
    kind: Literal["method", "fold", "refit"] = "method"
    fold: str | None = None
    # Of a refit: the key of the run that it repeats, and the scores that stand for its own.
    refit_of: str | None = None
    held_out: HeldOut | None = None
    # Further methods that are made from this job's search, such as `refined` from that of `pruned`.
    followers: tuple["MethodJob", ...] = ()
    key_parts: tuple[tuple[str, str], ...] = ()

    @property
    def key(self) -> str:
        return digest(_deciding(self))

    def blank_records(self) -> list[Record]:
        """The identity of each run that the job gives: its own, and then its followers'."""
        settings = _deciding(self)
        proxy = " vs ".join(self.objectives)
        shown = {name: value for name, value in settings.items() if name not in _NOT_SHOWN}
        # MLflow's comparison plots the first parameters in the alphabet, and `method` should be among them.
        shown["settings"] = shown.pop("baseline")
        has_fixed_proxy = self.baseline is not None and "proxy" not in baseline_named(self.method).needs
        algorithm = f"({self.search.algorithm})" if self.search and not self.search.evolves else ""
        rows = "(refit)" if self.kind == "refit" else self.fold and f"(fold {self.fold})"
        own = Record(
            key=digest(settings),
            kind=self.kind,
            name=" ".join(
                filter(None, [self.dataset, self.method, "" if has_fixed_proxy else proxy, algorithm, rows])
            ),
            dataset=self.dataset,
            dataset_digest=self.dataset_digest,
            params=flatten({**shown, "proxy": proxy or None}),
        )
        return [own, *(record for follower in self.followers for record in follower.blank_records())]


@dataclass(frozen=True, kw_only=True)
class ScreeningJob:
    dataset: str
    dataset_digest: str
    seed: int
    pool: JobPool
    size: int
    screening: ScreeningSettings
    key_parts: tuple[tuple[str, str], ...] = ()

    def blank_records(self) -> list[Record]:
        name, settings = f"{self.dataset} screening", _deciding(self)
        return [
            Record(digest(settings), "screening", name, self.dataset, self.dataset_digest, flatten(settings))
        ]


Job = MethodJob | ScreeningJob


def fixed_size(size: int | str | None, pool: JobPool | None) -> int:
    """The size as a number. Only a search can resolve `auto`; other work takes the default size."""
    return size if isinstance(size, int) else min(DEFAULT_SIZE, pool.n_trees if pool else DEFAULT_SIZE)


def digest(settings: Any) -> str:
    """A key for these settings under this release of shiftprune."""
    text = json.dumps([__version__, settings], sort_keys=True, default=_plain)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def flatten(settings: dict[str, Any], prefix: str = "") -> dict[str, str]:
    """Nested settings as text under dotted names, the way MLflow takes parameters."""
    flat: dict[str, str] = {}
    for name, value in settings.items():
        if isinstance(value, pydantic.BaseModel):
            flat |= flatten(_plain(value), f"{prefix}{name}.")
        elif name == "options" and isinstance(value, dict):
            flat |= flatten(value, f"{prefix}{name}.")
        elif value is not None and value != {}:
            flat[prefix + name] = value if isinstance(value, str) else json.dumps(value, default=_plain)
    return flat


def values_tried(grid: Sequence[pydantic.BaseModel]) -> dict[str, Any]:
    """Each setting's value, or a list of its values if it has several."""
    points, tried = list(map(_plain, grid)), {}
    for name in points[0]:
        values = list({json.dumps(point[name]): point[name] for point in points}.values())
        tried[name] = values if len(values) > 1 else values[0]
    return tried


def _deciding(job: Job) -> dict[str, Any]:
    """The settings of the job itself, and whatever else key_parts.py has found to decide its result."""
    own = {name: value for name, value in vars(job).items() if name not in _NOT_DECIDING}
    # Other jobs keep the keys that they had before there were these settings.
    own = {name: value for name, value in own.items() if (name, value) not in _LATER_DEFAULTS}
    if isinstance(job, MethodJob):
        own |= {"weighted": False} | own.pop("finishing")
        own |= {f"family.{name}": settings for name, settings in own.pop("families").items()}
    return own | dict(job.key_parts)


def _plain(settings: pydantic.BaseModel) -> dict[str, Any]:
    return settings.model_dump(mode="json")
