import json
import subprocess
import sys
from pathlib import Path

import pytest

from shiftprune.runtime.atomic import scratch_beside
from shiftprune.runtime.errors import InputError
from shiftprune.runtime.output_folder import MANIFEST, OutputFolder

FIRST = {"a.csv": b"a1", "b.csv": b"b1", "model/MLmodel": b"m1", "model/code/load.py": b"c1"}
SECOND = {"a.csv": b"a2", "model/MLmodel": b"m2", "model/trees.npz": b"t2"}


@pytest.fixture
def out(tmp_path):
    OutputFolder(tmp_path / "out").write(FIRST)
    return tmp_path / "out"


def held(folder):
    files = [path for path in folder.rglob("*") if path.is_file() and path.name != MANIFEST]
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def add(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return files


def test_our_files_are_replaced_or_removed_and_the_users_stay(out):
    theirs = add(out, {"notes.txt": b"mine", "model/notes.txt": b"mine too"})
    OutputFolder(out).write(SECOND)
    assert held(out) == SECOND | theirs


def test_a_model_that_was_loaded_is_still_removed_whole(out):
    add(out, {"model/code/__pycache__/load.pyc": b""})
    OutputFolder(out).write({"a.csv": b"a2"})
    assert {path.name for path in out.iterdir()} == {"a.csv", MANIFEST}


@pytest.mark.parametrize(
    ("name", "entry"),
    [
        ("c.csv", "c.csv"),
        ("a.csv", "a.csv"),
        ("model/MLmodel", "model"),
        ("other/x", "other"),
        ("other", "other"),
    ],
)
def test_a_file_of_the_users_or_one_that_they_edited_is_never_replaced(out, name, entry):
    theirs = add(out, {name: b"mine"})
    with pytest.raises(InputError, match="Move it"):
        OutputFolder(out).check([entry])
    assert held(out) == FIRST | theirs


def test_a_file_that_appears_during_the_work_is_not_replaced(out):
    folder = OutputFolder(out)
    folder.check(["a.csv", "model"])
    theirs = add(out, {"model/trees.npz": b"mine"})
    with pytest.raises(InputError, match=r"trees\.npz"):
        folder.write(SECOND)
    assert held(out) == FIRST | theirs


def test_what_is_edited_kept_or_read_is_not_removed(out):
    edited = add(out, {"model/MLmodel": b"mine"})
    OutputFolder(out, [out / "a.csv"]).write({"c.csv": b"c"}, keep=["b.csv"])
    assert held(out) == FIRST | edited | {"c.csv": b"c"}
    OutputFolder(out).write({})
    assert held(out) == edited | {"model/code/load.py": b"c1"}


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_an_input_is_known_through_a_link_even_if_we_wrote_it(out, link):
    link(out.parent / "rows.csv", out / "a.csv")
    with pytest.raises(InputError, match="the input"):
        OutputFolder(out, [out.parent / "rows.csv"]).check(["a.csv"])


def test_nothing_is_written_or_removed_through_a_link(out):
    (out / "model").rename(deployed := out.parent / "deployed")
    (out / "model").symlink_to(deployed)
    with pytest.raises(InputError, match="Move it"):
        OutputFolder(out).write(SECOND)
    OutputFolder(out).write({})
    assert held(deployed) == {"MLmodel": b"m1", "code/load.py": b"c1"}


def test_a_manifest_cannot_name_a_file_outside_its_folder(out):
    outside = out.parent / "a.csv"
    outside.write_bytes(b"a1")
    manifest = json.loads((out / MANIFEST).read_bytes())
    manifest["files"] |= dict.fromkeys(["../a.csv", str(outside)], manifest["files"]["a.csv"])
    (out / MANIFEST).write_text(json.dumps(manifest))
    OutputFolder(out).write({})
    assert outside.exists() and not held(out)


@pytest.mark.parametrize("fault", [KeyboardInterrupt, OSError])
@pytest.mark.parametrize("step", range(8))
def test_an_interruption_at_any_step_loses_nothing(out, monkeypatch, fault, step):
    theirs, steps, replace = add(out, {"model/notes.txt": b"mine"}), iter(range(99)), Path.replace

    def interrupted(*paths):
        if next(steps) == step:
            raise fault
        return replace(*paths)

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(fault):
        OutputFolder(out).write(SECOND)
    # A failed rename stands for a killed process, which may leave old and new files side by side.
    assert fault is OSError or held(out) in (FIRST | theirs, SECOND | theirs)
    OutputFolder(out).write(SECOND)
    assert held(out) == SECOND | theirs


def test_a_folder_is_free_for_another_command_only_once_its_results_are_gone(tmp_path):
    OutputFolder(tmp_path, owner="explain").write({"a.csv": b"a"})
    with pytest.raises(InputError, match="results of `shiftprune explain`"):
        OutputFolder(tmp_path, owner="monitor").check(["b.csv"])
    OutputFolder(tmp_path, owner="explain").write({"a.csv": b"again"})
    (tmp_path / "a.csv").unlink()
    OutputFolder(tmp_path, owner="monitor").write({"b.csv": b"b"})


def test_what_a_dead_process_left_is_cleared_and_a_folder_that_it_set_aside_comes_back(out, monkeypatch):
    with subprocess.Popen([sys.executable, "-S", "-c", ""]) as ended:
        pass
    live, earlier, mine = scratch_beside(out / "x.csv"), out / ".partial-0123456789ab-x", out / ".partial-me"
    with monkeypatch.context() as patch:
        patch.setattr("os.getpid", lambda: ended.pid)
        dead = [
            scratch_beside(out / "x.csv"),
            scratch_beside(out / "saved"),
            scratch_beside(out / "saved", "old"),
        ]
    for file in (live, earlier, mine, dead[0], dead[1] / "half", dead[2] / "whole"):
        file.parent.mkdir(exist_ok=True)
        file.touch()
    OutputFolder(out).write(SECOND)
    assert set(out.glob(".partial-*")) == {live, earlier, mine} and (out / "saved/whole").exists()
    monkeypatch.setattr("shiftprune.runtime.atomic._LONGEST_WRITE_SECONDS", -1)
    scratch_beside(out / "x.csv")
    assert list(out.glob(".partial-*")) == [mine]
