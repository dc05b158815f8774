from itertools import combinations
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shiftprune.finishing.rules.candidates import packed
from shiftprune.finishing.rules.evolution import evolve
from shiftprune.finishing.rules.rounding import round_threshold
from shiftprune.finishing.rules.shortlist import Problem, Shortlist, shared_counts
from shiftprune.finishing.rules.subset import Subset

_PENALTY = 2.0


def made_up(seed, n_outputs=1, signs=(0,) * 7):
    """A shortlist of all pairs of six conditions, and its rules as a plain matrix."""
    rng = np.random.default_rng(seed)
    holds = rng.random((7, 150)) < 0.6
    holds[0] = True
    curves = np.linalg.qr(np.column_stack([holds[0], rng.normal(size=150)]))[0]
    errors = rng.normal(size=(150, n_outputs))
    errors -= curves @ (curves.T @ errors)
    shortlist = Shortlist(Problem(packed(holds), packed(holds), np.array(signs), curves, errors, _PENALTY))
    shortlist.renew([], combinations(range(1, 7), 2))
    return shortlist, np.array([holds[a] & holds[b] for a, b in shortlist.rules], float).T


def plain_fit(shortlist, matrix, chosen):
    """The effects and the penalised error of a joint refit with the curves."""
    curves, errors = shortlist.problem.curves, shortlist.problem.errors
    design = np.hstack([matrix[:, chosen], curves])
    design = np.vstack([design, np.sqrt(_PENALTY) * np.eye(len(chosen), design.shape[1])])
    terms, error, *_ = np.linalg.lstsq(design, np.pad(errors, [(0, len(chosen)), (0, 0)]))
    return terms[: len(chosen)], error.sum()


@given(st.integers(0, 99), st.integers(1, 300))
def test_shared_bits_are_counted_as_a_product_would(seed, n_rows):
    few, many = (np.random.default_rng(seed + size).random((size, n_rows)) < 0.5 for size in (11, 5))
    np.testing.assert_array_equal(shared_counts(packed(few), packed(many)), few.astype(int) @ many.T)


@pytest.mark.parametrize("n_outputs", [1, 3])
def test_every_update_and_gain_is_that_of_a_plain_refit(n_outputs):
    shortlist, matrix = made_up(0, n_outputs)
    subset = Subset.of(shortlist, [3, 7], 0).adding(1).adding(12).removing(1).adding(9)
    effects, error = plain_fit(shortlist, matrix, [3, 1, 12, 9])
    np.testing.assert_allclose(subset.effects, effects, atol=1e-5)
    assert subset.error == pytest.approx(error)
    for rule in {*range(15)} - {*subset.chosen}:
        for gains, kept in ((subset.gains(), subset.chosen), (subset.gains(2), [3, 1, 9])):
            assert gains[rule] == pytest.approx(
                error - plain_fit(shortlist, matrix, [*kept, rule])[1], abs=1e-4
            )


def test_swaps_and_evolution_reach_the_best_choice_where_greedy_steps_do_not():
    n_missed = 0
    for seed in range(8):
        shortlist, _ = made_up(seed)
        best = min(Subset.of(shortlist, each, 0).error for each in combinations(range(15), 3))
        greedy = Subset.of(shortlist, [], 0).grown(3)
        assert greedy.swapped().error <= greedy.error
        assert evolve(greedy, 3, 3, Random(0)).error == pytest.approx(best)
        n_missed += greedy.error > best + 1e-6
    assert n_missed


@pytest.mark.parametrize("seed", range(3))
def test_a_choice_keeps_the_signs_that_its_conditions_demand(seed):
    shortlist, _ = made_up(seed, signs=(0, 1, 1, 1, 1, 0, 0))
    subset = evolve(Subset.of(shortlist, [], 0).grown(6), 6, 1, Random(0))
    assert len(subset) and (shortlist.signs[subset.chosen] * subset.effects[:, 0] >= 0).all()


@pytest.mark.parametrize(
    ("below", "above", "kind", "expected"),
    [
        (3, 4, "number", 3),
        (48_731, 52_200, "number", 50_000),
        (0.1, 0.2, "number", 0.15),
        (-0.31, 0.02, "number", 0),
        (1e12 + 7, 1e12 + 8, "number", 1e12 + 7),
        (18_260.4, 18_270, "date", 18_262),
        (18_270.4, 18_270.52, "date", 18_270.5),
    ],
)
def test_thresholds_are_round(below, above, kind, expected):
    assert round_threshold(below, above, kind) == expected


@given(st.lists(st.floats(-1e300, 1e300), min_size=2, max_size=2, unique=True).map(sorted))
def test_a_round_threshold_parts_the_two_values(pair):
    assert pair[0] <= round_threshold(*pair, "number") < pair[1]
