"""The default `run` of each release, with all its baselines, compiled kernels and no cached pool."""

import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.speed.measuring import Bench
from benchmarks.speed.releases import CHECKOUT, SMALL_RUN, checkout_of, python_in


def run(bench: Bench) -> None:
    def default_run(release: Path) -> tuple[float, int]:
        """The seconds, and the number of methods."""
        if not bench.options.quick:
            python_in(release, ["-m", "shiftprune", *SMALL_RUN])
        command = bench.sized(["run", "--data", "diabetes_readmission"], [*SMALL_RUN, "--baselines", "none"])
        with tempfile.TemporaryDirectory() as out:
            seconds, _ = python_in(release, ["-m", "shiftprune", *command, "--out", out])
            return seconds, pd.read_csv(Path(out, "results.csv"))["method"].nunique()

    (ours, n_ours), (theirs, n_theirs) = default_run(CHECKOUT), default_run(checkout_of("0.2.0", bench.work))
    bench.compare(
        "The default `run`", ours, "Release 0.2.0", theirs, f"Methods compared: {n_ours}, {n_theirs}"
    )
