"""The commands that a verdict suggests, ready to paste into a shell."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from shiftprune.report.parts.verdict import Step

# They stand for files that only the user can name.
NEW_ROWS, LABELLED_ROWS, OTHER_ROWS = "NEW_ROWS.csv", "LABELLED_ROWS.csv", "OTHER_ROWS.csv"
_READ_LABELS = ("evaluate", "threshold", "adapt")


@dataclass(frozen=True)
class NextSteps:
    """What the user typed, from which the next command is made.

    Attributes:
        columns: Any `target`, `weight` and `group`, which commands that read labels need again.
        name, alias: Under which the model is registered, if it is.
        is_ensemble: Whether `adapt`, `explain` and `monitor` take this model.
        label: The column that it was trained on.
    """

    model: str
    file: str = ""
    out: Path = Path("out")
    columns: Mapping[str, str | None] = field(default_factory=dict)
    name: str = ""
    alias: str = ""
    is_ensemble: bool = True
    label: str = "COL"

    @property
    def made(self) -> str:
        """Where `adapt` and `threshold` put their model."""
        return str(self.out / "model")

    def command(self, verb: str, file: str, folder: str, *flags: str, model: str = "") -> str:
        columns, paths = (
            self._column_flags() * (verb in _READ_LABELS),
            map(_as_path, [model or self.model, file]),
        )
        return _joined(verb, *paths, *flags, *columns, "--out", self._free(folder))

    def register(self, if_better: str = "") -> str:
        alias = ["--alias", self.alias] * (self.alias not in ("", "champion"))
        check = ["--if-better", if_better, *self._column_flags()] * bool(if_better)
        return _joined("register", _as_path(self.made), "--name", self.name or "NAME", *alias, *check)

    def train(self) -> str:
        target = self.columns.get("target") or self.label
        return _joined(
            "run", "--data", _as_path(self.file), "--target", target, "--out", self._free("trained")
        )

    def evaluate(self, advice: str, file: str = LABELLED_ROWS, model: str = "") -> Step:
        return Step(advice, self.command("evaluate", file, "evaluated", model=model))

    def watch(self) -> Step:
        """For a model that needs nothing now."""
        if not self.is_ensemble:
            return self.evaluate("Keep it, and check again when more labels arrive:")
        advice = "Keep it, and check each new file for drift, which needs no labels:"
        return Step(advice, self.command("monitor", NEW_ROWS, "drift"))

    def _free(self, name: str) -> str:
        """A place beside `out` that does not exist yet, and so cannot be refused."""
        own = Path(name)
        names = (f"{own.stem}-{number}{own.suffix}" if number > 1 else name for number in count(1))
        places = (self.out.parent / each for each in names)
        return str(next(place for place in places if place != self.out and not place.exists()))

    def _column_flags(self) -> list[str]:
        return [word for name, value in self.columns.items() if value for word in (f"--{name}", value)]


def _joined(*words: str) -> str:
    return shlex.join(["shiftprune", *words])


def _as_path(path: str) -> str:
    return f"./{path}" if path.startswith("-") else path
