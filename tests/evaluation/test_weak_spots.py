import numpy as np
import pandas as pd
import pytest

import shiftprune as sp
from shiftprune.evaluation import find_weak_spots
from shiftprune.finishing.building import build_model

LABELS = {
    "binary": lambda x: x > 0,
    "multiclass": lambda x: np.array(list("abc"))[np.digitize(x, [-0.5, 0.5])],
    "regression": lambda x: x,
}


@pytest.mark.parametrize("kind", LABELS)
def test_the_group_whose_labels_are_noise_is_found(kind):
    random, n_rows = np.random.default_rng(0), 5000
    rows = pd.DataFrame({"dose": random.normal(size=n_rows), "ward": random.choice(list("wxyz"), n_rows)})
    rows["site"] = random.choice(["old", "new", "newer"], n_rows)
    rows["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 300, n_rows), "D")
    broken = (rows["site"] != "old") & (rows["ward"] == "y")
    rows["y"] = LABELS[kind](
        np.where(broken, random.normal(size=n_rows), rows["dose"] + 0.1 * random.normal(size=n_rows))
    )
    task = sp.Task.from_frame(rows, target="y", domain="site", ood="!=old")
    model = build_model(sp.grow_pool(task, n_trees=10, max_feature_share=1.0), task, np.arange(10))
    spots = find_weak_spots(model, task.splits["ood_test"], "site")
    assert (spots[0].column, spots[0].group) == ("ward", "y")
    assert spots[0].share == pytest.approx(0.25, abs=0.03)
    assert spots[0].metrics[task.outcome.headline] < 0.6
    assert len({spot.column for spot in spots}) == 3
    assert find_weak_spots(model, task.splits["id_test"]) == []
