"""How often `monitor` raises a false alarm on the suite's tasks, and how often it names a broken column.

    python -m benchmarks.suite prepare --out suite
    python -m benchmarks.monitoring suite

Fresh source rows are the `id_test` split, cut into files that share no rows. Columns are judged one by one,
so all are broken at once, in the first file of 500 rows. The verdicts do not depend on the trees.

Three tables are also given a time column. Their files are the model's own training months, of which the last
is broken, and the months after those.
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

import shiftprune as sp
from benchmarks.suite.preparing import KINDS
from benchmarks.suite.recipe import table_options

SIZES, MOST_FILES = (50, 500), 8
BREAKS = {
    "emptied": (("number", "date", "category"), lambda cells: np.nan),
    "times 10": (("number",), lambda cells: cells * 10.0),
    "over 10": (("number",), lambda cells: cells / 10),
    "recoded": (("category",), lambda cells: "code " + cells.astype("string")),
}
DATES = {
    "hotel_cancel": lambda rows: pd.to_datetime(
        rows["domain"].str[-6:-2] + rows["arrival_date_month"].astype(str), format="%Y%B"
    ),
    "bike_sharing": lambda rows: pd.to_datetime(rows["domain"].str[:4] + "-" + rows["month"].astype(str)),
    "electricity": lambda rows: pd.date_range("1996-05-07", periods=len(rows), freq="30min"),
}


def suite_tasks(folder: Path, names: list[str]):
    for kind, recipes in KINDS.items():
        for recipe in recipes:
            if not names or recipe.name in names:
                table = pd.read_parquet(folder / f"{recipe.name}.parquet")
                yield sp.Task.from_frame(table, name=recipe.name, task=kind, **table_options(table))


def drifted(model: sp.Model, rows: pd.DataFrame) -> set[str]:
    return set(sp.monitor(model, rows).query("drifted")["column"])


def breaks(task: sp.Task, model: sp.Model, rows: pd.DataFrame, spared: str = ""):
    for name, (kinds, change) in BREAKS.items():
        broken = {each.name for each in model.encoder.columns if each.kind in kinds} - {spared}
        named = broken & drifted(model, rows.assign(**{each: change(rows[each]) for each in broken}))
        if broken - named:
            print(f"{task.name}: {name}, but not named: {sorted(broken - named)}")
        yield name, len(named), len(broken)


def measure_months(folder: Path, name: str, hits: Counter, tries: Counter) -> None:
    table = pd.read_parquet(folder / f"{name}.parquet")
    table = table.assign(date=DATES[name](table)).drop(columns=["domain", "shifted"])
    task = sp.Task.from_frame(table, name=f"{name} by month", target="label", time="date")
    model = sp.build_model(sp.grow_pool(task, 2, cache=False), task, [0, 1])
    last = task.splits["train"].frame["date"].max().to_period("M")
    rows = pd.concat([split.frame for split in task.splits.values()])
    for month, own in rows.groupby(rows["date"].dt.to_period("M")):
        what = f"with time, alarms in {'later' if month > last else 'training'} months"
        hits[what] += bool(drifted(model, own))
        tries[what] += 1
        for _, named, broken in breaks(task, model, own, "date") if month == last else ():
            hits["with time, broken columns named"] += named
            tries["with time, broken columns named"] += broken


def measure(task: sp.Task, hits: Counter, tries: Counter) -> None:
    def count(what: str, found: int, out_of: int = 1) -> None:
        hits[what] += found
        tries[what] += out_of

    model = sp.build_model(sp.grow_pool(task, 2, cache=False), task, [0, 1])
    fresh = task.splits["id_test"].frame.sample(frac=1, random_state=0)
    for size in (*SIZES, len(fresh)):
        for start in range(0, len(fresh) - size + 1, size)[:MOST_FILES]:
            if alarms := drifted(model, fresh[start : start + size]):
                print(f"{task.name}: false alarm in {size} rows: {sorted(alarms)}")
            count(f"false alarms, files of {size if size in SIZES else 'all'} rows", bool(alarms))
    for name, named, broken in breaks(task, model, fresh[: SIZES[-1]]):
        count(f"columns named when {name}", named, broken)
    count("alarms on the shifted rows", bool(drifted(model, task.splits["ood_test"].frame)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("tasks", nargs="*", metavar="TASK", help="by default, all sixteen")
    options, hits, tries = parser.parse_args(), Counter(), Counter()
    for task in suite_tasks(options.folder, options.tasks):
        measure(task, hits, tries)
        if task.name in DATES:
            measure_months(options.folder, task.name, hits, tries)
    print(*(f"{what}: {hits[what]} of {tries[what]}" for what in tries), sep="\n")
