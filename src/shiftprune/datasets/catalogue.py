"""The named tasks."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from shiftprune.datasets.downloads import RawFile
from shiftprune.datasets.tableshift import anes, brfss

CENSUS_SOUTH = (
    *("Alabama", "Arkansas", "Delaware", "District of Columbia", "Florida", "Georgia", "Kentucky"),
    *("Louisiana", "Maryland", "Mississippi", "North Carolina", "Oklahoma", "South Carolina", "Tennessee"),
    *("Texas", "Virginia", "West Virginia"),
)
HOSPITAL_STAYS = RawFile(
    "diabetic_data.csv",
    ("dataset_diabetes.zip", "diabetes+130-us+hospitals+for+years+1999-2008.zip"),
    "https://archive.ics.uci.edu/ml/machine-learning-databases/00296/dataset_diabetes.zip",
    downloadable=True,
    sha256="0689e7ec031237dc63031b938805c48377748761a3b26acab621567afa24df97",
)
HEALTH_SURVEY = RawFile(
    "heart_2020_cleaned.csv",
    ("heart_2020_cleaned.csv.zip",),
    "Get it from Kamil Pytlak's Kaggle dataset, which needs an account, at "
    "https://www.kaggle.com/datasets/kamilpytlak/personal-key-indicators-of-heart-disease",
    sha256="90a1e2e8bdcb4aba54314a41d35d2ac3be4763e459df33951e08e415f527f5a8",
)


@dataclass(frozen=True)
class NamedTask:
    """A table, and the options of `Task.from_frame` that make it a task.

    `published_rows` are TableShift's sizes of the five splits, for tables whose raw files have no fixed hash.
    """

    read: Callable[[], pd.DataFrame]
    options: Mapping[str, Any]
    published_rows: tuple[int, ...] = ()


def _bundled(name: str) -> pd.DataFrame:
    return pd.read_parquet(Path(__file__).with_name("bundled") / f"{name}.parquet")


def _crashes() -> pd.DataFrame:
    crashes = _bundled("crash")
    severe = crashes.pop("injSeverity") >= 3
    return crashes.assign(severe=np.where(severe, "yes", "no"))


def _wages() -> pd.DataFrame:
    workers = _bundled("cps_wages")
    log_wage = np.log(workers.pop("wage"))
    return workers.assign(log_wage=log_wage)


def _hospital_stays() -> pd.DataFrame:
    diagnoses = dict.fromkeys(("diag_1", "diag_2", "diag_3"), "category")
    with HOSPITAL_STAYS.open() as stream:
        stays = pd.read_csv(stream, keep_default_na=False, na_values="?", dtype=diagnoses, low_memory=False)
    stays = stays[stays["race"].notna()]
    return stays.assign(readmitted=np.where(stays["readmitted"] == "NO", "NO", "YES"))


def _health_survey() -> pd.DataFrame:
    with HEALTH_SURVEY.open() as stream:
        return pd.read_csv(stream, keep_default_na=False)


def _diabetes_answers() -> pd.DataFrame:
    answers = _health_survey()
    return answers.assign(Diabetic=np.where(answers["Diabetic"] == "Yes", "Yes", "No"))


def _answers_from_age_50() -> pd.DataFrame:
    answers = _health_survey()
    return answers[answers["AgeCategory"].str[:2].astype(int) >= 50]


CATALOGUE = {
    "insurance": NamedTask(
        partial(_bundled, "insurance"), {"target": "whi", "domain": "region", "ood": "south"}
    ),
    "crash": NamedTask(_crashes, {"target": "severe", "domain": "ageOFocc", "ood": ">=50"}),
    "vote": NamedTask(
        partial(_bundled, "vote"), {"target": "votetrump", "domain": "state", "ood": CENSUS_SOUTH}
    ),
    "storms": NamedTask(partial(_bundled, "storms"), {"target": "status", "domain": "year", "ood": ">=2010"}),
    "cps_wages": NamedTask(_wages, {"target": "log_wage", "domain": "region", "ood": "south"}),
    "daily_births": NamedTask(
        partial(_bundled, "daily_births"),
        {"target": "births", "task": "regression", "time": "year", "ood": ">=1985"},
    ),
    "diabetes_readmission": NamedTask(
        _hospital_stays,
        {
            "target": "readmitted",
            "domain": "admission_source_id",
            "ood": 7,
            "drop": ("encounter_id", "patient_nbr"),
        },
    ),
    "brfss2020_diabetes": NamedTask(
        _diabetes_answers, {"target": "Diabetic", "domain": "Race", "ood": "!=White"}
    ),
    "brfss2020_heart": NamedTask(
        _answers_from_age_50, {"target": "HeartDisease", "domain": "BMI", "ood": ">=25"}
    ),
    "brfss_diabetes": NamedTask(
        brfss.diabetes,
        {"target": "DIABETES", "domain": "PRACE1", "ood": "!=1"},
        (969_229, 121_154, 121_154, 23_264, 209_375),
    ),
    "brfss_blood_pressure": NamedTask(
        brfss.blood_pressure,
        {"target": "HIGH_BLOOD_PRESS", "domain": "BMI5CAT", "ood": ">=3"},
        (216_411, 27_051, 27_052, 57_625, 518_622),
    ),
    "anes": NamedTask(
        anes.voters, {"target": "VCF0702", "domain": "VCF0112", "ood": 3}, (4_160, 520, 520, 308, 2_772)
    ),
}
