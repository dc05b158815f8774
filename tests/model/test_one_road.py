import numpy as np
import pytest

import shiftprune as sp
from tests.made_up import stays
from tests.made_up_models import model_of


@pytest.mark.parametrize("method", ["predict_proba", "scores", "explain"])
def test_every_answer_warns_once_of_an_emptied_column(method):
    with pytest.warns(sp.ShiftPruneWarning, match="empty in 'age'") as said:
        getattr(model_of("binary"), method)(stays("binary", 100, 5).assign(age=np.nan))
    assert len(said) == 1


@pytest.mark.parametrize("name", ["evaluate", "adapt", "choose_threshold", "monitor", "export"])
def test_every_function_takes_a_fitted_estimator(name, tmp_path):
    X, new = stays("binary", 300), stays("binary", 100, 5)
    y, labels = X.pop("stay"), new.pop("stay")
    call = {
        "evaluate": lambda model: sp.evaluate(model, new, labels)["auc"][0],
        "adapt": lambda model: sp.adapt(model, new, labels).predict_proba(new).tolist(),
        "choose_threshold": lambda model: sp.choose_threshold(model, new, labels, recall=0.8),
        "monitor": lambda model: sp.monitor(model, new)["distance"].tolist(),
        "export": lambda model: sp.export(model, tmp_path / "m.sql") or (tmp_path / "m.sql").read_bytes(),
    }[name]
    estimator = sp.ShiftPruneClassifier(10, 3, n_generations=1, distill=False)
    with pytest.raises(sp.InputError, match="ShiftPruneClassifier"):
        call(estimator)
    assert call(estimator.fit(X, y)) == call(estimator.model_)
