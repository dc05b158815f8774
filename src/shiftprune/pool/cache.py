"""Grown pools kept on disk, up to a size limit."""

import json
import logging
import os
import shutil
import warnings
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from filelock import FileLock, Timeout

from shiftprune.pool.pool import Pool, load_pool
from shiftprune.runtime.atomic import PARTIAL_PREFIX
from shiftprune.runtime.errors import InputError, ShiftPruneWarning
from shiftprune.runtime.folders import cache_folder
from shiftprune.runtime.memory import parse_bytes

_DEFAULT_LIMIT = "5GB"
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class CacheEntry:
    path: Path
    n_bytes: int
    last_used: datetime
    description: str


def cache_limit() -> int:
    return parse_bytes(os.environ.get("SHIFTPRUNE_CACHE_LIMIT") or _DEFAULT_LIMIT, "SHIFTPRUNE_CACHE_LIMIT")


def cached_pool(digest: str, grow: Callable[[], Pool], trusted: Sequence[str] = ()) -> Pool:
    """Load the pool, or grow and store it. A cache that cannot be written costs a warning, not the pool."""
    folder, limit = _pools_folder() / digest, cache_limit()
    with ExitStack() as held:
        with suppress(OSError):
            folder.parent.mkdir(parents=True, exist_ok=True)
            held.enter_context(_lock(folder))
        if folder.exists():
            try:
                pool = load_pool(folder, trusted=trusted)
            except InputError as error:
                _log.warning("Growing the pool again, because its cached copy is unusable. %s", error)
                shutil.rmtree(folder, ignore_errors=True)
            else:
                with suppress(OSError):
                    os.utime(folder)
                return pool
        pool = grow()
        try:
            pool.save(folder)
        except (OSError, InputError) as error:
            warnings.warn(f"The pool was not cached: {error}", ShiftPruneWarning, stacklevel=3)
    _shrink_to(limit)
    return pool


def list_cache() -> list[CacheEntry]:
    """The cached pools, most recently used first."""
    entries = []
    for folder in _pools_folder().glob("*"):
        # Another process may remove a folder at any moment.
        with suppress(OSError):
            if folder.is_dir():
                n_bytes = sum(file.stat().st_size for file in folder.iterdir())
                last_used = datetime.fromtimestamp(folder.stat().st_mtime)
                entries.append(CacheEntry(folder, n_bytes, last_used, _describe(folder)))
    return sorted(entries, key=lambda entry: entry.last_used, reverse=True)


def clear_cache() -> int:
    """Remove every pool that is not being read or written; return the bytes freed."""
    return _shrink_to(-1)


def _shrink_to(limit: int) -> int:
    kept = freed = 0
    for entry in list_cache():
        if kept + entry.n_bytes <= limit and not entry.path.name.startswith(PARTIAL_PREFIX):
            kept += entry.n_bytes
            continue
        with suppress(Timeout, OSError), _lock(entry.path).acquire(blocking=False):
            shutil.rmtree(entry.path)
            freed += entry.n_bytes
    return freed


def _describe(folder: Path) -> str:
    try:
        header = json.loads((folder / "pool.json").read_text(encoding="utf-8"))
        return f"{header['n_members']:,} members on {header['n_train_rows']:,} rows"
    except (OSError, ValueError, LookupError, TypeError):
        return "incomplete"


def _pools_folder() -> Path:
    return cache_folder() / "pools"


def _lock(folder: Path) -> FileLock:
    # A half-written folder ends with its pool's digest, and so shares that pool's lock.
    return FileLock(folder.with_name(f"{folder.name.rpartition('-')[2]}.lock"))
