import gzip
import zipfile

import numpy as np
import pandas as pd
import pytest

import shiftprune as sp
from shiftprune.encoding import Encoder
from shiftprune.encoding.conforming import read_batches
from shiftprune.tables import limits
from shiftprune.tables.files import text
from tests.tables.forms import FORMS, OPTIONS, read_table, visits


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,5", "2", "1,234"], [1.5, 2, 1.234]),
        (["1.234,5", "2.000"], [1234.5, 2000]),
        (["1,234.5", "2,000", "12,34,567"], [1234.5, 2000, 1234567]),
        (["1 234,5", "1\N{NO-BREAK SPACE}234 567"], [1234.5, 1234567]),
        (["$1,200.50", "($3.00)", "-$4", "5-"], [1200.5, -3, -4, -5]),
        (["\uff16\uff10", "\N{ZERO WIDTH SPACE}7"], [60, 7]),
        (["12%", "7.5 %"], [0.12, 0.075]),
        (["\N{MINUS SIGN}3", "+4", "1E+3", ".5"], [-3, 4, 1000, 0.5]),
        (["1", "?", "NA", "None", "-", "#DIV/0!"], [1] + [np.nan] * 5),
        (["007", "7", "12"], ["007", "7", "12"]),
        (["12345678901234567890", "12345678901234567891"], ["12345678901234567890", "12345678901234567891"]),
        (["None", "mild", "Na"], ["None", "mild", "Na"]),
        (["5'10\"", "6'1\""], ["5'10\"", "6'1\""]),
        (['"two\nlines"', '"a ""quote"""'], ["two lines", 'a "quote"']),
    ],
)
def test_cells_are_read_as_they_were_meant(cells, expected, saved):
    table = read_table(saved("k\tx\n" + "".join(f"a\t{cell}\n" for cell in cells)))
    np.testing.assert_array_equal(table["x"].tolist(), expected)


@pytest.mark.parametrize(
    "cell",
    ["2024-01-31", "2024/1/31", "31.01.2024", "1/31/24", "31-Jan-24", "Wednesday, January 31st, 2024",
     "2024-01-31T01:00:00+01:00", "31/01/2024 12:00 AM", "20240131"],
)  # fmt: skip
def test_date_spellings(cell, saved):
    assert read_table(saved(f"k\tx\na\t{cell}\n"))["x"].tolist() == [pd.Timestamp("2024-01-31")]


def test_commas_in_titles_and_numbers_do_not_hide_the_separator(saved):
    table = read_table(saved("Visits, all\nBerlin, 2024\na;b\n1,5;x\n2,5;y\n"))
    assert table.to_dict("list") == {"a": [1.5, 2.5], "b": ["x", "y"]}


def test_total_can_be_a_real_level(saved):
    assert len(read_table(saved("graft,age,cost\nPartial,1,2\nTotal,3,4\nPartial,5,6\nTotal,7,\n"))) == 4


def test_other_columns_settle_the_decimal_mark(saved):
    assert read_table(saved("a;b\n1.234;0,5\n2.000;1\n"))["a"].tolist() == [1234, 2000]
    assert read_table(saved("a;b\n1.234;0.5\n2.000;1\n"))["a"].tolist() == [1.234, 2]


@pytest.mark.parametrize("content", ['a,b\n"1,234",x\n', "a;b\n1.234;x\n"])
def test_a_guess_at_the_decimal_mark_is_announced(content, saved):
    with pytest.warns(sp.ShiftPruneWarning, match="read with a decimal point"):
        read_table(saved(content))


def test_a_code_late_in_the_file_keeps_the_earlier_cells_as_written(saved, monkeypatch):
    monkeypatch.setattr(text, "CHARACTERS_A_BLOCK", 20)
    codes = ["1.10", "1.1"] * 20 + ["007"]
    assert read_table(saved("k,x\n" + "".join(f"a,{code}\n" for code in codes)))["x"].tolist() == codes


def test_a_word_among_numbers_is_pointed_out(saved):
    with pytest.warns(sp.ShiftPruneWarning, match="'x' holds numbers but also '12 kg'"):
        read_table(saved("k,x\n" + "".join(f"a,{number}\n" for number in [*range(40), "12 kg"])))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("k,x\na,01/02/2024\nb,03/04/2024\n", "'01/02/2024', which is ambiguous: day first or month first"),
        ("k\tx\na\t1,234\n", "'1,234', which is ambiguous"),
        ("a,b,c\n1,2,3\n4,5,6\n7,8", "Line 4 .* 2 cells where the header has 3.*cut off"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "Line 3 .* 3 cells where the header has 2"),
        ('a,b\n1,2\n3,"fou', "Line 3 .* never closed"),
        ("a,a\n1,2\n", "two columns named 'a'"),
        ("<!DOCTYPE html><html>Sign in</html>", "HTML"),
        (bytes(range(256)), "binary data"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(content, message, saved):
    with pytest.raises(sp.InputError, match=message):
        read_table(saved(content))


@pytest.mark.parametrize(
    "form",
    [
        "gzip",
        "bzip2",
        "xz",
        "zstd",
        "zip",
        "tar",
        "parquet",
        "excel",
        "utf16",
        "stata",
        "spss",
        "sas_transport",
        "feather",
        "json_lines",
        "r_data",
    ],
)
def test_a_cut_off_file_is_refused(form, tmp_path):
    path = FORMS[form](visits(), tmp_path)
    encoder = sp.load_task(path, **OPTIONS).encoder
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2 | 1])
    with pytest.raises(sp.InputError, match="cut off"):
        sp.load_task(path, **OPTIONS)
    with pytest.raises(sp.InputError, match="cut off"):
        list(read_batches(path, encoder))


