"""A later table's labels are read as the training table's were, and a new one is named."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import shiftprune as sp
from shiftprune.model.labelled import labelled_rows

ENDS = {1: "very poor", 5: "very good"}
RATINGS = pd.DataFrame({"x": np.random.default_rng(0).normal(size=300), "rating": [1.0, 2, 3, 4, 5] * 60})


def model_of(task):
    return sp.build_model(sp.grow_pool(task, n_trees=4, cache=False), task, range(4))


@pytest.mark.parametrize("write", [pyreadstat.write_sav, pyreadstat.write_dta])
@pytest.mark.parametrize(
    ("labels", "options"),
    [
        (ENDS, {"positive": [4, 5]}),
        (ENDS, {"positive": [4, "very good"], "categorical": "rating"}),
        (ENDS | {2: "poor", 3: "fair", 4: "good"}, {"positive": ["good", "very good"]}),
    ],
)
@pytest.mark.filterwarnings("error::shiftprune.ShiftPruneWarning")
def test_value_labels_are_read_one_way(write, labels, options, tmp_path):
    ends = RATINGS[RATINGS["rating"].isin(ENDS)]
    for name, rows in {"all": RATINGS, "ends": ends}.items():
        write(rows, tmp_path / name, variable_value_labels={"rating": labels})
    task = sp.load_task(tmp_path / "all", target="rating", ood_data=tmp_path / "ends", **options)
    shifted, model = task.splits["ood_test"], model_of(task)
    np.testing.assert_array_equal(shifted.labels, ends["rating"].iloc[shifted.positions] >= 4)
    for name, rows in {"all": RATINGS, "ends": ends}.items():
        np.testing.assert_array_equal(labelled_rows(model, tmp_path / name).labels, rows["rating"] >= 4)


def test_a_label_that_training_never_saw_is_named():
    rows = RATINGS.assign(rating=["Back", "Home", "Other"] * 100)
    later = rows.assign(rating=["Back", "Home", "Re-admitted"] * 100)
    options, message = {"target": "rating", "positive": "Back"}, "100 rows with a label .* saw: 'Re-admitted'"
    model = model_of(sp.Task.from_frame(rows, **options))
    with pytest.warns(sp.ShiftPruneWarning, match=message):
        assert labelled_rows(model, later).labels.sum() == 100
    for option in ("ood_data", "validation"):
        with pytest.warns(sp.ShiftPruneWarning, match=f"`{option}` table has {message}"):
            sp.Task.from_frame(rows, **options, **{option: later})
    with pytest.warns(sp.ShiftPruneWarning, match=message):
        sp.Task.from_frame(
            pd.concat([rows.assign(site=1), later.assign(site=2)]), **options, domain="site", ood=2
        )
