"""Models of rules on the shift suite: their size against accuracy, beside other models, and their speed.

    python -m benchmarks.suite prepare --out suite
    python -m benchmarks.rules suite

It needs `pip install --group benchmarks`. Times are CPU seconds on one thread. Each result is added to
suite/rules-SPLIT.jsonl, and is not measured again.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import shiftprune as sp
from benchmarks import markdown
from benchmarks.rule_peers import fit_ebm, fit_rulefit
from benchmarks.suite.preparing import KINDS, TUNING_TRIALS
from benchmarks.suite.recipe import table_options
from benchmarks.suite.reporting import pairs_table
from shiftprune.baselines import Inputs, baseline_settings, fit_baseline
from shiftprune.baselines.fitting import Fitted
from shiftprune.finishing.building import blend, rule_model
from shiftprune.finishing.lesson import Lesson
from shiftprune.finishing.rules.search import Effort
from shiftprune.finishing.rules.teaching import CONSTRAINED_SIZE, FULL_EFFORT, ever_more_rules
from shiftprune.runtime.threads import limit_threads
from shiftprune.tables.values import as_list

Result = dict[str, Any]

_MOST_RULES, _COMPARED_SIZE = 200, 50
_RULEFIT_SIZES = (50, 100)
_N_CONSTRAINTS = 5
_TIMED_ROWS, _REPEATS = 50_000, 5
_EFFORTS = {
    "greedy steps": Effort(swaps=False, edits=False, generations=0),
    "and swaps": Effort(edits=False, generations=0),
    "and edits": Effort(generations=0),
}
_CLAIMS = [
    ("rules 25", "xgboost"),
    ("rules 50", "distilled"),
    ("rules 200", "distilled"),
    ("rules 50", "ebm"),
    ("rules 100", "rulefit 100"),
    ("constrained rules 100", "constrained lightgbm"),
    ("rules 50", "and edits 50"),
]


def chosen_members(task: sp.Task) -> tuple[sp.Pool, np.ndarray]:
    study = sp.create_study(pool := sp.grow_pool(task), task)
    study.optimize()
    return pool, study.best_ensemble


class Bench:
    """One task. Each public method is a part of the benchmark."""

    def __init__(self, path: Path, kind: str, split: str) -> None:
        table = pd.read_parquet(path)
        whole = sp.Task.from_frame(table, task=kind, name=path.stem, **table_options(table))
        self._path, self._kind, self._options = path, kind, table_options(table)
        self._task, self._judged = whole.without_tests(), whole.splits[split]

    def sizes(self) -> Iterator[Result]:
        booster = self._booster("xgboost", {}) if self._kind == "binary" else None
        if booster:
            yield self._result("xgboost", booster.predictor.scores, bytes=booster.file_bytes)
        timed = self._task.splits["train"].frame.sample(_TIMED_ROWS, replace=True, random_state=0)
        for result, model in self._rules("rules", _MOST_RULES, {}):
            if booster and result["method"] == f"rules {_COMPARED_SIZE}":
                result["speed"] = _seconds(booster.predictor, timed) / _seconds(model, timed)
            yield result
        distilled = sp.build_model(self._chosen[0], self._task, self._chosen[1], distill=True)
        yield self._result(
            "distilled", distilled.scores, terms=distilled.n_nodes, bytes=Fitted.of(distilled).file_bytes
        )

    def constraints(self) -> Iterator[Result]:
        train = self._task.splits["train"]
        ties = (
            train.frame.select_dtypes("number").corrwith(pd.Series(train.labels), method="spearman").dropna()
        )
        directions = {name: int(np.sign(ties[name])) for name in ties.abs().nlargest(_N_CONSTRAINTS).index}
        yield from (result for result, _ in self._rules("constrained rules", CONSTRAINED_SIZE, directions))
        yield self._result("constrained lightgbm", self._booster("lightgbm", directions).predictor.scores)

    def steps(self) -> Iterator[Result]:
        for name, effort in _EFFORTS.items():
            yield list(self._rules(name, _COMPARED_SIZE, {}, effort))[-1][0]

    def run(self) -> Iterator[Result]:
        """A default run from an empty cache, which the seconds of `sizes` are to be read against."""
        flags = [f"--{name}={each}" for name, own in self._options.items() for each in as_list(own)]
        command = [sys.executable, "-m", "shiftprune", "run", "--data", self._path.resolve(), *flags]
        with tempfile.TemporaryDirectory() as scratch:
            own = {"SHIFTPRUNE_CACHE": scratch, "MLFLOW_TRACKING_URI": f"sqlite:///{scratch}/mlflow.db"}
            own |= dict.fromkeys(["SHIFTPRUNE_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")
            started = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            subprocess.run(command, cwd=scratch, env=os.environ | own, check=True, capture_output=True)
        yield {
            "method": "default run",
            "seconds": sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - started,
        }

    def ebm(self) -> Iterator[Result]:
        started, peer = time.process_time(), fit_ebm(self._task)
        yield self._result("ebm", peer.scores, started, terms=peer.n_terms)

    def rulefit(self) -> Iterator[Result]:
        for size in _RULEFIT_SIZES:
            started, peer = time.process_time(), fit_rulefit(self._task, size)
            yield self._result(f"rulefit {size}", peer.scores, started, terms=peer.n_terms)

    @cached_property
    def _chosen(self) -> tuple[sp.Pool, np.ndarray]:
        return chosen_members(self._task)

    @cached_property
    def _lesson(self) -> tuple[Lesson, float]:
        """With the seconds that it and the teacher took."""
        (pool, members), started = self._chosen, time.process_time()
        parts = sp.build_model(pool, self._task, members)._parts
        return Lesson.of(blend(pool, self._task, members), self._task, parts), time.process_time() - started

    def _rules(
        self, name: str, most: int, directions: dict[str, int], effort: Effort = FULL_EFFORT
    ) -> Iterator[tuple[Result, sp.Model]]:
        (pool, members), (lesson, seconds) = self._chosen, self._lesson
        started = time.process_time()
        for size, taught in ever_more_rules(pool, members, self._task, lesson, most, directions, effort):
            seconds += time.process_time() - started
            model = rule_model(self._task, taught)
            sizes = {"terms": model.size + len(model.curves()), "bytes": Fitted.of(model).file_bytes}
            front = model.rule_front().iloc[-1][["rules", "conditions", "fidelity"]]
            yield self._result(f"{name} {size}", model.scores, seconds=seconds, **sizes, **front), model
            started = time.process_time()

    def _booster(self, name: str, directions: dict[str, int]) -> Fitted:
        inputs = Inputs(name, self._task, 0, None, 0, None, directions=directions)
        return fit_baseline(baseline_settings(name, trials=TUNING_TRIALS), inputs)

    def _result(self, method: str, scores: Callable, started: float | None = None, **more: Any) -> Result:
        seconds = {"seconds": time.process_time() - started} if started else {}
        score = self._task.outcome.headline_value(self._judged.labels, scores(self._judged.frame))
        return {"method": method, "score": float(score), **seconds, **more}


def _seconds(model: Any, rows: pd.DataFrame) -> float:
    times = []
    for _ in range(_REPEATS):
        started = time.process_time()
        model.predict_table(rows)
        times.append(time.process_time() - started)
    return min(times)


def print_tables(results: pd.DataFrame) -> None:
    formats = {"score": ".4f", "fidelity": ".4f", "rules": ".0f", "conditions": ".0f", "terms": ",.0f"}
    formats |= {"bytes": ",.0f", "seconds": ".1f", "speed": ".1f"}
    for kind, rows in results.groupby("kind", sort=False):
        means = rows.reindex(columns=["method", *formats]).groupby("method", sort=False).mean()
        by_task = rows.pivot(index="method", columns="task", values="score").loc[means.index]
        for table in (means, by_task):
            lines = (
                [
                    method,
                    *(
                        "" if pd.isna(value) else format(value, formats.get(name, ".4f"))
                        for name, value in row.items()
                    ),
                ]
                for method, row in table.iterrows()
            )
            print(markdown.table([kind, *table], lines), end="\n\n")
        print(pairs_table(by_task.T, _CLAIMS), end="\n\n")


def main(arguments: list[str] | None = None) -> None:
    parts = ["sizes", "constraints", "steps", "ebm", "rulefit", "run"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("prepared", type=Path, help="the folder that `benchmarks.suite prepare` wrote")
    parser.add_argument("--split", choices=["ood_test", "ood_validation"], default="ood_test")
    parser.add_argument("--tasks", nargs="+")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    options = parser.parse_args(arguments)
    journal = options.prepared / f"rules-{options.split}.jsonl"
    results = list(map(json.loads, journal.read_text().splitlines())) if journal.exists() else []
    tasks = {recipe.name: kind for kind in ("binary", "multiclass", "regression") for recipe in KINDS[kind]}
    with limit_threads(1), threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for name in options.tasks or tasks:
            done = {each["part"] for each in results if each["task"] == name}
            # Only binary tasks have all the parts.
            wanted = [
                part
                for part in options.parts
                if part not in done and (tasks[name] == "binary" or part == "sizes")
            ]
            if wanted:
                bench = Bench(options.prepared / f"{name}.parquet", tasks[name], options.split)
            for part in wanted:
                results += [
                    {"task": name, "kind": tasks[name], "part": part, **each}
                    for each in getattr(bench, part)()
                ]
                journal.write_text("".join(f"{json.dumps(each)}\n" for each in results))
    print_tables(pd.DataFrame(results))


if __name__ == "__main__":
    main()
