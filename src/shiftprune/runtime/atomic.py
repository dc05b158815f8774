"""Writes that either finish or leave the destination as it was."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PARTIAL_PREFIX = ".partial-"


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """Yield a scratch path with the same ending as `path`, which replaces `path` if the block succeeds."""
    scratch = _scratch_beside(path)
    try:
        yield scratch
        _flush(scratch)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Yield an empty scratch folder, which replaces `path` and all in it if the block succeeds."""
    scratch, outdated = _scratch_beside(path), _scratch_beside(path)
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


def _scratch_beside(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f"{PARTIAL_PREFIX}{uuid.uuid4().hex[:12]}-{path.name}")


def _flush(file: Path) -> None:
    with file.open("rb+") as handle:
        os.fsync(handle.fileno())
