import re
import shlex
import sys

import pandas as pd
import pytest
from distributed import LocalCluster

import shiftprune as sp
from shiftprune.cli.project import as_command_line
from shiftprune.experiment.plan import Plan
from shiftprune.experiment.plugins import digest_of_part, find_plugins, plugins_in_use, using_plugins
from shiftprune.experiment.study_reader import read_study
from shiftprune.experiment.workers import Call, _attempt_within, open_workers
from shiftprune.proxies.metrics import METRICS
from tests.cli.harness import runs
from tests.test_docs import ROOT, examples

PAGE = ROOT / "docs/extending.md"
EVERY_PART = """
import shiftprune as sp

sp.register_metric("mine", lambda members: members.std(axis=0).mean(), direction="maximize")
sp.register_view("mine", lambda rows, rng: rows.assign(age=rows["age"] + 5))
sp.register_slice("mine", lambda rows: rows["age"] // 30)
sp.register_search("mine", lambda problem, skip=0: range(skip, skip + problem.size))
sp.register_baseline("mine", lambda task, pool, size: sp.build_model(pool, task, range(size)))
"""
USING_EVERY_PART = """
extends: small
proxies: [oob/brier, mine/mine/mine]
search: [{population: [4, 6]}, {algorithm: mine, options: {skip: [0, 1]}}]
baselines: [mine, random]
"""
ON_TRIAL = """
import shiftprune as sp

sp.register_metric("broken", lambda y, p: p, direction="maximize")
sp.register_metric("by_time", lambda y, p, times: p @ times, direction="maximize")
sp.register_search("blind", lambda problem: range(problem.size), reads="nothing")
sp.register_baseline("first", lambda task, pool, n=3: sp.build_model(pool, task, range(n)))
sp.register_baseline("timed", lambda task, times: None)
"""
GRID_ON_TRIAL = """
extends: small
proxies: [oob/brier, oob/auc, validation/auc]
search: {algorithm: [blind, individual_error]}
baselines: first
baseline_settings: {first: {n: [2, 4]}}
"""
ONE_METRIC = "import shiftprune as sp\nsp.register_metric({!r}, lambda y, p: p.std(), direction='maximize')\n"


@pytest.fixture
def installed(folder, monkeypatch):
    """A package with an entry point that works and one that does not, laid out as pip leaves it."""
    name = f"parts_{folder.name}"
    for file, text in {
        f"{name}/__init__.py": ONE_METRIC.format("packaged"),
        f"{name}/helper.py": "",
        f"{name}-1.dist-info/METADATA": f"Name: {name}\nVersion: 1\n",
        f"{name}-1.dist-info/entry_points.txt": f"[shiftprune.plugins]\ngood = {name}\nbad = {name}.gone\n",
    }.items():
        (path := folder / "site" / file).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    monkeypatch.syspath_prepend(folder / "site")
    yield folder / "site" / name
    sys.modules.pop(name, None)


def test_the_example_in_the_docs_runs_as_written(cli, folder):
    plugin = examples(PAGE)[0]
    assert len(plugin.splitlines()) < 40
    (folder / "mine.py").write_text(plugin)
    page = PAGE.read_text(encoding="utf-8")
    study, command = re.search(r"```yaml\n(.*?)```\n\n```bash\nshiftprune (.*?)```", page, re.S).groups()
    (folder / "mine.yaml").write_text(study)
    assert "--workers 2" in command
    printed = cli(*shlex.split(command)).out
    results = pd.read_csv("comparison/results.csv").fillna({"search": ""}).query("split == 'ood_test'")
    assert results["auc"].nunique() == len(results) == 3 * 4
    assert "oob/calibrated_log_loss (specialists)" in printed
    leads = pd.read_csv("comparison/across_datasets.csv").query("split == 'ood_test'")
    assert leads["n_datasets"].tolist() == [3, 3, 3] and "neighbours" in set(leads["second"])
    assert len(list((folder / "cache/tuning").glob("neighbours-*.journal"))) == 3


def test_a_study_names_every_kind_of_part_and_grids_its_searches(cli, folder):
    (folder / "mine.py").write_text(EVERY_PART)
    (folder / "grid.yaml").write_text(USING_EVERY_PART)
    assert "--plugin can add one" in cli("run", "grid.yaml", status=2).err
    cli(*as_command_line("run", ["--study", "grid.yaml", "--plugin", "mine.py", "--out", "out"]))
    results = (
        pd.read_csv("out/results.csv")
        .fillna({"search": ""})
        .query("split == 'ood_test' and proxy != 'oob/brier'")
    )
    aucs = results.set_index(["method", "search"])["auc"]
    assert list(aucs["pruned"].index) == ["population=4", "population=6", "mine, skip=0", "mine, skip=1"]
    assert aucs["pruned", "mine, skip=0"] == aucs["mine", ""] != aucs["pruned", "mine, skip=1"]
    assert runs("run")[0].data.params["study.search.algorithm"] == '["evolution", "mine"]'
    assert "mine" not in cli("proxies").out and not plugins_in_use()


