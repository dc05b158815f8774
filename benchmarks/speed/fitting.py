"""The classifier's whole default `fit` against AutoGluon's, on the same rows of the suite's binary tasks.

AutoGluon leaves out its two neural networks, which only shortens its time. Each side is timed once.
"""

import json
import statistics
import subprocess
import sys

import pandas as pd
from sklearn.metrics import roc_auc_score

import shiftprune as sp
from benchmarks.speed.measuring import Bench, timed
from benchmarks.suite.__main__ import PEER
from benchmarks.suite.preparing import export_splits
from shiftprune.runtime.threads import thread_count


def run(bench: Bench) -> None:
    options, splits, fits = bench.options, bench.work / "splits", bench.work / f"autogluon-{thread_count()}"
    names = export_splits(options.suite, splits, ["binary"])
    interpreter = [options.python] if options.python else ["uv", "run", "--no-project"]

    def fit(name: str, n_trees: int) -> tuple[float, float]:
        """The seconds, and the AUC on `ood_validation`."""
        (X, y), (X_val, y_val), (shifted, labels) = (
            (
                (rows := pd.read_parquet(splits / name / f"{split}.parquet")).drop(
                    columns=["label", "domain"]
                ),
                rows["label"],
            )
            for split in ("train", "validation", "ood_validation")
        )
        seconds, fitted = timed(
            lambda: sp.ShiftPruneClassifier(n_trees).fit(X, y, X_val=X_val, y_val=y_val), 1
        )
        return seconds, roc_auc_score(labels, fitted.predict_proba(shifted)[:, 1])

    # This compiles. It fits the teacher on other rows, so that no timed fit finds its boosters ready.
    warm_up = sp.load_task("insurance").splits["train"]
    sp.ShiftPruneClassifier(150, n_generations=2).fit(warm_up.frame[:5000], warm_up.labels[:5000])
    pairs = []
    for name in options.tasks or names:
        ours, auc = fit(name, bench.sized(10_000, 150))
        arguments = ["autogluon", splits, fits, "--tasks", name, "--seeds", 0, "--cpus", thread_count()]
        arguments.append("--no-networks")
        ended = subprocess.run([*interpreter, PEER, *map(str, arguments)], capture_output=True, text=True)
        if ended.returncode:
            sys.exit(ended.stderr)
        theirs = json.loads((fits / name / "seed-0.json").read_text())["fit_seconds"]
        given = pd.read_parquet(fits / name / "seed-0.parquet").query("split == 'ood_validation'")
        quality = f"Shifted AUC {auc:.4f}, {roc_auc_score(given['label'], given['prediction']):.4f}"
        bench.compare(f"`fit` on `{name}`", ours, "AutoGluon", theirs, quality)
        pairs.append((ours, theirs))
    ours, theirs = map(statistics.geometric_mean, zip(*pairs, strict=True))
    bench.compare(f"`fit`, geometric mean of {len(pairs)} tasks", ours, "AutoGluon", theirs, "")
