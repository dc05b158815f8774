"""A folder of results, in which only the files that we wrote are ever replaced or removed.

A manifest in the folder lists the SHA-256 of each file that we wrote. Any other file is the user's, and so
is one of ours that has been edited. An *entry* is a name at the top: a file such as `results.csv`, or without
an ending a folder, such as `model`.
"""

import hashlib
import json
import logging
import os
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from shiftprune.runtime.atomic import atomic_file, scratch_beside
from shiftprune.runtime.errors import InputError

MANIFEST = ".shiftprune.json"
_FORMAT_VERSION = 1
# By file name, its digest; while a file is being replaced, the old and the new one.
_Digests = dict[str, list[str]]

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class OutputFolder:
    """Call `check` before the work, and `write` after it.

    Attributes:
        inputs: Files and folders that the command reads. They are never touched, even if we wrote them.
        recognise: Names our files in a folder that has no manifest.
        owner: The command that writes here. The results of another are never replaced.
        recognise_owner: Names that command, if the manifest does not.
    """

    path: Path
    inputs: Collection[Path] = ()
    recognise: Callable[[Path], Iterable[str]] = lambda path: ()
    owner: str = ""
    recognise_owner: Callable[[Path], str] = lambda path: ""

    def check(self, entries: Iterable[str]) -> None:
        """Refuse to go on if writing these entries would fail, or would replace what is not ours."""
        check_writable(self.path)
        written, owner = self._written(), self._manifest().get("owner") or self.recognise_owner(self.path)
        if owner != self.owner and any((self.path / name).exists() for name in written):
            raise InputError(
                f"{self.path} holds the results of `shiftprune {owner}`, and a folder is for one result. "
                f"Change --out, for example to {self.path / self.owner}."
            )
        for entry in entries:
            path = self.path / entry
            if used := self._input_in(path):
                raise InputError(f"Writing {path} would replace the input {used}. Change --out.")
            ours, others = self._divide(entry, written)
            # The user's notes may stay beside our model, but their own model must not be mixed with ours.
            if clashing := [name for name in others if name in written or not ours]:
                raise self._not_ours(clashing[0])
            if path.is_dir():
                if path.suffix:
                    raise self._not_ours(entry)
                check_writable(path)

    def write(self, files: Mapping[str, bytes], keep: Collection[str] = ()) -> None:
        """Write `files`, and remove our earlier ones, except for those in the entries to `keep`."""
        entries = set(map(_entry_of, files))
        self.check(sorted(entries))
        written = self._written()
        kept: _Digests = {}
        outdated: list[str] = []
        for entry in sorted(entries | set(map(_entry_of, written))):
            ours, others = self._divide(entry, written)
            edited = any(name in written for name in others)
            if entry not in entries and (entry in keep or edited or self._input_in(self.path / entry)):
                kept |= {name: digests for name, digests in written.items() if _entry_of(name) == entry}
                continue
            if clashing := [name for name in others for new in files if _overlap(name, new)]:
                raise self._not_ours(clashing[0])
            outdated += [name for name in ours if name not in files]
        new = {name: [hashlib.sha256(content).hexdigest()] for name, content in files.items()}
        staging = scratch_beside(self.path / "files")
        with tempfile.TemporaryDirectory(prefix=staging.name, dir=self.path) as folder:
            staged = {name: Path(folder, str(number)) for number, name in enumerate(files)}
            for name, file in staged.items():
                with atomic_file(file) as scratch:
                    scratch.write_bytes(files[name])
            # If the process is killed among the renames, the next one knows both versions to be ours.
            self._save(written | {name: [*written.get(name, ()), *new[name]] for name in new})
            try:
                self._swap(staged, outdated)
            except KeyboardInterrupt:
                self._swap(staged, outdated)
                raise
        self._save(kept | new)
        if removed := sorted(set(map(_entry_of, outdated)) - entries):
            _log.info("Removed from %s, as they were of earlier work: %s.", self.path, ", ".join(removed))

    def _swap(self, staged: dict[str, Path], outdated: list[str]) -> None:
        for name in outdated:
            (self.path / name).unlink(missing_ok=True)
            if name.endswith(".py"):
                shutil.rmtree((self.path / name).with_name("__pycache__"), ignore_errors=True)
            for folder in Path(name).parents[:-1]:
                with suppress(OSError):
                    (self.path / folder).rmdir()
        for name, file in staged.items():
            if file.exists():
                (self.path / name).parent.mkdir(parents=True, exist_ok=True)
                file.replace(self.path / name)

    def _divide(self, entry: str, written: _Digests) -> tuple[list[str], list[str]]:
        """The files in an entry that are ours, and the others. We write no links, so a link is not ours."""
        ours, others = [], []
        for path in _files_in(self.path / entry):
            name = path.relative_to(self.path).as_posix()
            if (
                name in written
                and not path.is_symlink()
                and path.is_file()
                and _digest(path) in written[name]
            ):
                ours.append(name)
            else:
                others.append(name)
        return ours, others

    def _manifest(self) -> dict[str, Any]:
        """Empty if there is none that can be read."""
        try:
            manifest = json.loads((self.path / MANIFEST).read_bytes())
            version, manifest["files"] = int(manifest["format_version"]), dict(manifest["files"])
        except (FileNotFoundError, ValueError, LookupError, TypeError):
            return {}
        if version > _FORMAT_VERSION:
            raise InputError(f"A newer shiftprune wrote {self.path}. Upgrade shiftprune, or change --out.")
        return manifest

    def _written(self) -> _Digests:
        if not (manifest := self._manifest()):
            return {name: [_digest(self.path / name)] for name in self.recognise(self.path)}
        return {name: digests for name, digests in manifest["files"].items() if _entry_of(name).strip(".")}

    def _save(self, files: _Digests) -> None:
        with atomic_file(self.path / MANIFEST) as scratch:
            manifest = {"format_version": _FORMAT_VERSION, "owner": self.owner, "files": files}
            scratch.write_text(json.dumps(manifest, indent=1), "ascii")

    def _input_in(self, entry: Path) -> Path | None:
        return next((each for each in self.inputs if is_within(each, entry)), None)

    def _not_ours(self, name: str) -> InputError:
        return InputError(
            f"{self.path / name} was not written by shiftprune, or has been edited since, and "
            f"{_entry_of(name)} would be replaced. Move it, or change --out."
        )


def check_writable(folder: Path) -> None:
    nearest = next(each for each in (folder, *folder.absolute().parents) if os.path.lexists(each))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"Cannot write to {folder}: {nearest} is not a writable folder. Change --out.")


def is_within(path: Path, place: Path) -> bool:
    """Whether `path` is `place` or lies inside it, under any spelling and through any link."""
    path, place = Path(os.path.realpath(path)), Path(os.path.realpath(place))
    if not place.exists():
        return path.is_relative_to(place)
    return any(each.exists() and each.samefile(place) for each in (path, *path.parents))


def _files_in(path: Path) -> list[Path]:
    if path.is_symlink() or not path.is_dir():
        return [path] if os.path.lexists(path) else []
    # Python leaves bytecode beside a model's code whenever the model is loaded.
    return [file for each in sorted(path.iterdir()) if each.name != "__pycache__" for file in _files_in(each)]


def _entry_of(name: str) -> str:
    return name.replace("\\", "/").partition("/")[0]


def _overlap(name: str, other: str) -> bool:
    return Path(name).is_relative_to(other) or Path(other).is_relative_to(name)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
