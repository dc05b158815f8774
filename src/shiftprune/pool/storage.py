"""The folder layout that pools and models share: a JSON header that vouches for the files beside it."""

import hashlib
import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import numpy as np

from shiftprune.runtime.atomic import atomic_folder
from shiftprune.runtime.errors import InputError

# The newest that can be read. What is written has the oldest version that can hold it.
FORMAT_VERSION = 3
Kind = Literal["pool", "model", "learner"]
Header = dict[str, Any]


@contextmanager
def writing(folder: Path, kind: Kind) -> Iterator[tuple[Path, Header]]:
    """Yield a scratch folder and a header to fill. They become `folder` only if the block succeeds."""
    _refuse_to_overwrite_others(folder, kind)
    # Resolved, so that a link to a folder stays a link.
    with atomic_folder(folder.resolve()) as scratch:
        header: Header = {"format": f"shiftprune-{kind}", "format_version": 1}
        yield scratch, header
        if "members" in header:
            needed = header["members"]["encoder"]["format_version"]
            header["format_version"] = max(header["format_version"], needed)
        header["files"] = {file.name: _file_digest(file) for file in sorted(scratch.iterdir())}
        header["checksum"] = digest_of(header)
        (scratch / f"{kind}.json").write_text(json.dumps(header, indent=1), encoding="utf-8")


@contextmanager
def reading(folder: Path, kind: Kind) -> Iterator[Header]:
    """Yield the verified header. Whatever then fails to parse inside the block is reported as damage."""
    if not (folder / f"{kind}.json").is_file():
        raise InputError(f"{folder} is not a shiftprune {kind}: it has no {kind}.json.")
    try:
        header = json.loads((folder / f"{kind}.json").read_text(encoding="utf-8"))
        if header["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"The {kind} in {folder} has format version {header['format_version']}, and this release of "
                f"shiftprune reads up to version {FORMAT_VERSION}. Upgrade shiftprune."
            )
        if header.pop("checksum") != digest_of(header):
            raise ValueError(f"{kind}.json does not match its checksum")
        for name, digest in header["files"].items():
            if _file_digest(folder / Path(name).name) != digest:
                raise ValueError(f"{name} does not match its checksum")
        yield header
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, EOFError, FileNotFoundError, zipfile.BadZipFile) as error:
        raise InputError(
            f"The {kind} in {folder} is damaged ({error}). Restore it from a copy, or make it again."
        ) from error


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
        return dict(arrays)


def digest_of(values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _refuse_to_overwrite_others(folder: Path, kind: Kind) -> None:
    if not folder.exists():
        return
    if not folder.is_dir():
        raise InputError(f"{folder} is a file, and a {kind} is saved as a folder. Choose another path.")
    if folder.samefile("."):
        raise InputError(
            f"Saving a {kind} replaces its folder, so it cannot be the current one. Name a new one."
        )
    names = {path.name for path in folder.iterdir()}
    ours = {f"{kind}.json", "trees.npz", "estimators.skops", "bags.npz", "background.json.gz"}
    if names and (f"{kind}.json" not in names or names - ours):
        raise InputError(
            f"{folder} holds other files, which saving a {kind} would remove. Choose a new folder."
        )
