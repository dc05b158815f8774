"""Our 90% intervals on the suite's fourteen regression tasks, beside one width for all rows and MAPIE.

    python -m benchmarks.suite prepare --out suite
    python -m benchmarks.intervals suite --out suite/intervals

It reads the test splits, so do not tune with it. Finished tasks are kept in --out.
"""

import argparse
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
from shiftprune.evaluation.coverage import coverage_by_size
from shiftprune.finishing.adaptation import adapt_to
from shiftprune.learners.features import Features
from shiftprune.runtime.threads import limit_threads
from shiftprune.targets import Answers
from shiftprune.task.splitting import SOURCE, Split

LEVEL, POOL_TREES = 0.9, 10_000
STUDY_FILES = ("regression.yaml", "trends.yaml")
N_LABELS, N_DRAWS = 100, 3
OURS, ONE_WIDTH, MAPIE, ADAPTED = "Ours", "0.2.0", "MAPIE", f"Ours, adapted to {N_LABELS} labels"
# Without shift: the rows to fit with their numbers of seeds, and the tasks that have 1,500 more to test.
UNSHIFTED_SEEDS = {100: 20, 10_000: 2}
FEWEST_SOURCE_ROWS, MOST_TEST_ROWS = 11_500, 5000
SMALL_MODEL = {"n_trees": 200, "size": 20, "n_generations": 1}

Method = Callable[[pd.DataFrame], Answers]


def answers_of(model: sp.Model, frame: pd.DataFrame) -> Answers:
    return model.answers(frame, model.scores(frame))


def one_width(model: sp.Model, validation: Split) -> Method:
    """As release 0.2.0 made it: the conformal quantile of the absolute errors, to either side."""
    errors = np.abs(validation.labels - model.predict(validation.frame))
    margin = np.quantile(errors, LEVEL * (1 + 1 / len(errors)), method="inverted_cdf")

    def answers(frame: pd.DataFrame) -> Answers:
        predictions = model.predict(frame)
        return Answers(predictions, ends=predictions + np.array([[-margin], [margin]]), level=LEVEL)

    return answers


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


def scored(method: Method, rows: Split, deviation: float) -> dict[str, Any]:
    overall, *fifths = coverage_by_size(rows, method(rows.frame))
    return {
        "coverage": overall["coverage"],
        "worst_fifth": min((each["coverage"] for each in fifths), default=np.nan),
        "width": overall["interval_width"] / deviation,
        "score": overall["interval_score"] / deviation,
    }


def under_shift(task: sp.Task, pool: sp.Pool, members: np.ndarray) -> Iterator[dict[str, Any]]:
    source, deviation = task.without_tests(), task.splits["train"].labels.std()
    model = sp.build_model(pool, source, members, distill=True)
    old = sp.build_model(pool, source, members, teacher="0.2")
    methods = [
        (ONE_WIDTH, one_width(old, source.splits["validation"])),
        (MAPIE, conformalised_quantiles(source)),
        (OURS, partial(answers_of, model)),
    ]
    labelled = source.splits["ood_validation"]
    for draw in range(N_DRAWS):
        rows = labelled.take(np.random.default_rng(draw).choice(len(labelled), N_LABELS, replace=False))
        methods.append((ADAPTED, partial(answers_of, adapt_to(model, rows))))
    for name, method in methods:
        for split in ("ood_test", "id_test")[: 1 if name == ADAPTED else 2]:
            yield {"case": split, "method": name, **scored(method, task.splits[split], deviation)}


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
            figures = scored(partial(answers_of, model.model_), tested, labels.std())
            yield {"case": f"{n_rows:,} rows", "method": OURS, **figures}


def measure(task: sp.Task) -> pd.DataFrame:
    source = task.without_tests()
    pool = sp.grow_pool(source, POOL_TREES)
    study = sp.create_study(pool, source)
    study.optimize("auto")
    results = [*under_shift(task, pool, study.best_ensemble), *without_shift(task)]
    return pd.DataFrame(results).assign(task=task.name)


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
    for case, rows in results[~results["case"].str.endswith("_test")].groupby("case", sort=False):
        of_tasks = rows.groupby("task")["coverage"].mean()
        print(
            f"{case}: {len(of_tasks)} tasks' means run from {of_tasks.min():.3f} to {of_tasks.max():.3f}. "
            f"The worst fit holds {rows['coverage'].min():.3f}, "
            f"and the worst fifth of any fit {rows['worst_fifth'].min():.3f}."
        )


def load_tasks(prepared: Path) -> Iterator[sp.Task]:
    for name in STUDY_FILES:
        for options in yaml.safe_load((prepared / name).read_text("utf-8"))["datasets"]:
            yield sp.load_task(prepared / options.pop("data"), **options)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("prepared", type=Path, help="the folder that `benchmarks.suite prepare` wrote")
    parser.add_argument("--out", type=Path, required=True)
    options, tables = parser.parse_args(), []
    warnings.simplefilter("ignore", sp.ShiftPruneWarning)
    options.out.mkdir(parents=True, exist_ok=True)
    with limit_threads(1):
        for task in load_tasks(options.prepared):
            if not (file := options.out / f"{task.name}.csv").exists():
                measure(task).to_csv(file, index=False)
            tables.append(pd.read_csv(file))
            print(f"{task.name} is done.", file=sys.stderr, flush=True)
    print_tables(pd.concat(tables))


if __name__ == "__main__":
    main()
