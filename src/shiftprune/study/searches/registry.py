"""The searches that can be named."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import get_args

from numpy.typing import ArrayLike

from shiftprune.proxies.registry import Registry
from shiftprune.runtime.errors import InputError, unknown
from shiftprune.runtime.settings import check_options
from shiftprune.study.searches.problem import Reads
from shiftprune.study.settings import EVOLUTION, SearchSettings


@dataclass(frozen=True, eq=False)
class Search:
    name: str
    select: Callable[..., ArrayLike]
    reads: Reads = "proxy"


SEARCHES: Registry[Search] = Registry("search", reserved=[EVOLUTION])


def register_search(name: str, function: Callable[..., ArrayLike], *, reads: Reads = "proxy") -> None:
    """Add a search, which `create_study(algorithm=name)` and a study file's `search` can then name.

    `function(problem, **options)` is given a `SearchProblem`, and returns the indices of at most
    `problem.size` distinct members. A member that is named twice counts twice.

    `reads` says what it takes from the study's proxy. With "rows" it never calls `problem.score`, and a grid
    runs it once for each view. With "nothing" it also names every view itself, and is run once.

    Raises:
        InputError: If the name is not valid, or is that of a built-in search.

    >>> register_search("first", lambda problem: range(problem.size))
    """
    if not callable(function):
        raise InputError(f"A search must be a function of a SearchProblem, not {function!r:.80}.")
    if reads not in get_args(Reads):
        raise unknown("reads", reads, get_args(Reads))
    SEARCHES.add_for_user(Search(name, function, reads))


def check_search(settings: SearchSettings, n_objectives: int) -> None:
    """Refuse an unknown search, options that it does not take, and more objectives than it can weigh."""
    name = settings.algorithm
    if name == EVOLUTION:
        if settings.options:
            raise InputError(f"The search {EVOLUTION} has no options. Give its settings beside 'algorithm'.")
        return
    if name not in SEARCHES:
        names = [EVOLUTION, *(search.name for search in SEARCHES)]
        raise unknown("search", name, names, "A `plugin` can add one.")
    if n_objectives > 1:
        raise InputError(f"The search {name} takes one objective. For two, use {EVOLUTION}.")
    check_options(f"the search {name}", SEARCHES[name].select, settings.options)
