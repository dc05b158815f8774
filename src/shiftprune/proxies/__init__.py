"""Scores for batches of ensembles, each composed as view x metric x slice x aggregate."""

from shiftprune.proxies.catalogue import list_proxies
from shiftprune.proxies.metrics import Direction, register_metric
from shiftprune.proxies.pool_views import PoolViews
from shiftprune.proxies.proxy import DEFAULT_PROXY, DEFAULT_SIZE, Proxy, ProxyLike, as_proxy
from shiftprune.proxies.scorer import Scorer, SquaredError, random_ensembles
from shiftprune.proxies.slices import register_slice
from shiftprune.proxies.views import Sees, View, register_view
