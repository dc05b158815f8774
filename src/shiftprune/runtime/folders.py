"""Where downloads, cached work and the packaged YAML files live."""

import os
from pathlib import Path
from typing import Literal


def data_folder() -> Path:
    """The folder of raw downloads. It may be read-only, or not exist yet."""
    return _from_environment("SHIFTPRUNE_DATA", "data")


def cache_folder() -> Path:
    """The folder of work that can be done again: pools, checkpoints, tuning."""
    return _from_environment("SHIFTPRUNE_CACHE", "cache")


def packaged_folder(name: Literal["baselines", "studies"]) -> Path:
    """The wheel's copy of a top-level folder, or the folder itself in an editable install."""
    package = Path(__file__).resolve().parents[1]
    installed = package / "packaged" / name
    return installed if installed.is_dir() else package.parents[1] / name


def _from_environment(variable: str, default_name: str) -> Path:
    import platformdirs

    chosen = os.environ.get(variable)
    return Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("shiftprune") / default_name
