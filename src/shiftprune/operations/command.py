"""What the commands on a saved model share: opening it, and giving the answer in every place."""

import hashlib
import logging
import tempfile
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from shiftprune import report, tracking
from shiftprune.encoding.conforming import read_like
from shiftprune.learners import Learner
from shiftprune.model import Model
from shiftprune.model.history import SHOWN_DIGEST
from shiftprune.model.labelled import labelled_rows
from shiftprune.model.predictor import Predictor, amended, digest_of
from shiftprune.operations.destinations import MODEL, PAGE, output_folder
from shiftprune.operations.opening import open_model
from shiftprune.operations.seen_rows import Seen, warn_if_seen
from shiftprune.report.model_pages.verdicts.next_steps import NextSteps
from shiftprune.report.parts.blocks import Block
from shiftprune.report.parts.spreadsheet import csv_bytes
from shiftprune.report.parts.verdict import Verdict
from shiftprune.runtime.errors import InputError
from shiftprune.tables.files import table_paths
from shiftprune.task.splitting import Split
from shiftprune.tracking.identity import Identity, identify, is_model_uri, spell_moment
from shiftprune.tracking.uses import Logged, Use, log_use

_log = logging.getLogger(__name__)


class OpenedModel:
    """Checks `out`, and opens the model.

    Args:
        writes: The entries of `out` that the command will write, such as "drift.csv", `PAGE` or `MODEL`.
        reads: Its other inputs, which must not be replaced.
    """

    def __init__(
        self, command: str, address: str, out: Path, writes: Iterable[str], reads: Iterable[Path] = ()
    ) -> None:
        self.command, self.address, self.is_in_store = command, address, is_model_uri(address)
        self._out = output_folder(out, [Path(address), *reads], command)
        self._out.check(writes)
        self.store_error: InputError | OSError | None = None
        if self.is_in_store:
            self.store = tracking.open_existing_store()
        # An alias is read once, so the model is the version that the answer names.
        self.predictor = open_model(self.identity.exact_address if self.is_in_store else address)

    @cached_property
    def store(self) -> tracking.Store | None:
        """None if it cannot be opened, which does not stop the work on a folder."""
        try:
            return tracking.Store()
        except (InputError, OSError) as error:
            self.store_error = error
            return None

    @cached_property
    def identity(self) -> Identity:
        return identify(self.address, self.store)

    @property
    def source(self) -> str:
        return source_of(self.identity, self.predictor)

    def next_steps(self, file: str = "", **columns: str | None) -> NextSteps:
        names = self.identity.name, self.identity.alias
        is_ensemble, column = isinstance(self.predictor, Model), self.predictor.target.column
        steps = NextSteps(self.address, file, self._out.path, columns, *names, is_ensemble)
        return replace(steps, label=column.name) if column else steps

    def write(self, files: Mapping[str, bytes]) -> None:
        # Release 0.2.0 let commands share a folder, and what the others wrote stays.
        self._out.write(files, keep=[entry.name for entry in self._out.path.glob("*")])


class ModelInUse(OpenedModel):
    """For `COMMAND MODEL FILE --out DIR`. Read the rows, do the work, and call `finish`."""

    def __init__(
        self,
        command: str,
        address: str,
        file: Path,
        out: Path,
        writes: Iterable[str],
        reads: Iterable[Path] = (),
    ) -> None:
        super().__init__(command, address, out, writes, [file, *reads])
        self.file, self._n_rows = file, 0
        self._columns: dict[str, str | None] = {}
        # Of the model and then of any rivals. The page and the run repeat these warnings.
        self.seen: list[Seen] = []

    @property
    def steps(self) -> NextSteps:
        return self.next_steps(str(self.file), **self._columns)

    @property
    def is_seen(self) -> bool:
        return bool(self.seen[0].finding)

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
        rows = read_like(file or self.file, self.predictor.encoder.columns, [], [], "The table")
        self._n_rows = self._n_rows if file else len(rows)
        return rows

    def labelled(self, target: str | None, by: Sequence[str] = (), **columns: Any) -> Split:
        """The labelled rows of FILE. The label, weight and group columns default to those of training."""
        rows = labelled_rows(self.predictor, self.file, target, by=by, **columns)
        self._n_rows, self._columns = len(rows), {"target": target, **columns}
        self.seen.append(warn_if_seen(self.predictor, rows, self.command))
        return rows

    def finish(
        self,
        verdict: Verdict,
        sections: Mapping[str, Iterable[Block]],
        details: Iterable[str],
        *,
        tables: Mapping[str, pd.DataFrame] | None = None,
        model: Model | Learner | None = None,
        params: Mapping[str, object] | None = None,
        metrics: Mapping[str, float] | None = None,
    ) -> Verdict:
        """Write the page, `tables` by file name and any new `model` to `out`, and log them all as a run.

        If the store fails, the files are still written. Return the verdict, with what it is about.
        """
        verdict = replace(
            verdict,
            sources={"Model": self.source, "Rows": rows_source(self.file, self._n_rows)},
            details=list(details),
        )
        if model is not None:
            model = amended(model, data={"name": self.file.name}, parent=self.identity.place)
        files = {name: csv_bytes(table) for name, table in (tables or {}).items()}
        warned = [each.finding for each in self.seen if each.finding]
        metrics = {**(metrics or {}), **({"seen_share": self.seen[0].share} if warned else {})}
        files[PAGE] = page_of(
            self.command, self.identity.label, self.file, verdict, {"Warnings": warned, **sections}
        )
        digest = file_digest(self.file)
        logged = self._logged(
            Use(
                self.command,
                self.identity,
                self.file,
                digest,
                params or {},
                metrics,
                files,
                model,
                warned,
                verdict,
            )
        )
        model_files = logged.model_files if logged else {} if model is None else _saved(model)
        self.write(files | {f"{MODEL}/{name}": content for name, content in model_files.items()})
        names = ", ".join([*[f"{MODEL}/"] * bool(model_files), *files])
        _log.info(
            "Wrote %s to %s.%s", names, self._out.path, f" MLflow run: {logged.run_id}" if logged else ""
        )
        return with_link(verdict, self.store, logged)

    def _logged(self, use: Use) -> Logged | None:
        try:
            if self.store:
                with self.store.in_use():
                    return log_use(self.store, use)
        except (InputError, OSError) as error:
            self.store_error = error
        _log.warning("The results are not in MLflow. %s", self.store_error)
        return None


def source_of(identity: Identity, model: Predictor) -> str:
    """The digest tells even models outside MLflow apart, and a later step's history names it."""
    return f"{identity}; digest {digest_of(model)[:SHOWN_DIGEST]}"


def rows_source(file: Path, n_rows: int) -> str:
    return f"{n_rows:,} of {file.name}, read on {spell_moment(1000 * time.time())}"


def page_of(
    command: str, model_name: str, file: Path, verdict: Verdict, sections: Mapping[str, Iterable[Block]]
) -> bytes:
    blocks = {heading: list(section) for heading, section in {"In short": [verdict], **sections}.items()}
    title = f"{command.capitalize()}: {model_name} on {file.name}"
    return report.render(title, {heading: each for heading, each in blocks.items() if each}).encode()


def with_link(verdict: Verdict, store: tracking.Store | None, logged: Logged | None) -> Verdict:
    """For the terminal. The page is a part of that run, so it is written before there is one."""
    if not (store and logged):
        return verdict
    serve = tracking.ui_command(store)
    link = logged.link + (f"\nIt opens while this runs: {serve}" if serve else "")
    return replace(verdict, sources={**verdict.sources, "In MLflow": link})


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
