"""Scores for batches of ensembles, each composed as view x metric x slice x aggregate."""

from shiftprune.proxies.catalogue import list_proxies
from shiftprune.proxies.evidence import Evidence
from shiftprune.proxies.metrics import Direction, register_metric
from shiftprune.proxies.proxy import DEFAULT_PROXY, Proxy, as_proxy
from shiftprune.proxies.scorer import Scorer, SquaredError, random_ensembles
from shiftprune.proxies.slices import register_slice
from shiftprune.proxies.views import Sees, View, register_view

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
    "list_proxies",
    "random_ensembles",
    "register_metric",
    "register_slice",
    "register_view",
]
