"""Scores for batches of ensembles, each composed as view x metric x slice x aggregate."""

from shiftprune.proxies.evidence import Evidence
from shiftprune.proxies.metrics import Direction
from shiftprune.proxies.proxy import DEFAULT_PROXY, Proxy, as_proxy
from shiftprune.proxies.scorer import Scorer, SquaredError, random_ensembles
from shiftprune.proxies.views import Sees, View

__all__ = [
    "DEFAULT_PROXY",
    "Direction",
    "Evidence",
    "Proxy",
    "Scorer",
    "Sees",
    "SquaredError",
    "View",
    "as_proxy",
    "random_ensembles",
]
