import pytest

from shiftprune import InputError
from shiftprune.datasets import TASK_NAMES
from shiftprune.experiment.study_reader import MAX_STUDY_BYTES, packaged_studies, read_study
from shiftprune.study import check_objectives


@pytest.fixture
def read(tmp_path):
    def read_text(text, *flags):
        (tmp_path / "study.yaml").write_text(text)
        return read_study(str(tmp_path / "study.yaml"), *flags)

    return read_text


@pytest.mark.parametrize("name", packaged_studies())
def test_packaged_studies_name_real_tasks_and_proxies(name):
    study = read_study(name)
    assert study.name == name and {dataset.data for dataset in study.datasets} <= set(TASK_NAMES)
    assert all(check_objectives(entry, None) for entry in study.proxies if isinstance(entry, tuple))


def test_a_six_task_form_keeps_the_papers_settings():
    four, six = read_study("pool_shares"), read_study("pool_shares_six")
    assert (len(four.datasets), len(six.datasets), len(six.pools())) == (4, 6, 9)
    assert {(pool.voting, pool.balanced) for pool in six.pools()} == {("hard", True)}
    assert (six.searches()[0].start, six.searches()[0].swaps, six.proxies) == ("random", 0, four.proxies)


def test_values_stay_as_written(read):
    study = read(
        "datasets: [{data: a.csv, positive: yes, ood: [007, no, 7, 2024-01-01]}]\n"
        "search: {size_tolerance: 1e-2}"
    )
    assert study.datasets[0].positive == ("yes",)
    assert study.datasets[0].ood == ("007", "no", "7", "2024-01-01")
    assert study.searches()[0].size_tolerance == 0.01


def test_paths_start_from_the_study_file(read, tmp_path):
    (tmp_path / "a.csv").touch()
    assert read("datasets: a.csv").datasets[0].data == str(tmp_path / "a.csv")


def test_flags_merge_into_sections_and_can_switch_off(read):
    study = read(
        "pool: {n_trees: 5, voting: hard}\nrefine: true",
        {"pool": {"n_trees": 9}, "refine": False, "seeds": None},
    )
    assert (study.pool, study.refine, study.seeds) == ({"n_trees": 9, "voting": "hard"}, False, (0,))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("generatoins: 5", "'generations'"),
        ("pool: {n_tres: 5}", "'n_trees'"),
        ("search: {populaton: 5}", "'population'"),
        ("datasets: [{data: a.csv, targt: y}]", "'target'"),
        ("proxies: [{top: 2, screened_on: others}]", "other_tasks"),
        ("baseline_settings: {xgbost: {}}", "'xgboost'"),
        ("pool: {max_row_share: [0.3, 7]}", "max_row_share"),
        ("pool: {max_row_share: []}", "at least one"),
        ("seeds: []", "seeds"),
        ("seeds: [1]\nseeds: [2]", "twice"),
        ("seeds: [1", "line 1"),
        ("- vote", "key: value"),
        ("extends: study", "extends itself"),
        ("a: &a [1, 1]\nb: [*a, *a]", "aliases"),
        pytest.param("seeds: " + "[" * 5000, "nested", id="deep"),
        pytest.param("#" * (MAX_STUDY_BYTES + 1), "limit", id="large"),
        pytest.param(f"seeds: {list(range(400))}\nsizes: {list(range(1, 400))}", "jobs", id="wide"),
    ],
)
def test_mistakes_are_named(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_a_study_file_runs_no_code(read, tmp_path):
    with pytest.raises(InputError, match="tags"):
        read(f"name: !!python/object/apply:os.mkdir ['{tmp_path / 'made'}']")
    assert not (tmp_path / "made").exists()
