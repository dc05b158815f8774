import numpy as np
import pandas as pd
import pytest

import shiftprune as sp
from tests.made_up import stays
from tests.made_up_models import model_of

WORDING = {
    "age": "Age, or frailty",
    "visits": "Age, or frailty",
    "glucose": "Blood sugar \N{EN DASH} too high",
    "pulse": "Pulse",
    "ward": "Ward",
    "smoker": "Smoking",
}
ROWS = stays("binary", 80, seed=5)
AS_CSV = "".join(f'{name},"{text}"\n' for name, text in WORDING.items())


@pytest.mark.parametrize("kind", ["binary", "multiclass", "regression"])
@pytest.mark.parametrize(("direction", "sign"), [("up", 1), ("down", -1)])
def test_a_direction_lists_only_its_effects_and_leaves_the_rest_empty(kind, direction, sign):
    model = model_of(kind)
    reasons, effects = model.reasons(ROWS, 5, direction=direction), sign * model.explain(ROWS).iloc[:, :-1]
    assert reasons["reason_5"].isna().any()
    for (_, given), (_, own) in zip(reasons.iterrows(), effects.iterrows(), strict=True):
        expected = own[own > 1e-9].nlargest(5)
        assert given.iloc[::3].dropna().tolist() == expected.index.tolist()
        np.testing.assert_allclose(given.iloc[2::3].dropna().astype(float), sign * expected)
        assert given.iloc[3 * len(expected) :].isna().all()


def test_columns_with_one_text_are_one_reason():
    model = model_of("binary")
    reasons, effects = model.reasons(ROWS, 9, wording=WORDING), model.explain(ROWS)
    assert reasons.shape[1] == 3 * 5 and {*reasons.iloc[0, ::3]} == {*WORDING.values()}
    first = reasons[reasons["reason_1"] == "Age, or frailty"]
    np.testing.assert_allclose(first["reason_1_effect"], (effects["age"] + effects["visits"])[first.index])
    assert first["reason_1_value"].iloc[0] == "age={age:.0f}; visits={visits}".format(
        **ROWS.loc[first.index[0]]
    )


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("words.csv", f"column,text\n{AS_CSV}".encode()),
        ("wide.csv", "".join(f"{b};;{a};\n" for a, b in ({"Column": "Text"} | WORDING).items()).encode()),
        ("headless.csv", AS_CSV.encode()),
        (
            "excel.csv",
            "".join(f"{a};{b}\r\n" for a, b in ({"Field": "Reason"} | WORDING).items()).encode("cp1252"),
        ),
        (
            "words.yaml",
            "".join(f"{name.upper()}: {text}\n" for name, text in WORDING.items()).encode("utf-8-sig"),
        ),
    ],
)
def test_a_wording_file_is_read_as_people_save_it(name, content, tmp_path):
    (tmp_path / name).write_bytes(content)
    model = model_of("binary")
    pd.testing.assert_frame_equal(
        model.reasons(ROWS, wording=tmp_path / name), model.reasons(ROWS, wording=WORDING)
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("column,text\nagee,Age\n", "Unknown `wording` column 'agee'. Did you mean 'age'"),
        ("column,text\nage,Age\nAge,Years\n", "two texts for 'age'"),
        ("column,text\nage,\nward,Ward\n", "no text for 'age'"),
        ("name,reason,note\nage,Age,new\n", "must have two columns"),
    ],
)
def test_a_faulty_wording_is_refused(content, message, tmp_path):
    (tmp_path / "words.csv").write_text(content)
    with pytest.raises(sp.InputError, match=message):
        model_of("binary").reasons(ROWS, wording=tmp_path / "words.csv")


def test_a_column_without_a_text_keeps_its_name_and_is_named():
    with pytest.warns(sp.ShiftPruneWarning, match="no text for 'visits', 'glucose'"):
        assert {"Age", "visits"} <= {*model_of("binary").reasons(ROWS, wording={"age": "Age"})["reason_1"]}
    with pytest.raises(sp.InputError, match="Unknown direction 'upp'"):
        model_of("binary").reasons(ROWS, direction="upp")
