"""The memory budget, which large steps consult before they allocate."""

import os
import re

import psutil

from shiftprune.runtime.errors import InputError

# A fixed default keeps row subsampling, and so the result, the same on all but small machines.
_DEFAULT_BUDGET = 6 * 10**9
_MOST_OF_MACHINE = 0.75
_UNITS = {"": 0, "k": 1, "m": 2, "g": 3, "t": 4}


def memory_budget() -> int:
    """Bytes that one job may use: `SHIFTPRUNE_MEMORY`, else 6 GB or three quarters of a smaller machine."""
    if text := os.environ.get("SHIFTPRUNE_MEMORY"):
        return parse_bytes(text, "The memory budget (--memory or SHIFTPRUNE_MEMORY)")
    return min(_DEFAULT_BUDGET, int(_MOST_OF_MACHINE * psutil.virtual_memory().total))


def require_memory(n_bytes: float, purpose: str, remedy: str) -> None:
    """Refuse work that cannot fit. `remedy` names the setting to lower, as in "lower --pool-size"."""
    if n_bytes > memory_budget():
        raise InputError(
            f"{purpose} needs about {format_bytes(n_bytes)}, above the memory budget of "
            f"{format_bytes(memory_budget())}. Raise --memory (SHIFTPRUNE_MEMORY) or {remedy}."
        )


def parse_bytes(text: str, setting: str) -> int:
    """Read a size such as `500MB`, `4 GB` or `2GiB`."""
    match = re.fullmatch(r"(\d+(?:\.\d+)?)\s*(?:([kmgt])(i?)b?|b)", text.strip().lower())
    if not match:
        raise InputError(f"{setting} must be a size with its unit, such as 500MB or 4GB, not {text!r}.")
    return int(float(match[1]) * (1024 if match[3] else 1000) ** _UNITS[match[2] or ""])


def format_bytes(n_bytes: float) -> str:
    for unit, scale in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if n_bytes >= scale:
            return f"{n_bytes / scale:.1f} {unit}"
    return f"{n_bytes:.0f} B"
