"""Commands on a model folder against release 0.2.0, from the start of the process to its end.

Each release uses a distilled model of its own, trained on the made-up table of `benchmarks.scale`.
"""

import statistics
import tempfile
from pathlib import Path

from benchmarks.scale import write_table
from benchmarks.speed.measuring import Bench
from benchmarks.speed.releases import CHECKOUT, checkout_of, python_in

_TRAIN = "--target label --domain site --ood new --baselines none --generations 1"
_FEW, _MANY = 3000, 500_000
_CASES = [("predict", _FEW), ("evaluate", _FEW), ("predict --reasons 3", _MANY), ("adapt", _MANY)]


def run(bench: Bench) -> None:
    releases = {"ours": CHECKOUT, "theirs": checkout_of("0.2.0", bench.work)}

    def table(n_rows: int) -> str:
        if not (path := bench.work / f"{n_rows}.parquet").exists():
            write_table(path, bench.sized(n_rows, n_rows // 500 + 300), seed=n_rows)
        return str(path)

    for side, release in releases.items():
        options = [
            *_TRAIN.split(),
            "--pool-size",
            bench.sized("1000", "100"),
            "--out",
            f"{bench.work}/{side}",
        ]
        python_in(release, ["-m", "shiftprune", "run", "--data", table(20_000), *options])

    def seconds(side: str, command: str, n_rows: int) -> float:
        name, *flags = command.split()
        with tempfile.TemporaryDirectory() as scratch:
            out = Path(scratch, "out.csv" if name == "predict" else "out")
            arguments = [name, f"{bench.work}/{side}/model", table(n_rows), *flags, "--out", str(out)]
            # One store for each side, since making one takes longer than some commands.
            store = f"sqlite:///{bench.work}/{side}.db"
            return python_in(releases[side], ["-m", "shiftprune", *arguments], MLFLOW_TRACKING_URI=store)[0]

    for command, n_rows in _CASES:
        times = {}
        for side in releases:
            seconds(side, command, _FEW)
            repeats = bench.options.repeats if n_rows == _FEW else 1
            times[side] = statistics.median(seconds(side, command, n_rows) for _ in range(repeats))
        bench.compare(f"`{command}`, {n_rows:,} rows", times["ours"], "Release 0.2.0", times["theirs"], "")
