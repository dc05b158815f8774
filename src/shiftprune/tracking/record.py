"""A finished result as plain data, which can wait on disk or cross a network before it is logged."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Self

from shiftprune.runtime.errors import InputError

FORMAT_VERSION = 1
MANIFEST = "record.json"
MODEL_FOLDER = "model"
EVALUATION_FILE = "evaluation.json"
SCREENING_FOLDER = "screening"


@dataclass(frozen=True)
class Record:
    """All that one child run holds.

    `key` is a digest of everything that decides the result. `curves` are metrics by step. `files` maps
    artifact paths to contents; those under `model/` are a saved `Model`, and become an MLflow model.
    """

    key: str
    kind: Literal["method", "fold", "refit", "screening"]
    name: str
    dataset: str
    dataset_digest: str
    params: dict[str, str]
    metrics: dict[str, float] = field(default_factory=dict)
    curves: dict[str, list[float]] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict, repr=False)

    def write(self, folder: Path) -> None:
        manifest = {name: value for name, value in vars(self).items() if name != "files"}
        text = json.dumps({"format_version": FORMAT_VERSION, **manifest})
        write_files(folder, {**self.files, MANIFEST: text.encode()})

    @classmethod
    def read(cls, folder: Path) -> Self:
        files = read_files(folder)
        manifest = json.loads(files.pop(MANIFEST))
        if manifest.pop("format_version") > FORMAT_VERSION:
            raise InputError("This run was logged by a newer shiftprune. Upgrade shiftprune to read it.")
        return cls(**manifest, files=files)


def read_files(folder: Path) -> dict[str, bytes]:
    paths = sorted(filter(Path.is_file, folder.rglob("*")))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def write_files(folder: Path, files: dict[str, bytes]) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
