import signal
from pathlib import Path

import pytest

from shiftprune.runtime.atomic import PARTIAL_PREFIX
from tests.cli.harness import runs
from tests.faults.processes import Command
from tests.finishing.test_adaptation import model_of, shifted

STATUSES = {"ctrl-c": 130, "sigkill": -signal.SIGKILL, "full disk": 1}


def written():
    files = [path for path in Path("out").rglob("*") if path.is_file() and PARTIAL_PREFIX not in str(path)]
    return {path: path.read_bytes() for path in files}


# All these commands log and write through the same code, so each meets one fault, and `adapt` meets all.
@pytest.mark.parametrize(
    ("command", "fault", "stage"),
    [
        *(("adapt", fault, stage) for fault in STATUSES for stage in ("logging a use", "writing")),
        ("threshold --recall 0.8", "sigkill", "writing"),
        ("evaluate", "full disk", "writing"),
        ("monitor", "ctrl-c", "logging a use"),
        ("explain", "ctrl-c", "writing"),
    ],
)
def test_earlier_results_stay_whole_and_the_rerun_replaces_them(cli, command, fault, stage):
    model_of("binary").save("model")
    for seed, name in enumerate(["march.csv", "april.csv"]):
        shifted("binary", 200, seed).to_csv(name, index=False)
    command = [*command.split(), "--out", "out", "model"]
    cli(*command, "march.csv")
    earlier = written()

    status, errors = Command(*command, "april.csv", fault=fault, stage=stage).finish()
    assert status == STATUSES[fault] and "Traceback" not in errors, errors
    assert written() == earlier

    cli(*command, "april.csv")
    assert written().keys() == earlier.keys() and b"april.csv" in written()[Path("out/report.html")]
    assert not list(Path("out").rglob(f"{PARTIAL_PREFIX}*"))
    assert "RUNNING" not in {run.info.status for run in runs()}


@pytest.mark.parametrize("fault", ["ctrl-c", "sigkill"])
def test_an_earlier_export_stays_whole(cli, fault):
    model_of("binary").save("model")
    cli("export", "model", "--out", "out/model.sql")
    earlier = written()
    command = Command(
        "export", "model", "--table", "t", "--out", "out/model.sql", fault=fault, stage="writing"
    )
    assert command.finish()[0] == STATUSES[fault]
    assert written() == earlier
