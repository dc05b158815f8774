import random
import sys
import threading
from wsgiref.util import setup_testing_defaults

import numpy as np
import optuna
import optuna_dashboard
import pytest
from sklearn.metrics import get_scorer, log_loss, roc_auc_score

import shiftprune as sp
from tests.made_up import patients

PAPER = {"start": "random", "swaps": 0, "population": 20, "size": 8}


def finished(pool, task, n_generations=15, **options):
    study = sp.create_study(pool, task, **{**PAPER, **options})
    study.optimize(n_generations)
    return study


def history(study):
    return [(trial.values, trial.user_attrs["members"]) for trial in study.trials]


def test_one_trial_a_generation_and_the_best_is_never_lost(pool, task):
    study = finished(pool, task, proxy="validation/auc")
    values = study.trials_dataframe()["value"]
    assert len(values) == study.n_generations == 15
    assert values.is_monotonic_increasing
    assert values.iloc[0] < study.best_value == study.optuna_study.best_value == study.best_trial.value
    validation = task.splits["validation"]
    scores = pool.predict(validation.frame, study.best_ensemble).mean(axis=0)
    assert study.best_value == pytest.approx(roc_auc_score(validation.labels, scores))


def test_the_greedy_start_beats_the_plain_search(pool, task):
    assert finished(pool, task, 1, start="greedy", swaps=5).best_value < finished(pool, task).best_value


@pytest.mark.parametrize("refine", [False, True])
def test_one_seed_gives_one_model_on_one_and_two_threads(monkeypatch, refine):
    task = sp.Task.from_frame(patients(30_000), target="readmitted")
    outcomes = []
    for threads in ("1", "2"):
        monkeypatch.setenv("SHIFTPRUNE_THREADS", threads)
        study = finished(sp.grow_pool(task, 400, cache=False), task, 5, start="greedy", swaps=5, size=12)
        probabilities = study.best_model(refine=refine).predict_proba(task.splits["id_test"].frame)
        outcomes.append((history(study), probabilities.tolist()))
    assert outcomes[0] == outcomes[1]


def test_the_global_random_state_neither_matters_nor_changes(pool, task):
    random.seed(1)
    before, first = random.getstate(), finished(pool, task)
    assert random.getstate() == before
    random.seed(2)
    assert history(finished(pool, task)) == history(first) != history(finished(pool, task, seed=1))


@pytest.mark.parametrize("storage", ["sqlite:///{}/study.db", "{}/study.journal"])
@pytest.mark.parametrize("proxy", ["oob/brier", ["oob/brier", "n_nodes"]])
def test_an_interrupted_study_ends_as_the_uninterrupted_one(pool, task, tmp_path, storage, proxy):
    def interrupt(study, trial):
        if trial.number == 6:
            raise KeyboardInterrupt

    stored = {"storage": storage.format(tmp_path), "study_name": "s"}
    with pytest.raises(KeyboardInterrupt):
        sp.create_study(pool, task, proxy=proxy, **PAPER, **stored).optimize(15, callbacks=[interrupt])
    if storage.endswith("journal"):
        with (tmp_path / "study.journal").open("a") as journal:
            journal.write('{"op_code": 4, "worker')
    resumed = sp.load_study(pool, task, **stored)
    assert resumed.n_generations == 7
    resumed.optimize(8)
    assert history(sp.load_study(pool, task, **stored)) == history(finished(pool, task, proxy=proxy))


def test_resuming_another_search_is_refused(pool, task):
    stored = {"storage": optuna.storages.InMemoryStorage(), "study_name": "s"}
    finished(pool, task, 1, **stored)
    other_shift = patients().assign(age=lambda rows: rows.age + (rows.hospital == "east"))
    other_task = sp.Task.from_frame(other_shift, target="readmitted", domain="hospital", ood=["east"])
    with pytest.raises(sp.InputError, match="load_if_exists"):
        finished(pool, task, **stored)
    with pytest.raises(sp.InputError, match="another pool"):
        sp.load_study(sp.grow_pool(task, 50), task, **stored)
    with pytest.raises(sp.InputError, match="another dataset"):
        sp.load_study(pool, other_task, **stored)
    with pytest.raises(sp.InputError, match="another proxy"):
        finished(pool, task, proxy="validation/brier", load_if_exists=True, **stored)


