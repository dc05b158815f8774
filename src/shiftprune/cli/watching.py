"""The commands `explain` and `monitor`."""

from typing import Annotated

from typer import Exit, Option

from shiftprune.cli.in_use import CHECK_FAILED, ModelAddress, OutFolder, ReferenceFile, UnlabelledFile


def explain(
    model: ModelAddress, file: UnlabelledFile, out: OutFolder, reference: ReferenceFile = None
) -> None:
    """Show which columns move a model's predictions, and which way."""
    from shiftprune.evaluation.importance import Effects
    from shiftprune.experiment.destinations import PAGE
    from shiftprune.experiment.in_use import ModelInUse
    from shiftprune.report.model_pages.effects import effect_sections, effects_summary

    use = ModelInUse("explain", model, file, out, ["importance.csv", PAGE], filter(None, [reference]))
    explained = use.model.with_reference(use.rows(reference)) if reference else use.model
    effects = Effects.of(explained, use.rows())
    print(effects_summary(effects))
    use.finish(
        effect_sections(effects),
        tables={"importance.csv": effects.table},
        params={"reference": reference},
        metrics={"rows_explained": effects.values.shape[1]},
    )


def monitor(
    model: ModelAddress,
    file: UnlabelledFile,
    out: OutFolder,
    reference: ReferenceFile = None,
    ignore: Annotated[
        list[str] | None, Option(metavar="COL", help="A column that is expected to move. Repeatable.")
    ] = None,
    fail_on_drift: Annotated[
        bool, Option("--fail-on-drift", help="Exit with status 3 if any column has drifted.")
    ] = False,
) -> None:
    """Find the columns in which a table differs from a model's training rows."""
    from shiftprune.evaluation.drift import measure_drift
    from shiftprune.experiment.destinations import PAGE
    from shiftprune.experiment.in_use import ModelInUse
    from shiftprune.report.model_pages.drift import drift_findings, drift_sections, drift_verdict

    use = ModelInUse("monitor", model, file, out, ["drift.csv", PAGE], filter(None, [reference]))
    drift = measure_drift(use.model, use.rows(), use.rows(reference) if reference else None, ignore or ())
    print(drift_verdict(drift), *drift_findings(drift), sep="\n  ")
    metrics = {"drifted_columns": len(drift.drifted), "largest_distance": drift.table["distance"].max()}
    if drift.predictions:
        metrics["prediction_distance"] = drift.prediction_table["distance"].max()
    use.finish(
        drift_sections(drift),
        tables={"drift.csv": drift.table},
        params={"reference": reference, "ignore": ignore},
        metrics=metrics,
    )
    if fail_on_drift and drift.drifted:
        raise Exit(CHECK_FAILED)
