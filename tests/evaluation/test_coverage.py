import numpy as np
import pandas as pd
import pytest

from shiftprune.evaluation.coverage import SIZES, coverage_by_size, shortfall
from shiftprune.targets import Answers
from shiftprune.targets.metrics.numbers import interval_metrics
from shiftprune.task.splitting import Split


def lines_of(is_held, predictions=None):
    predictions = np.arange(len(is_held), dtype=float) if predictions is None else predictions
    labels = predictions + np.where(is_held, 0, 2)
    rows = Split(pd.DataFrame(index=range(len(labels))), labels, None, np.arange(len(labels)))
    return coverage_by_size(rows, Answers(predictions, ends=predictions + np.array([[-1], [1]]), level=0.9))


def test_the_metrics_of_an_interval_by_hand():
    answers = Answers(np.array([1.0, 1, 1]), ends=np.array([[0.0, 0, -1], [2, 2, 3]]), level=0.8)
    assert interval_metrics(np.array([2.0, 5, -2]), answers, np.array([2, 1, 1])) == pytest.approx(
        {
            "interval_level": 0.8,
            "coverage": 2 / 4,
            "interval_width": 10 / 4,
            "interval_score": (10 + 10 * (3 + 1)) / 4,
            "bias": (-2 - 4 + 3) / 4,
        }
    )


def test_a_model_without_an_interval_has_only_a_bias():
    metrics = interval_metrics(np.zeros(3), Answers(np.ones(3)), None)
    assert metrics.pop("bias") == 1 and np.isnan(list(metrics.values())).all()


def test_a_short_fifth_is_named_though_all_rows_look_well():
    lines = lines_of(np.arange(1000) < 900)
    assert [line["predictions"] for line in lines] == ["all", *SIZES]
    assert [line["coverage"] for line in lines] == [0.9, 1, 1, 1, 1, 0.5]
    (warning,) = shortfall(lines, "these rows")
    assert "holds only 50% of these rows in the highest fifth" in warning


@pytest.mark.parametrize(("n_rows", "one_in", "warns"), [(2000, 5, True), (25, 5, False), (20_000, 8, False)])
def test_only_a_clear_shortfall_is_warned_of(n_rows, one_in, warns):
    assert bool(list(shortfall(lines_of(np.arange(n_rows) % one_in > 0), "these rows"))) == warns


def test_equal_predictions_stay_in_one_part():
    lines = lines_of(np.ones(200, bool), np.repeat([0.0, 1], [150, 50]))
    assert [line["n_rows"] for line in lines] == [200, 150, 50]
