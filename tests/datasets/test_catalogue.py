import pandas as pd
import pytest

import shiftprune as sp
from shiftprune.datasets.catalogue import CATALOGUE


def sizes(task):
    return len(task.splits["train"]), len(task.splits["ood_test"])


@pytest.mark.filterwarnings("error::shiftprune.ShiftPruneWarning")
@pytest.mark.parametrize(
    ("name", "rows"), [("insurance", (12_395, 6_100)), ("crash", (16_052, 5_276)), ("vote", (23_273, 14_256))]
)
def test_bundled_tasks(name, rows):
    assert sizes(sp.load_task(name)) == rows


def test_the_task_over_time_shifts_its_latest_years():
    task = sp.load_task("daily_births")
    years = {name: set(split.frame["year"]) for name, split in task.splits.items()}
    assert years["train"] == set(range(1969, 1985)) and years["ood_test"] == set(range(1985, 1989))
    assert task.outcome.column.time == "year" and sum(map(len, task.splits.values())) == 7_305


def test_the_digest_is_stable_since_caches_and_studies_are_keyed_by_it():
    assert sp.load_task("insurance").digest == "94f7117b351f1cf964d95e7257bd652d"


@pytest.mark.parametrize(
    ("name", "rows"), [("brfss2020_diabetes", (196_169, 67_124)), ("brfss2020_heart", (48_064, 125_635))]
)
def test_health_survey_tasks(name, rows, real_data):
    assert sizes(sp.load_task(name)) == rows


def test_readmission_has_tableshifts_splits(real_data):
    if not (reference := real_data / "readmission_splits.csv.gz").exists():
        pytest.skip("needs the splits that TableShift gives")
    task = sp.load_task("diabetes_readmission")
    expected = pd.read_csv(reference, index_col="encounter_id")["split"]
    encounters = CATALOGUE["diabetes_readmission"].read()["encounter_id"].to_numpy()
    for name, split in task.splits.items():
        assert sorted(encounters[split.positions]) == sorted(expected.index[expected == name])
    assert [split.labels.sum() for split in task.splits.values()] == [14_546, 1_808, 1_784, 2_868, 25_170]


def test_options_replace_those_of_a_named_task():
    task = sp.load_task("insurance", ood="west", drop="husby")
    assert set(task.splits["ood_test"].domains) == {"west"}
    assert "husby" not in task.splits["train"].frame


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("insurence", "Did you mean 'insurance'"),
        ("absent.csv", "does not exist"),
        ("brfss2020_heart", r"kaggle\.com.*SHIFTPRUNE_DATA"),
        ("anes", "make an account"),
    ],
)
def test_what_cannot_be_found_is_explained(name, message):
    with pytest.raises(sp.InputError, match=message):
        sp.load_task(name)
