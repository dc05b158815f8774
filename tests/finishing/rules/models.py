"""Small models of rules on every kind of column, made once."""

from functools import cache

import numpy as np
import pandas as pd

import shiftprune as sp
from tests.made_up import QUOTED, every_kind_of_column

# The label rises with age, `seen` and `serial`, so the last two constraints go against the data.
DIRECTIONS = {"age": 1, "seen": 1, "glucose": -1, "serial": -1}
CONSTRAINED = {"increasing": ["AGE", "seen"], "decreasing": ["glucose", "serial"]}


@cache
def table(kind):
    rows, signal = every_kind_of_column()
    signal += 4 * ((rows["age"] > 60) & (rows["low"] > 1)) - 3 * (
        rows["glucose"].isna() & (rows[QUOTED] == "Zürich")
    )
    signal += (
        3 * ((rows["seen"].dt.hour > 15) & rows["ward"].isna()) + 3 * (rows["glucose"] < 5) * rows["insured"]
    )
    names = {"binary": ["brief", "long"], "multiclass": ["brief", "usual", "long"]}.get(kind)
    return rows.assign(stay=pd.qcut(signal, len(names), labels=names).astype(str) if names else signal)


@cache
def grown(kind):
    task = sp.Task.from_frame(table(kind), target="stay")
    return sp.grow_pool(task, n_trees=60, calendar=True), task


@cache
def model_of(kind, constrained=False):
    return sp.build_model(*grown(kind), range(10), rules=15, **CONSTRAINED if constrained else {})


def score_of(model, rows):
    return model.target.explained(model.scores(rows))


def strange_rows(model, kind, n_rows, seed):
    """Values in new combinations: some missing, unseen or far out, and some on a threshold or just above."""
    rng, rows = np.random.default_rng(seed), {}
    for column in model.encoder.columns:
        values = table(kind)[column.name].sample(n_rows, replace=True, random_state=rng, ignore_index=True)
        if column.kind == "number":
            odd = [*column.cuts, *np.nextafter(column.cuts, np.inf), -1e30, 1e30]
            values = values.astype(float).mask(rng.random(n_rows) < 0.4, rng.choice(odd, n_rows))
        elif column.kind == "category":
            values = values.astype(str).mask(rng.random(n_rows) < 0.05, "unseen")
        rows[column.name] = values.mask(rng.random(n_rows) < 0.1)
    return pd.DataFrame(rows)
