from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import multivariate_normal

import shiftprune as sp
from shiftprune.finishing import adaptation
from shiftprune.finishing.adaptation import cross_validated_scores
from shiftprune.finishing.additive import as_plain_sum
from shiftprune.finishing.building import fit_linear_model
from shiftprune.finishing.correction import Correction
from shiftprune.finishing.evidence import log_evidences
from shiftprune.finishing.folds import deal_folds
from shiftprune.finishing.node_terms import NodeTerms
from shiftprune.finishing.ridge import JoinedTerms
from shiftprune.model.labelled import labelled_rows
from tests.made_up import patients, stays

KINDS = ("binary", "multiclass", "regression")
FORMAT_1 = Path(__file__).parents[1] / "release" / "format_1"


@cache
def task_of(kind):
    return sp.Task.from_frame(stays(kind), target="stay", drop="hospital")


@cache
def model_of(kind, finish="distill", **pool):
    grown = sp.grow_pool(task_of(kind), n_trees=12, cache=False, **pool)
    return sp.build_model(grown, task_of(kind), range(12), **({finish: True} if finish else {}))


def shifted(kind, n_rows, seed):
    """Here the stay goes with the pulse as it went with the age, and renal patients have no ward."""
    rows = stays(kind, n_rows, seed)
    return rows.assign(
        age=rows["pulse"] - 20, pulse=rows["age"] + 20, ward=rows["ward"].replace("renal", "general")
    )


def loss(model, table):
    rows = labelled_rows(model, table, "stay")
    return model.target.losses(model.scores(rows.frame), model.target.encode(rows.labels)).mean()


@pytest.mark.parametrize("finish", ["distill", "weighted"])
@pytest.mark.parametrize("kind", KINDS)
def test_it_learns_the_shift_and_changes_values_alone(kind, finish, tmp_path):
    model, new, test = model_of(kind, finish), shifted(kind, 300, 1), shifted(kind, 1000, 2)
    before = model.predict_table(test)
    adapted = sp.adapt(model, new.drop(columns="stay"), new["stay"])
    assert loss(adapted, test) < 0.8 * loss(model, test)
    pd.testing.assert_frame_equal(model.predict_table(test), before)
    for field in ("input", "threshold", "left"):
        np.testing.assert_array_equal(adapted._parts.trees.nodes[field], model._parts.trees.nodes[field])
    assert (adapted.members == model.members).all() and (adapted._linear is None) == (model._linear is None)
    adapted.save(tmp_path / "model")
    again = sp.adapt(model, new)
    pd.testing.assert_frame_equal(
        sp.load_model(tmp_path / "model").predict_table(test), again.predict_table(test)
    )


@pytest.mark.parametrize("kind", KINDS)
def test_rows_from_the_source_do_little_harm(kind):
    model, test = model_of(kind), stays(kind, 2000, 2)
    assert loss(sp.adapt(model, stays(kind, 100, 1)), test) < 1.08 * loss(model, test)


@pytest.mark.parametrize("kind", KINDS)
def test_the_model_holds_the_mode_that_newtons_method_finds(kind):
    model = model_of(kind)
    rows = labelled_rows(model, shifted(kind, 40, 1), weight=np.random.default_rng(0).uniform(0.2, 2, 40))
    target, correction = model.target, Correction(as_plain_sum(model, rows.frame), rows)
    terms, (n_outputs,) = JoinedTerms([correction._line, *correction._details]), target.shape or (1,)
    prior, encoded = model.scores(rows.frame), target.encode(rows.labels)
    units = np.eye(prior.size).reshape(-1, *prior.shape)
    matrix = np.array([terms.sums(unit).ravel() for unit in units])
    nodes, columns = np.split(matrix[:, 3 * n_outputs :], [len(correction._nodes) * n_outputs], axis=1)
    line = matrix[:, : 3 * n_outputs] * np.repeat([1, 0.05, 0.1], n_outputs) ** 0.5
    kernel = 0.7 * line @ line.T
    for part, variance in ((nodes, 1.5), (columns, 0.4)):
        kernel += variance * part @ part.T / (part**2).sum(axis=1).mean()
    moved, weights = np.zeros(prior.size), np.repeat(rows.weights, n_outputs)

    def gradient(moved):
        return weights * (target.means(prior + moved.reshape(prior.shape)) - encoded).ravel()

    for _ in range(30):
        hessian = np.array([gradient(moved + 1e-6 * unit.ravel()) - gradient(moved) for unit in units]) / 1e-6
        moved -= 0.5 * np.linalg.solve(
            np.eye(prior.size) + kernel @ hessian, moved + kernel @ gradient(moved)
        )
    fitted = correction.corrected_model(np.array([0.7, 1.5, 0.4])).scores(rows.frame)
    np.testing.assert_allclose(
        target.means(fitted), target.means(prior + moved.reshape(prior.shape)), atol=0.01
    )


