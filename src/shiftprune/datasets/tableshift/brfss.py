"""TableShift's two health tasks, rebuilt from the CDC's Behavioral Risk Factor Surveillance System files."""

import struct
import warnings
from collections.abc import Callable
from typing import NamedTuple

import pandas as pd

from shiftprune.datasets.downloads import RawFile
from shiftprune.runtime.errors import InputError
from shiftprune.runtime.progress import progress

SURVEYS = tuple(
    RawFile(
        f"LLCP{year}.XPT",
        (f"LLCP{year}XPT.zip",),
        f"https://www.cdc.gov/brfss/annual_data/{year}/files/LLCP{year}XPT.zip",
        downloadable=True,
    )
    for year in (2015, 2017, 2019, 2021)
)
_ROWS_A_CHUNK = 20_000


class Question(NamedTuple):
    """Its names in the raw files, which change over the years, and the codes that mean no answer."""

    raw_names: tuple[str, ...]
    no_answer: tuple[int, ...] = ()
    is_number: bool = False


_SHARED = {
    "IYEAR": Question(("IYEAR",), is_number=True),
    "STATE": Question(("_STATE",)),
    "SEX": Question(("SEX", "SEXVAR")),
    "PRACE1": Question(("_PRACE1",), (7, 8, 77, 99), is_number=True),
    "MEDCOST": Question(("MEDCOST", "MEDCOST1"), (7, 9)),
    "DIABETES": Question(("DIABETE3", "DIABETE4"), (7, 9), is_number=True),
    "HIGH_BLOOD_PRESS": Question(("_RFHYPE5", "_RFHYPE6"), (9,)),
    "BMI5CAT": Question(("_BMI5CAT",)),
    "FRUIT_ONCE_PER_DAY": Question(("_FRTLT1", "_FRTLT1A"), (9,)),
    "VEG_ONCE_PER_DAY": Question(("_VEGLT1", "_VEGLT1A"), (9,)),
    "DRNK_PER_WEEK": Question(("_DRNKWEK", "_DRNKWK1"), (99900,), is_number=True),
    "RFBING5": Question(("_RFBING5",), (9,)),
    "TOTINDA": Question(("_TOTINDA",), (9,)),
    "SMOKE100": Question(("SMOKE100",), (7, 9)),
    "SMOKDAY2": Question(("SMOKDAY2",)),
}
DIABETES_QUESTIONS = _SHARED | {
    "TOLDHI": Question(("TOLDHI2", "TOLDHI3")),
    "CHOL_CHK_PAST_5_YEARS": Question(("_CHOLCHK", "_CHOLCH1", "_CHOLCH2", "_CHOLCH3"), (9,)),
    "PHYSHLTH": Question(("PHYSHLTH",), (77, 99), is_number=True),
    "MENTHLTH": Question(("MENTHLTH",), (77, 99), is_number=True),
    "BMI5": Question(("_BMI5",), is_number=True),
    "CVDSTRK3": Question(("CVDSTRK3",), (7, 9)),
    "CHECKUP1": Question(("CHECKUP1",), (7, 9)),
    "MICHD": Question(("_MICHD",)),
    "INCOME": Question(("INCOME2", "INCOME3"), (77, 99)),
    "MARITAL": Question(("MARITAL",), (9,)),
    "EDUCA": Question(("EDUCA",), (9,)),
    "HEALTH_COV": Question(("_HCVU651", "_HCVU652")),
}
BLOOD_PRESSURE_QUESTIONS = _SHARED | {
    "AGEG5YR": Question(("_AGEG5YR",), (14,), is_number=True),
    "CHCSCNCR": Question(("CHCSCNCR",), (7, 9)),
    "CHCOCNCR": Question(("CHCOCNCR",), (7, 9)),
    "EMPLOY1": Question(("EMPLOY1",), (9,)),
    # Its codes for no answer are kept here: they drop a row, whereas a blank does not.
    "INCOME": Question(("INCOME2", "INCOME3")),
}


