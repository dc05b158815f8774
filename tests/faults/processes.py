"""Commands in real processes that meet a real fault at a chosen point of their work."""

import io
import multiprocessing
import os
import resource
import runpy
import signal
import sys
from contextlib import chdir, contextmanager
from multiprocessing import forkserver
from pathlib import Path

import mlflow

from shiftprune.cli import main
from shiftprune.runtime import atomic, progress
from tests.blank_pictures import blank_pictures

# Forking from a process that has done the imports saves seconds for each command.
_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(["tests.faults.preloaded"])

FAULTS = {
    "ctrl-c": lambda: os.kill(os.getpid(), signal.SIGINT),
    "sigterm": lambda: os.kill(os.getpid(), signal.SIGTERM),
    "sigkill": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "full disk": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
}
# The step's name in the progress display, and how much of it is done before the fault.
_STAGES = {"growing": ("Growing", 1), "screening": ("Screening", 1), "searching": ("Evolving", 250)}


class Command:
    def __init__(self, *arguments, fault=None, stage=None):
        self._errors, sending = _context.Pipe(duplex=False)
        self.process = _start(Path.cwd(), _run, arguments, fault, stage, sending)
        sending.close()

    def finish(self):
        """The exit status, and what was written to standard error unless the process was killed."""
        try:
            errors = self._errors.recv()
        except EOFError:
            errors = ""
        self.process.join()
        return self.process.exitcode, errors


def run_script(file):
    """Run a Python file in its folder and in a process of its own. Return its exit status and its errors."""
    errors = file.with_suffix(".errors")
    process = _start(file.parent, _run_script, file.name, errors)
    process.join()
    return process.exitcode, errors.read_text("utf-8")


def _start(folder, work, *arguments):
    # The server finds what it preloads in the folder where it starts.
    with chdir(Path(__file__).parents[2]):
        forkserver.ensure_running()
    process = _context.Process(target=_work_in, args=(folder, dict(os.environ), work, *arguments))
    process.start()
    return process


def _work_in(folder, environment, work, *arguments):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    work(*arguments)


def _run_script(name, errors):
    sys.stdout, sys.stderr = io.StringIO(), errors.open("w", encoding="utf-8")
    runpy.run_path(name, run_name="__main__")


def _run(arguments, fault, stage, sending):
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.stdout, sys.stderr = io.StringIO(), io.StringIO()
    if stage == "logging":
        # A method's run then has its metrics and its model, but not yet its other files.
        _strike_at_call(FAULTS[fault], mlflow.MlflowClient, "log_outputs")
    elif stage == "logging a use":
        _strike_at_call(FAULTS[fault], mlflow.MlflowClient, "log_inputs")
    elif stage == "writing":
        _strike_at_call(FAULTS[fault], atomic, "_flush", lambda file: "out" in file.parts)
    elif stage:
        _strike_at_progress(FAULTS[fault], *_STAGES[stage])
    try:
        with blank_pictures():
            main(list(map(str, arguments)))
    finally:
        sending.send(sys.stderr.getvalue())


def _strike_at_progress(strike, step, amount):
    done = []

    @contextmanager
    def display(description, total):
        def advance(more):
            if description.startswith(step):
                done.append(more)
                if sum(done) - more < amount <= sum(done):
                    strike()

        yield advance

    progress._step = display


def _strike_at_call(strike, owner, name, applies=lambda *arguments: True):
    original = getattr(owner, name)

    def call_and_strike(*arguments):
        original(*arguments)
        if applies(*arguments):
            strike()

    setattr(owner, name, call_and_strike)
