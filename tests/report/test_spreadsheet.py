import csv

import numpy as np
import pandas as pd
import pytest

from shiftprune.report import write_csv


def read(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_formulas_become_text_and_all_else_is_left_alone(dtype, tmp_path):
    formulas = ["=1+1", "+1+1", "-1+1", "@SUM(A1)", " =1", "\t=1", "\r=1", "-1\n=2"]
    others = ["-1", "+1", "-0.5", "-1e-3", "+", "-", "<=50K", "a=b", "007", "<script>", "a\r=1", 'é,"']
    table = pd.DataFrame({"=name": pd.Series([*formulas, *others, None], dtype=dtype), "number": -2.5})
    before = table.copy()
    write_csv(table, tmp_path / "table.csv")
    cells = [*(f"'{formula}" for formula in formulas), *others, ""]
    assert read(tmp_path / "table.csv") == [["'=name", "number"], *([cell, "-2.5"] for cell in cells)]
    pd.testing.assert_frame_equal(table, before)


def test_batches_stream_under_one_header(tmp_path):
    labels = ([], np.array([-1, 1], dtype=object), [True])
    batches = (pd.DataFrame({"prediction": batch}) for batch in labels)
    assert write_csv(batches, tmp_path / "out.csv") == 3
    assert read(tmp_path / "out.csv") == [["prediction"], ["-1"], ["1"], ["True"]]


def test_a_failing_stream_leaves_the_old_file(tmp_path):
    def batches():
        yield pd.DataFrame({"a": [1]})
        raise ValueError("bad row")

    (tmp_path / "out.csv").write_text("old")
    with pytest.raises(ValueError, match="bad row"):
        write_csv(batches(), tmp_path / "out.csv")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
