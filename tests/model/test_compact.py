"""The quick roads from raw rows to scores give exactly what encoded features give."""

import datetime
import pickle
import warnings
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import shiftprune as sp
from shiftprune.encoding import Column, Encoder, encoder
from shiftprune.encoding.broken_columns import warn_of_broken_columns
from shiftprune.tables.dates import DAY_FIRST, MONTH_FIRST
from shiftprune.tables.numerals import COMMA, POINT
from tests.exporting.engines import on_thresholds
from tests.exporting.models import KINDS, ROWS, finished, unusual_rows

pytestmark = pytest.mark.filterwarnings("ignore::shiftprune.ShiftPruneWarning")


def plain_scores(model, X):
    frame, trees = model.encoder.as_frame(X), model._parts.trees
    scores = trees.weighted_sum(model.encoder.transform(frame), model.weights)
    return model._calibration(scores + model._linear.scores(frame, model.encoder))


def outcome(function, *arguments):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = function(*arguments)
        except sp.InputError as error:
            result = str(error)
    return result, [str(each.message) for each in caught]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("n_rows", [0, 1, 300, 11_000])
def test_tables(kind, n_rows, monkeypatch):
    model = finished(kind, "distill")
    rows = pd.concat([ROWS, unusual_rows(), on_thresholds(model, ROWS)])
    rows = rows.sample(n_rows, replace=True, random_state=0)
    expected = plain_scores(model, rows)
    for given_rows in (rows, rows.astype({"ward": "category", "shop": "category", "code": object})):
        np.testing.assert_allclose(model.scores(given_rows), expected, rtol=0, atol=1e-13)
    monkeypatch.setattr(encoder, "_COMPACT_VALUES_AT_ONCE", 1000 + 5 * n_rows)
    np.testing.assert_allclose(model.scores(rows), expected, rtol=0, atol=1e-13)


@pytest.mark.parametrize("kind", KINDS)
def test_a_row_alone_gives_the_sum_of_its_features(kind):
    model = finished(kind, "distill")
    rows = pd.concat([unusual_rows(), on_thresholds(model, ROWS).sample(30, random_state=0)])
    trees, weights = model._parts.trees, model.weights
    alone = [next(model.encoder.compact(rows.iloc[[at]])) for at in range(len(rows))]
    np.testing.assert_array_equal(
        np.concatenate([trees.weighted_sum(row, weights) for row in alone]),
        trees.weighted_sum(model.encoder.transform(rows), weights),
    )


def test_plain_records_need_no_frame():
    model, rows = finished("multiclass", "distill"), ROWS.head(40)
    records = rows.astype(object).where(rows.notna(), None).to_dict("records")
    assert all(model.encoder.reader.of_record(record) is not None for record in records)
    one_by_one = np.concatenate([model.predict_proba(record) for record in records])
    np.testing.assert_array_equal(one_by_one, model.predict_proba(rows))


ODD_CELLS = [
    *(None, np.nan, pd.NA, pd.NaT, True, 0, 1, 1.0, 2**60 + 1, 10**40, 1e300, -np.inf, 1e12 + 7.5, [1, 2]),
    *(np.float32(0.1), np.float64(2), np.int64(2), np.bool_(True), Decimal("1.5"), b"renal"),
    *(
        "",
        "?",
        "1",
        "1.0",
        "1,5",
        "TRUE",
        " Renal ",
        "shop 2",
        "unseen",
        "2021-02-28",
        "2021-02-30",
        "01/02/21",
    ),
    *(datetime.date(2021, 3, 4), datetime.datetime(2021, 3, 4, 5, 6, 7, 8), datetime.date(1, 1, 1)),
    *(pd.Timestamp("2021-03-04 05:06:07.000000900"), pd.Timestamp("2021-03-04 05:00+02:00")),
]


@pytest.mark.parametrize("name", ["age", "serial", "seen", "ward", "shop", "code", "insured"])
def test_a_record_gives_the_features_or_the_refusal_of_its_frame(name):
    encoder, usual = finished("binary").encoder, ROWS.head(1).to_dict("records")[0]
    n_quick = 0
    for record in (usual | {name: cell} for cell in ODD_CELLS):
        if (rows := encoder.reader.of_record(record)) is not None:
            np.testing.assert_array_equal(rows.features(0, 1), encoder.transform(record), str(record[name]))
            n_quick += 1
    assert n_quick >= 5


