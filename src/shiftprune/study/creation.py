"""Create a study, or open a stored one and check that it is the same search."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np
import optuna
from optuna.storages import BaseStorage
from sqlalchemy.exc import SQLAlchemyError

from shiftprune.pool import Pool, as_pool, check_same_training
from shiftprune.pool.growing import pool_as_first_grown
from shiftprune.proxies import DEFAULT_PROXY, DEFAULT_SIZE, PoolViews
from shiftprune.runtime.errors import InputError, unknown
from shiftprune.runtime.progress import progress
from shiftprune.runtime.settings import checked_seed
from shiftprune.study.evolution import Evolution
from shiftprune.study.journal import open_journal
from shiftprune.study.local_search import local_search
from shiftprune.study.objectives import (
    Directions,
    Objectives,
    ObjectivesLike,
    check_objectives,
    smallest_within,
)
from shiftprune.study.operators import pack
from shiftprune.study.quiet import quiet_optuna
from shiftprune.study.searches import check_search
from shiftprune.study.searches.single_step import SingleStep
from shiftprune.study.settings import EVOLUTION, SearchSettings
from shiftprune.study.study import STALLS_KEY, Study
from shiftprune.task.task import Task

# Version 2 adds the settings in `_OLD_BEHAVIOUR`. A study without them is still written as version 1.
FORMAT_VERSION = 2
_OLD_BEHAVIOUR = {"tabu": False, "algorithm": EVOLUTION, "options": {}}
_IDENTITY_KEY = "shiftprune:identity"
_SIZE_KEY = "shiftprune:size"
_PROBE_KEY = "shiftprune:probe"
PoolLike = Pool | Sequence[Any] | Mapping[str, Any]
Storage = str | PathLike[str] | BaseStorage


def create_study(
    pool: PoolLike,
    task: Task,
    *,
    proxy: ObjectivesLike = DEFAULT_PROXY,
    size: int | Literal["auto"] = DEFAULT_SIZE,
    seed: int = 0,
    direction: Directions = None,
    storage: Storage | None = None,
    study_name: str | None = None,
    load_if_exists: bool = False,
    **settings: Any,
) -> Study:
    """Set up a search for the best `size` members of `pool`.

    Args:
        pool: The members to choose from: a `Pool`, or whatever `adopt_pool` takes.
        task: The data that the pool was grown on. The study is never handed its test splits.
        proxy: The fitness: a proxy's name, or a function of `(labels, probabilities)` on the validation
            rows. A list of two, of which one may be "n_trees" or "n_nodes", runs NSGA-II.
        size: The number of members, or "auto" for the fewest whose greedy value is within `size_tolerance`
            (relative) of the best up to `max_size`.
        seed: Fixes the result, whatever the number of threads and wherever the study is interrupted.
        direction: "maximize" or "minimize", for a function or to override a proxy's own.
        storage: An Optuna URL or storage, or a path ending in `.journal`. By default, memory.
        study_name: The name in the storage.
        load_if_exists: Continue the stored study of this name, which must be the same search.
        **settings: Those below, shown with their defaults. The paper's are `start="random", swaps=0`.

    Keyword Args:
        population: The ensembles in a generation. 200.
        tournament_size: The ensembles that compete to be a parent. 3.
        mutation_probability: The chance that a child has one member replaced. 0.1.
        start: "greedy", the default, starts from a forward selection and its mutants; or "random".
        swaps: The most exchanges of one member that improve the start. 50.
        tabu: Whether swaps may pass through worse ensembles, where the proxy has no closed form. True.
        size_tolerance: See `size`. 0.001.
        max_size: See `size`. 200.
        algorithm: "evolution", the default, or the name of a search to run in its place.
        options: That search's keyword arguments.

    Returns:
        The study. Its `optimize` runs the search.

    Raises:
        InputError: If a setting or the proxy is unknown or does not suit the task, or the storage has another
            search of this name.

    Example:
        >>> import shiftprune as sp
        >>> task = sp.load_task("insurance")
        >>> study = sp.create_study(sp.grow_pool(task, n_trees=200, cache=False), task, size=10)
        >>> study.optimize(n_generations=5)
        >>> len(study.best_ensemble)
        10
    """
    pool = as_pool(pool, task)
    if proxy == DEFAULT_PROXY and not pool.knows_bags:
        # Not a calibrated metric: with validation rows alone, calibrating every candidate overfits.
        proxy = f"validation/{task.outcome.squared_error}"
    check_same_training(pool, task)
    task, search, seed = task.without_tests(), SearchSettings.parse(settings).deciding(), checked_seed(seed)
    check_search(search, len(check_objectives(proxy, task, direction)))
    largest = largest_size(size, len(pool), search)
    storage = None if storage is None else open_storage(storage)
    if storage is not None and load_if_exists and study_name in optuna.get_all_study_names(storage):
        begun = optuna.load_study(study_name=study_name, storage=storage).user_attrs.get(_IDENTITY_KEY, {})
        pool = pool_as_first_grown(pool, task, begun.get("pool"))
        # A study from before `tabu` goes on without it, unless the caller asks for it.
        if begun and "tabu" not in begun and "tabu" not in settings:
            search = search.model_copy(update={"tabu": False})
    objectives = Objectives(proxy, direction, PoolViews.of(pool, task), pool.node_counts, largest)
    identity = {
        "format_version": 1,
        "pool": pool.digest,
        "dataset": task.digest,
        "proxy": objectives.names,
        "direction": objectives.directions,
        "size": size if size == "auto" else largest,
        "seed": seed,
        **search.model_dump(exclude=set(_OLD_BEHAVIOUR)),
    }
    if not search.evolves:
        identity |= {
            "format_version": FORMAT_VERSION,
            **search.model_dump(mode="json", include={"algorithm", "options"}),
        }
    elif search.tabu and search.swaps:
        identity |= {"format_version": FORMAT_VERSION, "tabu": True}
    record = _open_record(storage, study_name, load_if_exists, objectives)
    stored = record.user_attrs
    if _IDENTITY_KEY in stored or record.get_trials(deepcopy=False):
        _check_same_search(record.study_name, _stored_identity(record), identity, task)
    else:
        record.set_user_attr(STALLS_KEY, search.can_stall)
        record.set_user_attr(_IDENTITY_KEY, identity)
    if storage is not None and any(map(_is_function, objectives.names)):
        _check_same_function(record, objectives.fitness([pack(range(largest))])[0])
    if _SIZE_KEY not in stored:
        stored[_SIZE_KEY] = _choose_size(objectives, largest, seed, search) if size == "auto" else largest
        record.set_user_attr(_SIZE_KEY, stored[_SIZE_KEY])
    return Study(record, _search(objectives, stored[_SIZE_KEY], seed, search), pool, task)


def load_study(
    pool: PoolLike, task: Task, *, study_name: str, storage: Storage, proxy: ObjectivesLike | None = None
) -> Study:
    """Open the study `study_name` in `storage` with its own settings, to read it or to go on.

    `pool` and `task` must be the ones that it was created with. Pass `proxy` again if it was a function.

    Returns:
        The study, as it was after its last finished generation.

    Raises:
        InputError: If there is no such study, or it was made with another pool, task or proxy.
    """
    opened = open_storage(storage)
    names = optuna.get_all_study_names(opened)
    if study_name not in names:
        raise unknown("study", study_name, names, "" if names else "That storage holds no studies.")
    identity = _stored_identity(optuna.load_study(study_name=study_name, storage=opened))
    options = {
        key: value for key, value in identity.items() if key not in ("format_version", "pool", "dataset")
    }
    if proxy is not None:
        options["proxy"] = proxy
    elif functions := list(filter(_is_function, identity["proxy"])):
        raise InputError(f"The study {study_name!r} optimises {functions[0]}. Pass `proxy` again to open it.")
    return create_study(pool, task, storage=opened, study_name=study_name, load_if_exists=True, **options)


def study_of_predictions(
    pool_views: PoolViews,
    *,
    proxy: ObjectivesLike,
    size: int | Literal["auto"],
    seed: int,
    direction: Directions = None,
    **settings: Any,
) -> Study:
    """A study in memory over stored predictions, which has an ensemble but no model."""
    search, seed = SearchSettings.parse(settings).deciding(), checked_seed(seed)
    check_search(search, len(check_objectives(proxy, None, direction)))
    largest = largest_size(size, pool_views.n_members, search)
    objectives = Objectives(proxy, direction, pool_views, None, largest)
    chosen = _choose_size(objectives, largest, seed, search) if size == "auto" else largest
    record = _open_record(None, None, False, objectives)
    record.set_user_attr(STALLS_KEY, search.can_stall)
    return Study(record, _search(objectives, chosen, seed, search), None, None)


def largest_size(size: Any, n_members: int, settings: SearchSettings) -> int:
    """The most members that an ensemble may have, refusing a size that the pool cannot give."""
    if size == "auto":
        return min(settings.max_size, n_members)
    if not isinstance(size, int | np.integer) or size < 1:
        raise InputError(f"The size must be a whole number of at least 1, or 'auto', not {size!r}.")
    if size > n_members:
        raise InputError(
            f"The size {size:,} is above the pool's {n_members:,} members. Lower it, or grow more."
        )
    return int(size)


def _search(objectives: Objectives, size: int, seed: int, settings: SearchSettings) -> Evolution:
    return (Evolution if settings.evolves else SingleStep)(objectives, size, seed, settings)


def _choose_size(objectives: Objectives, largest: int, seed: int, settings: SearchSettings) -> int:
    if objectives.cost_position is not None:
        return largest
    with progress("Choosing the size", largest) as advance:
        search = local_search(objectives.scorers[0], objectives.signs[0], objectives.n_members, seed)
        order = search.greedy(largest, advance)
    gains = np.array(objectives.fitness([pack(order[:size]) for size in range(1, largest + 1)]))[:, 0]
    return 1 + smallest_within(gains, settings.size_tolerance)


def open_storage(storage: Storage) -> BaseStorage:
    if isinstance(storage, BaseStorage):
        return storage
    if str(storage).endswith(".journal"):
        return open_journal(Path(storage))
    try:
        return optuna.storages.get_storage(str(storage))
    except (SQLAlchemyError, ImportError) as error:
        raise InputError(
            f"Cannot open the study storage: {str(error).splitlines()[0]} "
            "Give a URL such as sqlite:///study.db, or a path ending in .journal."
        ) from error


def _open_record(
    storage: BaseStorage | None,
    name: str | None,
    load_if_exists: bool,
    objectives: Objectives,
) -> optuna.Study:
    with quiet_optuna():
        try:
            record = optuna.create_study(
                storage=storage,
                study_name=name,
                directions=objectives.directions,
                load_if_exists=load_if_exists,
                sampler=optuna.samplers.RandomSampler(),
            )
        except optuna.exceptions.DuplicatedStudyError:
            raise InputError(
                f"The study {name!r} exists. Pass load_if_exists=True, or another study_name."
            ) from None
        if len(objectives) > 1 and _IDENTITY_KEY not in record.user_attrs:
            record.set_metric_names(objectives.names)
    return record


def _stored_identity(record: optuna.Study) -> dict[str, Any]:
    identity = record.user_attrs.get(_IDENTITY_KEY)
    if identity is None:
        raise InputError(
            f"The study {record.study_name!r} was not made by shiftprune. Use another study_name."
        )
    if identity["format_version"] > FORMAT_VERSION:
        raise InputError(f"The study {record.study_name!r} is from a newer format. Upgrade shiftprune.")
    return identity


def _is_function(name: str) -> bool:
    return name.endswith("()")


def _check_same_function(record: optuna.Study, fitness: tuple[float, ...]) -> None:
    """Functions can share a name, as all lambdas do, so they are told apart by one ensemble's fitness."""
    stored = record.user_attrs.get(_PROBE_KEY)
    if stored is None:
        record.set_user_attr(_PROBE_KEY, list(fitness))
    elif not np.allclose(stored, fitness, rtol=1e-6, atol=0):
        raise InputError(
            f"The study {record.study_name!r} was created with another proxy: this function has its name, "
            "but gives other values. Resume it as it was, or use a new study_name."
        )


def _check_same_search(name: str, stored: dict[str, Any], asked: dict[str, Any], task: Task) -> None:
    stored, asked = ({**_OLD_BEHAVIOUR, **identity, "format_version": None} for identity in (stored, asked))
    changes = [f"{key} ({value}, now {asked[key]})" for key, value in stored.items() if asked[key] != value]
    if changes:
        raise InputError(
            f"The study {name!r} was created with another {' and '.join(changes)}. "
            "Resume it as it was, or use a new study_name."
            + task.encoder.earlier_reading
            * (stored["dataset"] != asked["dataset"])
        )
