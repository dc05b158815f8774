"""Time and peak memory of a default run, boosters aside, as rows and trees grow.

    python -m benchmarks.scale [ROWSxTREES ...]

The table is made up: 100 continuous, 20 count and 20 yes/no columns, and a shifted tenth of the rows.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

CASES = ["100000x10000", "1000000x10000", "10000x10000", "10000x100000"]


def write_table(path: Path, n_rows: int) -> None:
    rng = np.random.default_rng(0)
    shifted = rng.random(n_rows) < 0.1
    columns = {
        f"measure_{at}": rng.standard_normal(n_rows, np.float32) + np.float32(0.3) * shifted
        for at in range(100)
    }
    columns |= {f"count_{at}": rng.poisson(1, n_rows).astype(np.int16) for at in range(20)}
    columns |= {f"flag_{at}": (rng.random(n_rows) < 0.2).astype(np.int8) for at in range(20)}
    risk = sum(rng.normal(0, 0.3) * column for column in list(columns.values())[::4])
    risk += columns["measure_0"] * columns["measure_1"] / 2
    label = rng.random(n_rows) < 1 / (1 + np.exp(risk.mean() - risk))
    pd.DataFrame({**columns, "label": label, "site": np.where(shifted, "new", "old")}).to_parquet(path)


def measure(n_rows: int, n_trees: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_table(Path(folder, "table.parquet"), n_rows)
        command = [sys.executable, "-m", "shiftprune", "run", "--pool-size", str(n_trees), "--out", "out"]
        command += ["--data", "table.parquet", "--target", "label", "--domain", "site", "--ood", "new"]
        command += ["--baselines", "full_pool,validation_auc,greedy,random"]
        private = {"SHIFTPRUNE_CACHE": folder, "MLFLOW_TRACKING_URI": f"sqlite:///{folder}/mlflow.db"}
        environment = {**os.environ, **private, "MLFLOW_DISABLE_TELEMETRY": "true"}
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=sys.stderr)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        if status:
            sys.exit(f"The run on {n_rows:,} rows failed.")
        auc = pd.read_csv(Path(folder, "out/results.csv")).query(
            "method == 'pruned' and split == 'ood_test'"
        )["auc"]
        peak = usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
        print(
            f"{n_rows:>9,} rows {n_trees:>7,} trees {seconds:6.0f} s {peak:5.1f} GB  AUC {auc.item():.4f}",
            flush=True,
        )


if __name__ == "__main__":
    for case in sys.argv[1:] or CASES:
        measure(*map(int, case.split("x")))
