"""What the files of statistics programs and data lakes hold beyond their cells."""

import errno
import pickle
import sqlite3
import zlib
from contextlib import closing

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.orc
import pyreadstat
import pytest
import rdata
import scipy.io

import shiftprune as sp
from shiftprune.encoding import Encoder
from shiftprune.encoding.conforming import read_batches
from shiftprune.tables.table import Table
from tests.tables.forms import FORMS, OPTIONS, read_table, visits

ANSWERS = pd.DataFrame({"ward": [1.0, 2, 2, 1], "pain": [1.0, 3, 5, 99]})
LABELS = {"ward": {1: "Renal", 2: "Cardiac"}, "pain": {1: "Mild", 5: "Worst"}}


def write_spss(rows, path):
    pyreadstat.write_sav(rows, path, variable_value_labels=LABELS, missing_ranges={"pain": [99]})


def write_stata(rows, path):
    rows = rows.astype(int).assign(pain=[cell if cell < 99 else "a" for cell in rows["pain"]])
    pyreadstat.write_dta(rows, path, variable_value_labels=LABELS, missing_user_values={"pain": ["a"]})


@pytest.mark.parametrize("write", [write_spss, write_stata])
def test_value_labels_and_missing_codes(write, tmp_path):
    write(ANSWERS, path := tmp_path / "answers")
    table = read_table(path)
    assert table["ward"].tolist() == ["Renal", "Cardiac", "Cardiac", "Renal"]
    np.testing.assert_array_equal(table["pain"], [1, 3, 5, np.nan])
    assert Table.of_file(path, categorical=["pain"]).columns["pain"].tolist()[:3] == ["Mild", "3", "Worst"]
    # Here every pain has a label, yet the model knows the column as numbers.
    write(ANSWERS[:1], path)
    (batch,) = read_batches(path, Encoder.fit(table))
    assert batch.to_dict("records") == [{"ward": "Renal", "pain": 1}]


def test_statas_months_are_dates(tmp_path):
    months = pd.DataFrame({"month": pd.to_datetime(["2018-03-01", "2019-11-01"])})
    months.to_stata(tmp_path / "months.dta", convert_dates={"month": "tm"}, write_index=False)
    assert read_table(tmp_path / "months.dta")["month"].tolist() == months["month"].tolist()


def texts(*words):
    return f"16 {len(words)} " + " ".join(f"262153 {len(word)} {word}" for word in words)


def attributes(kind=None, **values):
    values |= {"class": kind} if kind else {}
    return " ".join(f"1026 1 262153 {len(name)} {name} {value}" for name, value in values.items()) + " 254"


def read_r_columns(folder, **columns):
    """Two rows in R's text serialisation, since the library writes no attributes."""
    about = attributes(texts("tbl_df", "data.frame"), names=texts(*columns), **{"row.names": "13 2 NA -2"})
    content = f"A 2 262658 131840 787 {len(columns)} {' '.join(columns.values())} {about} "
    (folder / "visits.rds").write_bytes(content.replace(" ", "\n").encode())
    return read_table(folder / "visits.rds")


def test_rs_dates_and_factors(tmp_path):
    table = read_r_columns(
        tmp_path,
        day=f"782 2 19753 NA {attributes(texts('Date'))}",
        time=f"782 2 1706711400 0 {attributes(texts('POSIXct', 'POSIXt'))}",
        ward=f"781 2 2 1 {attributes(texts('factor'), levels=texts('1', '2'))}",
    )
    assert table.to_dict("list") == {
        "day": [pd.Timestamp("2024-01-31"), pd.NaT],
        "time": [pd.Timestamp("2024-01-31 14:30"), pd.Timestamp(0)],
        "ward": ["2", "1"],
    }


