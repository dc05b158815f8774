import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import train_test_split

import shiftprune as sp
from shiftprune.task.splitting import SPLITS
from tests.tables.forms import FORMS, OPTIONS, visits


def build(frame=None, **options):
    return sp.Task.from_frame(visits() if frame is None else frame, **OPTIONS | options)


def features(task):
    return [column.name for column in task.encoder.columns]


def shifted(task):
    return sorted(np.concatenate([task.splits[name].positions for name in ("ood_validation", "ood_test")]))


def test_splits_are_those_of_scikit_learn_with_tableshifts_seed():
    east = visits()["hospital"] == "east"
    train, rest = train_test_split(np.flatnonzero(~east), test_size=0.2, random_state=264738)
    validation, id_test = train_test_split(rest, test_size=0.5, random_state=264738)
    ood_test, ood_validation = train_test_split(np.flatnonzero(east), test_size=0.1, random_state=264738)
    task = build()
    for name, positions in zip(SPLITS, (train, validation, id_test, ood_validation, ood_test), strict=True):
        split, rows = task.splits[name], visits().iloc[positions]
        np.testing.assert_array_equal(split.positions, positions)
        np.testing.assert_array_equal(split.labels, rows["readmitted"] == "Yes")
        np.testing.assert_array_equal(split.frame["cost"], rows["cost"])
        np.testing.assert_array_equal(split.domains, rows["hospital"])
    assert not {"hospital", "readmitted"} & set(features(task))


def test_the_users_frame_is_left_alone_and_not_shared():
    frame = visits()
    task = build(frame)
    pd.testing.assert_frame_equal(frame, visits())
    frame.loc[:, "cost"] = 0.0
    assert task.digest == build().digest


def test_held_out_rows_reach_neither_the_encoder_nor_the_training_digest():
    task, frame = build(), visits()
    frame.loc[task.splits["ood_test"].positions, "ward"] = "new"
    changed = build(frame)
    assert changed.encoder == task.encoder and changed.digest != task.digest
    assert changed.without_tests().digest == task.without_tests().digest
    assert list(task.without_tests().splits) == ["train", "validation", "ood_validation"]
    assert task.without_tests().without_tests() is task.without_tests()
    assert pickle.loads(pickle.dumps(task)).digest == task.digest


@pytest.mark.parametrize(
    ("domain", "ood", "query"),
    [
        ("hospital", ["EAST", " west"], "hospital in ['east', 'west']"),
        ("hospital", "!=north", "hospital != 'north'"),
        ("age", ">=65", "age >= 65"),
        ("age", ["<45", "> 70"], "age < 45 or age > 70"),
        ("visits", "2", "visits == 2"),
        ("clinic", 7, "clinic == '007'"),
        ("insured", "false", "not insured"),
        ("admitted", ">=2023-01-15", "admitted >= '2023-01-15'"),
        ("admitted", ">2022", "admitted >= '2023-01-01'"),
        ("admitted", ">Mar-2023", "admitted >= '2023-04-01'"),
        ("admitted", "2022Q4", "'2022-10-01' <= admitted < '2023-01-01'"),
        ("admitted", "<=2021-08", "admitted < '2021-09-01'"),
    ],
)
@pytest.mark.filterwarnings("ignore:The domain .admitted. looks like time")
def test_ways_to_name_the_shift(domain, ood, query):
    assert shifted(build(visits(1500), domain=domain, ood=ood)) == visits(1500).query(query).index.tolist()


def test_without_a_shift_results_are_said_to_be_in_distribution():
    task = build(domain=None, ood=None)
    assert list(task.splits) == ["train", "validation", "id_test"]
    assert any("in-distribution only" in note for note in task.notes)


@pytest.mark.parametrize("form", ["german", "excel", "spaces_and_case"])
def test_further_tables_may_be_frames_or_files_of_any_form(form, tmp_path):
    rows = visits(300, seed=1)
    options = {"domain": None, "ood": None, "drop": "hospital"}
    roles = ("ood_data", "validation", "unlabelled")
    task = build(**options, **dict.fromkeys(roles, FORMS[form](rows, tmp_path)))
    assert task.digest == build(**options, **dict.fromkeys(roles, rows)).digest
    assert [len(split) for split in task.splits.values()] == [540, 300, 60, 30, 270]
    assert list(task.unlabelled) == features(task)


