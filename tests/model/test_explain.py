import itertools
import math
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shap
from sklearn.ensemble import RandomForestRegressor

import shiftprune as sp
from shiftprune.finishing import building
from shiftprune.finishing.building import build_model, fit_linear_model
from shiftprune.model.model import background_of, replace_parts
from shiftprune.model.tree_shap import TreeShap
from shiftprune.pool.foreign.adopting import convert_tree
from shiftprune.pool.trees import Trees
from tests.made_up import stays

RELEASED = Path(__file__).parents[1] / "release" / "format_1"


@pytest.fixture(scope="module", params=["binary", "multiclass", "regression"])
def fitted(request):
    """A distilled model of weighted rows with gaps, a date and many levels; and its training rows."""
    rows, random = stays(request.param, 900), np.random.default_rng(0)
    rows["doctor"] = random.choice([f"d{at}" for at in range(20)] + [None], len(rows))
    rows["admitted"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 900, len(rows)), "D")
    task = sp.Task.from_frame(
        rows.assign(weight=random.uniform(0.5, 2, len(rows))), target="stay", weight="weight"
    )
    model = build_model(sp.grow_pool(task, 6, cache=False), task, np.arange(6), distill=True)
    return model, task.splits["train"].frame


def answers(model, rows):
    """What the effects must add up to, shaped (rows, outputs)."""
    scores = model.scores(rows) if model.target.classes else model.predict(rows)
    return scores.reshape(len(rows), -1)


def labels_of(model):
    return model.target.classes if model.target.shape else [None]


def rows_through(trees, features):
    counts = np.bincount(trees.leaves(features).ravel(), minlength=len(trees.nodes)).astype(float)
    for node, parent in reversed(list(enumerate(trees.parents()))):
        counts[parent] += counts[node] * (parent >= 0)
    return counts


