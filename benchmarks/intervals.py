"""Our 90% intervals on the suite's fourteen regression tasks, beside those of release 0.2.0 and of MAPIE;
and the Poisson loss on its three counts, beside LightGBM's.

    python -m benchmarks.suite prepare --out suite
    python -m benchmarks.intervals suite --release-0-2 OLD/src --out suite/intervals

OLD is a checkout of release 0.2.0. This reads the test splits, so do not tune with it. Finished parts are
kept in --out.
"""

import argparse
import json
import os
import pickle
import subprocess
import sys
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

import shiftprune as sp
from benchmarks import markdown
from benchmarks.suite.reporting import pairs_table
from shiftprune.baselines import Inputs, baseline_settings, fit_baseline
from shiftprune.evaluation.answers import own_answers
from shiftprune.evaluation.coverage import coverage_by_size
from shiftprune.finishing.adaptation import adapt_to
from shiftprune.learners.features import Features
from shiftprune.model.predictor import Predictor
from shiftprune.report.results.statistics import t_interval
from shiftprune.runtime.threads import limit_threads
from shiftprune.targets import Answers
from shiftprune.targets.metrics.numbers import r2_score
from shiftprune.task.splitting import SOURCE, Split

LEVEL, TESTED = 0.9, ("ood_test", "id_test")
COUNTS = ("bike_sharing", "county_murders", "home_runs")
STUDY_FILES = ("regression.yaml", "trends.yaml")
N_LABELS, N_DRAWS = 100, 3
OURS, ONE_WIDTH, MAPIE, ADAPTED = "Ours", "0.2.0", "MAPIE", f"Ours, adapted to {N_LABELS} labels"
# Without shift: the rows to fit with their numbers of seeds, and the tasks that have 1,500 more to test.
UNSHIFTED_SEEDS = {100: 20, 10_000: 2}
FEWEST_SOURCE_ROWS, MOST_TEST_ROWS = 11_500, 5000
SMALL_MODEL = {"n_trees": 200, "size": 20, "n_generations": 1}
_IN_RELEASE_0_2 = """
import pickle, sys, warnings
import shiftprune as sp
assert sp.__version__ == "0.2.0" and not hasattr(sp.Model, "interval"), f"{sp.__file__} is not release 0.2.0"
warnings.simplefilter("ignore", sp.ShiftPruneWarning)
splits, frames = pickle.load(sys.stdin.buffer)
task = sp.Task.from_splits(splits, task="regression")
study = sp.create_study(sp.grow_pool(task, cache=False), task)
study.optimize("auto")
pickle.dump(list(map(study.best_model(distill=True).predict_table, frames)), sys.stdout.buffer)
"""

Method = Callable[[pd.DataFrame], Answers]


def in_release_0_2(task: sp.Task, source: Path) -> dict[str, Answers]:
    """Its answers for each of `TESTED`, from another process. It gets the same rows, split alike."""
    fitted = {name: (task.splits[name].frame, task.splits[name].labels) for name in ("train", "validation")}
    done = subprocess.run(
        [sys.executable, "-c", _IN_RELEASE_0_2],
        input=pickle.dumps((fitted, [task.splits[name].frame for name in TESTED])),
        stdout=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": str(source.resolve()), "SHIFTPRUNE_THREADS": "1"},
        check=True,
    )
    return {
        name: Answers(table["prediction"].to_numpy(), ends=table[["low", "high"]].to_numpy().T, level=LEVEL)
        for name, table in zip(TESTED, pickle.loads(done.stdout), strict=True)
    }


def conformalised_quantiles(task: sp.Task) -> Method:
    """Each booster stops early on `validation`, as ours do, and MAPIE then conformalises on those rows."""
    import lightgbm
    from mapie.regression import ConformalizedQuantileRegressor

    features = Features.fit(task.encoder, task.splits["train"].frame)
    train, validation = (
        (features.transform(task.splits[name].frame), task.splits[name].labels)
        for name in ("train", "validation")
    )
    boosters = [
        lightgbm.LGBMRegressor(
            objective="quantile", alpha=alpha, n_estimators=1000, n_jobs=1, verbose=-1
        ).fit(
            *train,
            eval_set=[validation],
            categorical_feature=features.categories,
            callbacks=[lightgbm.early_stopping(30, verbose=False)],
        )
        for alpha in ((1 - LEVEL) / 2, (1 + LEVEL) / 2, 0.5)
    ]
    mapie = ConformalizedQuantileRegressor(boosters, confidence_level=LEVEL, prefit=True)
    mapie.conformalize(*validation)

    def answers(frame: pd.DataFrame) -> Answers:
        predictions, ends = mapie.predict_interval(features.transform(frame))
        # Its two quantiles can cross.
        return Answers(predictions, ends=np.sort(ends[:, :, 0]).T, level=LEVEL)

    return answers


