from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import shiftprune as sp
from shiftprune.encoding import Encoder
from shiftprune.encoding.broken_columns import warn_of_broken_columns
from shiftprune.evaluation import evaluate_splits
from shiftprune.finishing.building import build_model
from shiftprune.operations.predict import predict_file
from shiftprune.tables.files import text

pytestmark = pytest.mark.filterwarnings("error::shiftprune.ShiftPruneWarning")


def stays(n_rows, seed):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "days": rng.poisson(4, n_rows),
            "cost": rng.lognormal(7, 1.5, n_rows),
            "celsius": rng.normal(37, 0.6, n_rows),
            "year": rng.integers(2015, 2020, n_rows),
            "seldom": np.where(rng.random(n_rows) < 0.03, 1.5, np.nan),
            "ward": rng.choice(["a", "b", "c"], n_rows),
            "code": [f"c{each}" for each in rng.integers(0, 300, n_rows)],
        }
    )


@pytest.fixture(scope="module")
def task():
    rows = {
        "train": stays(2000, 0),
        "validation": stays(200, 1),
        "ood_test": stays(200, 2).assign(cost=np.nan),
    }
    return sp.Task.from_splits({name: (each, each["days"] > 4) for name, each in rows.items()})


@pytest.fixture(scope="module")
def model(task, tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    build_model(sp.grow_pool(task, 5, cache=False), task, np.arange(5)).save(folder)
    return sp.load_model(folder)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"cost": None, "ward": ""}, "empty in 'cost', 'ward'\\."),
        ({"days": lambda rows: rows["days"] * 24}, "another unit in 'days'\\."),
        ({"cost": lambda rows: (rows["cost"] / 100).astype(str)}, "another unit in 'cost'\\."),
        ({"celsius": lambda rows: rows["celsius"] * 1.8 + 32}, "another unit in 'celsius'\\."),
        ({"code": lambda rows: rows["code"].where(rows.index % 20 == 0, "new")}, "unknown in 'code'\\."),
        ({"ward": lambda rows: "ward " + rows["ward"]}, "unknown in 'ward'\\."),
    ],
)
def test_a_broken_column_is_named(model, change, message):
    with pytest.warns(sp.ShiftPruneWarning, match=message):
        model.predict(stays(100, 3).assign(**change))


@pytest.mark.parametrize("n_rows", [1, 20, 50, 3000])
def test_ordinary_shift_raises_no_alarm(model, n_rows):
    for seed in range(5):
        rows = stays(n_rows, seed)
        rows = rows.assign(days=rows["days"] + 3, cost=rows["cost"] * 1.5, year=rows["year"] + 4)
        rows.loc[rows.index % 4 == 0, ["celsius", "ward", "code"]] = [np.nan, "new", "new"]
        assert len(model.predict(rows)) == n_rows


def test_a_column_without_a_summary_is_still_checked_for_gaps_and_codes(task):
    encoder = Encoder(tuple(replace(column, summary=None) for column in task.encoder.columns))
    warn_of_broken_columns(encoder, stays(500, 3))
    with pytest.warns(sp.ShiftPruneWarning, match="empty in 'cost'; most codes are unknown in 'ward'"):
        warn_of_broken_columns(encoder, stays(500, 3).assign(cost=np.nan, ward="z"))


def test_a_file_is_warned_of_once_a_column(model, tmp_path, monkeypatch):
    monkeypatch.setattr(text, "CHARACTERS_A_BLOCK", 5000)
    stays(1000, 3).assign(cost=None, ward="z").to_csv(tmp_path / "rows.csv", index=False)
    with pytest.warns(sp.ShiftPruneWarning) as caught:
        predict_file(model, tmp_path / "rows.csv", tmp_path / "out.csv")
    said = " ".join(str(each.message) for each in caught)
    assert (said.count("'cost'"), said.count("'ward'")) == (1, 1)


def test_a_row_of_nothing_but_gaps_is_predicted_and_named(model, tmp_path, monkeypatch):
    monkeypatch.setattr(text, "CHARACTERS_A_BLOCK", 5000)
    rows = stays(1000, 3).astype(object)
    rows.iloc[[700, 900]] = "?"
    rows.iloc[5, 0] = "?"
    rows.to_csv(tmp_path / "rows.csv", index=False)
    with pytest.warns(sp.ShiftPruneWarning, match="missing in 2 of 1,000 rows, first in row 701"):
        assert predict_file(model, tmp_path / "rows.csv", tmp_path / "out.csv") == 1000


def test_evaluating_a_tasks_own_splits_is_quiet(model, task):
    assert "ood_test" in evaluate_splits(model, task)
    with pytest.warns(sp.ShiftPruneWarning, match="'cost'"):
        model.predict(task.splits["ood_test"].frame)