def by_the_shap_library(model, train, row, output):
    """shap cannot group features, so each split is restated on its raw column, for this one row."""
    trees, encoder = model._parts.trees, model.encoder
    counts, (features,) = rows_through(trees, encoder.transform(train)), encoder.transform(row)
    restated = []
    for at, weight in enumerate(model.weights):
        nodes, span = trees[at], slice(*trees.starts[at : at + 2])
        is_leaf, cells = np.isinf(nodes["threshold"]), features[nodes["input"] // 2]
        goes_right = np.where(np.isnan(cells), nodes["input"] % 2, cells > nodes["threshold"])
        left = np.where(is_leaf, -1, nodes["left"].astype(int))
        restated.append(
            {
                "children_left": left,
                "children_right": np.where(is_leaf, -1, left + 1),
                "children_default": left,
                "features": np.where(is_leaf, -2, encoder.feature_columns[nodes["input"] // 2]),
                "thresholds": np.where(goes_right, -1.0, 1.0),
                "values": weight * trees.values.reshape(len(counts), -1)[span, [output]].astype(float),
                "node_sample_weight": counts[span] + 1e-100,
            }
        )
    origin = np.zeros((1, len(encoder.columns)))
    return shap.TreeExplainer({"trees": restated}).shap_values(origin, check_additivity=False)[0]


def test_effects_add_up_to_the_answer(fitted):
    model, train = fitted
    rows = train.head(200).assign(ward="never seen", pulse=np.nan, visits=1e30).iloc[::-1, ::-1]
    rows = pd.concat([train.tail(200), rows])
    with np.errstate(all="raise", under="ignore"):
        explained = model.explain(rows)
    assert explained.columns.tolist() == [*train.columns, "(base)"] and explained.index.equals(rows.index)
    expected = model.scores(rows) if model.target.classes else model.target.expected(model.scores(rows))
    expected = expected.reshape(len(rows), -1)
    np.testing.assert_allclose(explained.sum(axis=1), expected.max(axis=1), atol=1e-6)
    for output, label in enumerate(labels_of(model)):
        np.testing.assert_allclose(
            model.explain(rows, label=label).sum(axis=1), expected[:, output], atol=1e-6
        )


def test_the_base_is_the_mean_answer_for_the_training_rows(fitted):
    model, train = fitted
    bases = [model.explain(train.head(1), label=label)["(base)"].item() for label in labels_of(model)]
    np.testing.assert_allclose(bases, answers(model, train).mean(axis=0), atol=1e-6)


def test_the_trees_effects_equal_the_shap_librarys(fitted):
    model, train = fitted
    model = replace_parts(model, linear=None)
    unit = model._calibration.slope * getattr(model.target, "spread", 1)
    for output, label in enumerate(labels_of(model)):
        ours = model.explain(train.head(8), label=label).drop(columns="(base)")
        theirs = [by_the_shap_library(model, train, train.iloc[[at]], output) for at in range(8)]
        assert np.abs(theirs).max() > 0.01
        np.testing.assert_allclose(ours, unit * np.array(theirs), atol=1e-9)


def test_a_linear_effect_is_the_change_from_the_columns_training_cells(fitted):
    model, train = fitted
    model, row = replace_parts(model, weights=np.zeros(model.size)), train.iloc[[3]]
    ours = model.explain(row, label=labels_of(model)[0])
    for name in train:
        others = row.iloc[[0] * len(train)].assign(**{name: train[name].array})
        expected = answers(model, row)[0, 0] - answers(model, others)[:, 0].mean()
        assert ours[name].item() == pytest.approx(expected, abs=1e-6)


def test_deep_trees_of_scikit_learn_have_the_shap_librarys_values():
    random = np.random.default_rng(0)
    features = np.where(random.random((400, 14)) < 0.1, np.nan, random.normal(size=(400, 14))).astype(
        np.float32
    )
    labels = np.nansum(features, axis=1) ** 2
    forest = RandomForestRegressor(3, bootstrap=False, max_features=3, random_state=0).fit(features, labels)
    target = sp.Task.from_splits({"train": (features, labels)}, task="regression").outcome
    nodes, values = zip(*(convert_tree(tree, np.arange(14), target) for tree in forest), strict=True)
    trees, ours = Trees.pack(nodes, 14, values), np.zeros((150, 14))
    leaf_rows = np.bincount(trees.leaves(features).ravel(), minlength=len(trees.nodes))
    in_units = np.concatenate(values) * (target.high - target.low) / 3
    TreeShap(trees, np.arange(14), leaf_rows).add_to(ours, features[:150], in_units)
    assert max(tree.get_depth() for tree in forest) > 15
    np.testing.assert_allclose(ours, shap.TreeExplainer(forest).shap_values(features[:150]), atol=1e-8)


def test_the_kernel_equals_the_definition_even_where_no_reference_row_went(pool, task):
    train = task.splits["train"].frame
    model = build_model(pool, task, np.arange(3)).with_reference(train.head(5))
    trees, columns, n = model._parts.trees, model.encoder.feature_columns, len(model.encoder.columns)
    counts, row = rows_through(trees, model.encoder.transform(train.head(5))), train.iloc[[40]]
    (features,) = model.encoder.transform(row)

    def worth(known, start, at=0):
        node = trees.nodes[start + at]
        if np.isinf(node["threshold"]):
            return float(node["value"])
        left, cell = int(node["left"]), features[node["input"] // 2]
        if columns[node["input"] // 2] in known:
            return worth(
                known, start, left + int(node["input"] % 2 if np.isnan(cell) else cell > node["threshold"])
            )
        share = counts[start + left] / counts[start + at] if counts[start + at] else 0.5
        return share * worth(known, start, left) + (1 - share) * worth(known, start, left + 1)

    coalitions = [frozenset(each) for size in range(n + 1) for each in itertools.combinations(range(n), size)]
    worths = {known: np.mean([worth(known, start) for start in trees.starts[:-1]]) for known in coalitions}
    plain = [
        sum((worths[k | {i}] - worths[k]) / n / math.comb(n - 1, len(k)) for k in coalitions if i not in k)
        for i in range(n)
    ]
    np.testing.assert_allclose(
        model.explain(row).iloc[0, :-1], model._calibration.slope * np.array(plain), atol=1e-9
    )


def test_copies_and_stored_models_explain_alike(fitted, tmp_path):
    model, train = fitted
    for _ in range(2):
        model.save(tmp_path / "model")
    copies = [sp.load_model(tmp_path / "model"), pickle.loads(pickle.dumps(model)), replace_parts(model)]
    for each in copies:
        pd.testing.assert_frame_equal(each.explain(train.head(5)), model.explain(train.head(5)))
        pd.testing.assert_frame_equal(sp.monitor(each, train), sp.monitor(model, train))


def test_an_adapted_model_is_explained_and_monitored(pool, task):
    shifted, train = task.splits["ood_validation"], task.splits["train"].frame
    model = build_model(pool, task, np.arange(5))
    adapted = sp.adapt(model, shifted.frame, model.classes_[shifted.labels])
    explained = adapted.explain(train)
    np.testing.assert_allclose(explained.sum(axis=1), adapted.scores(train), atol=1e-6)
    assert explained["(base)"].iloc[0] == pytest.approx(adapted.scores(train).mean(), abs=0.02)
    assert not sp.monitor(adapted, shifted.frame)["drifted"].any()
    assert sp.monitor(adapted, train).query("drifted")["column"].tolist() == ["age"]


def test_a_record_no_rows_and_a_model_without_trees(task):
    model, rows = fit_linear_model(task), task.splits["validation"].frame
    assert model.explain(rows.iloc[0].to_dict()).sum(axis=1).item() == pytest.approx(model.scores(rows)[0])
    assert model.explain(rows.head(0)).shape == (0, rows.shape[1] + 1)


def test_averaged_probabilities_add_up_to_the_calibrated_log_odds(task):
    model = build_model(sp.grow_pool(task, 5, voting="soft", cache=False), task, np.arange(5))
    rows = task.splits["validation"].frame
    assert model._calibration.scale == "probability"
    np.testing.assert_allclose(model.explain(rows).sum(axis=1), model.scores(rows), atol=1e-6)


@pytest.mark.parametrize("name", ["model", "refined_model"])
def test_a_released_model_needs_reference_rows(name):
    model, rows = sp.load_model(RELEASED / name), pd.read_csv(RELEASED / "table.csv")
    for call in (model.explain, lambda rows: sp.monitor(model, rows)):
        with pytest.raises(sp.InputError, match="`reference`"):
            call(rows)
    np.testing.assert_allclose(model.explain(rows, reference=rows).sum(axis=1), model.scores(rows), atol=1e-6)
    assert not sp.monitor(model, rows, reference=rows)["drifted"].any()


def test_a_whole_pool_counts_no_leaves(pool, task, monkeypatch):
    monkeypatch.setattr(building, "_MOST_TREES_COUNTED", 3)
    model, rows = build_model(pool, task, np.arange(4)), task.splits["validation"].frame
    assert background_of(model).leaf_rows is None and sp.monitor(model, rows)["importance"].isna().all()
    with pytest.raises(sp.InputError, match="`reference`"):
        model.explain(rows)


def test_a_wrong_label_is_refused(fitted):
    model, train = fitted
    with pytest.raises(sp.InputError, match="Did you mean 'long'" if model.target.shape else "leave out"):
        model.explain(train, label="lonng")