def scored(answers: Answers, rows: Split, deviation: float) -> dict[str, Any]:
    overall, *fifths = coverage_by_size(rows, answers)
    return {
        "coverage": overall["coverage"],
        "worst_fifth": min((each["coverage"] for each in fifths), default=np.nan),
        "width": overall["interval_width"] / deviation,
        "score": overall["interval_score"] / deviation,
        "r2": r2_score(rows.labels, answers.expected),
    }


def default_model(task: sp.Task) -> sp.Model:
    study = sp.create_study(sp.grow_pool(task.without_tests()), task.without_tests())
    study.optimize("auto")
    return study.best_model(distill=True)


def baseline(name: str, task: sp.Task) -> Predictor:
    return fit_baseline(baseline_settings(name), Inputs(name, task, 0, None, 0, None)).predictor


def under_shift(task: sp.Task, old_source: Path) -> Iterator[dict[str, Any]]:
    source, deviation = task.without_tests(), task.splits["train"].labels.std()
    model, old = default_model(task), in_release_0_2(task, old_source)
    for split in TESTED:
        yield {"case": split, "method": ONE_WIDTH, **scored(old[split], task.splits[split], deviation)}
    methods = [(MAPIE, conformalised_quantiles(source)), (OURS, partial(own_answers, model))]
    labelled = source.splits["ood_validation"]
    for draw in range(N_DRAWS):
        rows = labelled.take(np.random.default_rng(draw).choice(len(labelled), N_LABELS, replace=False))
        methods.append((ADAPTED, partial(own_answers, adapt_to(model, rows))))
    for name, method in methods:
        for split in TESTED[: 1 if name == ADAPTED else 2]:
            rows = task.splits[split]
            yield {"case": split, "method": name, **scored(method(rows.frame), rows, deviation)}


def as_counts(task: sp.Task, counts: sp.Task) -> Iterator[dict[str, Any]]:
    """`counts` is `task` with the Poisson loss. Our R² under the squared loss is from `under_shift`."""
    rows = task.splits["ood_test"]
    for name, model in ((OURS, default_model(counts)), ("LightGBM", baseline("lightgbm", counts))):
        d2 = model.target.evaluate(rows.labels, own_answers(model, rows.frame)).metrics["d2"]
        yield {"case": "counts", "method": name, "d2": d2}
    r2 = r2_score(rows.labels, baseline("xgboost", task).predict(rows.frame))
    yield {"case": "counts", "method": "XGBoost", "r2": r2}


def without_shift(task: sp.Task) -> Iterator[dict[str, Any]]:
    """The regressor on a sample of the source rows, with no time or site named, tested on others of them."""
    parts = [task.splits[name] for name in SOURCE]
    frame, labels = pd.concat([each.frame for each in parts]), np.concatenate([each.labels for each in parts])
    source = Split(frame, labels, None, np.arange(len(labels)))
    for n_rows, n_seeds in UNSHIFTED_SEEDS.items() if len(source) >= FEWEST_SOURCE_ROWS else ():
        for seed in range(n_seeds):
            order = np.random.default_rng(seed).permutation(len(source))
            fitted, tested = source.take(order[:n_rows]), source.take(order[n_rows:][:MOST_TEST_ROWS])
            model = sp.ShiftPruneRegressor(**SMALL_MODEL, random_state=seed).fit(fitted.frame, fitted.labels)
            figures = scored(own_answers(model.model_, tested.frame), tested, labels.std())
            yield {"case": f"{n_rows:,} rows", "method": OURS, **figures}


