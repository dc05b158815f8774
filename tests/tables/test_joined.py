"""A pattern reads several files as one table."""

import numpy as np
import pandas as pd
import pytest

import shiftprune as sp
from shiftprune.encoding.conforming import read_batches
from shiftprune.experiment.study_reader import read_study
from shiftprune.operations.command import file_digest
from shiftprune.operations.destinations import check_predictions_file
from tests.tables.forms import OPTIONS, read_table, visits


def write(folder, **contents):
    for name, content in contents.items():
        (folder / f"{name}.csv").write_text(content)
    return folder / "*.csv"


def test_files_in_any_form_and_column_order_give_the_whole_tables_task(tmp_path):
    rows, folder = visits(), tmp_path / "months"
    folder.mkdir()
    rows[:200].to_csv(folder / "2.csv", index=False)
    rows[:0].to_csv(folder / "3.csv", index=False)
    rows[200:400].iloc[:, ::-1].to_csv(folder / "9.csv", index=False, sep=";", decimal=",")
    rows[400:].to_parquet(folder / "10.parquet")
    (folder / ".DS_Store").write_bytes(b"\0")
    task = sp.load_task(folder / "*", **OPTIONS)
    assert (task.name, task.digest) == ("months", sp.Task.from_frame(rows, **OPTIONS).digest)
    streamed = pd.concat(read_batches(folder / "*", task.encoder))
    np.testing.assert_array_equal(task.encoder.transform(streamed), task.encoder.transform(rows))


def test_the_files_are_typed_as_one(tmp_path):
    pattern = write(tmp_path, a="code,day\n1.10,01/02/2024\n7,03/02/2024\n", b="code,day\n007,13/02/2024\n")
    table = read_table(pattern)
    assert table["code"].tolist() == ["1.10", "7", "007"]
    assert table["day"].dt.month.tolist() == [2, 2, 2]


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ({}, r"No file matches .*\*\.csv"),
        ({"a": "x,y\n1,2\n", "b": "x,z\n1,2\n"}, r"b\.csv has other columns .* lacks 'y' and also has 'z'"),
        ({"a": "x,y\n1,2\n", "b": ""}, r"b\.csv is empty"),
    ],
)
def test_a_file_that_does_not_fit_is_named(contents, message, tmp_path):
    with pytest.raises(sp.InputError, match=message):
        sp.load_task(write(tmp_path, **contents), target="y")


def test_studies_and_commands_know_the_files_behind_a_pattern(tmp_path):
    pattern = write(tmp_path, a="x,y\n1,2\n")
    (tmp_path / "study.yaml").write_text("datasets: [{data: '*.csv', target: y}]")
    assert read_study(str(tmp_path / "study.yaml")).datasets[0].data == str(pattern)
    assert file_digest(pattern) == file_digest(tmp_path / "a.csv")
    with pytest.raises(sp.InputError, match="the input itself"):
        check_predictions_file(tmp_path / "a.csv", pattern, tmp_path / "model")
