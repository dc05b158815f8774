import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from shiftprune.evaluation import evaluate, paired_difference
from shiftprune.targets.metrics.bootstrap import N_RESAMPLES, bootstrap_aucs, resampling_plan


@given(st.lists(st.tuples(st.booleans(), st.sampled_from([0, 0.2, 0.5, 0.7, 1])), min_size=1, max_size=40))
def test_each_resample_is_a_weighted_auc(rows):
    labels, probabilities = np.array(rows, dtype=float).T
    draws, offsets = resampling_plan(labels)
    aucs = bootstrap_aucs(labels, probabilities)
    for resample in (0, 1, N_RESAMPLES - 1):
        counts = draws[offsets + resample]
        if len(set(labels[counts > 0])) < 2:
            assert np.isnan(aucs[resample])
        else:
            assert aucs[resample] == pytest.approx(roc_auc_score(labels, probabilities, sample_weight=counts))


def test_spread_matches_the_sampling_error_of_auc():
    random = np.random.default_rng(0)

    def sample():
        labels = random.random(500) < 0.3
        return labels, labels + random.normal(size=500)

    true_error = np.std([roc_auc_score(*sample()) for _ in range(300)])
    assert np.mean([bootstrap_aucs(*sample()).std() for _ in range(10)]) == pytest.approx(true_error, rel=0.1)


def test_methods_scored_apart_are_still_paired():
    random = np.random.default_rng(0)
    good = random.random(3000)
    labels = random.random(3000) < good
    worse = np.clip(good + random.normal(0, 0.08, 3000), 0, 1)
    first, second = evaluate(labels, good), evaluate(labels, worse)
    assert first.metrics["auc_low"] < second.metrics["auc_high"]
    difference = paired_difference(first, second)
    assert 0 < difference.low < difference.value < difference.high
    assert paired_difference(first, evaluate(labels, good**2)) == (0, 0, 0)


def test_different_splits_are_resampled_independently():
    random = np.random.default_rng(0)
    scores = random.random(2000)
    labels = random.random(2000) < scores
    almost = np.append(~labels[:1], labels[1:])
    assert abs(np.corrcoef(bootstrap_aucs(labels, scores), bootstrap_aucs(almost, scores))[0, 1]) < 0.15
