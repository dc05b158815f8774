"""A column of numbers stays numbers despite a shared unit or a few stray values."""

import json
import pickle
import warnings

import numpy as np
import pandas as pd
import pytest

import shiftprune as sp
from shiftprune.encoding.conforming import read_batches
from shiftprune.tables.table import Table
from shiftprune.tracking.inputs import column_schema

NUMBERS = np.arange(200) * 1.5 + 40
WHOLE = list(range(200))


def infer(values, **options):
    with warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always")
        table = Table.of_frame({"x": list(values)}, **options)
    return table.columns["x"], " ".join(str(each.message) for each in raised), " ".join(table.notes)


@pytest.mark.parametrize(
    "form", ["{} bhp", "{}kg", "{} km/h", "{} sq. ft.", "{}°C", "{} m2", "{} l/100km", "${} /month"]
)
def test_a_shared_unit_is_passed_over_with_a_note(form):
    values, warned, noted = infer(map(form.format, NUMBERS))
    np.testing.assert_array_equal(values, NUMBERS)
    assert not warned and "'x' is read as numbers in" in noted


def test_a_unit_may_vary_in_spelling_or_stand_by_a_missing_value():
    values, warned, _ = infer(
        ["1 Year", "1,200.5 years", "0", "years", "null years", *map("{} years".format, WHOLE)]
    )
    np.testing.assert_array_equal(values, [1, 1200.5, 0, np.nan, np.nan, *WHOLE])
    assert not warned


@pytest.mark.parametrize(
    ("values", "warning"),
    [
        ([f"{each}A" for each in WHOLE], ""),
        ([f"{1000 + each}XY" for each in WHOLE], ""),
        ([f"{each}th" for each in WHOLE], ""),
        ([f"{each}th floor" for each in WHOLE], ""),
        ([f"{each:04} box" for each in WHOLE], ""),
        ([f"Store {each}" for each in WHOLE], ""),
        (["36 months", "60 months"] * 100, ""),
        ([*WHOLE, "12A"], "codes such as '12A'"),
        ([*map(str, NUMBERS), "V57", "E11"], "codes such as 'V57'"),
        ([f"{each} {'kg' if each % 4 else 'lb'}" for each in WHOLE], "different units, 'kg', 'lb'"),
        ([f"{each} {'mW' if each % 4 else 'MW'}" for each in WHOLE], "different units"),
        ([*WHOLE, *["refused"] * 20], "also 'refused', so it is read as categories"),
    ],
)
def test_codes_and_mixed_units_stay_categories(values, warning):
    found, warned, _ = infer(values)
    assert found.tolist() == list(map(str, values))
    assert warning in warned and bool(warning) == bool(warned)


@pytest.mark.parametrize(
    ("values", "stray", "expected"),
    [
        (WHOLE, "1100 - 1300", WHOLE),
        (NUMBERS, "01-Feb", NUMBERS),
        (NUMBERS, "x12", NUMBERS),
        ([1, 2, 3] * 50, "three", [1, 2, 3] * 50),
        ([f"{each} kg" for each in WHOLE], "150 lb", WHOLE),
        (pd.date_range("2024", periods=50).astype(str), "soon", pd.date_range("2024", periods=50)),
    ],
)
def test_a_few_strays_are_missing_and_named(values, stray, expected):
    found, warned, _ = infer([*values, stray])
    assert found[:-1].tolist() == list(expected) and pd.isna(found.iloc[-1])
    assert f"also {stray!r}, read as missing in 1 of" in warned
    for option in ("categorical", "literal"):
        assert infer([*values, stray], **{option: ["x"]})[0].iloc[-1] == stray


def test_mixed_currencies_are_named():
    assert "amounts in '$', '€'" in infer(["$1", "€2", "$3"])[1]


def cars():
    rng = np.random.default_rng(0)
    clean = pd.DataFrame(
        {"power": rng.uniform(50, 200, 400).round(1), "area": rng.integers(9, 900, 400) * 1.0}
    )
    clean["price"], clean.loc[7, "area"] = clean["power"] + clean["area"] / 9, np.nan
    area = clean["area"].astype(object).where(clean.index != 7, "110 - 130")
    return clean, clean.assign(power=[f"{each} bhp" for each in clean["power"]], area=area)


@pytest.mark.filterwarnings("ignore:Column 'area'")
def test_every_road_reads_them_as_training_did(tmp_path):
    clean, written = cars()
    written.to_csv(path := tmp_path / "cars.csv", index=False)
    task = sp.load_task(path, target="price")
    assert task.digest == sp.Task.from_frame(clean, target="price").digest
    sp.build_model(sp.grow_pool(task, n_trees=8, cache=False), task, range(8)).save(tmp_path / "model")
    model = pickle.loads(pickle.dumps(sp.load_model(tmp_path / "model")))
    expected = model.predict(clean)
    for read in (lambda: written, lambda: pd.concat(read_batches(path, model.encoder))):
        with pytest.warns(sp.ShiftPruneWarning, match="'110 - 130', read as missing in 1 of 400"):
            np.testing.assert_array_equal(model.predict(read()), expected)
    for row in (0, 7):
        np.testing.assert_allclose(model.predict(written.to_dict("records")[row]), expected[row])
    with pytest.raises(sp.InputError, match="'75 kW', which is not a number in 'bhp'"):
        model.predict({"power": "75 kW", "area": 100})
    assert [each.name for each in column_schema(model.encoder.columns).input_types()] == ["string"] * 2
    sp.grow_pool(task, n_trees=8, cache=False).save(tmp_path / "pool")
    assert json.loads((tmp_path / "pool/pool.json").read_text())["format_version"] == 2


@pytest.mark.filterwarnings("ignore:Column 'area'")
def test_a_pool_of_the_earlier_reading_names_the_way_back():
    _, written = cars()
    written = written.drop(columns="area").assign(power=[f"{each // 5} bhp" for each in cars()[0]["power"]])
    earlier = sp.Task.from_frame(written, target="price", categorical="power")
    pool = sp.grow_pool(earlier, n_trees=4, cache=False)
    with pytest.raises(sp.InputError, match="'power' were categories then"):
        sp.create_study(pool, sp.Task.from_frame(written, target="price"), size=2)


def test_the_only_stray_may_lie_in_the_validation_split():
    clean, written = cars()
    X, y = written[["area"]].astype(str), clean["price"]
    with pytest.warns(sp.ShiftPruneWarning, match="'110 - 130', read as missing"):
        task = sp.Task.from_splits({"train": (X[100:], y[100:]), "validation": (X[:100], y[:100])})
    np.testing.assert_array_equal(task.splits["validation"].frame["area"], clean["area"][:100])
