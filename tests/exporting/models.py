"""Small pools on a table with every kind of column, made once for all tests."""

from functools import cache

import numpy as np
import pandas as pd

import shiftprune as sp
from shiftprune.finishing.building import build_model
from tests.made_up import every_kind_of_column

KINDS = ("binary", "multiclass", "regression")
ROWS, SIGNAL = every_kind_of_column()


@cache
def grown(kind):
    labels = {
        "binary": np.where(SIGNAL.median() < SIGNAL, "o'clock", "Nein"),
        "multiclass": pd.qcut(SIGNAL, 3, labels=False) * 10,
        "regression": SIGNAL * 1e5,
    }
    task = sp.Task.from_frame(ROWS.assign(y=labels[kind]), target="y", task=kind)
    return sp.grow_pool(task, n_trees=40, seed=0), task


@cache
def finished(kind, finish="weighted"):
    return build_model(*grown(kind), np.arange(8), **{finish: True})


def unusual_rows():
    return ROWS.head(6).assign(
        age=[np.nan, np.inf, -np.inf, 1e300, -1e300, 0],
        ward=["unseen", "RENAL", "?", "", "N/A", "null"],
        shop=["Shop 99", None, "SHOP 1", "shop 2", "NA", "Shop 59"],
        serial=[np.nan, 0, 2e12, 1e12, np.inf, -np.inf],
    )
