"""Every road to an answer gives the same interval."""

import zipfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import shiftprune as sp
from tests.exporting.engines import ENGINES, assert_agrees


@cache
def claims():
    """Rows and their model. The counts vary most in a few shops, and their level swings over the days."""
    rng, n_rows = np.random.default_rng(0), 3000
    shops, days = rng.zipf(1.5, n_rows) % 40, rng.integers(0, 1000, n_rows)
    rows = pd.DataFrame(
        {
            "age": rng.normal(size=n_rows),
            "shop": [f"Shop {each}" for each in shops],
            "years": rng.uniform(0.1, 4, n_rows),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"),
        }
    )
    rates = np.exp(rows["age"] + np.sin(days / 90) + (shops % 2) * rng.normal(size=n_rows))
    rows["claims"] = rng.poisson(rates * rows["years"])
    task = sp.Task.from_frame(rows, target="claims", loss="poisson", exposure="years", time="day")
    model = sp.build_model(sp.grow_pool(task, 10), task, range(10))
    assert {"shop", "years"} <= {column.name for column in model.interval.columns}
    assert model.interval.widening.periods and model.encoder.columns[1].rates.rare_levels
    unusual = rows.head(4).assign(
        age=[np.nan, -50, 50, 0],
        shop=["Shop 99", None, "SHOP 1", "Shop 39"],
        years=[1e-9, 1e9, 1, 1],
        day=pd.to_datetime([None, "1900-01-01", "2024-01-01", "2200-01-01"]),
    )
    return pd.concat([rows.head(200), unusual], ignore_index=True), model


@pytest.mark.parametrize("engine", ENGINES)
def test_exports_follow_the_columns_the_time_the_exposure_and_the_floor(engine, tmp_path):
    rows, model = claims()
    assert 0 < (model.predict_table(rows)["low"] == 0).mean() < 1
    assert_agrees(engine(model, rows, tmp_path), model, rows)


def test_the_factors_are_those_of_the_plain_tables():
    rows, model = claims()
    interval, predictions = model.interval, np.ones(len(rows))
    factors = np.exp(interval.tables[1].scores(rows, interval.tables[0]))
    above = np.interp(predictions, interval.knots, interval.above) * factors
    np.testing.assert_allclose(interval.reaches(rows, predictions)[1], above)


@pytest.mark.filterwarnings("ignore:.*far beyond the training range")
def test_a_record_and_an_array_get_the_interval_of_their_row():
    rows, model = claims()
    rows, expected = rows.drop(columns="claims").tail(8), model.predict_table(rows.tail(8))
    assert model.interval.tables[0].reader.of_record(rows.iloc[0].to_dict())
    np.testing.assert_allclose(pd.concat(map(model.predict_table, rows.to_dict("records"))), expected)
    np.testing.assert_allclose(model.predict_table(rows.to_dict("list")), expected)
    np.testing.assert_allclose(model.predict_table(rows.to_numpy()), expected)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_model_of_the_second_release_keeps_its_one_width(engine, tmp_path):
    with zipfile.ZipFile(Path(__file__).parents[1] / "release/format_2/stored.zip") as archive:
        archive.extractall(tmp_path)
    model, rows = sp.load_model(tmp_path / "regression/adapted"), pd.read_csv(tmp_path / "table.csv").head(50)
    for column in model.encoder.columns:
        rows[column.name] = column.typed(rows[column.name])
    answers = engine(model, rows, tmp_path)
    assert_agrees(answers, model, rows)
    assert model.target.margin > 0
    np.testing.assert_allclose(answers["high"] - answers["low"], 2 * model.target.margin)