def test_rs_labels_missing_codes_and_durations(tmp_path):
    haven = texts("haven_labelled_spss", "haven_labelled", "vctrs_vctr", "double")
    labels = f"526 2 1 2 {attributes(names=texts('Renal', 'Cardiac'))}"
    table = read_r_columns(
        tmp_path,
        ward=f"782 2 2 1 {attributes(haven, labels=labels)}",
        unit=f"526 2 1 2 {attributes(labels=labels)}",
        pain=f"782 2 3 99 {attributes(haven, na_values='14 1 99')}",
        age=f"781 2 -8 40 {attributes(haven, na_range='14 2 -9 -1')}",
        stay=f"782 2 1.5 NA {attributes(texts('difftime'), units=texts('hours'))}",
    )
    assert table["ward"].tolist() == table["unit"].tolist()[::-1] == ["Cardiac", "Renal"]
    np.testing.assert_array_equal(table[["pain", "age", "stay"]], [[3, np.nan, 5400], [np.nan, 40, np.nan]])


@pytest.mark.parametrize(
    ("write", "form"), [(pyreadstat.write_sav, "TIME8"), (pyreadstat.write_xport, "TIME8.")]
)
@pytest.mark.filterwarnings("ignore:Column .stay. holds")
def test_durations_keep_their_whole_days(write, form, tmp_path):
    stays = pd.DataFrame({"stay": [90_000.0, 3600, np.nan], "age": [1.0, 2, 3]})
    write(stays, path := tmp_path / "stays", variable_format={"stay": form})
    np.testing.assert_array_equal(read_table(path), stays)
    (batch,) = read_batches(path, Encoder.fit(stays))
    np.testing.assert_array_equal(batch, stays)
    # Release 0.2 read them as times of day, and its models know them so.
    (batch,) = read_batches(path, Encoder.fit(pd.DataFrame({"stay": ["01:00:00", "02:00:00", None]})))
    assert batch["stay"][1] == "01:00:00"


def test_sparks_timestamps_reach_the_year_9999(tmp_path):
    ends = pd.DataFrame({"end": np.array(["2024-01-31T14:30", "9999-12-31"], "datetime64[us]")})
    ends.to_parquet(tmp_path / "part.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    for path in (tmp_path / "part.parquet", tmp_path):
        assert read_table(path)["end"].tolist() == ends["end"].tolist()


@pytest.mark.parametrize("separator", ["\t", ";", ",", " "])
@pytest.mark.parametrize("row_names", [[1, 2, 3, 4], ["w", "x", "y", "z"]])
def test_rs_header_may_lack_a_name_above_the_row_names(separator, row_names, tmp_path, recwarn):
    ANSWERS.set_axis(row_names).to_csv(tmp_path / "r.txt", sep=separator, index_label=False)
    np.testing.assert_array_equal(read_table(tmp_path / "r.txt"), ANSWERS)
    assert any("one name short" in str(each.message) for each in recwarn) == (separator == ",")


def test_arff_declarations_as_weka_takes_them(tmp_path):
    (tmp_path / "r.arff").write_text(
        "@RELATION\tmy table\n@attribute\tshare\treal [0,1]\n@ATTRIBUTE dose integer [0, 9]\n"
        "@attribute 'seen at' date \"dd/MM/yyyy'T'HH:mm\"\n@attribute grade{a, b}\n@data\n"
        "0.5,0.9,01/02/2024T14:30,a\n1,2,03/04/2024T00:00,b\n"
    )
    assert read_table(tmp_path / "r.arff").to_dict("list") == {
        "share": [0.5, 1],
        "dose": [0.9, 2],
        "seen at": [pd.Timestamp("2024-02-01 14:30"), pd.Timestamp("2024-04-03")],
        "grade": ["a", "b"],
    }
    (tmp_path / "r.arff").write_text("@relation r\n@attribute bag relational\n@end bag\n@data\n")
    with pytest.raises(sp.InputError, match="bag is of the type 'relational'"):
        read_table(tmp_path / "r.arff")


def test_arff_nominals_gaps_and_sparse_rows(tmp_path):
    header = "@relation r\n@attribute 'due date' numeric\n@attribute grade {1,2}\n@data\n"
    (tmp_path / "r.arff").write_text(header + "?,1\n{1 2}\n")
    table = read_table(tmp_path / "r.arff")
    np.testing.assert_array_equal(table["due date"], [np.nan, 0])
    assert table["grade"].tolist() == ["1", "2"]


def test_partitions_become_columns(tmp_path):
    rows = visits().assign(year=lambda rows: rows["admitted"].dt.year)
    rows = rows.sort_values(["year", "clinic"], kind="stable", ignore_index=True)
    rows.to_parquet(tmp_path / "lake", partition_cols=["year", "clinic"])
    expected = rows[[*rows.columns.drop(["year", "clinic"]), "year", "clinic"]]
    task = sp.load_task(tmp_path / "lake", **OPTIONS)
    assert task.digest == sp.Task.from_frame(expected, **OPTIONS).digest
    streamed = [task.encoder.transform(batch) for batch in read_batches(tmp_path / "lake", task.encoder)]
    np.testing.assert_array_equal(np.vstack(streamed), task.encoder.transform(rows))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda folder: (folder / "_delta_log").mkdir(), "Delta Lake"),
        (lambda folder: ANSWERS.to_parquet(folder / "other.parquet"), "different columns"),
        (lambda folder: (folder / "part.3.parquet").write_bytes(b""), "cut off"),
    ],
)
def test_a_folder_that_is_not_one_table_is_refused(spoil, message, tmp_path):
    spoil(folder := FORMS["parquet_parts"](visits(24), tmp_path))
    with pytest.raises(sp.InputError, match=message):
        read_table(folder)