def test_ask_and_tell_take_the_users_own_values_and_nan_never_wins(pool, task):
    stored = {"storage": optuna.storages.InMemoryStorage(), "study_name": "s"}
    study = sp.create_study(pool, task, **PAPER, **stored)
    for _ in range(10):
        generation = study.ask()
        study.tell(generation, [each.sum() if each.sum() % 2 else np.nan for each in generation.ensembles])
    assert study.best_value == study.best_ensemble.sum() < study.trials[0].value
    assert sp.load_study(pool, task, **stored).best_value == study.best_value
    with pytest.raises(sp.InputError, match="already told"):
        study.tell(generation)
    with pytest.raises(sp.InputError, match="shaped"):
        study.tell(study.ask(), [1.0])


def test_a_function_is_a_fitness(pool, task):
    by_function = finished(pool, task, 3, proxy=roc_auc_score, direction="maximize")
    assert by_function.best_value == pytest.approx(finished(pool, task, 3, proxy="validation/auc").best_value)


def test_a_fitness_that_is_never_defined_gives_no_best(pool, task):
    study = finished(pool, task, 2, proxy=lambda labels, probabilities: np.nan, direction="minimize")
    with pytest.raises(sp.InputError, match="never defined"):
        study.best_model()


def test_timeout_and_stop_end_the_search(pool, task):
    study = sp.create_study(pool, task, **PAPER)
    study.optimize(None, timeout=0)
    study.optimize(100, callbacks=[lambda study, trial: trial.number == 3 and study.stop()])
    assert study.n_generations == 4


@pytest.mark.parametrize("second", ["n_trees", "n_nodes", "validation/ece10"])
@pytest.mark.parametrize("start", ["greedy", "random"])
def test_two_objectives_give_a_front_of_trade_offs(pool, task, second, start):
    study = finished(pool, task, proxy=["oob/brier", second], start=start)
    front = study.pareto_front()
    assert len(front) == len(study.best_trials) > 1
    assert (front["oob/brier"].diff().dropna() > 0).all()
    assert (front[second].diff().dropna() < 0).all()
    assert study.best_ensemble.tolist() in front["members"].tolist()
    if second == "n_nodes":
        assert front[second].tolist() == [pool.node_counts[members].sum() for members in front["members"]]


def test_the_automatic_size_is_the_smallest_within_tolerance(pool, task):
    def greedy(**options):
        return finished(
            pool, task, 1, start="greedy", population=2, mutation_probability=0, max_size=30, **options
        )

    best, lean = greedy(size="auto", size_tolerance=0), greedy(size="auto", size_tolerance=0.01)
    assert 1 < lean.size < best.size
    assert lean.best_value <= 1.01 * best.best_value < greedy(size=lean.size - 1).best_value


def test_optunas_plots_and_dashboard_open_the_study(pool, task, tmp_path):
    storage = f"sqlite:///{tmp_path}/study.db"
    finished(pool, task, 4, storage=storage, study_name="demo")
    figure = optuna.visualization.plot_optimization_history(
        optuna.load_study(study_name="demo", storage=storage)
    )
    assert len(figure.data[0].y) == 4
    request, statuses = {"PATH_INFO": "/api/studies/1"}, []
    setup_testing_defaults(request)
    body = b"".join(optuna_dashboard.wsgi(storage)(request, lambda status, *_: statuses.append(status)))
    assert statuses == ["200 OK"]
    assert body.count(b'"state": "Complete"') >= 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": 201}, "above the pool's 200"),
        ({"size": 0}, "at least 1"),
        ({"proxy": "validation/acu"}, "auc"),
        ({"proxy": "n_trees"}, "Pair one"),
        ({"populaton": 5}, "population"),
        ({"storage": "study.db"}, "sqlite:///"),
    ],
)
def test_bad_options_are_named(pool, task, options, message):
    with pytest.raises(sp.InputError, match=message):
        sp.create_study(pool, task, **options)


def test_a_pool_from_other_rows_is_refused(pool):
    with pytest.raises(sp.InputError, match="not grown on"):
        sp.create_study(pool, sp.Task.from_frame(patients(seed=1), target="readmitted"))


