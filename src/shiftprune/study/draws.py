"""The search's own random numbers.

DEAP draws from the global `random`, where any other thread, such as a Dask worker's, would disturb the
sequence. So while a generation is bred, DEAP's modules are lent this generator in its place.
"""

import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from deap import algorithms
from deap.tools import selection

draws = random.Random()

_BORROWERS = (algorithms, selection)
_one_search = threading.Lock()


@contextmanager
def seeded(seed: int, generation: int) -> Iterator[None]:
    with _one_search:
        draws.seed(f"{seed}/{generation}")
        try:
            for module in _BORROWERS:
                module.random = draws
            yield
        finally:
            for module in _BORROWERS:
                module.random = random
