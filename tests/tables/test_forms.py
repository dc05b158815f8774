import numpy as np
import pandas as pd
import pytest

import shiftprune as sp
from shiftprune.encoding.conforming import read_batches
from shiftprune.tables.files import parquet, text
from tests.tables.forms import FORMS, OPTIONS, visits


@pytest.fixture(scope="module")
def clean():
    return sp.Task.from_frame(visits(), **OPTIONS)


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(text, "CHARACTERS_A_BLOCK", 400)
    monkeypatch.setattr(parquet, "VALUES_A_BATCH", 80)


def streamed(path, encoder):
    return np.concatenate([encoder.transform(batch) for batch in read_batches(path, encoder)])


def test_the_sample_has_every_kind_of_column(clean):
    columns = {column.name: column for column in clean.encoder.columns}
    assert columns["admitted"].kind == "date"
    assert columns["cost"].kind == "number"
    assert columns["clinic"].levels == ("007", "012", "120")
    assert columns["allergy"].levels == ("café", "none", "nuts, raw")


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_task(form, clean, tmp_path):
    task = sp.load_task(FORMS[form](visits(), tmp_path), **OPTIONS)
    assert (task.name, task.digest) == ("visits", clean.digest)


@pytest.mark.parametrize("form", ["clean", "german", "all_quoted", "day_first", "title"])
def test_the_task_does_not_depend_on_block_size(form, clean, tmp_path, monkeypatch):
    monkeypatch.setattr(text, "CHARACTERS_A_BLOCK", 4000)
    assert sp.load_task(FORMS[form](visits(), tmp_path), **OPTIONS).digest == clean.digest


@pytest.mark.parametrize("form", FORMS)
def test_every_form_streams_to_the_same_features(form, clean, tmp_path, small_batches):
    rows = visits(30, seed=1)
    # The first batches cannot tell the day from the month.
    rows.loc[:20, "admitted"] = pd.Timestamp("2022-03-04")
    path = FORMS[form](rows, tmp_path)
    np.testing.assert_array_equal(streamed(path, clean.encoder), clean.encoder.transform(rows))


@pytest.mark.parametrize("trained_on", ["german", "month_first", "spaces_and_case", "excel"])
@pytest.mark.parametrize("form", ["clean", "thousands", "day_first", "parquet"])
def test_a_file_may_differ_in_form_from_the_training_file(trained_on, form, clean, tmp_path):
    encoder = sp.load_task(FORMS[trained_on](visits(), tmp_path), **OPTIONS).encoder
    rows = visits(30, seed=1)
    np.testing.assert_array_equal(
        streamed(FORMS[form](rows, tmp_path), encoder), clean.encoder.transform(rows)
    )


@pytest.mark.parametrize("form", ["day_first", "month_first", "german", "title"])
def test_one_row_is_read_as_the_training_file_was(form, clean, tmp_path):
    encoder = sp.load_task(FORMS[form](visits(), tmp_path), **OPTIONS).encoder
    row = visits(1).assign(admitted=pd.Timestamp("2022-03-04"))
    np.testing.assert_array_equal(streamed(FORMS[form](row, tmp_path), encoder), clean.encoder.transform(row))
