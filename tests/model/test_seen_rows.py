import io
import json
import pickle
import warnings

import numpy as np
import pandas as pd
import pytest

import shiftprune as sp
from shiftprune.encoding import Encoder
from shiftprune.model.history import shares_seen, with_rows_seen
from shiftprune.model.labelled import labelled_rows
from shiftprune.operations.seen_rows import find_seen
from shiftprune.task.splitting import Split
from tests.made_up import every_kind_of_column, stays
from tests.made_up_models import model_of, quick_model


def split_of(frame):
    return Split(frame, np.zeros(len(frame), np.uint8), None, np.arange(len(frame)))


def knowing(*frames):
    """The history of a model that saw each frame in turn, and a function to the share that it recognises."""
    encoder, history = Encoder.fit(frames[0]), []
    for frame in frames:
        history = with_rows_seen([*history, {"action": "adapt"}], encoder, [split_of(frame)])
    return history, lambda rows: sum(share for _, share in shares_seen(history, encoder, split_of(rows)))


def numbers(n_rows, seed, n_columns=4):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(n_rows, n_columns))).add_prefix("x")


def test_training_rows_are_known_in_any_order_and_file_form(tmp_path):
    rows, signal = every_kind_of_column(600)
    task = sp.Task.from_frame(rows.assign(y=signal), target="y")
    sp.build_model(sp.grow_pool(task, n_trees=3), task, range(3)).save(tmp_path / "model")
    model = pickle.loads(pickle.dumps(sp.load_model(tmp_path / "model")))

    def share(name, change):
        table = task.splits[name].frame.assign(y=task.splits[name].labels).sample(frac=1, random_state=0)
        return find_seen(model, labelled_rows(model, change(table[table.columns[::-1]])), "It").share

    def as_csv(table):
        table.round({"y": 4}).to_csv(tmp_path / "rows.csv", sep=";", decimal=",")
        return tmp_path / "rows.csv"

    def as_single(table):
        return table.astype(dict.fromkeys(table.select_dtypes("number"), "float32"))

    for change in (as_csv, as_single, lambda table: table.head(20), lambda table: pd.concat([table] * 2)):
        assert share("train", change) > 0.95 and share("validation", change) > 0.9
        assert share("id_test", change) == 0


@pytest.mark.parametrize("n_rows", [300, 20_000, 400_000])
def test_the_share_is_found_among_new_rows_within_the_size_limit(n_rows):
    seen, new = numbers(n_rows, 0), numbers(3000, 1)
    history, share = knowing(seen)
    assert len(json.dumps(history, indent=1)) < 50_000 and share(new) == 0
    mixed = pd.concat([seen.sample(min(n_rows, 2000), random_state=0), new])
    rounded = pd.read_csv(io.StringIO(mixed.to_csv(index=False, float_format="%.6g")))
    assert share(rounded) == pytest.approx(1 - len(new) / len(mixed), abs=0.1)


def test_many_steps_on_a_wide_table_share_the_limit():
    months = [numbers(1000, seed, 80) for seed in range(35)]
    history, share = knowing(numbers(20_000, 99, 80), *months)
    assert (
        len(json.dumps({"history": [each["seen"] for each in history if "seen" in each]}, indent=1)) < 50_000
    )
    assert share(months[-1]) > 0.9 and share(months[10]) > 0.9 and share(numbers(1000, 100, 80)) == 0


@pytest.mark.parametrize("n_columns", [2, 4, 6, 8, 12])
@pytest.mark.parametrize(("n_seen", "n_new"), [(50, 3000), (3000, 3000), (20_000, 200)])
def test_rows_that_repeat_by_nature_are_not_taken_for_seen(n_columns, n_seen, n_new):
    def survey(n_rows, seed, mean):
        return pd.DataFrame(np.random.default_rng(seed).poisson(mean, (n_rows, n_columns))).add_prefix("x")

    seen = survey(n_seen, 0, 0.8)
    _, share = knowing(seen)
    assert [share(survey(n_new, 1, mean)) for mean in (0.5, 0.8, 1.2)] == [0, 0, 0]
    if n_columns >= 6:
        assert share(seen) > 0.95


def test_a_common_row_may_become_commoner():
    seen, new = numbers(2000, 0), numbers(2000, 1)
    seen[:400] = new[:1500] = 0.0
    assert knowing(seen)[1](new) == 0


def test_each_function_warns_and_names_the_step():
    model, march, april = model_of("binary"), stays("binary", 200, 7), stays("binary", 200, 9)
    for function in (sp.evaluate, sp.adapt, lambda *given: sp.choose_threshold(*given, recall=0.8)):
        with pytest.warns(
            sp.ShiftPruneWarning, match=r"trained on about (8[89]|9[012])% of these 1,500 rows"
        ):
            function(model, stays("binary"))
    with warnings.catch_warnings(action="error", category=sp.ShiftPruneWarning):
        adapted = sp.adapt(model, march)
        cut = adapted.with_threshold(sp.choose_threshold(adapted, april, recall=0.8))
        sp.evaluate(adapted, april)
    with pytest.warns(sp.ShiftPruneWarning, match=r"later was adapted to about \d+% and had its threshold"):
        sp.evaluate(model, pd.concat([march, april]), against={"later": cut})


def test_shifted_rows_count_as_seen_once_selection_reads_their_labels():
    task = sp.Task.from_frame(stays("binary", 2000), target="stay", domain="hospital", ood="east")
    pool, shifted = sp.grow_pool(task, n_trees=12), task.splits["ood_validation"]
    for proxy, expected in {"validation/brier": 0, "ood_validation/brier": 1}.items():
        study = sp.create_study(pool, task, proxy=proxy, size=3)
        study.optimize(1)
        assert find_seen(study.best_model(), shifted, "It").share == pytest.approx(expected)


def test_no_cell_is_stored(tmp_path):
    rows = stays("binary", 300).assign(income=lambda table: 987_000.125 + table.index)
    quick_model(rows, target="stay").save(tmp_path / "model")
    assert "9870" not in json.dumps(json.loads((tmp_path / "model/model.json").read_text())["history"])
