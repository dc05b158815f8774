"""Every proxy that a screening tries."""

import contextlib
import fnmatch
import re
from collections.abc import Iterator

from shiftprune.proxies.metrics import METRICS
from shiftprune.proxies.proxy import Proxy, as_proxy
from shiftprune.proxies.slices import SLICES
from shiftprune.proxies.term import AGGREGATES, Term
from shiftprune.proxies.views import VIEWS
from shiftprune.runtime.errors import InputError


def catalogue() -> Iterator[Term]:
    """Each view with each metric, whole and by each slice. Costly metrics appear whole only."""
    for view in VIEWS:
        for metric in METRICS:
            terms = [Term(view, metric)]
            for cut in () if metric.costly else SLICES:
                terms += [Term(view, metric, cut, how) for how in ((None,) if cut.is_subset else AGGREGATES)]
            yield from (term for term in terms if not term.conflict())


def matching(pattern: str) -> list[Term]:
    """The catalogue's terms whose whole name fits a pattern with wildcards, or holds one without."""
    text = pattern.strip().lower()
    fits = re.compile(fnmatch.translate(text if set(text) & set("*?[") else f"*{text}*")).match
    return [term for term in catalogue() if fits(term.name)]


def list_proxies(pattern: str | None = None) -> dict[str, str]:
    """The catalogue's proxies, as a mapping from name to explanation. No data is needed.

    `pattern` is a part of a name, or a whole name with the wildcards `*` and `?`. If it is itself a proxy,
    such as a short name or a weighted pair, that proxy comes first, under its full name.

    Returns:
        The explanation of each proxy that matches, by its name.

    >>> list(list_proxies("oob/auc/kmeans5/m??"))
    ['oob/auc/kmeans5/min', 'oob/auc/kmeans5/max']
    """
    proxies = [Proxy((term,)) for term in matching(pattern or "")]
    with contextlib.suppress(InputError):
        proxies.insert(0, as_proxy(pattern or ""))
    return {proxy.name: proxy.explanation for proxy in proxies}
