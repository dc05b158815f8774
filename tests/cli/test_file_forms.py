import pandas as pd
import pytest

from tests.blank_pictures import blank_pictures
from tests.cli.harness import SMALL, TABLE, exit_status, outcome, working_in
from tests.tables.forms import FORMS, visits

FLAGS = [*TABLE[2:], *SMALL, "--baselines", "none"]
pytestmark = pytest.mark.usefixtures("undrawn")


@pytest.fixture(scope="module")
def clean(tmp_path_factory, empty_store):
    with working_in(tmp_path_factory.mktemp("forms"), empty_store) as folder, blank_pictures():
        table = FORMS["clean"](visits(), folder)
        assert exit_status("run", "--data", table, *FLAGS, "--out", "clean") == 0
        assert exit_status("predict", "clean/model", table, "--out", "clean/predictions.csv") == 0
        yield folder / "clean"


@pytest.mark.parametrize("form", FORMS)
def test_run_and_predict_give_the_clean_files_result(clean, tmp_path, form):
    table = FORMS[form](visits(), tmp_path)
    # `run` takes seconds, and tests/tables shows that every form gives it the same task.
    if form in ("excel_with_title", "parquet_parts", "spss", "zip"):
        assert exit_status("run", "--data", table, *FLAGS, "--out", tmp_path) == 0
        pd.testing.assert_frame_equal(outcome(tmp_path), outcome(clean))
    assert exit_status("predict", clean / "model", table, "--out", tmp_path / "predictions.csv") == 0
    assert (tmp_path / "predictions.csv").read_bytes() == (clean / "predictions.csv").read_bytes()
