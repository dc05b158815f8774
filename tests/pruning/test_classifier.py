import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

import shiftprune as sp
from tests.made_up import patients

QUICK = {"n_trees": 40, "size": 8, "n_generations": 2, "search_params": {"population": 6}}


@parametrize_with_checks([sp.ShiftPruneClassifier(**QUICK)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_raw_frames_in_a_pipeline_under_grid_search():
    rows = patients(1500)
    labels = rows.pop("readmitted")
    pipeline = make_pipeline(FunctionTransformer(), sp.ShiftPruneClassifier(**QUICK))
    search = GridSearchCV(pipeline, {"shiftpruneclassifier__size": [1, 10]}, scoring="roc_auc", cv=2).fit(
        rows, labels
    )
    assert search.best_estimator_[-1].model_.size == 10
    assert search.best_score_ > 0.75
    assert set(search.predict(rows)) == {"No", "Yes"}
    np.testing.assert_array_equal(search.predict(rows.iloc[:, ::-1]), search.predict(rows))


def test_three_classes_are_listed():
    with pytest.raises(ValueError, match=r"binary.*\['a', 'b', 'c'\]"):
        sp.ShiftPruneClassifier().fit(np.zeros((6, 1)), list("abcabc"))
