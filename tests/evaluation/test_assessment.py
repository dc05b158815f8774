import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import shiftprune as sp
from shiftprune.evaluation.subgroups import subgroups
from shiftprune.model.model import replace_parts
from shiftprune.targets import Binary
from tests.made_up import stays
from tests.made_up_models import model_of, quick_model

KINDS = ["binary", "multiclass", "regression"]


def twin_score(kind, model, rows, weights=None):
    X, y = rows[list(model.feature_names_in_)], rows["stay"]
    if kind == "regression":
        return metrics.r2_score(y, model.predict(X), sample_weight=weights)
    pairs = zip(model.classes_, model.predict_proba(X).T, strict=True)
    return np.mean([metrics.roc_auc_score(y == label, each, sample_weight=weights) for label, each in pairs])


@pytest.mark.parametrize("kind", KINDS)
def test_groups_and_rivals_match_scikit_learn(kind):
    model, rows, train = model_of(kind), stays(kind, 600, seed=5), stays(kind)
    rows["w"] = np.random.default_rng(0).random(600)
    columns = make_column_transformer((OneHotEncoder(), ["hospital"]), ("passthrough", ["visits"]))
    rival = make_pipeline(columns, LinearRegression() if kind == "regression" else LogisticRegression())
    rival.fit(train[["hospital", "visits"]], train["stay"])
    table = sp.evaluate(model, rows, by="hospital", against={"theirs": rival}, weight="w")
    key = model.target.headline
    assert list(table["group"][::2]) == ["(all)", "east", "north", "south", "west"]
    for (_, ours), (_, theirs) in zip(table[::2].iterrows(), table[1::2].iterrows(), strict=True):
        own = rows if ours["group"] == "(all)" else rows[rows["hospital"] == ours["group"]]
        expected = [twin_score(kind, each, own, own["w"]) for each in (model, rival)]
        assert [ours[key], theirs[key], ours["n_rows"]] == pytest.approx([*expected, len(own)])
        assert 0 < theirs["difference_low"] < expected[0] - expected[1] < theirs["difference_high"]
        if kind != "regression":
            assert theirs["log_loss_difference"] == pytest.approx(ours["log_loss"] - theirs["log_loss"])
    groups = table[2::2]
    worst = groups["rmse"].idxmax() if kind == "regression" else groups["auc"].idxmin()
    assert list(groups.index[groups["worst"]]) == [worst]


def test_a_rival_gets_clean_cells_from_an_untidy_file(tmp_path):
    rows = stays("binary", 200, seed=5).assign(beds=np.arange(200) % 7, urgent=[True, False] * 100)
    columns = make_column_transformer(
        (OneHotEncoder(), ["hospital", "urgent"]), ("passthrough", ["age", "beds"])
    )
    rival = make_pipeline(columns, LogisticRegression(max_iter=500)).fit(
        rows.drop(columns="stay"), rows["stay"]
    )
    (tmp_path / "rows.csv").write_text(rows.to_csv(index=False).replace(",", ", "))
    result = sp.evaluate(model_of("binary"), tmp_path / "rows.csv", against=rival)
    assert result["auc"][1] == pytest.approx(twin_score("binary", rival, rows))


def test_counts_follow_the_threshold():
    model, rows = model_of("binary").with_threshold(0.1), stays("binary", 400, seed=5)
    result = sp.evaluate(model, rows.drop(columns="stay"), rows["stay"].to_numpy()).iloc[0]
    counts = result[["true_negatives", "false_positives", "false_negatives", "true_positives"]]
    assert list(counts) == list(metrics.confusion_matrix(rows["stay"], model.predict(rows)).ravel())
    assert result["accuracy"] == pytest.approx(model.score(rows, rows["stay"]))


def test_copies_of_a_row_do_not_narrow_the_interval_if_they_are_a_group():
    rows = stays("binary", 300, seed=5).assign(patient=range(300))

    def width(table, **options):
        result = sp.evaluate(model_of("binary"), table, **options).iloc[0]
        return result["auc_high"] - result["auc_low"]

    copies = pd.concat([rows] * 9)
    assert width(copies, group="patient") == pytest.approx(width(rows), rel=0.2)
    assert width(copies) == pytest.approx(width(rows) / 3, rel=0.2)


def test_a_saved_model_reads_labels_as_training_did(tmp_path):
    options = {"target": "stay", "positive": ["brief", "long"], "weight": "pulse"}
    quick_model(stays("multiclass"), **options).save(tmp_path / "model")
    model, rows = sp.load_model(tmp_path / "model"), stays("multiclass", 300, seed=5)
    expected = metrics.roc_auc_score(
        rows["stay"] != "usual", model.predict_proba(rows)[:, 1], sample_weight=rows["pulse"]
    )
    messy = pd.concat([rows.assign(stay=rows["stay"].str.upper()), rows.head(5).assign(stay=None)])
    messy.rename(columns=str.title).to_csv(tmp_path / "rows.csv", sep=";", decimal=",", index=False)
    assert sp.evaluate(model, tmp_path / "rows.csv")["auc"][0] == pytest.approx(expected)


def test_a_model_without_a_label_column_finds_merged_classes_by_their_name():
    rows = stays("multiclass", 300, seed=5)
    model = quick_model(stays("multiclass"), target="stay", positive=["brief", "long"])
    as_released = replace_parts(model, target=Binary(model.target.classes))
    with pytest.raises(sp.InputError, match="does not record its label column"):
        sp.evaluate(as_released, rows)
    assert sp.evaluate(as_released, rows, "stay").equals(sp.evaluate(model, rows))


def test_a_rival_with_the_other_class_positive_is_turned_round():
    rival = quick_model(stays("binary"), target="stay", positive="brief")
    rows = stays("binary", 300, seed=5)
    theirs = sp.evaluate(model_of("binary"), rows, against=rival).iloc[1]
    assert theirs["auc"] == pytest.approx(twin_score("binary", rival, rows))
    assert theirs["accuracy"] == pytest.approx(rival.score(rows, rows["stay"]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": "stayed"}, "Did you mean 'stay'"),
        ({"y": "ward"}, "an input of the model"),
        ({"y": ["long"]}, "50 rows, but y has 1"),
        ({"y": ["?"] * 50}, "No row has a label"),
        ({"y": ["lengthy"] * 50}, "Spell the labels alike"),
        ({"by": "hospitl"}, "Did you mean 'hospital'"),
        ({"weight": [-1] * 50}, "negative"),
        ({"against": "a name"}, "takes fitted models"),
        ({"against": LogisticRegression().fit([[0], [1]], [0, 1])}, "cannot predict these rows"),
    ],
)
@pytest.mark.filterwarnings("ignore:X has feature names")
def test_bad_input_is_named(options, message):
    with pytest.raises(sp.InputError, match=message):
        sp.evaluate(model_of("binary"), stays("binary", 50), **options)


@given(st.lists(st.none() | st.integers(0, 99), min_size=1, max_size=150), st.sampled_from(["{}", "site {}"]))
def test_each_row_is_in_one_group(values, form):
    groups = list(subgroups(pd.Series([None if each is None else form.format(each) for each in values])))
    assert sorted(np.concatenate([rows for _, rows in groups])) == list(range(len(values)))
    assert len(dict(groups)) == len(groups) and all(len(rows) for _, rows in groups)


def test_many_numbers_are_cut_into_fifths():
    names = [name for name, _ in subgroups(pd.Series([*map(str, range(100)), ""]))]
    assert names == ["0 to 19", "20 to 39", "40 to 59", "60 to 79", "80 to 99", "(missing)"]
