"""Grow or adopt members, and give their predictions on any rows."""

from typing import TYPE_CHECKING

from shiftprune.runtime.imports import on_first_use

if TYPE_CHECKING:
    from shiftprune.pool.foreign.mixed import adopt_pool, as_pool
    from shiftprune.pool.foreign.stored import StoredPool
    from shiftprune.pool.growing import check_pool_fits, grow_pool
    from shiftprune.pool.pool import Pool, check_same_training, load_pool
    from shiftprune.pool.settings import PoolSettings
else:
    __getattr__ = on_first_use(__name__)
