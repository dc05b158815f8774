"""Which columns move a model's predictions. In Python, `Model.explain` gives each row's effects."""

from pathlib import Path

from shiftprune.evaluation.importance import Effects
from shiftprune.operations.command import ModelInUse
from shiftprune.operations.destinations import PAGE
from shiftprune.report.model_pages.effects import effect_sections, effects_summary
from shiftprune.report.model_pages.verdicts.effects import effects_verdict
from shiftprune.report.parts.verdict import Verdict


def explain_command(address: str, file: Path, out: Path, reference: Path | None) -> Verdict:
    use = ModelInUse("explain", address, file, out, ["importance.csv", PAGE], filter(None, [reference]))
    explained = use.model.with_reference(use.rows(reference)) if reference else use.model
    effects = Effects.of(explained, explained._checked_frame(use.rows()))
    usual = Effects.usual(explained) or effects
    return use.finish(
        effects_verdict(effects, explained, usual.shares, use.steps),
        effect_sections(effects),
        [effects_summary(effects)],
        tables={"importance.csv": effects.table},
        params={"reference": reference},
        metrics={"rows_explained": effects.values.shape[1]},
    )
