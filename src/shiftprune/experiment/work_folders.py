"""Each unfinished experiment's folder in the cache: its checkpoints, and results not yet logged."""

import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from shiftprune.runtime.errors import InputError
from shiftprune.runtime.folders import cache_folder

_log = logging.getLogger(__name__)


def experiments_folder() -> Path:
    return cache_folder() / "experiments"


@contextmanager
def claim(folder: Path, *, fresh: bool) -> Iterator[None]:
    """Be the only process at work on this experiment. `fresh` discards what earlier ones left."""
    lock = _lock(folder)
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        lock.acquire(blocking=False)
    except Timeout:
        _log.info("Another process is running this very experiment. Waiting for its results.")
        lock.acquire()
    except OSError as error:
        raise InputError(
            f"Cannot write to the cache ({error}). Set SHIFTPRUNE_CACHE to a writable folder."
        ) from None
    try:
        if fresh:
            shutil.rmtree(folder, ignore_errors=True)
        yield
    finally:
        lock.release()


def unfinished_work() -> dict[Path, int]:
    """The bytes in each folder."""
    sizes = {}
    for folder in filter(Path.is_dir, experiments_folder().glob("*")):
        with suppress(OSError):
            sizes[folder] = sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
    return sizes


def clear_unfinished_work() -> int:
    """Remove the folders that no process is using, and return the bytes freed."""
    freed = 0
    for folder, n_bytes in unfinished_work().items():
        with suppress(Timeout), _lock(folder).acquire(blocking=False):
            shutil.rmtree(folder)
            freed += n_bytes
    return freed


def _lock(folder: Path) -> FileLock:
    return FileLock(f"{folder}.lock")
