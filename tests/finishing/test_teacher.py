import numpy as np
import pytest
from sklearn.dummy import DummyClassifier

import shiftprune as sp
from shiftprune.experiment.plan import Plan
from shiftprune.experiment.study_file import StudyFile
from shiftprune.finishing.building import blend, fit_linear_model

MEMBERS = range(10)


def prior(task, strategy="prior"):
    return DummyClassifier(strategy=strategy).fit(task.splits["train"].frame, task.splits["train"].labels)


def test_the_default_teacher_can_be_spelt_out(pool, task):
    rows, text = (
        task.splits["validation"].frame,
        ",".join(f"{k}={v}" for k, v in task.outcome.usual_teacher.items()),
    )
    usual, spelt = (
        sp.build_model(pool, task, MEMBERS, **each) for each in ({"distill": True}, {"teacher": text})
    )
    np.testing.assert_array_equal(usual.predict_proba(rows), spelt.predict_proba(rows))


def test_one_family_alone_teaches_its_own_answers(pool, task):
    rows = task.splits["ood_validation"].frame
    taught = sp.build_model(pool, task, MEMBERS, teacher={"linear": 1})
    np.testing.assert_allclose(
        taught.predict_proba(rows), fit_linear_model(task).predict_proba(rows), atol=5e-3
    )


@pytest.mark.parametrize("name", ["prior", "random", "greedy_same_proxy", "validation_auc", "full_pool"])
def test_any_baseline_can_be_a_family(pool, task, registries, name):
    sp.register_baseline("prior", prior)
    teacher, rows = blend(pool, task, MEMBERS, {"pruned": 3, name: 1}), task.splits["validation"].frame
    own, other = (family[0].scores(rows) for family in teacher.families.values())
    np.testing.assert_allclose(teacher.mix(rows), 0.75 * own + 0.25 * other)
    assert not np.allclose(own, other)


@pytest.mark.parametrize(
    ("teacher", "cause"),
    [({"linaer": 1}, "linear"), ({"linear": -1}, "none negative"), ({}, "not all 0"), ("linear", "a share")],
)
def test_a_faulty_teacher_is_refused_by_name(pool, task, teacher, cause):
    with pytest.raises(sp.InputError, match=cause):
        sp.build_model(pool, task, MEMBERS, teacher=teacher)


def test_the_teacher_and_its_families_settings_decide_only_the_keys_of_what_it_teaches(registries):
    def keys(**settings):
        jobs = Plan(StudyFile.parse({"baselines": ["blend"], **settings}), "run").method_jobs(lambda *_: [])
        return {record.params["method"]: record.key for job in jobs for record in job.blank_records()}

    sp.register_baseline("prior", prior)
    teacher = {"pruned": 1, "prior": 1}
    found = [
        keys(),
        keys(teacher=teacher),
        keys(teacher=teacher, baseline_settings={"prior": {"strategy": "uniform"}}),
    ]
    distinct = {method: len({each[method] for each in found}) for method in found[0]}
    assert distinct == {"pruned": 1, "distilled": 3, "blend": 3}
