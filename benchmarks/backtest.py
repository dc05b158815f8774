"""What a backtest of four folds costs, with its refit, beside a plain run on the same table.

    python -m benchmarks.suite prepare --out suite
    python -m benchmarks.backtest suite/life_expectancy.parquet

Both have the defaults, an empty cache and an empty store. A small run first compiles the kernels.
"""

import argparse
import os
import tempfile
from pathlib import Path

from benchmarks import markdown
from benchmarks.processes import cost_of

WARM_UP = ["--pool-size", "100", "--size", "10", "--generations", "2", "--baselines", "none"]


def cpu_seconds(arguments: list[str]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        return cost_of(["run", *arguments, "--out", "out"], folder).cpu_seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("table", type=Path, help="one of the suite's tables that has the column `year`")
    path = parser.parse_args().table.resolve()
    # Idle threads that spin would count as work.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    table = ["--data", str(path), "--target", "label", "--time", "year"]
    cpu_seconds([*table, *WARM_UP])
    print(markdown.table(["Run", "CPU time", "Times a plain run"]))
    plain = cpu_seconds(table)
    print(markdown.row(["Plain", f"{plain:.0f} s", "1"]), flush=True)
    backtest = cpu_seconds([*table, "--backtest", "4"])
    print(markdown.row(["`--backtest 4`", f"{backtest:.0f} s", f"{backtest / plain:.2f}"]))