def test_a_flipped_byte_in_an_archive_is_noticed(saved):
    packed = bytearray(gzip.compress(visits().to_csv().encode(), compresslevel=0))
    packed[len(packed) // 2] ^= 1
    with pytest.raises(sp.InputError, match="damaged"):
        read_table(saved(bytes(packed)))


def test_an_archive_of_two_tables_names_them(tmp_path):
    with zipfile.ZipFile(tmp_path / "both.zip", "w") as archive:
        archive.writestr("train.csv", "a\n1\n")
        archive.writestr("test.csv", "a\n1\n")
    with pytest.raises(sp.InputError, match=r"'train\.csv', 'test\.csv'"):
        read_table(tmp_path / "both.zip")


def test_the_largest_sheet_is_read_and_named(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"About": ["Visits"]}).to_excel(book, sheet_name="Cover", index=False)
        visits(9).to_excel(book, sheet_name="Data", index=False)
    with pytest.warns(sp.ShiftPruneWarning, match="'Data'"):
        assert read_table(tmp_path / "book.xlsx").shape == visits(9).shape


def test_batches_may_not_disagree_on_a_spelling(saved, monkeypatch):
    monkeypatch.setattr(text, "CHARACTERS_A_BLOCK", 11)
    encoder = Encoder.fit(pd.DataFrame({"day": pd.to_datetime(["2024-01-01"])}))
    with pytest.raises(sp.InputError, match="'01/14/2024', which is spelt unlike"):
        list(read_batches(saved("day\n" + "13/01/2024\n" * 3 + "01/14/2024\n" * 3), encoder))


def test_streaming_names_a_missing_column(saved):
    with pytest.raises(sp.InputError, match=r"table\.csv lacks the column 'cost'"):
        list(read_batches(saved("age,price\n1,2\n"), Encoder.fit(visits(9)[["age", "cost"]])))


@pytest.mark.parametrize(
    ("limit", "value", "form"),
    [
        *(
            (limit, 5, form)
            for limit in ("MOST_ROWS", "MOST_COLUMNS")
            for form in ("clean", "parquet", "excel")
        ),
        *(("MOST_UNPACKED_BYTES", 20_000, form) for form in ("clean", "gzip", "zip")),
        ("MOST_WORKBOOK_BYTES", 100_000, "excel"),
        ("MOST_LEVELS", 2, "clean"),
        ("MOST_FEATURES", 5, "clean"),
    ],
)
def test_limits_are_enforced(limit, value, form, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(sp.InputError, match="the limit of"):
        sp.load_task(FORMS[form](visits(), tmp_path), **OPTIONS)


def test_a_row_without_end_is_refused_before_the_file_is_read(saved, monkeypatch):
    monkeypatch.setattr(text, "CHARACTERS_A_BLOCK", 100)
    monkeypatch.setattr(limits, "MOST_ROW_CHARACTERS", 500)
    with pytest.raises(sp.InputError, match=r"Line 3 .* above the limit"):
        read_table(saved('a,b\n1,2\n3,"' + "4,5\n" * 1000))


@pytest.mark.parametrize(
    ("trained", "given", "named"),
    [
        (["up", "down"] * 100, ["Up", "Down.", "?"], "'Down.'"),
        (["up", "down"] * 100, ["UP", "down", "?"], None),
        (["up", "down"] * 100 + ["rare"], ["up", "rare"] * 100, None),
        (["up", "down"] * 100 + ["rare"], ["U", "D"] * 100, "'U', 'D'"),
    ],
)
def test_levels_that_are_surely_new_are_named_once(saved, recwarn, trained, given, named):
    encoder = Encoder.fit(pd.DataFrame({"dose": trained}))
    path = saved("dose,age\n" + "".join(f"{level},1\n" for level in given))
    assert sum(map(len, read_batches(path, encoder))) == len(given)
    starts = [
        str(each.message).split(", but")[0] for each in recwarn if each.category is sp.ShiftPruneWarning
    ]
    assert starts == ([f"Column 'dose' holds {named}"] if named else [])


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_a_first_accent_far_down_the_file_is_read(encoding, saved):
    text = "n,town\n" + "1,Paris\n" * 20_000 + "2,Orléans\n"
    assert read_table(saved(text.encode(encoding)))["town"].iloc[-1] == "Orléans"
