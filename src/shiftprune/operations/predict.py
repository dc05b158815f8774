"""Predictions for a file of any size, a batch at a time."""

import warnings
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from shiftprune.encoding.broken_columns import each_column_once
from shiftprune.encoding.conforming import read_batches_keeping, read_like
from shiftprune.learners import Learner
from shiftprune.model import Model
from shiftprune.model.model import explainer_of
from shiftprune.model.reasons import Direction, Reasons
from shiftprune.operations.destinations import check_predictions_file
from shiftprune.operations.opening import open_model
from shiftprune.report import write_csv
from shiftprune.runtime.atomic import atomic_file
from shiftprune.runtime.errors import InputError, ShiftPruneWarning
from shiftprune.runtime.progress import progress
from shiftprune.tables.values import distinct, kind_of, listed, text_of


def predict_command(
    address: str,
    file: Path,
    out: Path,
    keep: Sequence[str],
    n_reasons: int,
    reference: Path | None,
    direction: Direction | None = None,
    wording: Path | None = None,
) -> int:
    for rows in filter(None, [file, reference, wording]):
        check_predictions_file(out, rows, Path(address))
    for flag, given in {"--reference": reference, "--direction": direction, "--wording": wording}.items():
        if given and not n_reasons:
            raise InputError(f"{flag} only affects the reasons. Add --reasons N, or leave it out.")
    model = open_model(address)
    if n_reasons and not isinstance(model, Model):
        raise InputError(f"{address} is a baseline of another library, which gives no --reasons.")
    if reference and isinstance(model, Model):
        model = model.with_reference(read_like(reference, model.encoder.columns, [], [], "The reference"))
    reasons = Reasons(model.encoder, n_reasons, direction, wording) if n_reasons else None
    return predict_file(model, file, out, keep, reasons)


def predict_file(
    model: Model | Learner,
    source: Path,
    destination: Path,
    keep: Sequence[str] = (),
    reasons: Reasons | None = None,
) -> int:
    """Write each row's columns to `keep`, prediction and reasons, in order. Return the number of rows."""
    explainer = explainer_of(model) if isinstance(model, Model) and reasons else None
    with progress("Predicting") as advance, each_column_once():

        def batches() -> Iterator[pd.DataFrame]:
            n_rows, blank = 0, []
            for rows, kept in read_batches_keeping(source, model.encoder, keep):
                blank.append(n_rows + _blank_rows(rows))
                n_rows += len(rows)
                given = [explainer.reasons(rows, reasons, advance)] if explainer and reasons else []
                table = pd.concat([kept, model.predict_table(rows), *given], axis="columns")
                if len(taken := table.columns[table.columns.duplicated()]):
                    raise InputError(
                        f"`keep` names {listed(taken)}, which the output has too. Rename it in {source}."
                    )
                advance(0 if explainer else len(rows))
                yield table
            if len(positions := np.concatenate(blank)):
                warnings.warn(
                    f"Every column that the model reads is missing in {len(positions):,} of {n_rows:,} rows, "
                    f"first in row {positions[0] + 1:,}. Remove any that is not data, such as units.",
                    ShiftPruneWarning,
                    stacklevel=1,
                )

        if destination.suffix.lower() == ".parquet":
            return _write_parquet(batches(), destination)
        return write_csv(batches(), destination)


def _blank_rows(rows: pd.DataFrame) -> np.ndarray:
    blank = np.arange(len(rows))
    for _, raw in rows.items():
        if kind_of(raw) == "category":
            codes, values = distinct(raw.iloc[blank])
            blank = blank[np.array([text_of(value) == "" for value in values], bool)[codes]]
        else:
            blank = blank[raw.iloc[blank].isna()]
    return blank


def _write_parquet(batches: Iterator[pd.DataFrame], path: Path) -> int:
    # Objects become text, so that all batches have the same types.
    typed = (
        batch.astype({name: "string" for name, dtype in batch.dtypes.items() if dtype.kind in "OU"})
        for batch in batches
    )
    first = next(typed)
    schema, n_rows = pa.Schema.from_pandas(first, preserve_index=False), 0
    with atomic_file(path) as scratch, pq.ParquetWriter(scratch, schema) as writer:
        for batch in chain([first], typed):
            writer.write_table(pa.Table.from_pandas(batch, schema, preserve_index=False))
            n_rows += len(batch)
    return n_rows