def write_sqlite(path):
    with closing(sqlite3.connect(path)) as database:
        ANSWERS.to_sql("answers", database)


@pytest.mark.parametrize(
    ("name", "write", "message"),
    [
        ("a.db", write_sqlite, "SQLite"),
        ("a.mat", lambda path: scipy.io.savemat(path, {"x": np.eye(2)}), "MATLAB"),
        ("a.npz", lambda path: np.savez(path, np.eye(2)), "NumPy"),
        ("a.pkl", lambda path: path.write_bytes(pickle.dumps(ANSWERS)), "pickle"),
        ("a.orc", lambda path: pa.orc.write_table(pa.table(ANSWERS), path), "ORC"),
        ("a.svm", lambda path: path.write_text("+1 1:0.5 3:2\n-1 2:1 3:1\n"), "LIBSVM"),
        ("a.jmp", lambda path: path.write_bytes(bytes(64)), "JMP"),
        ("a.rda", lambda path: rdata.write_rda(path, {"a": ANSWERS, "b": ANSWERS}), "data frames 'a', 'b'"),
        ("a.sas7bdat", lambda path: path.write_bytes(bytes(12) + b"\xc2\xea\x81\x60"), "kind of SAS file"),
    ],
)
def test_what_is_not_read_is_refused_by_its_name(name, write, message, tmp_path):
    write(tmp_path / name)
    with pytest.raises(sp.InputError, match=message):
        read_table(tmp_path / name)


@pytest.mark.parametrize(
    "error",
    [
        MemoryError(),
        pa.ArrowMemoryError("malloc of size 8388608 failed"),
        pa.ArrowException("Unknown error: Failed to launch worker thread: Resource temporarily unavailable"),
        OSError(errno.ENOMEM, "Cannot allocate memory"),
        zlib.error("Error -4 while decompressing data"),
    ],
    ids=repr,
)
def test_a_lack_of_memory_is_not_called_damage(error, tmp_path, monkeypatch):
    def fail(*arguments, **keywords):
        raise error

    paths = [FORMS[form](visits(9), tmp_path) for form in ("clean", "stata")]
    monkeypatch.setattr(pa.csv, "read_csv", fail)
    monkeypatch.setattr(pd, "read_stata", fail)
    for path in paths:
        with pytest.raises(sp.InputError, match="not enough memory to read"):
            read_table(path)