def diabetes() -> pd.DataFrame:
    people = _respondents(DIABETES_QUESTIONS)
    checked = people["CHOL_CHK_PAST_5_YEARS"]
    recoded = {
        "PHYSHLTH": people["PHYSHLTH"].replace(88, 0),
        "MENTHLTH": people["MENTHLTH"].replace(88, 0),
        # TableShift aligns the codes of 2015 with later ones by the interview's year, not the file's.
        "CHOL_CHK_PAST_5_YEARS": checked + ((people["IYEAR"] == 2015) & checked.between(1, 4)),
        "DIABETES": (people["DIABETES"] == 1).astype(int),
    }
    return _with_categories(people.assign(**recoded), DIABETES_QUESTIONS, ("SEX",))


def blood_pressure() -> pd.DataFrame:
    people = _respondents(BLOOD_PRESSURE_QUESTIONS)
    people = people[
        people["HIGH_BLOOD_PRESS"].isin([1, 2])
        & people["AGEG5YR"].between(7, 13)
        & ~people["INCOME"].isin([77, 99])
    ]
    recoded = {
        "HIGH_BLOOD_PRESS": (people["HIGH_BLOOD_PRESS"] == 2).astype(int),
        "PRACE1": (people["PRACE1"] == 1).astype(int),
        "POVERTY": (people["INCOME"] <= 4).astype(int),
    }
    plain = ("SEX", "HIGH_BLOOD_PRESS", "BMI5CAT")
    return _with_categories(people.assign(**recoded), BLOOD_PRESSURE_QUESTIONS, plain).drop(columns="INCOME")


def _respondents(questions: dict[str, Question]) -> pd.DataFrame:
    """All four surveys, without the rows that lack a number."""
    for survey in SURVEYS:
        survey.find()
    with progress("Reading the BRFSS surveys (rows)") as advance:
        people = pd.concat(
            [_read_survey(survey, questions, advance) for survey in SURVEYS], ignore_index=True
        )
    people = people.dropna(subset=[name for name, question in questions.items() if question.is_number])
    people = people[people["DIABETES"].between(1, 4)]
    return people.assign(SEX=(people["SEX"] == 2).astype(int))


def _with_categories(
    people: pd.DataFrame, questions: dict[str, Question], plain: tuple[str, ...]
) -> pd.DataFrame:
    coded = [name for name, question in questions.items() if not question.is_number and name not in plain]
    return people.astype(dict.fromkeys(coded, "category"))


def _read_survey(
    survey: RawFile, questions: dict[str, Question], advance: Callable[[int], None]
) -> pd.DataFrame:
    parts = []
    with survey.open() as stream, warnings.catch_warnings():
        warnings.simplefilter("ignore", pd.errors.PerformanceWarning)
        # pandas only warns of a file that ends in the middle of a record.
        warnings.filterwarnings("error", "xport file may be corrupted")
        try:
            for chunk in pd.read_sas(stream, format="xport", encoding=None, chunksize=_ROWS_A_CHUNK):
                parts.append(
                    pd.DataFrame({name: _answers(chunk, question) for name, question in questions.items()})
                )
                advance(len(chunk))
            return pd.concat(parts)
        except (KeyError, TypeError, UserWarning, ValueError, struct.error) as error:
            raise InputError(
                f"{survey.find()} is cut off, damaged or not this survey ({error}). Delete it and run again."
            ) from None


def _answers(chunk: pd.DataFrame, question: Question) -> pd.Series:
    raw_name = next((name for name in question.raw_names if name in chunk), None)
    if raw_name is None:
        raise ValueError(f"it has no column {' or '.join(question.raw_names)}")
    values = chunk[raw_name]
    if values.dtype.kind == "O":
        values = values.map(str).str.extract(r"(\d+)", expand=False).astype(float)
    # pandas reads a stored zero as 5e-79.
    values = values.round(6)
    return values.mask(values.isin(question.no_answer))
