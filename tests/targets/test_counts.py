from functools import cache

import numpy as np
import pytest
from sklearn.metrics import d2_tweedie_score, mean_tweedie_deviance

import shiftprune as sp
from shiftprune.learners import fit_learner
from tests.exporting.engines import ENGINES, assert_agrees
from tests.made_up import claims

ROWS, (FRESH, RATES) = claims()[0], claims(1000, seed=1)


@cache
def fitted(loss, exposure=None):
    task = sp.Task.from_frame(ROWS, target="claims", task="regression", loss=loss, exposure=exposure)
    return sp.build_model(sp.grow_pool(task, 10), task, range(10), distill=True), task


@pytest.mark.parametrize("loss", ["poisson", "tweedie"])
@pytest.mark.parametrize("adapted", [False, True])
def test_predictions_are_in_proportion_to_the_exposure_and_find_the_true_rate(loss, adapted):
    model = fitted(loss, "years")[0]
    model = sp.adapt(model, claims(300, seed=2)[0]) if adapted else model
    predicted = model.predict(FRESH)
    np.testing.assert_allclose(model.predict(FRESH.assign(years=2 * FRESH["years"])), 2 * predicted)
    assert np.median(np.abs(np.log(predicted / (RATES * FRESH["years"])))) < 0.15
    assert model.predict(FRESH.iloc[0].to_dict()) == pytest.approx(predicted[0])
    np.testing.assert_allclose(np.exp(model.explain(FRESH.head(50)).sum(axis=1)), predicted[:50], rtol=1e-4)


@pytest.mark.parametrize("engine", ENGINES)
def test_exports_read_the_exposure_also_once_saved(engine, tmp_path):
    fitted("poisson", "years")[0].save(tmp_path / "model")
    model = sp.load_model(tmp_path / "model")
    np.testing.assert_array_equal(model.predict(FRESH), fitted("poisson", "years")[0].predict(FRESH))
    assert_agrees(engine(model, FRESH.head(50), tmp_path), model, FRESH.head(50))


@pytest.mark.parametrize(("loss", "power"), [("poisson", 1), ("tweedie", 1.5)])
def test_the_deviance_is_scikit_learns(loss, power):
    model = fitted(loss, "years")[0]
    found, years = sp.evaluate(model, FRESH).iloc[0], FRESH["years"]
    given = {
        "y_true": FRESH["claims"] / years,
        "y_pred": model.predict(FRESH) / years,
        "sample_weight": years,
    }
    assert found["deviance"] == pytest.approx(mean_tweedie_deviance(**given, power=power))
    assert found["d2"] == pytest.approx(d2_tweedie_score(**given, power=power))


def test_a_rival_that_predicts_counts_is_compared_on_rates():
    model = fitted("poisson", "years")[0]

    class Same:
        def predict(self, rows):
            return model.predict(rows)

    table = sp.evaluate(model, FRESH, against={"same": Same(), "plain": fitted("poisson")[0]}).set_index(
        "model"
    )
    assert table.loc["same", "deviance"] == pytest.approx(table.loc["model", "deviance"])
    assert table.loc["plain", "deviance"] == pytest.approx(table.loc["model", "deviance"], rel=0.15)


@pytest.mark.parametrize("library", ["xgboost", "catboost", "lightgbm", "random_forest"])
@pytest.mark.parametrize("loss", ["poisson", "tweedie"])
def test_each_baseline_takes_the_loss_and_the_exposure(library, loss):
    faster = {} if library == "random_forest" else {"learning_rate": 0.3}
    predicted = fit_learner(library, fitted(loss, "years")[1], parameters=faster).predict(FRESH)
    assert np.median(np.abs(np.log(predicted / (RATES * FRESH["years"])))) < 0.3


@pytest.mark.filterwarnings("ignore::shiftprune.ShiftPruneWarning")
@pytest.mark.parametrize("loss", ["squared", "poisson"])
def test_a_label_that_was_never_negative_gets_no_negative_answer(loss):
    assert fitted(loss)[0].predict_table(FRESH.assign(age=FRESH["age"] - 3)).min().min() >= 0


def test_adapting_to_negative_labels_lifts_the_floor():
    lower = FRESH.assign(claims=FRESH["claims"] - 50)
    assert sp.adapt(fitted("squared")[0], lower).predict(lower).mean() < -40
    with pytest.raises(sp.InputError, match="negative label"):
        sp.adapt(fitted("poisson")[0], lower)


def test_a_count_gets_advice_unless_a_loss_is_named():
    assert any(
        "poisson" in note for note in sp.Task.from_frame(ROWS, target="claims", task="regression").notes
    )
    assert not any("poisson" in note for note in fitted("squared")[1].notes)


def test_the_regressor_takes_both_options():
    regressor = sp.ShiftPruneRegressor(
        10, 5, n_generations=1, distill=False, loss="poisson", exposure="years"
    )
    predicted = regressor.fit(ROWS.drop(columns="claims"), ROWS["claims"]).predict(FRESH)
    assert predicted.sum() == pytest.approx(FRESH["claims"].sum(), rel=0.15)


@pytest.mark.parametrize(
    ("changes", "options", "cause"),
    [
        ({"claims": -1}, {}, "negative label in 1 rows"),
        ({"years": 0}, {}, "'years' is zero, negative, infinite or missing in 1 of"),
        ({"years": np.nan}, {}, "'years' is zero, negative, infinite or missing in 1 of"),
        ({}, {"exposure": "car"}, "'car' must hold numbers"),
        ({}, {"loss": "squared"}, "`exposure` needs a `loss`"),
        ({}, {"loss": "poison"}, "poisson"),
        ({}, {"task": "binary"}, "`loss` is for a number"),
        ({}, {"drop": "years"}, "no other role"),
    ],
)
def test_bad_input_is_refused_by_name(changes, options, cause):
    rows = ROWS.copy()
    for name, value in changes.items():
        rows.loc[7, name] = value
    with pytest.raises(sp.InputError, match=cause):
        sp.Task.from_frame(rows, target="claims", **{"loss": "poisson", "exposure": "years"} | options)


def test_predicting_without_an_exposure_is_refused():
    with pytest.raises(sp.InputError, match="'years' is zero"):
        fitted("poisson", "years")[0].predict(FRESH.assign(years=0))
