import logging
from dataclasses import replace

import numpy as np

import shiftprune as sp
from shiftprune.finishing import row_caps
from shiftprune.finishing.building import fit_linear_model
from shiftprune.pool.trees.bins import BinnedRows
from tests.exporting.models import grown


def test_bags_stay_within_the_cap_and_the_log_says_so(task, caplog):
    with caplog.at_level(logging.INFO, "shiftprune"):
        capped = sp.grow_pool(task, 30, max_rows=200, cache=False)
    sizes = [len(capped.in_bag(member)) for member in range(30)]
    assert 100 < min(sizes) < max(sizes) <= 200
    assert "at most 200 of the" in caplog.text
    assert capped.digest != sp.grow_pool(task, 30, cache=False).digest


def test_a_cap_that_no_bag_reaches_changes_nothing(task, caplog):
    with caplog.at_level(logging.INFO, "shiftprune"):
        pools = [sp.grow_pool(task, 3, max_rows=most, cache=False) for most in (0, 5000)]
    assert pools[0].digest == pools[1].digest
    assert pools[0]._members.trees.nodes.tobytes() == pools[1]._members.trees.nodes.tobytes()
    assert "at most" not in caplog.text


def test_a_sample_keeps_each_row_with_its_label_and_fits_nearly_as_well(task, monkeypatch):
    assert row_caps.with_capped_rows(task, "a model") is task
    whole, rows = fit_linear_model(task), task.splits["validation"].frame
    monkeypatch.setattr(row_caps, "_MOST_ROWS", {"train": 900, "validation": 100})
    sampled = row_caps.with_capped_rows(task, "a model").splits
    assert 900 <= len(sampled["train"]) <= 902 and 100 <= len(sampled["validation"]) <= 102
    assert (
        0.98 < np.corrcoef(fit_linear_model(replace(task)).scores(rows), whole.scores(rows))[0, 1] < 1 - 1e-6
    )


def test_binning_column_by_column_equals_binning_the_matrix():
    pool, task = grown("binary")
    encoder, train = pool._members.encoder, task.splits["train"].frame
    widths = [column.width for column in encoder.columns]
    by_column = BinnedRows.of_groups(encoder.training_features(train), widths, len(train), 64, tails=True)
    whole = BinnedRows.of(encoder.transform(train, np.arange(len(train))), 64, tails=True)
    for name, array in vars(whole).items():
        np.testing.assert_array_equal(getattr(by_column, name), array)
