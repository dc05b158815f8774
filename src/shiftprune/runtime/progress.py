"""Progress of long work, on standard error: bars in a terminal, occasional lines in a log."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from shiftprune.runtime.context import holding

Advance = Callable[[int], None]

_SECONDS_BETWEEN_LINES = 10
# A log gets its lines further apart as the work goes on, so that a night's run stays readable.
_FIRST_PAUSE, _LONGEST_PAUSE, _PAUSE_GROWTH = 15.0, 300.0, 1.25
_SECONDS_BETWEEN_UPDATES = 1.0


@dataclass
class _Count:
    description: str
    total: int | None = None
    done: int = 0
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def advance(self, amount: int) -> None:
        with self._lock:
            self.done += amount

    def __str__(self) -> str:
        out_of = f" of {self.total:,}" if self.total else ""
        return self.description + f": {self.done:,}{out_of}" * bool(self.done or self.total)


@dataclass
class _Status:
    """What the live display shows. Work changes it, and the display's own thread reads it."""

    title: str
    jobs: _Count | None = None
    step: _Count | None = None
    started: float = field(default_factory=time.monotonic)

    def heading(self) -> str:
        return f"{self.title} ({timedelta(seconds=int(time.monotonic() - self.started))})"

    def counts(self) -> list[_Count]:
        return [each for each in (self.jobs, self.step) if each]

    def __str__(self) -> str:
        return ". ".join([self.heading(), *map(str, self.counts())])


_shown: ContextVar[bool] = ContextVar("shiftprune_progress", default=False)
_status: ContextVar[_Status | None] = ContextVar("shiftprune_status", default=None)


def show_progress(shown: bool = True) -> AbstractContextManager[None]:
    """Turn progress on or off for the work inside the block. The library starts with it off."""
    return holding(_shown, shown)


def progress_is_shown() -> bool:
    return _shown.get()


@contextmanager
def progress(description: str, total: int | None = None) -> Iterator[Advance]:
    """Yield a function to call, from any thread, with each amount of work done.

    Only the outermost step is shown.
    """
    if not _shown.get():
        yield lambda amount: None
        return
    display = _step if _status.get() else _bar if sys.stderr.isatty() else _lines
    with show_progress(False), display(description, total) as advance:
        yield advance


@contextmanager
def live_progress(title: str) -> Iterator[None]:
    """One display for all the jobs and steps inside the block. A log gets only a line now and then."""
    if not _shown.get():
        yield
        return
    from rich.console import Console

    status = _Status("".join(each if each.isprintable() else " " for each in title))
    console = Console(stderr=True)
    if console.is_jupyter:
        display = _in_notebook(status)
    elif sys.stderr.isatty() and console.is_interactive:
        display = _in_terminal(status, console)
    else:
        display = _in_log(status)
    with holding(_status, status), display:
        yield


def count_jobs(total: int) -> Advance:
    """Start a count of finished jobs in the live display, if there is one."""
    count = _Count("Jobs done", total)
    if total and (status := _status.get()):
        status.jobs = count
    return count.advance


@contextmanager
def _step(description: str, total: int | None) -> Iterator[Advance]:
    status = _status.get()
    assert status is not None
    status.step = step = _Count(description, total)
    try:
        yield step.advance
    finally:
        status.step = None


@contextmanager
def _in_terminal(status: _Status, console: Any) -> Iterator[None]:
    from rich.console import Group
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.table import Table
    from rich.text import Text

    def drawn() -> Group:
        bars = Table.grid(padding=(0, 1))
        for count in status.counts():
            bar = ProgressBar(count.total, count.done, width=24)
            bars.add_row(bar, Text(str(count), no_wrap=True, overflow="ellipsis"))
        return Group(Text(status.heading(), "bold"), bars)

    with Live(console=console, get_renderable=drawn, transient=True, redirect_stdout=sys.stdout.isatty()):
        yield


@contextmanager
def _in_notebook(status: _Status) -> Iterator[None]:
    from IPython.display import display

    line = display({"text/plain": str(status)}, raw=True, display_id=True)
    try:
        with _repeating(lambda: line.update({"text/plain": str(status)}, raw=True), _SECONDS_BETWEEN_UPDATES):
            yield
    finally:
        line.update({"text/plain": "", "text/html": ""}, raw=True)


@contextmanager
def _in_log(status: _Status) -> Iterator[None]:
    print(f"{status.title} ...", file=sys.stderr, flush=True)
    with _repeating(
        lambda: print(f"{status}\n", end="", file=sys.stderr, flush=True), _FIRST_PAUSE, _PAUSE_GROWTH
    ):
        yield


@contextmanager
def _repeating(show: Callable[[], None], pause: float, growth: float = 1.0) -> Iterator[None]:
    """From a thread, since a booster or another process may say nothing for minutes."""
    is_over = threading.Event()

    def repeat(pause: float) -> None:
        while not is_over.wait(pause):
            show()
            pause = min(pause * growth, _LONGEST_PAUSE)

    (thread := threading.Thread(target=repeat, args=(pause,), daemon=True)).start()
    try:
        yield
    finally:
        is_over.set()
        thread.join()


@contextmanager
def _bar(description: str, total: int | None) -> Iterator[Advance]:
    from rich import progress as bars
    from rich.console import Console

    label = bars.TextColumn("{task.description}", markup=False)
    columns = (label, bars.BarColumn(), bars.TaskProgressColumn(), bars.TimeElapsedColumn())
    with bars.Progress(*columns, console=Console(stderr=True), transient=True) as display:
        step = display.add_task(description, total=total)
        yield lambda amount: display.advance(step, amount)


@contextmanager
def _lines(description: str, total: int | None) -> Iterator[Advance]:
    lock = threading.Lock()
    done, last_line = 0, time.monotonic()

    def advance(amount: int) -> None:
        nonlocal done, last_line
        with lock:
            done += amount
            if time.monotonic() - last_line >= _SECONDS_BETWEEN_LINES:
                last_line = time.monotonic()
                out_of = f" of {total:,}" if total else ""
                print(f"{description}: {done:,}{out_of}", file=sys.stderr, flush=True)

    print(f"{description} ...", file=sys.stderr, flush=True)
    yield advance