def print_counts(results: pd.DataFrame) -> None:
    own = results[results["task"].isin(COUNTS) & results["case"].isin(["counts", "ood_test"])]
    means = own.groupby(["method", "task"])[["d2", "r2"]].mean()
    shown = [("d2", OURS), ("d2", "LightGBM"), ("r2", OURS), ("r2", "XGBoost")]
    table = pd.DataFrame({key: means[key[0]][key[1]] for key in shown}).rename(index="`{}`".format)
    table.loc["Mean"] = table.mean()
    header = ["On `ood_test`", "D², `poisson`", "LightGBM's", "R², `squared`", "XGBoost's"]
    print(markdown.table(header, ([name, *map("{:.3f}".format, row)] for name, row in table.iterrows())))


def print_tables(results: pd.DataFrame) -> None:
    figures = ["coverage", "worst_fifth", "width", "score"]
    by_task = results.groupby(["case", "method", "task"], sort=False)[figures].mean()
    means = by_task.groupby(["case", "method"], sort=False).mean()
    lines = ([*key, *(f"{value:.3f}" for value in row)] for key, row in means.iterrows())
    print(
        markdown.table(["Rows", "Interval", "Coverage", "Worst fifth", "Width", "Score"], lines), end="\n\n"
    )
    cells = by_task.apply(lambda row: f"{row['coverage']:.2f}, {row['score']:.2f}", axis="columns")
    shifted = cells["ood_test"].unstack("method")[[ONE_WIDTH, MAPIE, OURS, ADAPTED]]
    lines = ([f"`{task}`", *row] for task, row in shifted.iterrows())
    print(markdown.table(["Coverage and score on `ood_test`", *shifted], lines), end="\n\n")
    for figure in ("coverage", "score"):
        of_methods = by_task[figure]["ood_test"].unstack("method")
        print(f"{figure}:", pairs_table(of_methods, [(OURS, ONE_WIDTH), (OURS, MAPIE)]), sep="\n", end="\n\n")
    low, high = t_interval(by_task["coverage"]["ood_test"][OURS].tolist())
    print(f"Over tasks, the 95% interval of our coverage on ood_test is {low:.3f} to {high:.3f}.\n")
    for case, rows in results[~results["case"].str.endswith("_test")].groupby("case", sort=False):
        of_tasks = rows.groupby("task")["coverage"].mean()
        print(
            f"{case}: {len(of_tasks)} tasks' means run from {of_tasks.min():.3f} to {of_tasks.max():.3f}. "
            f"The worst fit holds {rows['coverage'].min():.3f}, "
            f"and the worst fifth of any fit {rows['worst_fifth'].min():.3f}.\n"
        )


def loaders(prepared: Path) -> Iterator[Callable[..., sp.Task]]:
    for name in STUDY_FILES:
        for options in yaml.safe_load((prepared / name).read_text("utf-8"))["datasets"]:
            yield partial(sp.load_task, prepared / options.pop("data"), **options)


def kept(out: Path, task: sp.Task, part: str, results: Iterator[dict[str, Any]]) -> pd.DataFrame:
    if not (file := out / f"{task.name}.{part}.json").exists():
        file.write_text(json.dumps(list(results)), "utf-8")
        print(f"{task.name}, {part}: done.", file=sys.stderr, flush=True)
    return pd.DataFrame(json.loads(file.read_text("utf-8"))).assign(task=task.name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("prepared", type=Path, help="the folder that `benchmarks.suite prepare` wrote")
    parser.add_argument("--release-0-2", type=Path, required=True, help="the folder that holds its package")
    parser.add_argument("--out", type=Path, required=True)
    options = parser.parse_args()
    warnings.simplefilter("ignore", sp.ShiftPruneWarning)
    options.out.mkdir(parents=True, exist_ok=True)
    tasks, keep = [(load(), load) for load in loaders(options.prepared)], partial(kept, options.out)
    with limit_threads(1):
        shifted = [keep(task, "shifted", under_shift(task, options.release_0_2)) for task, _ in tasks]
        counts = [
            keep(task, "counts", as_counts(task, load(loss="poisson")))
            for task, load in tasks
            if task.name in COUNTS
        ]
        unshifted = [keep(task, "unshifted", without_shift(task)) for task, _ in tasks]
    print_tables(pd.concat([*shifted, *unshifted]))
    print_counts(pd.concat([*shifted, *counts]))


if __name__ == "__main__":
    main()
