"""How `format_3/` was written, by release 0.3.0. It is never regenerated.

python -m tests.release.freeze_format_3 tests/release/format_3
"""

import json
import os
import pickle
import shutil
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd

import shiftprune as sp
from shiftprune.learners import fit_learner
from tests.release import recipes
from tests.release.freeze import awkward_table
from tests.release.freeze_format_2 import answers

LABELS = ["binary", "multiclass", "amount", "count"]
KINDS = {
    "binary": {"target": "binary"},
    "multiclass": {"target": "multiclass"},
    "squared": {"target": "amount"},
    "poisson": {"target": "count", "loss": "poisson", "exposure": "years"},
    "tweedie": {"target": "amount", "loss": "tweedie"},
}


def load_task(kind):
    others = [each for each in LABELS if each != KINDS[kind]["target"]]
    return sp.load_task("table.csv", time="seen", drop=others, **KINDS[kind])


def freeze_kind(kind):
    task, table = load_task(kind), pd.read_csv("table.csv")
    pool = sp.grow_pool(task, 20, max_depth=3, cache=False)
    pool.save(f"{kind}/pool")
    options = recipes.SEARCH | {"storage": f"{kind}/study.journal", "study_name": "stored"}
    study = sp.create_study(pool, task, **options)
    study.optimize(2)
    rules = study.best_model(rules=4, increasing=["age"] * (kind != "multiclass"))
    models = {
        "distilled": study.best_model(distill=True),
        "rules": rules,
        "adapted": sp.adapt(rules, table[:100], table[KINDS[kind]["target"]][:100]),
        "booster": fit_learner("xgboost", task, parameters={"learning_rate": 0.9, "max_depth": 2}),
    }
    for name, model in models.items():
        model.save(f"{kind}/{name}")
    Path(f"{kind}/adapted.pickle").write_bytes(pickle.dumps(models["adapted"]))
    return {
        "answers": {name: answers(model) for name, model in models.items()},
        "rules": rules.rules()["rule"].tolist(),
        "pool_digest": pool.digest,
        "member_totals": pool.predict(table).sum(axis=-1).tolist(),
        "best_ensemble": study.best_ensemble.tolist(),
    }


def freeze(destination):
    table, rng = awkward_table(900).rename(columns={"y": "binary"}), np.random.default_rng(1)
    size = np.exp(table["age"] / 30 + (table["binary"] == "Yes") + (table["seen"].dt.day_of_week > 4))
    years, amount = rng.uniform(0.5, 2, 900).round(1), (size * rng.gamma(4, 0.25, 900)).round(2)
    grade = pd.qcut(amount, 3, labels=["low", "middle", "high"])
    table = table.assign(years=years, amount=amount, count=rng.poisson(size * years), multiclass=grade)
    # The rows whose answers are frozen come first, and lie beyond the training times.
    table.sort_values("seen", ascending=False).to_csv("table.csv", index=False)
    expected = {kind: freeze_kind(kind) for kind in KINDS} | {"defaults": recipes.defaults()}
    shutil.make_archive(str(destination / "stored"), "zip")
    (destination / "expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    folder = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryDirectory() as cache, chdir(scratch):
        os.environ["SHIFTPRUNE_CACHE"] = cache
        freeze(folder)
