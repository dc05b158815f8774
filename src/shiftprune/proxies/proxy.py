"""A proxy: what a search optimises in place of the performance that it cannot see."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import get_args

import numpy as np

from shiftprune.proxies.metrics import Direction, check_direction, metric_from_function
from shiftprune.proxies.names import PREFIXES, parse_name, write_sum
from shiftprune.proxies.pool_views import PoolViews
from shiftprune.proxies.scorer import Scorer
from shiftprune.proxies.term import Term, UnmetNeed
from shiftprune.proxies.views import VIEWS, Sees
from shiftprune.runtime.errors import InputError, ShiftPruneWarning
from shiftprune.targets import Binary, Target
from shiftprune.task.task import Task

# Stands for the `usual_proxy` of the task's kind of target.
DEFAULT_PROXY = "auto"
DEFAULT_SIZE = 100


@dataclass(frozen=True, repr=False)
class Proxy:
    """One term, or with `weights` a sum of standardised terms. It holds no data until it is bound."""

    terms: tuple[Term, ...]
    weights: tuple[float, ...] | None = None
    chosen_direction: Direction | None = None

    @property
    def natural_direction(self) -> Direction:
        return "maximize" if self.weights else self.terms[0].direction

    @property
    def direction(self) -> Direction:
        return self.chosen_direction or self.natural_direction

    @property
    def name(self) -> str:
        """The full spelling, which `as_proxy` reads back. It shows a direction only if unnatural."""
        names = [term.name for term in self.terms]
        prefix = "" if self.direction == self.natural_direction else PREFIXES[self.direction]
        return prefix + (write_sum(names, self.weights) if self.weights else names[0])

    @property
    def explanation(self) -> str:
        if not self.weights:
            return f"{self.terms[0].explanation} ({self.direction})"
        parts = "; ".join(
            f"{w:+} x {term.explanation}" for w, term in zip(self.weights, self.terms, strict=True)
        )
        return f"A sum of standardised proxies ({self.direction}): {parts}"

    @property
    def sees(self) -> Sees:
        return max((term.view.sees for term in self.terms), key=get_args(Sees).index)

    def check(self, task: Task) -> None:
        """Refuse a task that lacks what this proxy needs, before any pool is grown."""
        self._check_needs(lambda part: part.unmet_need(task))

    def bind(self, pool_views: PoolViews, size: int) -> Scorer:
        """Prepare to score ensembles. A sum's terms are standardised over random ensembles of `size`."""
        self._check_needs(pool_views.unmet_need)
        return Scorer(pool_views, self.terms, self.weights, self.direction, size)

    def _check_needs(self, need_of_part: UnmetNeed) -> None:
        for term in self.terms:
            if need := term.unmet_need(need_of_part):
                raise InputError(f"The proxy {term.name} needs {need}.")

    def __repr__(self) -> str:
        return f"Proxy({self.name!r})"


ProxyLike = str | Proxy | Callable[[np.ndarray, np.ndarray], float]


def as_proxy(proxy: ProxyLike, direction: Direction | None = None, target: Target | None = None) -> Proxy:
    """Read a name, or wrap `function(labels, probabilities)` as a score on the validation rows.

    A function is maximised unless `direction` says otherwise.
    """
    if isinstance(proxy, str):
        proxy = Proxy(*parse_name((target or Binary).usual_proxy if proxy == DEFAULT_PROXY else proxy))
    elif not isinstance(proxy, Proxy):
        if not callable(proxy):
            raise InputError(
                f"A proxy is a name or a function of labels and probabilities, not {proxy!r:.80}."
            )
        if hasattr(proxy, "_score_func"):
            raise InputError(
                "A proxy is given no estimator. Pass the scorer's metric, such as roc_auc_score."
            )
        # The name ends in (), so that a user's function called `auc` differs from the built-in metric.
        name = f"{getattr(proxy, '__name__', type(proxy).__name__)}()"
        if direction is None and name.endswith(("loss()", "error()")):
            notice = f"{name} will be maximised, though it is named like a loss. Pass `direction`."
            warnings.warn(notice, ShiftPruneWarning, stacklevel=2)
        proxy = Proxy((Term(VIEWS["validation"], metric_from_function(name, proxy, "maximize")),))
    if direction is None:
        return proxy
    check_direction(direction)
    if proxy.chosen_direction not in (None, direction):
        raise InputError(
            f"The proxy {proxy.name} is set to {proxy.direction}, but direction is {direction!r}. Drop one."
        )
    return replace(proxy, chosen_direction=direction)
