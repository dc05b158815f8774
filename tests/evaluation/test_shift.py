import json

import numpy as np
import pandas as pd
import pytest

import shiftprune as sp
from shiftprune.evaluation import Shift, measure_shift
from tests.made_up import patients


def features(n_rows, seed):
    days = pd.to_timedelta(np.random.default_rng(seed).integers(0, 300, n_rows), "D")
    table = patients(n_rows, seed).drop(columns=["hospital", "readmitted"])
    return table.assign(admitted=pd.Timestamp("2020-01-01") + days, empty=np.nan)


def shift_to(unlabelled):
    splits = {"train": (features(1500, 0), np.arange(1500) % 2)}
    return measure_shift(sp.Task.from_splits(splits, unlabelled=unlabelled))


def test_nothing_to_measure_without_unlabelled_rows(task):
    assert measure_shift(task) is None


def test_the_same_population_shows_no_shift():
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(900, 200))).add_prefix("x")
    task = sp.Task.from_splits({"train": (noise[:600], np.arange(600) % 2)}, unlabelled=noise[600:])
    shift = measure_shift(task)
    assert shift.domain_auc.low < 0.5 < shift.domain_auc.high
    assert 0.01 < np.mean([column.distance > column.chance for column in shift.columns]) < 0.1


@pytest.mark.parametrize(
    ("column", "value", "group"),
    [
        ("ward", "renal", "renal"),
        ("ward", "maternity", "(other levels)"),
        ("pulse", np.nan, "(missing)"),
        ("visits", -1, "under 0"),
        ("empty", 1.0, "(any value)"),
    ],
)
def test_a_planted_shift_is_found_and_described(column, value, group):
    shift = shift_to(features(300, 1).assign(**{column: value}))
    worst = shift.columns[0]
    assert (worst.column, worst.group, worst.unlabelled_share) == (column, group, 1)
    assert worst.distance == pytest.approx(1 - worst.source_share)
    assert shift.domain_auc.low > 0.9


@pytest.mark.parametrize("renal_share", [0, 1])
def test_a_later_file_is_not_shifted_by_its_dates_and_running_ids_alone(renal_share):
    earlier = features(1500, 0).assign(ticket=np.arange(1500))
    later = features(300, 1).assign(ticket=np.arange(1500, 1800), admitted=pd.Timestamp("2024-01-01"))
    later["ward"] = later["ward"].mask(np.arange(300) < 300 * renal_share, "renal")
    shift = measure_shift(sp.Task.from_splits({"train": (earlier, np.arange(1500) % 2)}, unlabelled=later))
    assert shift.clocks == ("admitted", "ticket")
    assert (shift.columns[0].column, shift.columns[0].group) == ("admitted", "over 2020-10-26")
    assert shift.domain_auc.low > 0.8 if renal_share else shift.domain_auc.low < 0.5


@pytest.mark.parametrize("n_rows", [3, 100])
def test_round_trip_through_strict_json(n_rows):
    shift = shift_to(features(n_rows, 1))
    assert (shift.domain_auc is None) == (n_rows == 3)
    assert Shift.from_dict(json.loads(json.dumps(shift.to_dict(), allow_nan=False))) == shift
