import os
import subprocess
import sys

import pytest

from shiftprune.runtime.atomic import atomic_file, atomic_folder
from shiftprune.runtime.errors import InputError, unknown
from shiftprune.runtime.memory import parse_bytes, require_memory
from shiftprune.runtime.progress import progress, show_progress
from shiftprune.runtime.threads import map_blocks, thread_count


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
    ("text", "n_bytes"), [("500MB", 5e8), ("1.5 gb", 1.5e9), ("2GiB", 2**31), ("4G", 4e9)]
)
def test_sizes(text, n_bytes):
    assert parse_bytes(text, "size") == n_bytes


def test_work_above_the_budget_is_refused_with_the_setting(monkeypatch):
    monkeypatch.setenv("SHIFTPRUNE_MEMORY", "1MB")
    with pytest.raises(InputError, match=r"2.0 MB.*--memory.*lower it"):
        require_memory(2e6, "This", "lower it")


def test_progress_is_silent_until_asked_for_and_shows_the_outer_step(capsys):
    with progress("quiet"), show_progress(), progress("outer"), progress("inner"):
        pass
    assert capsys.readouterr().err == "outer ...\n"


KERNEL = """
from shiftprune.runtime.kernel import kernel

@kernel
def double(x):
    return 2 * x

print(double(21), sum(double.stats.cache_hits.values()))
"""


def run_kernel(folder, user_cache):
    (folder / "script.py").exists() or (folder / "script.py").write_text(KERNEL)
    environment = {**os.environ, "XDG_CACHE_HOME": str(user_cache)}
    environment.pop("NUMBA_CACHE_DIR", None)
    return subprocess.check_output([sys.executable, folder / "script.py"], env=environment, text=True).split()


@pytest.mark.skipif(sys.platform != "linux", reason="redirects the user's cache folder the Linux way")
def test_kernels_compile_once_and_work_where_nothing_can_be_written(tmp_path):
    # A file in the folder's place stops even root from writing there.
    blocked = tmp_path / "__pycache__"
    blocked.touch()
    assert run_kernel(tmp_path, tmp_path / "user") == ["42", "0"]
    assert run_kernel(tmp_path, tmp_path / "user") == ["42", "1"]
    assert run_kernel(tmp_path, blocked) == ["42", "0"]
