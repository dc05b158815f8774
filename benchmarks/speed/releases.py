"""Run this checkout, or an earlier release, in a process of its own with an empty cache and store."""

import io
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]
_COMMITS = {"0.1.0": "1be6b1d", "0.2.0": "1b50867"}
# Takes the roads of a default run, and so compiles its kernels, in a fraction of the time.
SMALL_RUN = ["run", "--data", "insurance", "--pool-size", "300", "--generations", "3"]


def checkout_of(version: str, work: Path) -> Path:
    if not (folder := work / version).exists():
        archive = subprocess.check_output(["git", "archive", _COMMITS[version]], cwd=CHECKOUT)
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder, filter="data")
    return folder


def python_in(release: Path, arguments: list[str], **variables: str) -> tuple[float, str]:
    """The seconds taken, and the standard output."""
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {
            "PYTHONPATH": str(release / "src"),
            "SHIFTPRUNE_CACHE": f"{folder}/cache",
            "MLFLOW_TRACKING_URI": f"sqlite:///{folder}/mlflow.db",
        }
        started = time.perf_counter()
        ended = subprocess.run(
            [sys.executable, *arguments],
            cwd=folder,
            env=environment | variables,
            capture_output=True,
            text=True,
        )
        if ended.returncode:
            sys.exit(ended.stderr)
        return time.perf_counter() - started, ended.stdout
