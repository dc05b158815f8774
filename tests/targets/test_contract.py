"""What every target in the registry must do. One is defined here, and the package has never seen it."""

from dataclasses import dataclass, replace
from functools import cache
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest

import shiftprune as sp
from shiftprune.targets import TARGETS, Regression, load_target
from shiftprune.targets.numeric import Numeric
from tests.exporting.engines import ENGINES, assert_agrees
from tests.made_up import every_kind_of_column

ROWS, SIGNAL = every_kind_of_column()
SIGNAL = (SIGNAL - SIGNAL.mean()) / SIGNAL.std()
LABELS = {
    "binary": np.where(SIGNAL > 0, "yes", "no"),
    "multiclass": pd.qcut(SIGNAL, 3, labels=["a", "b", "c"]),
    "regression": 5 * np.exp(SIGNAL / 2),
}


@dataclass(frozen=True, kw_only=True)
class Gamma(Numeric):
    """A log link that is not the canonical one of its loss."""

    name = "gamma_of_a_test"
    objectives: ClassVar = {"xgboost": "reg:gamma"}
    effect_unit = "log of the prediction"

    @classmethod
    def fit(cls, labels):
        return replace(super().fit(labels), centre=0.0, spread=float(labels.mean()))

    def link(self, means):
        return np.log(means)

    def means(self, scores):
        return np.exp(scores)

    def losses(self, scores, encoded):
        return encoded * np.exp(-scores) + scores

    def gradients(self, scores, encoded):
        return 1 - encoded * np.exp(-scores)

    def curvatures(self, scores):
        return np.ones_like(scores)

    def exported_means(self, formulas, score):
        return formulas.exp(score)


@cache
def fitted(name):
    kind = TARGETS[name].kind
    task = sp.Task.from_frame(ROWS.assign(y=LABELS[kind]), target="y", task=kind)
    if name != kind:
        task = replace(
            task, outcome=replace(TARGETS[name].fit(task.splits["train"].labels), column=task.outcome.column)
        )
    study = sp.create_study(sp.grow_pool(task, 40, cache=False), task, size=8)
    study.optimize(1)
    model, rows = study.best_model(distill=True), task.splits["id_test"]
    return task, {
        "distilled": model,
        "adapted": sp.adapt(model, rows.frame, np.asarray(LABELS[kind])[rows.positions]),
    }


@pytest.fixture(params=list(TARGETS))
def name(request):
    return request.param


@pytest.fixture(params=["distilled", "adapted"])
def model(request, name):
    return fitted(name)[1][request.param]


def test_the_gradient_and_curvature_are_those_of_the_loss_and_the_link_inverts_the_means(name):
    target, rng = fitted(name)[0].outcome, np.random.default_rng(0)
    scores, step = (
        rng.normal(size=(20, *target.shape)),
        1e-5 * np.eye(np.prod(target.shape, dtype=int))[0].reshape(target.shape),
    )
    encoded, means = target.encode(fitted(name)[0].splits["train"].labels[:20]), target.means(scores)
    first = (slice(None), *[0] * len(target.shape))
    rise = target.losses(scores + step, encoded) - target.losses(scores - step, encoded)
    np.testing.assert_allclose(target.gradients(scores, encoded)[first], rise / 2e-5, atol=1e-6)
    rise = target.gradients(scores + step, means) - target.gradients(scores - step, means)
    np.testing.assert_allclose(target.curvatures(scores)[first], rise[first] / 2e-5, atol=1e-6)
    np.testing.assert_allclose(target.means(target.link(means)), means)


def test_it_learns(name, model):
    rows = fitted(name)[0].splits["validation"]
    evaluation = model.target.evaluate(rows.labels, model.target.answers(model.scores(rows.frame)))
    value = evaluation.metrics[model.target.headline]
    assert value == pytest.approx(model.target.headline_value(rows.labels, model.scores(rows.frame)))
    assert value > {"auc": 0.8, "r2": 0.4}[model.target.headline]


def test_it_loads_as_what_it_was(model, tmp_path):
    model.save(tmp_path / "model")
    loaded = sp.load_model(tmp_path / "model")
    assert loaded.target == model.target
    pd.testing.assert_frame_equal(loaded.predict_table(ROWS), model.predict_table(ROWS))


def test_effects_add_up_to_the_answer(model):
    explained = model.target.explained(model.scores(ROWS.head(50))).reshape(50, -1).max(axis=1)
    np.testing.assert_allclose(model.explain(ROWS.head(50)).sum(axis=1), explained, atol=1e-5)


@pytest.mark.parametrize("engine", ENGINES)
def test_exports_agree(model, engine, tmp_path):
    assert_agrees(engine(model, ROWS.head(100), tmp_path), model, ROWS.head(100))


def test_a_target_is_never_taken_for_another():
    class Nameless(Regression):
        pass

    with pytest.raises(TypeError, match="`name` of its own"):
        Nameless.fit(np.arange(9.0)).to_dict()
    header = Gamma.fit(np.arange(9.0)).to_dict()
    assert header["format_version"] == 3
    with pytest.raises(sp.InputError, match="'later' target"):
        load_target(header | {"target": "later"})
