"""Find drift in unlabelled rows."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from shiftprune.evaluation.drift import measure_drift
from shiftprune.evaluation.importance import Effects
from shiftprune.model import Model
from shiftprune.model.predictor import model_in
from shiftprune.operations.destinations import PAGE

if TYPE_CHECKING:
    from shiftprune.report.parts.verdict import Verdict


def monitor(
    model: Model,
    X: Any,
    *,
    reference: Any = None,
    ignore: str | Sequence[str] = (),
    tolerance: float | None = None,
) -> pd.DataFrame:
    """Find the columns in which `X` differs from the model's training rows. No labels are needed.

    Args:
        model: A model, which holds summaries of its training rows.
        X: Any table with the model's columns.
        reference: Rows to compare with instead. A model of release 0.1.0 needs them.
        ignore: Columns that are expected to move, such as the month. They never count as drifted.
        tolerance: The distance up to which no column counts as drifted. By default a model with a time
            column allows what was normal between its training periods.

    Returns:
        A row for each column: the `drifted` ones first, then by `importance` to the model. The shift in
        the predictions is in its `attrs["predictions"]`.

    Raises:
        InputError: If `X` lacks a column of the model, or the model holds no summaries and no `reference` is
            given.
    """
    drift = measure_drift(model_in(model, Model, "monitor"), X, reference, ignore, tolerance)
    drift.table.attrs["predictions"] = drift.prediction_table.to_dict("records")
    return drift.table


def monitor_command(
    address: str,
    file: Path,
    out: Path,
    reference: Path | None,
    ignore: list[str] | None,
    tolerance: float | None,
) -> tuple[bool, "Verdict"]:
    """Return whether any column has drifted, and the verdict."""
    from shiftprune.operations.command import ModelInUse
    from shiftprune.report.model_pages.drift import drift_findings, drift_sections, drift_summary
    from shiftprune.report.model_pages.verdicts.drift import drift_verdict

    use = ModelInUse("monitor", address, file, out, ["drift.csv", PAGE], filter(None, [reference]))
    model, rows = use.model, use.rows()
    model = model.with_reference(use.rows(reference)) if reference else model
    drift = measure_drift(model, rows, None, ignore or (), tolerance)
    usual = Effects.usual(model) if drift.drifted else None
    metrics = {"drifted_columns": len(drift.drifted), "largest_distance": drift.table["distance"].max()}
    if drift.predictions:
        metrics["prediction_distance"] = drift.prediction_table["distance"].max()
    verdict = use.finish(
        drift_verdict(drift, model, rows, usual and usual.shares, use.steps),
        drift_sections(drift),
        [drift_summary(drift), *(f"  {line}" for line in drift_findings(drift))],
        tables={"drift.csv": drift.table},
        params={"reference": reference, "ignore": ignore, "tolerance": tolerance},
        metrics=metrics,
    )
    return bool(drift.drifted), verdict