def test_a_changed_plugin_changes_the_keys_of_its_own_jobs(folder):
    def keys_with(source):
        (folder / "mine.py").write_text(source)
        with using_plugins(find_plugins(["mine.py"])):
            jobs = Plan(read_study("grid.yaml"), "run").method_jobs(lambda *_: [])
            return [(record.name, record.key) for job in jobs for record in job.blank_records()]

    (folder / "grid.yaml").write_text(USING_EVERY_PART)
    before = keys_with(EVERY_PART)
    assert keys_with(EVERY_PART) == before
    kept = set(before) & set(keys_with(EVERY_PART + "LIMIT = 1\n"))
    assert kept == {(name, key) for name, key in before if "mine" not in name} and len(kept) == 3


def test_a_file_beside_a_plugin_counts_as_its_code(folder):
    (folder / "beside_mine.py").write_text("POWER = 2\n")
    (folder / "mine.py").write_text("import beside_mine\n" + ONE_METRIC.format("beside"))
    with using_plugins(find_plugins(["mine.py"])):
        before = digest_of_part(METRICS["beside"])
        (folder / "beside_mine.py").write_text("POWER = 3\n")
        assert digest_of_part(METRICS["beside"]) != before


def test_a_cluster_is_sent_the_file_and_forgets_it(folder, task):
    def knows(task):
        return [name for name in ("first", "second") if sp.list_proxies(f"oob/{name}")]

    options = {"n_workers": 1, "threads_per_worker": 1, "host": "127.0.0.1", "protocol": "tcp://"}
    options |= {"dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with LocalCluster(**options) as cluster, open_workers(1, cluster.scheduler_address) as workers:
        for name in ("first", "second"):
            (folder / "mine.py").write_text(ONE_METRIC.format(name))
            with using_plugins(find_plugins(["mine.py"])):
                (folder / "mine.py").unlink()
                assert dict(workers.run([Call(knows, task)])) == {0: [name]}


def test_an_installed_plugin_needs_no_flag_and_a_broken_one_is_skipped(cli, installed):
    for _ in range(2):
        ended = cli("proxies", "oob/packaged")
        assert "oob/packaged" in ended.out and "Skipping the installed plugin bad" in ended.err
    cli("proxies", "oob/packaged", "--plugin", installed.name)


def test_a_worker_with_another_version_of_a_module_refuses_the_job(installed, task):
    (plugin,) = find_plugins([])
    (installed / "helper.py").write_text("LIMIT = 2\n")
    with pytest.raises(sp.InputError, match="another version"):
        _attempt_within(find_plugins([installed.name]), 10**9, 1, bool, task)
    assert find_plugins([installed.name]) != [plugin]


@pytest.mark.parametrize(
    ("name", "source", "message"),
    [
        ("gone.py", "", "neither a .py file"),
        ("mine", "", "give mine.py"),
        ("mine.py", "\n1 / 0", "at line 2. ZeroDivisionError"),
        ("mine.py", "def", "SyntaxError"),
        ("mine.py", ONE_METRIC.format("auc"), "at line 2. 'auc' is a built-in metric"),
    ],
)
def test_a_bad_plugin_is_named_before_any_work(cli, folder, name, source, message):
    (folder / "mine.py").write_text(source)
    assert message in cli("run", "small.yaml", "--plugin", name, status=2).err


def test_a_dry_run_lists_a_baselines_grid_and_each_search_once_for_what_it_reads(cli, folder):
    (folder / "mine.py").write_text(ON_TRIAL)
    (folder / "grid.yaml").write_text(GRID_ON_TRIAL)
    lines = cli("run", "grid.yaml", "--plugin", "mine.py", "--dry-run").out.splitlines()
    counts = {word: sum(word in line for line in lines) for word in ("blind", "individual_error", "first")}
    assert counts == {"blind": 1, "individual_error": 2, "first": 2} and "settings.options.n" in lines[0]
    assert not runs()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("{baselines: first, baseline_settings: {first: {n: [2, many]}}}", "first failed in a trial"),
        ("{proxies: oob/broken}", "must return one number"),
        ("{proxies: oob/by_time}", "needs the rows' times. Name their column with --time"),
        ("{baselines: timed}", "the baseline timed needs the rows' times"),
        ("{baselines: first, baseline_settings: {first: {n: []}}}", "must have from 1 to"),
        ("{teacher: first=1, distill: true, baseline_settings: {first: {n: [1, 2]}}}", "takes one setting"),
    ],
)
def test_a_dry_run_catches_what_would_fail(cli, folder, settings, message):
    (folder / "mine.py").write_text(ON_TRIAL)
    (folder / "bad.yaml").write_text("{extends: small, " + settings[1:])
    assert message in cli("run", "bad.yaml", "--plugin", "mine.py", "--dry-run", status=2).err


def test_a_study_file_cannot_load_a_plugin(cli, folder):
    (folder / "mine.py").write_text("open('ran', 'w').close()")
    (folder / "study.yaml").write_text("plugins: [mine.py]")
    assert "runs no code" in cli("run", "study.yaml", status=2).err
    assert not (folder / "ran").exists()