def test_two_studies_on_one_storage_take_turns_even_with_told_values(pool, task, tmp_path):
    def tell_sums(study):
        generation = study.ask()
        study.tell(generation, [each.sum() for each in generation.ensembles])

    stored = {"storage": tmp_path / "study.journal", "study_name": "s"}
    first, alone = sp.create_study(pool, task, **PAPER, **stored), sp.create_study(pool, task, **PAPER)
    second = sp.load_study(pool, task, **stored)
    stale = second.ask()
    for study in (first, second, first, first, second):
        tell_sums(study)
        tell_sums(alone)
        if study is first:
            with pytest.raises(sp.InputError, match="already told"):
                second.tell(stale)
    assert history(first) == history(alone)


@pytest.mark.parametrize("step", ["set_user_attr", "add_trial"])
def test_an_interruption_while_recording_loses_no_told_generation(pool, task, monkeypatch, step):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    stored = {"storage": optuna.storages.InMemoryStorage(), "study_name": "s"}
    study = finished(pool, task, 1, **stored)
    with monkeypatch.context() as patch:
        patch.setattr(study.optuna_study, step, interrupt)
        with pytest.raises(KeyboardInterrupt):
            study.tell(study.ask(), -np.arange(20))
    study.tell(study.ask())
    assert len(study.trials) == study.n_generations == 3
    assert sp.load_study(pool, task, **stored).best_value == -19


def test_a_stored_study_asks_for_its_function_and_refuses_a_namesake(pool, task):
    stored = {"storage": optuna.storages.InMemoryStorage(), "study_name": "s"}
    study = finished(pool, task, 2, proxy=lambda y, p: p.std(), **stored)
    with pytest.raises(sp.InputError, match="Pass `proxy` again"):
        sp.load_study(pool, task, **stored)
    with pytest.raises(sp.InputError, match="other values"):
        sp.load_study(pool, task, proxy=lambda y, p: p.mean(), **stored)
    assert sp.load_study(pool, task, proxy=lambda y, p: p.std(), **stored).best_value == study.best_value


@pytest.mark.parametrize(
    "options",
    [
        {"proxy": "bse+cbcel"},
        {"proxy": "brier", "direction": "maximize"},
        {"size": "auto", "max_size": 12},
        {"proxy": ["n_trees", "auc"], "size": "auto", "max_size": 12},
    ],
)
def test_every_kind_of_search_opens_with_its_own_settings(pool, task, options):
    stored = {"storage": optuna.storages.InMemoryStorage(), "study_name": "s"}
    finished(pool, task, 2, **options, **stored)
    resumed = sp.load_study(pool, task, **stored)
    resumed.optimize(1)
    assert history(resumed) == history(finished(pool, task, 3, **options))


def test_a_direction_that_is_likely_wrong_is_not_passed_over(pool, task):
    with pytest.warns(sp.ShiftPruneWarning, match="named like a loss"):
        sp.create_study(pool, task, proxy=log_loss)
    with pytest.raises(sp.InputError, match="only be minimised"):
        sp.create_study(pool, task, proxy=["auc", "n_trees"], direction=["maximize", "maximize"])


def test_misuse_is_named(pool, task, tmp_path):
    study = sp.create_study(pool, task, **PAPER)
    (tmp_path / "notes.journal").write_text("some\nnotes\n")
    for message, call in {
        "seconds": lambda: study.optimize(1, timeout="1"),
        "list of functions": lambda: study.optimize(1, callbacks=print),
        "must be numbers": lambda: study.tell(study.ask(), ["good"] * 20),
        "scorer's metric": lambda: sp.create_study(pool, task, proxy=get_scorer("roc_auc")),
        "not a study journal": lambda: sp.create_study(pool, task, storage=tmp_path / "notes.journal"),
    }.items():
        with pytest.raises(sp.InputError, match=message):
            call()


def test_another_thread_that_draws_random_numbers_changes_nothing(pool, task):
    def search():
        study = sp.create_study(pool, task, size=10, start="random", swaps=0)
        study.optimize(10)
        return [trial.user_attrs["members"] for trial in study.trials]

    def draw():
        while not finished.wait(1e-5):
            random.random()

    alone, finished, interval = search(), threading.Event(), sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    threading.Thread(target=draw).start()
    try:
        assert search() == alone
    finally:
        finished.set()
        sys.setswitchinterval(interval)
