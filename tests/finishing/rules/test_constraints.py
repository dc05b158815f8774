import numpy as np
import pandas as pd
import pytest

import shiftprune as sp
from shiftprune.learners import fit_prepared, prepare, settings_of
from tests.exporting.engines import in_duckdb, in_onnx_runtime, in_sqlite
from tests.finishing.rules import printed
from tests.finishing.rules.models import DIRECTIONS, grown, model_of, strange_rows, table

pytestmark = pytest.mark.filterwarnings("ignore::shiftprune.ShiftPruneWarning")
_ROWS, _STEPS = 40, 25


def worst_step(score, model, kind, seed=0):
    """The largest move against a constraint, as each column in turn climbs in otherwise fixed rows."""
    starts, walks = strange_rows(model, kind, _ROWS, seed), []
    for name in DIRECTIONS:
        values = strange_rows(model, kind, 2 * _ROWS * _STEPS, seed + 1)[name].dropna()[: _ROWS * _STEPS]
        climbs = np.sort(values.to_numpy().reshape(_ROWS, _STEPS), axis=1).ravel()
        walks.append(starts.loc[starts.index.repeat(_STEPS)].assign(**{name: climbs}))
    scores = np.asarray(score(pd.concat(walks, ignore_index=True)), float).reshape(-1, _ROWS, _STEPS)
    assert np.ptp(scores) > 0.1
    return (-np.diff(scores).T * list(DIRECTIONS.values())).max()


def answer(table):
    return table["probability" if "probability" in table else "prediction"]


def reversed_labels(kind, seed):
    rows = table(kind).sample(200, random_state=seed)
    return rows.assign(
        stay=-rows["stay"] if kind == "regression" else rows["stay"].map({"brief": "long", "long": "brief"})
    )


@pytest.mark.parametrize("kind", ["binary", "regression"])
def test_no_step_goes_against_a_constraint_in_any_road(kind, tmp_path):
    free, model = model_of(kind), model_of(kind, constrained=True)
    assert worst_step(free.scores, free, kind) > 0.1
    model.save(tmp_path / "model")
    rows = table(kind)[:300]
    adapted = sp.adapt(sp.load_model(tmp_path / "model"), rows.assign(age=110 - rows["age"]))
    assert np.abs(adapted.scores(rows) - model.scores(rows)).mean() > 0.1
    for seed, each in enumerate([model, adapted, sp.adapt(adapted, reversed_labels(kind, 0))]):
        roads = [each.scores, lambda rows, each=each: printed.scores(each, rows)]
        for engine in (in_duckdb, in_sqlite, in_onnx_runtime) if each is adapted else ():
            roads.append(lambda rows, engine=engine: answer(engine(adapted, rows, tmp_path)))
        assert max(worst_step(road, each, kind, seed) for road in roads) < 1e-12


def test_single_records_and_a_threshold_keep_them_too():
    model = model_of("binary", constrained=True).with_threshold(0.3)
    assert worst_step(lambda rows: model.predict(rows) == "long", model, "binary") <= 0
    record = {**table("binary").iloc[0].to_dict(), "insured": True}
    rising = [model.predict_proba(record | {"age": age})[0, 1] for age in range(120)]
    assert (np.diff(rising) >= 0).all() and rising[-1] > rising[0]


def test_a_constrained_date_has_no_calendar_parts():
    assert model_of("binary").encoder.parts and not model_of("binary", constrained=True).encoder.parts


@pytest.mark.parametrize("library", ["xgboost", "catboost", "lightgbm"])
def test_the_boosters_take_the_same_constraints(library):
    settings = settings_of(library, {"learning_rate": 0.3}, calendar=True).model_copy(
        update={"max_rounds": 15}
    )
    learner = fit_prepared(library, prepare(grown("regression")[1], settings, DIRECTIONS), settings, 0)
    assert worst_step(learner.scores, model_of("regression"), "regression") < 1e-6


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("binary", {"increasing": "ward"}, "`increasing` needs a number or a date, and 'ward' is a category"),
        ("binary", {"decreasing": ["agee"]}, "Unknown `decreasing` column 'agee'. Did you mean 'age'"),
        ("binary", {"increasing": "age", "decreasing": "Age"}, "'age' is both"),
        ("multiclass", {"increasing": "age"}, "`increasing` 'age' needs one score .* 3 classes"),
    ],
)
def test_a_constraint_that_cannot_hold_is_refused_by_name(kind, options, message):
    with pytest.raises(sp.InputError, match=message):
        sp.build_model(*grown(kind), range(10), **options)
