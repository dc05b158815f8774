"""Writes that either finish or leave the destination as it was."""

import os
import re
import shutil
import socket
import time
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

PARTIAL_PREFIX = ".partial-"
# The last two forms are those of earlier releases, which name no process.
_SCRATCH = re.compile(
    r"(?P<host>\w{8})\.(?P<process>\d{1,9})\.(?P<role>new|old)\w{8}-(?P<name>.*)|[0-9a-f]{12}-.+|\w{8}"
)
# After this long a scratch file is abandoned, even if its process is unknown or on another machine.
_LONGEST_WRITE_SECONDS = 24 * 3600


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """Yield a scratch path with the same ending as `path`, which replaces `path` if the block succeeds."""
    scratch = scratch_beside(path)
    try:
        yield scratch
        _flush(scratch)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Yield an empty scratch folder, which replaces `path` and all in it if the block succeeds."""
    scratch, outdated = scratch_beside(path), scratch_beside(path, "old")
    scratch.mkdir()
    try:
        yield scratch
        for file in filter(Path.is_file, scratch.rglob("*")):
            _flush(file)
        # A folder cannot be renamed over another, so the old one steps aside first.
        if path.exists():
            path.rename(outdated)
        scratch.rename(path)
    finally:
        if outdated.exists() and not path.exists():
            outdated.rename(path)
        shutil.rmtree(scratch, ignore_errors=True)
        shutil.rmtree(outdated, ignore_errors=True)


def scratch_beside(path: Path, role: str = "new") -> Path:
    """An unused name that tells whose it is. What killed processes left in that folder is cleared first."""
    path.parent.mkdir(parents=True, exist_ok=True)
    for leftover in path.parent.glob(f"{PARTIAL_PREFIX}*"):
        # Another process may be clearing it too.
        with suppress(OSError):
            _clear_if_abandoned(leftover)
    return path.with_name(f"{PARTIAL_PREFIX}{_host()}.{os.getpid()}.{role}{uuid.uuid4().hex[:8]}-{path.name}")


def _clear_if_abandoned(scratch: Path) -> None:
    if not (named := _SCRATCH.fullmatch(scratch.name.removeprefix(PARTIAL_PREFIX))):
        return
    is_dead = named["host"] == _host() and not psutil.pid_exists(int(named["process"]))
    if not is_dead and time.time() - scratch.lstat().st_ctime < _LONGEST_WRITE_SECONDS:
        return
    if named["role"] == "old" and not scratch.with_name(named["name"]).exists():
        scratch.rename(scratch.with_name(named["name"]))
    elif scratch.is_dir():
        shutil.rmtree(scratch)
    else:
        scratch.unlink()


def _host() -> str:
    return f"{zlib.crc32(socket.gethostname().encode()):08x}"


def _flush(file: Path) -> None:
    with file.open("rb+") as handle:
        os.fsync(handle.fileno())
