"""Which columns move a model's predictions. In Python, `Model.explain` gives each row's effects."""

from pathlib import Path

from shiftprune.evaluation.importance import Effects
from shiftprune.operations.command import ModelInUse
from shiftprune.operations.destinations import PAGE
from shiftprune.report.model_pages.effects import effect_sections, effects_summary


def explain_command(address: str, file: Path, out: Path, reference: Path | None) -> str:
    use = ModelInUse("explain", address, file, out, ["importance.csv", PAGE], filter(None, [reference]))
    explained = use.model.with_reference(use.rows(reference)) if reference else use.model
    effects = Effects.of(explained, explained._checked_frame(use.rows()))
    use.finish(
        effect_sections(effects),
        tables={"importance.csv": effects.table},
        params={"reference": reference},
        metrics={"rows_explained": effects.values.shape[1]},
    )
    return effects_summary(effects)
