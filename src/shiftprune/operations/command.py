"""What the commands of the form `COMMAND MODEL FILE --out DIR` share."""

import hashlib
import logging
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from shiftprune import report, tracking
from shiftprune.encoding.conforming import read_like
from shiftprune.learners import Learner
from shiftprune.model import Model
from shiftprune.model.labelled import labelled_rows
from shiftprune.model.predictor import amended
from shiftprune.operations.destinations import MODEL, PAGE, output_folder
from shiftprune.operations.opening import open_model
from shiftprune.operations.seen_rows import Seen, warn_if_seen
from shiftprune.report.parts.blocks import Block
from shiftprune.report.parts.spreadsheet import csv_bytes
from shiftprune.runtime.errors import InputError
from shiftprune.tables.files import table_paths
from shiftprune.task.splitting import Split
from shiftprune.tracking.uses import Use, log_use, place_of

_log = logging.getLogger(__name__)


class ModelInUse:
    """Checks `out` and opens the model. Then read the rows, do the work, and call `finish`.

    Args:
        writes: The entries of `out` that the command will write, such as "drift.csv", `PAGE` or `MODEL`.
        reads: Its other inputs, which must not be replaced.
    """

    def __init__(
        self,
        command: str,
        address: str,
        file: Path,
        out: Path,
        writes: Iterable[str],
        reads: Iterable[Path] = (),
    ) -> None:
        self.command, self.address, self.file = command, address, file
        self._out = output_folder(out, [file, Path(address), *reads], command)
        self._out.check(writes)
        # Of the model and then of any rivals. The page and the run repeat these warnings.
        self.seen: list[Seen] = []
        self.predictor, self._place = open_model(address), place_of(address)

    @property
    def model(self) -> Model:
        """The `predictor`, for a command that cannot work on a baseline of another library."""
        if not isinstance(self.predictor, Model):
            raise InputError(
                f"{self.address} is a {self.predictor.library.name} baseline, and {self.command} needs an "
                "ensemble made by shiftprune. Name one, such as the model folder of a run's --out."
            )
        return self.predictor

    def rows(self, file: Path | None = None) -> pd.DataFrame:
        """The model's columns of FILE, or of another file."""
        return read_like(file or self.file, self.predictor.encoder.columns, [], [], "The table")

    def labelled(self, target: str | None, **columns: Any) -> Split:
        """The labelled rows of FILE. The label, weight and group columns default to those of training."""
        rows = labelled_rows(self.predictor, self.file, target, **columns)
        self.seen.append(warn_if_seen(self.predictor, rows, self.command))
        return rows

    def finish(
        self,
        sections: Mapping[str, Iterable[Block]],
        *,
        tables: Mapping[str, pd.DataFrame] | None = None,
        model: Model | Learner | None = None,
        params: Mapping[str, object] | None = None,
        metrics: Mapping[str, float] | None = None,
    ) -> None:
        """Write the page, `tables` by file name and any new `model` to `out`, and log them all as a run.

        If the store fails, the files are still written.
        """
        if model is not None:
            model = amended(model, data={"name": self.file.name}, parent=self._place)
        files = {name: csv_bytes(table) for name, table in (tables or {}).items()}
        warned = [each.finding for each in self.seen if each.finding]
        blocks = {heading: list(section) for heading, section in {"Warnings": warned, **sections}.items()}
        metrics = {**(metrics or {}), **({"seen_share": self.seen[0].share} if warned else {})}
        title = f"{self.command.capitalize()}: {self.address} on {self.file.name}"
        files[PAGE] = report.render(title, {name: each for name, each in blocks.items() if each}).encode()
        digest = file_digest(self.file)
        use = Use(self.command, self.address, self.file, digest, params or {}, metrics, files, model, warned)
        try:
            store = tracking.Store()
            with store.in_use():
                run_id, model_files = log_use(store, use)
        except (InputError, OSError) as error:
            _log.warning("The results are not in MLflow. %s", error)
            run_id, model_files = None, {} if model is None else _saved(model)
        written = files | {f"{MODEL}/{name}": content for name, content in model_files.items()}
        # Release 0.2.0 let commands share a folder, and what the others wrote stays.
        self._out.write(written, keep=[entry.name for entry in self._out.path.glob("*")])
        names = ", ".join([*[f"{MODEL}/"] * bool(model_files), *files])
        _log.info("Wrote %s to %s.%s", names, self._out.path, f" MLflow run: {run_id}" if run_id else "")


def _saved(model: Model | Learner) -> dict[str, bytes]:
    with tempfile.TemporaryDirectory() as scratch:
        model.save(Path(scratch, MODEL))
        return tracking.read_files(Path(scratch, MODEL))


def file_digest(table: Path) -> str:
    digest = hashlib.sha256()
    for path in filter(Path.is_file, [*table_paths(table), *sorted(table.rglob("*"))]):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