def test_the_gram_matrix_counts_shared_nodes():
    parts = model_of("binary")._parts
    nodes = NodeTerms(parts.trees, parts.trees.leaves(parts.encoder.transform(stays("binary", 70))))
    paths = np.array([nodes.sums(unit) for unit in np.eye(70)])
    np.testing.assert_array_equal(nodes.gram(), paths @ paths.T)


def test_the_evidence_for_numbers_is_the_gaussian_likelihood_at_its_best_noise():
    rng, variances = np.random.default_rng(0), np.array([[0.0], [0.3], [5.0]])
    inputs, prior, fitted, encoded = rng.normal(size=(30, 3)), *rng.normal(size=(3, 30))
    kernel = inputs @ inputs.T
    found = log_evidences(
        task_of("regression").outcome, prior, fitted, encoded, np.ones(30), [kernel], variances
    )
    shapes = [np.eye(30) + variance * kernel for variance in variances]
    noises = [(encoded - prior) @ np.linalg.solve(shape, encoded - prior) / 30 for shape in shapes]
    plain = [
        multivariate_normal(prior, noise * shape).logpdf(encoded)
        for noise, shape in zip(noises, shapes, strict=True)
    ]
    np.testing.assert_allclose(np.diff(found), np.diff(plain))


@pytest.mark.parametrize("kind", ["binary", "multiclass"])
@pytest.mark.parametrize(("voting", "error"), [("log_odds", 1e-5), ("soft", 0.02), ("hard", 0.03)])
def test_the_starting_point_answers_as_the_model_does(kind, voting, error):
    model, test = model_of(kind, None, voting=voting), stays(kind, 500, 2)
    start = as_plain_sum(model, stays(kind, 100, 1))
    assert np.abs(start.predict_proba(test) - model.predict_proba(test)).mean() < error


def test_the_interval_is_renewed_from_held_out_errors():
    model, test = model_of("regression"), shifted("regression", 2000, 2)

    def coverage(model):
        table = model.predict_table(test)
        return test["stay"].between(table["low"], table["high"]).mean()

    assert coverage(model) < 0.6
    assert 0.85 < coverage(sp.adapt(model, shifted("regression", 300, 1))) < 0.95


def test_numbers_far_beyond_the_training_range_are_followed_but_one_wild_label_is_not():
    new, test = (shifted("regression", 200, seed).eval("stay = stay + 100") for seed in (1, 2))
    clean = loss(sp.adapt(model_of("regression"), new), test)
    new.loc[0, "stay"] = 1e12
    assert clean < 0.25 and loss(sp.adapt(model_of("regression"), new), test) < 2 * clean


def test_weights_say_which_rows_count():
    new, old, test = shifted("binary", 150, 1), stays("binary", 150, 3), shifted("binary", 1000, 2)
    both = pd.concat([new, old])
    on_new, on_old = (
        sp.adapt(model_of("binary"), both, weight=np.repeat(each, 150)) for each in ([20, 1], [1, 20])
    )
    assert loss(on_new, test) < 0.7 * loss(on_old, test)


def test_rows_beyond_those_that_judge_the_variances_are_fitted_too(monkeypatch):
    monkeypatch.setattr(adaptation, "_MOST_JUDGING_ROWS", 100)
    model, test = model_of("binary"), shifted("binary", 2000, 2)
    few, many = (loss(sp.adapt(model, shifted("binary", n_rows, 1)), test) for n_rows in (100, 3000))
    assert many < 0.9 * few


