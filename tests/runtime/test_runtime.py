import io
import os
import subprocess
import sys
import threading
import time

import pytest

from shiftprune.runtime.atomic import atomic_file, atomic_folder
from shiftprune.runtime.errors import InputError, unknown
from shiftprune.runtime.memory import format_bytes, limit_memory, memory_budget, parse_bytes, require_memory
from shiftprune.runtime.progress import count_jobs, live_progress, progress, show_progress
from shiftprune.runtime.threads import limit_threads, map_blocks, thread_count


def test_unknown_names_near_matches_or_else_the_choices():
    assert "Did you mean 'insurance'?" in str(unknown("task", "Insurence", ["crash", "insurance"]))
    assert "Choose from: crash, vote." in str(unknown("task", "zzz", ["crash", "vote"]))


def test_a_failed_file_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "a.txt").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_file(tmp_path / "a.txt") as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a.txt": "old"}


def test_a_folder_is_replaced_whole(tmp_path):
    for name in ("first", "second"):
        with atomic_folder(tmp_path / "out") as scratch:
            (scratch / name).touch()
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["out", "second"]


@pytest.mark.parametrize("threads", ["1", "3"])
def test_blocks_come_back_in_order_and_may_nest(monkeypatch, threads):
    monkeypatch.setenv("SHIFTPRUNE_THREADS", threads)
    nested = map_blocks(lambda start, stop: map_blocks(lambda a, _: start + a, stop - start, 1), 7, 3)
    assert nested == [[0, 1, 2], [3, 4, 5], [6]]


def test_an_error_in_a_block_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        map_blocks(lambda start, _: 1 // (start - 5), 50, 1)


def test_a_bad_thread_count_is_named(monkeypatch):
    monkeypatch.setenv("SHIFTPRUNE_THREADS", "many")
    with pytest.raises(InputError, match="SHIFTPRUNE_THREADS"):
        thread_count()


@pytest.mark.parametrize(
    ("text", "n_bytes"),
    [("500MB", 5e8), ("1.5 gb", 1.5e9), ("2GiB", 2**31), ("4G", 4e9), ("2Gi", 2**31), (" 7b", 7)],
)
def test_sizes(text, n_bytes):
    assert parse_bytes(text, "size") == n_bytes


@pytest.mark.parametrize("text", ["4", "4,5GB", "4GB each", "-1GB", "GB"])
def test_a_size_that_could_be_misread_is_refused(text):
    with pytest.raises(InputError, match="with its unit"):
        parse_bytes(text, "size")


def test_sizes_are_shown_in_decimal_units():
    assert [format_bytes(n) for n in (999, 1500, 2.5e9)] == ["999 B", "1.5 kB", "2.5 GB"]


def test_a_memory_limit_reaches_every_thread_and_ends_with_its_block(monkeypatch):
    monkeypatch.setenv("SHIFTPRUNE_MEMORY", "1MB")
    all_started = threading.Barrier(3, timeout=60)
    with limit_memory("2MB"), limit_threads(3):
        assert map_blocks(lambda *_: (all_started.wait(), memory_budget())[1], 3, 1) == [2e6] * 3
    assert memory_budget() == 1e6


def test_work_above_the_budget_is_refused_with_the_setting(monkeypatch):
    monkeypatch.setenv("SHIFTPRUNE_MEMORY", "1MB")
    with pytest.raises(InputError, match=r"2.0 MB.*--memory.*lower it"):
        require_memory(2e6, "This", "lower it")


def test_progress_is_silent_until_asked_for_and_shows_the_outer_step(capsys):
    with progress("quiet"), show_progress(), progress("outer"), progress("inner"):
        pass
    assert capsys.readouterr().err == "outer ...\n"


def test_a_log_hears_of_long_work_only_now_and_then_even_if_it_is_silent(capsys, monkeypatch):
    with show_progress(), live_progress("Short"), progress("step"):
        pass
    assert capsys.readouterr().err == "Short ...\n"
    monkeypatch.setattr("shiftprune.runtime.progress._FIRST_PAUSE", 0.01)
    with show_progress(), live_progress("Long"), progress("Fitting"):
        count_jobs(3)(1)
        while "Jobs done: 1 of 3. Fitting\n" not in capsys.readouterr().err:
            time.sleep(0.01)


def test_a_terminal_gets_one_display_with_names_as_plain_text(monkeypatch):
    screen = io.StringIO()
    monkeypatch.setattr(screen, "isatty", lambda: True, raising=False)
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setenv("TERM", "xterm")
    with show_progress(), live_progress("[red]a\x1b[2J"):
        for step in ("Growing", "[/b] Evolving"):
            with progress(step, 4) as advance:
                advance(2)
                while f"{step}: 2 of 4" not in screen.getvalue():
                    time.sleep(0.01)
    hide_cursor = "\x1b[?25l"
    assert screen.getvalue().count(hide_cursor) == 1 and "[red]a [2J" in screen.getvalue()


KERNEL = """
from shiftprune.runtime.kernel import kernel

@kernel
def add(x, y):
    return x + y

@kernel
def double(x):
    return add(x, x)

print(double(21), sum(double.compiled.stats.cache_hits.values()))
"""


def run_kernel(folder, user_cache, **options):
    (folder / "script.py").exists() or (folder / "script.py").write_text(KERNEL)
    environment = {**os.environ, "XDG_CACHE_HOME": str(user_cache)}
    environment.pop("NUMBA_CACHE_DIR", None)
    return subprocess.check_output(
        [sys.executable, folder / "script.py"], env=environment, text=True, **options
    ).split()


@pytest.mark.skipif(sys.platform != "linux", reason="redirects the user's cache folder the Linux way")
def test_kernels_compile_once_and_work_where_nothing_can_be_written(tmp_path):
    # A file in the folder's place stops even root from writing there.
    blocked = tmp_path / "__pycache__"
    blocked.touch()
    assert run_kernel(tmp_path, tmp_path / "user") == ["42", "0"]
    assert run_kernel(tmp_path, tmp_path / "user") == ["42", "1"]
    assert run_kernel(tmp_path, blocked) == ["42", "0"]


@pytest.mark.skipif(sys.platform != "linux", reason="limits the size of files the Linux way")
def test_a_full_disk_or_a_damaged_cache_costs_only_a_compilation(tmp_path):
    import resource

    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    assert run_kernel(tmp_path, tmp_path, preexec_fn=fill_disk) == ["42", "0"]
    run_kernel(tmp_path, tmp_path)
    (index,) = tmp_path.rglob("*.nbi")
    index.write_bytes(index.read_bytes()[:50])
    assert [run_kernel(tmp_path, tmp_path) for _ in range(3)] == [["42", "0"], ["42", "0"], ["42", "1"]]
