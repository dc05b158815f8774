"""The one way in which hot loops are compiled."""

import contextlib
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])


class _BestEffortCache(FunctionCache):
    """A full disk or a damaged entry costs a compilation, not the run."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(OSError):
            super().save_overload(sig, data)


def kernel(function: Function) -> Function:
    """Compile `function` once per machine. It releases the GIL, so `map_blocks` can run it in parallel."""
    return _compile(function)


def reordering_kernel(function: Function) -> Function:
    """A `kernel` whose float sums may be reordered to vectorise. NaN and infinity keep their meaning."""
    return _compile(function, fastmath={"reassoc", "contract", "nsz"})


def _compile(function: Function, **options: Any) -> Function:
    compiled: Any = numba.njit(nogil=True, error_model="numpy", **options)(function)
    # numba tries the install folder, then the user's cache folder, and raises if both are read-only.
    with contextlib.suppress(RuntimeError):
        compiled._cache = _BestEffortCache(function)
    return cast(Function, compiled)