def test_a_held_out_score_does_not_depend_on_its_own_fold(monkeypatch):
    model = model_of("binary")
    rows = labelled_rows(model, shifted("binary", 100, 1), group=np.arange(100) // 4)
    folds = deal_folds(rows)
    assert (np.ptp(folds.reshape(-1, 4), axis=1) == 0).all() and np.bincount(folds).tolist() == [20] * 5
    monkeypatch.setattr(adaptation, "deal_folds", lambda _: folds)
    flipped = replace(rows, labels=rows.labels ^ (folds == 0))
    changed = cross_validated_scores(model, rows) != cross_validated_scores(model, flipped)
    np.testing.assert_array_equal(changed, folds != 0)


@pytest.mark.parametrize("voting", ["log_odds", "soft"])
def test_other_libraries_members_are_recalibrated(voting):
    model = model_of("binary", None, member="GaussianNB", voting=voting)
    test = shifted("binary", 1000, 2)
    with pytest.warns(sp.ShiftPruneWarning, match="only its calibration"):
        adapted = sp.adapt(model, shifted("binary", 200, 1))
    assert loss(adapted, test) < loss(model, test)
    assert np.corrcoef(adapted.scores(test), model.scores(test))[0, 1] == pytest.approx(1)


def test_a_model_without_trees_and_one_already_adapted():
    model, test = fit_linear_model(task_of("binary")), shifted("binary", 1000, 2)
    once = sp.adapt(model, shifted("binary", 60, 1))
    assert loss(sp.adapt(once, shifted("binary", 400, 3)), test) < loss(once, test) < loss(model, test)


@pytest.mark.parametrize("name", ["model", "refined_model"])
def test_a_model_of_the_first_release(name):
    model, rows = sp.load_model(FORMAT_1 / name), patients(300, 5)
    # Every patient over 60 now comes back.
    y = rows.pop("readmitted").mask(rows["age"] > 60, "Yes")
    adapted, table = sp.adapt(model, rows, y), rows.assign(stay=y)
    assert adapted.n_nodes == model.n_nodes and loss(adapted, table) < 0.9 * loss(model, table)


def test_the_adapted_model_is_explained_and_watches_its_new_population():
    model, rows = model_of("binary"), shifted("binary", 200, 1)
    adapted = sp.adapt(model, rows)
    np.testing.assert_allclose(adapted.explain(rows).sum(axis=1), adapted.scores(rows), atol=1e-4)
    rows = rows.assign(age=rows["age"] + 30)
    adapted = sp.adapt(model, rows)
    assert sp.monitor(model, rows)["drifted"].any() and not sp.monitor(adapted, rows)["distance"].any()
    assert sp.monitor(adapted, rows.assign(age=rows["age"] - 30))["drifted"].sum() == 1


def test_doubtful_input_is_refused_or_warned_of():
    model, rows = model_of("binary"), shifted("binary", 60, 1)
    with pytest.raises(sp.InputError, match="at least 10 labelled rows, not 9"):
        sp.adapt(model, rows.assign(stay=rows["stay"].head(9)))
    with pytest.raises(sp.InputError, match="not a str"):
        sp.adapt("out/model", rows)
    with pytest.warns(sp.ShiftPruneWarning, match="the same label"):
        assert sp.adapt(model, rows.assign(stay="long")).predict_proba(rows)[:, 1].mean() > 0.8
    with pytest.warns(sp.ShiftPruneWarning, match="keeps the threshold"):
        assert sp.adapt(model.with_threshold(0.2), rows).target.threshold == 0.2
    with pytest.warns(sp.ShiftPruneWarning, match="nearly every cell is empty"):
        assert np.isfinite(sp.adapt(model, rows.assign(age=np.nan)).predict_proba(rows)).all()


@pytest.mark.filterwarnings("ignore:These rows are unlike")
def test_a_slope_is_learnt_beyond_the_training_range():
    rows = stays("regression", 600, 5)
    beyond = rows.assign(age=rows["age"] + 200)
    before, after = (
        loss(each, beyond[300:])
        for each in (model_of("regression"), sp.adapt(model_of("regression"), beyond[:300]))
    )
    assert after < 0.2 < before


def test_rare_large_labels_that_the_model_expects_are_not_outliers():
    def costs(n_rows, seed):
        rng = np.random.default_rng(seed)
        x, icu = rng.normal(size=n_rows), np.arange(n_rows) % 250 == 0
        return pd.DataFrame(
            {"x": x, "icu": icu * 1, "y": 10 + x + (100 + 10 * rng.normal(size=n_rows)) * icu}
        )

    old, new, test = costs(4000, 0), costs(4000, 1), costs(2500, 2).query("icu == 1")
    model = sp.ShiftPruneRegressor(60, 10, n_generations=1).fit(old[["x", "icu"]], old["y"])
    assert sp.adapt(model, new, new["y"]).predict(test).mean() == pytest.approx(110, abs=8)
