import pytest

from shiftprune.baselines import baseline_settings
from shiftprune.experiment.study_reader import read_study
from shiftprune.learners import LIBRARIES
from shiftprune.runtime.errors import InputError


@pytest.mark.parametrize("name", LIBRARIES)
def test_the_untuned_setting_lies_inside_the_search_space(name):
    # Any override of the parameters has all their names checked against the library's.
    settings = baseline_settings(name, {"parameters": {}})
    assert settings.trials == 0
    for parameter, span in settings.search_space.items():
        assert span.low <= settings.parameters[parameter] <= span.high


def test_entries_are_overridden_one_by_one():
    packaged = baseline_settings("xgboost")
    changed = baseline_settings("xgboost", {"parameters": {"gamma": 1}, "search_space": {"max_depth": None}})
    assert changed.parameters == {**packaged.parameters, "gamma": 1}
    assert set(packaged.search_space) - set(changed.search_space) == {"max_depth"}


@pytest.mark.parametrize(
    ("name", "overrides", "message"),
    [
        ("xgbost", None, "Did you mean 'xgboost'"),
        ("xgboost", {"trails": 3}, "xgboost.*Did you mean 'trials'"),
        ("xgboost", {"trials": -1}, "trials"),
        ("xgboost", {"parameters": {"max_dept": 3}}, "Did you mean 'max_depth'"),
        ("catboost", {"parameters": {"iterations": 3}}, "max_rounds"),
        ("catboost", {"search_space": {"depth": {"low": 6, "high": 4}}}, "must not be above"),
        ("catboost", {"search_space": {"rsm": {"low": 0, "high": 1.0, "log": True}}}, "above 0"),
        ("xgboost", {"parameters": {"tree_method": "exact"}}, "columns: encoded"),
        ("random", {"proxy": "bse"}, "Unknown setting 'proxy'"),
    ],
)
def test_bad_settings_name_their_cause(name, overrides, message):
    with pytest.raises(InputError, match=message):
        baseline_settings(name, overrides)


def test_the_papers_boosters_keep_their_released_settings():
    (xgboost,), (catboost,), *_ = read_study("comparison", {}, {}, None).chosen_baselines().values()
    sampling = {"subsample": 0.8, "colsample_bytree": 0.5}
    assert xgboost.parameters == dict(
        learning_rate=0.04, max_depth=5, min_child_weight=2, reg_lambda=3, **sampling
    )
    assert catboost.parameters == {
        "learning_rate": 0.05,
        "depth": 6,
        "l2_leaf_reg": 3,
        "random_strength": 1,
        "subsample": 0.8,
        "rsm": 0.4,
    }
    for settings, slowest in ((xgboost, 0.025), (catboost, 0.04)):
        assert (settings.columns, settings.scale_to_table) == ("encoded", False)
        assert set(settings.search_space) == set(settings.parameters)
        assert settings.search_space["learning_rate"].low == slowest
