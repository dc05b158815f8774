"""Peak memory of a run with each option that holds more rows, on a table and on one ten times as long.

    python -m benchmarks.options_memory [--rows N]

The tables are those of `benchmarks.scale`, with a count as the label. The pool is small, so rows dominate.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from benchmarks import markdown
from benchmarks.processes import cost_of
from benchmarks.scale import made_up_rows

RUN = "run --target count_0 --task regression --pool-size 200 --size 20 --generations 1 --baselines none"
OPTIONS = ["--time day --backtest 2", "--loss poisson --exposure years --rules 50 --increasing measure_0"]


def write_counts(path: Path, n_rows: int) -> None:
    rows, rng = made_up_rows(n_rows, seed=0), np.random.default_rng(0)
    days, years = np.datetime64("2020-01-01") + rng.integers(0, 1461, n_rows), rng.uniform(0.5, 2, n_rows)
    counts = rng.poisson(years * np.exp(rows["measure_0"] / 2 + rows["label"]))
    rows.assign(day=days, years=years, count_0=counts).to_parquet(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, default=30_000, help="of the shorter table")
    sizes = [times * parser.parse_args().rows for times in (1, 10)]
    print(markdown.table(["Options", *(f"{size:,} rows" for size in sizes)]))
    with tempfile.TemporaryDirectory() as folder:
        for size in sizes:
            write_counts(Path(folder, f"{size}.parquet"), size)
        for options in OPTIONS:
            costs = [cost_of(f"{RUN} --data {size}.parquet {options}".split(), folder) for size in sizes]
            cells = (f"{cost.seconds:.0f} s, {cost.peak_gigabytes:.1f} GB" for cost in costs)
            print(markdown.row([f"`{options}`", *cells]), flush=True)


if __name__ == "__main__":
    main()
