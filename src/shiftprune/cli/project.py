"""What the MLproject entry points run: it turns `-P name=value` into flags, in the caller's folder."""

import os
import re
import sys
from contextlib import suppress

import psutil
import yaml

from shiftprune.cli import main
from shiftprune.finishing.options import FINISHING_OPTIONS

_ARGUMENTS = ("study", "run-id", "model", "file")
_SWITCHES = ("dry-run", "fresh", "all", "fail-on-drift")
# These override a study file either way.
_TOGGLES = (
    "adapt",
    "refit",
    *(name for name, each in FINISHING_OPTIONS.items() if each.metadata["flag"] is bool),
)
_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*)"')
_NEEDS_QUOTES = re.compile(r'^$|[\s"^&|<>()%!]')


def as_command_line(command: str, parameters: list[str]) -> list[str]:
    """`parameters` alternate `--name` and value. An empty value is no flag, and `[a, b]` repeats one."""
    line, parameters = [command], _without_windows_quotes(parameters)
    for flag, value in zip(parameters[::2], parameters[1::2], strict=True):
        name = flag.removeprefix("--").replace("_", "-")
        if not value:
            continue
        if name in _ARGUMENTS:
            line += _values(value) if name == "run-id" else [value]
        elif name in _SWITCHES and value.lower() in ("true", "false"):
            line += [f"--{name}"] * (value.lower() == "true")
        elif name in _TOGGLES and value.lower() in ("true", "false"):
            line.append(f"--{name}" if value.lower() == "true" else f"--no-{name}")
        else:
            line += [f"--{name}={each}" for each in _values(value)]
    return line


def _without_windows_quotes(words: list[str]) -> list[str]:
    """On Windows the quotes that MLflow puts round a value reach us as text, and its spaces split it.

    So an empty value arrives as `""`, and `my rows.csv` as the two words `"my` and `rows.csv"`.
    """
    values, start = [], 0
    while start < len(words):
        stops = range(start + 1, len(words) + 1) if words[start].startswith('"') else ()
        joined = ((stop, _QUOTED.fullmatch(" ".join(words[start:stop]))) for stop in stops)
        stop, quoted = next(((stop, match) for stop, match in joined if match), (start + 1, None))
        if quoted and _NEEDS_QUOTES.search(quoted[1]):
            # Backslashes are doubled before a quote, and only there.
            values.append(re.sub(r'(\\*)\1(?:\\(")|$)', r"\1\2", quoted[1]))
        else:
            values.append(words[start])
        start = stop
    return values


def _values(text: str) -> list[str]:
    if text.startswith("[") and text.endswith("]"):
        with suppress(yaml.YAMLError):
            return yaml.load(text, yaml.BaseLoader)
    return [text]


def _callers_folder() -> str:
    """The folder in which `mlflow run` was typed. MLflow starts us in the project's folder instead."""
    with suppress(psutil.Error):
        # `mlflow run` is the nearest ancestor without our run's id, since it sets that for its children.
        for process in psutil.Process().parents():
            if process.environ().get("MLFLOW_RUN_ID") != os.environ.get("MLFLOW_RUN_ID"):
                return process.cwd()
    return ".."


if __name__ == "__main__":
    os.chdir(_callers_folder())
    main(as_command_line(sys.argv[1], sys.argv[2:]))