def test_shifted_rows_are_kept_out_of_own_validation_rows():
    with pytest.warns(sp.ShiftPruneWarning, match="`validation` rows"):
        task = build(validation=visits(200, seed=1))
    assert set(task.splits["validation"].domains) == {"north", "south", "west"}


def test_a_group_never_spans_splits():
    frame = visits(1500).assign(patient=np.arange(1500) // 2)
    with pytest.warns(sp.ShiftPruneWarning, match="source rows whose 'patient'"):
        task = build(frame, group="patient")
    members = [set(frame["patient"][split.positions]) for split in task.splits.values()]
    assert sum(map(len, members)) == len(set.union(*members))
    assert "patient" not in features(task)


@pytest.mark.parametrize(
    "classes",
    [("No", "Yes"), ("false", "TRUE"), (False, True), (1, 2), ("1", "2"), (-1, 1), ("Not fraud", "Fraud")],
)
def test_labels_come_back_as_written(classes):
    frame = visits()
    task = build(frame.assign(readmitted=frame["readmitted"].map({"No": classes[0], "Yes": classes[1]})))
    assert repr(task.classes) == repr(classes)
    assert task.split_digest("train") == build().split_digest("train")


def test_more_than_two_classes_become_two_with_a_positive_one():
    assert build(target="ward").classes == ("cardiac", "general", "renal", "surgical")
    task = build(target="ward", positive=["General", "renal"])
    assert task.classes == ("not general or renal", "general or renal")
    assert build(positive="no").classes == ("Yes", "No")


def test_rows_without_a_label_are_left_out():
    frame = visits()
    frame.loc[:9, "readmitted"] = "?"
    task = build(frame)
    assert sum(map(len, task.splits.values())) == 590
    assert any("10 rows without a label" in note for note in task.notes)


def test_nullable_and_categorical_dtypes_change_nothing():
    assert build(visits().convert_dtypes()).digest == build().digest
    assert build(visits().astype({"ward": "category", "readmitted": "category"})).digest == build().digest


def test_empty_and_constant_columns_are_dropped_with_a_note():
    task = build(visits().assign(blank=None, same="x", one=1))
    assert task.digest == build().digest
    assert "Dropped as constant in the training rows: 'same', 'one'." in task.notes


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (lambda frame: [f"P{row}" for row in frame.index], "Dropped column 'x'.*identifier"),
        (lambda frame: frame["ward"].mask(frame.index < 9, "renal."), "both 'renal' and 'renal.'"),
        (lambda frame: frame.index + 1000, "'x' looks like an identifier"),
        (lambda frame: frame["readmitted"].str[0], "'x' gives away the label"),
        (lambda frame: frame["cost"].where(frame["readmitted"] == "Yes"), "'x' gives away the label"),
    ],
)
def test_suspect_columns_are_warned_of(cells, message):
    with pytest.warns(sp.ShiftPruneWarning, match=message):
        build(visits().assign(x=cells))


@pytest.mark.filterwarnings("error::shiftprune.ShiftPruneWarning")
def test_an_ordinary_table_raises_no_warning():
    assert len(features(build())) == 11


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "readmited"}, "Did you mean 'readmitted'"),
        ({"drop": ["wards"]}, "Did you mean 'ward'"),
        ({"ood": "eest"}, "Did you mean .*'east'"),
        ({"ood": None}, "`domain` needs `ood`"),
        ({"domain": None}, "`ood` needs `domain`"),
        ({"ood": ">3"}, "needs numbers or dates"),
        ({"domain": "age", "ood": ">500"}, "marks no row"),
        ({"domain": "admitted", "ood": ">01/02/2022"}, "write `ood` like"),
        ({"positive": "Yess"}, "Did you mean 'Yes'"),
        ({"group": "readmitted"}, "is the target"),
        ({"ood_data": visits()}, "not by both"),
        ({"validation": visits().assign(readmitted="Maybe")}, "has the label 'maybe'"),
        (
            {"validation": visits().assign(readmitted="No", hospital="north")},
            "validation split holds only one",
        ),
        ({"unlabelled": visits().drop(columns="age")}, "`unlabelled` table lacks the column 'age'"),
    ],
)
def test_bad_options_are_refused_with_the_remedy(options, message):
    with pytest.raises(sp.InputError, match=message):
        build(**options)


