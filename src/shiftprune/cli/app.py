"""The list of commands, and how messages and errors reach the user."""

import atexit
import gc
import io
import logging
import signal
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Annotated, Any

import typer

from shiftprune import __version__
from shiftprune.cli.adapt import adapt
from shiftprune.cli.describe import describe
from shiftprune.cli.evaluate import evaluate
from shiftprune.cli.experiments import report, run, screen
from shiftprune.cli.explain import explain
from shiftprune.cli.export import export
from shiftprune.cli.help_sections import CommandsInSections, FlagsInSections
from shiftprune.cli.lookups import cache, proxies
from shiftprune.cli.monitor import monitor
from shiftprune.cli.predict import predict
from shiftprune.cli.register import register
from shiftprune.cli.threshold import threshold
from shiftprune.experiment.mlflow_settings import mlflow_settings
from shiftprune.experiment.wording import as_flags
from shiftprune.runtime.errors import InputError, ShiftPruneWarning
from shiftprune.runtime.imports import MissingPackageError, naming_missing_packages
from shiftprune.runtime.progress import show_progress

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    cls=CommandsInSections,
)
app.command(cls=FlagsInSections)(run)
app.command(cls=FlagsInSections)(screen)
for _command in (
    report,
    register,
    predict,
    evaluate,
    threshold,
    explain,
    monitor,
    adapt,
    describe,
    export,
    proxies,
    cache,
):
    app.command()(_command)


def _print_version(asked: bool) -> None:
    if asked:
        print(__version__)
        raise typer.Exit


@app.callback()
def _shiftprune(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Prune a large pool of trees to a small ensemble that holds up under distribution shift."""


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command and exit: 0 done, 1 some work failed, 2 bad input, 3 a check said no, 130 interrupted."""
    if arguments is None:
        _collect_garbage_rarely()
    with _lenient_output():
        try:
            with naming_missing_packages(), _messages(), mlflow_settings(), show_progress():
                app(arguments, prog_name="shiftprune")
        except (InputError, OSError, MissingPackageError) as error:
            is_bad_input = isinstance(error, InputError)
            print(f"Error: {as_flags(error) if is_bad_input else error}", file=sys.stderr)
            sys.exit(2 if is_bad_input else 1)


def _collect_garbage_rarely() -> None:
    """Libraries make most of our objects on import, and searching those again and again frees nothing."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


@contextmanager
def _lenient_output() -> Iterator[None]:
    """Write a character that the output's encoding lacks as an escape, as Python does on standard error."""
    with ExitStack() as undo:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper) and stream.errors != "backslashreplace":
                undo.callback(stream.reconfigure, errors=stream.errors)
                stream.reconfigure(errors="backslashreplace")
        yield


class _Notices(logging.Handler):
    """Looks standard error up each time, since a progress bar replaces it while it is shown."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        print(prefix + as_flags(record.getMessage()), file=sys.stderr, flush=True)


@contextmanager
def _messages() -> Iterator[None]:
    logger, notices, show_other = logging.getLogger("shiftprune"), _Notices(), warnings.showwarning

    def show(message: Any, category: type[Warning], *place: Any, **more: Any) -> None:
        if issubclass(category, ShiftPruneWarning):
            logger.warning("%s", message)
        else:
            show_other(message, category, *place, **more)

    level, propagate = logger.level, logger.propagate
    logger.addHandler(notices)
    logger.setLevel(logging.INFO)
    logger.propagate = False
    # Job schedulers stop a process with SIGTERM. Treat it like Ctrl-C.
    on_terminate = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = show
            yield
    finally:
        signal.signal(signal.SIGTERM, on_terminate)
        logger.removeHandler(notices)
        logger.setLevel(level)
        logger.propagate = propagate