@pytest.mark.parametrize("name", ["age", "serial", "seen", "ward", "code", "insured"])
def test_a_frame_of_one_row_gives_the_features_of_its_columns(name):
    encoder, n_quick = finished("binary").encoder, 0
    columns = [pd.Series([cell], dtype=dtype) for cell in ODD_CELLS for dtype in (None, object)]
    columns += [pd.Series([1], dtype=dtype) for dtype in ("Int64", "float32", "category", "m8[s]", "M8[s]")]
    for frame in (ROWS.head(1).reset_index(drop=True).assign(**{name: each}) for each in columns):
        if (rows := encoder.reader.of_one_row(frame)) is not None:
            np.testing.assert_array_equal(rows.features(0, 1), encoder.transform(frame), str(frame[name]))
            n_quick += 1
    assert n_quick >= 20
    with pytest.raises(sp.InputError, match="2 columns named"):
        finished("binary").predict(ROWS.head(1)[[*ROWS, name]])


NUMBER_PARTS = [
    *"017.,-+()%$ e'_\N{MINUS SIGN}\N{ARABIC-INDIC DIGIT ONE}",
    "234",
    "inf",
    " kg",
    "true",
    "n/a",
]
DATE_PARTS = [
    ["", "Mon, ", "01/02/", "13/02/", "2/13/", "30/2/", "1.2.", "Mar-", "3rd March ", "Q2 ", "00/"],
    ["2018", "18", "9999", "1899", "2018-03", "2020-02-29", "20180304", "?"],
    ["", " 5:06", "T24:00", " 11:59:60", " 1:02:03.25 pm", " 05:06+02:30", " 05:06-99", "t01:02:03.1234567z"],
]


def reads_alike(text, column):
    """Whether the text was read without a frame. If so, it must be to the same value, with no warning."""
    rows = Encoder((column,)).reader.of_record({"x": text})
    if rows is not None:
        np.testing.assert_equal(outcome(column.values, pd.Series([text])), (rows.numbers[0], []), text)
    return rows is not None


@given(st.lists(st.sampled_from(NUMBER_PARTS), max_size=5).map("".join), st.sampled_from(["", POINT, COMMA]))
def test_a_number_in_any_spelling_is_read_as_its_column_would_be(text, spelling):
    reads_alike(text, Column("x", "number", spelling=spelling, unit="kg", has_strays=True))


@given(
    st.tuples(*map(st.sampled_from, DATE_PARTS)).map("".join), st.sampled_from(["", DAY_FIRST, MONTH_FIRST])
)
def test_a_date_in_any_spelling_is_read_as_its_column_would_be(text, spelling):
    reads_alike(text, Column("x", "date", spelling=spelling))


def test_the_spellings_of_tables_need_no_frame():
    for spelling in (POINT, COMMA):
        column = Column("x", "number", spelling=spelling, unit="kg")
        assert all(
            reads_alike(text, column) for text in ("13.56%", "($1,234.50)", "1,234", "1 234,5 kg", "-")
        )
        assert reads_alike("1.234", column) == (spelling == POINT)
    for spelling in (DAY_FIRST, MONTH_FIRST, ""):
        column = Column("x", "date", spelling=spelling)
        assert all(
            reads_alike(text, column) for text in ("Mar-2018", "13/02/21", "2021-03-04T05:06:07+02:00")
        )
        assert reads_alike("01/02/21", column) == bool(spelling)


@given(
    st.lists(st.sampled_from(list(ROWS)), max_size=3), st.sampled_from([None, "unseen", 1e6]), st.floats(0, 1)
)
def test_warnings_are_those_of_the_plain_check(names, cell, share):
    model, rows = finished("binary"), ROWS.head(150).copy()
    for name in names:
        rows[name] = rows[name].astype(object).mask(np.arange(150) < 150 * share**0.1, cell)
    result, given_warnings = outcome(model.predict, rows)
    if isinstance(result, str):
        assert isinstance(outcome(model.encoder.transform, rows)[0], str)
    else:
        assert given_warnings == outcome(warn_of_broken_columns, model.encoder, rows)[1]


def test_a_pickle_holds_no_text_of_predicted_rows():
    model = finished("binary")
    model.predict(ROWS.head(1).assign(ward="a private text"))
    assert b"a private text" not in pickle.dumps(model)