def test_given_splits_keep_every_row_and_column():
    rows = np.column_stack([np.ones(4), np.arange(4)])
    task = sp.Task.from_splits({"train": (pd.DataFrame(rows), list("baab")), "validation": (rows[:1], ["b"])})
    assert task.classes == ("a", "b")
    assert task.splits["train"].labels.tolist() == [1, 0, 0, 1]
    np.testing.assert_array_equal(task.encoder.transform(pd.DataFrame(rows)), rows)


def test_given_splits_parse_text_unless_told_not_to():
    splits = {"train": (pd.DataFrame({"x": ["1", "?", "3"]}), [0, 1, 0])}
    assert sp.Task.from_splits(splits).encoder.columns[0].kind == "number"
    assert sp.Task.from_splits(splits, parse_text=False).splits["train"].frame["x"].tolist() == [
        "1",
        "?",
        "3",
    ]


@pytest.mark.parametrize(
    ("splits", "message"),
    [
        ({"trian": (np.eye(2), [0, 1])}, "Did you mean 'train'"),
        ({"train": (np.eye(3), [0, 1, 2])}, "classes or amounts"),
        ({"train": (np.eye(3), [0, 1])}, "3 rows but 2 labels"),
        ({"train": (np.eye(2), [0, 1]), "validation": (np.eye(2), [0, 5])}, "has the label 5"),
    ],
)
def test_bad_splits_are_refused(splits, message):
    with pytest.raises(sp.InputError, match=message):
        sp.Task.from_splits(splits)


@pytest.mark.parametrize("code", [10**9, 10**18])
def test_the_fingerprint_sees_every_digit_of_the_named_splits(code):
    task, other = (
        sp.Task.from_splits({"train": ([[code], [0]], [0, 1]), "validation": ([[each], [0]], [0, 1])})
        for each in (code, code + 1)
    )
    assert task.digest == other.digest and task.fingerprint() != other.fingerprint()
    assert task.fingerprint("train") == other.fingerprint("train")


def test_the_fingerprint_is_stable_since_caches_are_keyed_by_it():
    task = sp.Task.from_splits({"train": ([[10**9], [0]], [0, 1])})
    assert task.fingerprint("train") == "b58f8f5e3a834d9978463038e2578dd1"


@pytest.mark.parametrize("spelling", ["%b-%Y", "%B %Y", "%Y-%b", "%m/%Y", "%YM%m", "%YQ%q"])
def test_months_and_quarters_are_dates(spelling):
    frame = visits()
    months = frame["admitted"].dt.to_period("M").dt.strftime(spelling)
    first = pd.Period("2023-01").strftime(spelling)
    task = build(frame.assign(admitted=months), domain="admitted", ood=f">={first}")
    assert shifted(task) == frame.query("admitted >= '2023-01-01'").index.tolist()


@pytest.mark.filterwarnings("error::shiftprune.ShiftPruneWarning")
def test_a_common_class_that_is_positive_only_by_its_spelling_is_warned_of():
    frame, common = visits(), np.arange(600) % 20 > 0
    loans = frame.assign(readmitted=np.where(common, "good", "bad"))
    with pytest.warns(sp.ShiftPruneWarning, match=r"'good' only because.*95%.*'bad'.*`positive`"):
        build(loans)
    assert build(loans, positive="good").classes == ("bad", "good")
    assert build(frame.assign(readmitted=np.where(common, "yes", "no"))).classes == ("no", "yes")
    assert build(frame.assign(readmitted=np.where(common, "bad", "good"))).classes == ("bad", "good")
