"""Register a model and move an alias to it, on request only if it is clearly better than the holder."""

import logging
import shlex
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from shiftprune import tracking
from shiftprune.evaluation.assessment import assess
from shiftprune.model import Model
from shiftprune.model.labelled import labelled_rows
from shiftprune.model.predictor import Predictor
from shiftprune.operations.command import file_digest, page_of, rows_source, source_of, with_link
from shiftprune.operations.destinations import PAGE, RESULTS
from shiftprune.operations.opening import open_any_model, open_model
from shiftprune.operations.seen_rows import as_read_by, find_seen
from shiftprune.report.model_pages.assessment import NAMES, differences_in_words, score_blocks
from shiftprune.report.model_pages.verdicts.comparison import promotion_verdict
from shiftprune.report.model_pages.verdicts.next_steps import NextSteps
from shiftprune.report.parts.spreadsheet import csv_bytes
from shiftprune.report.parts.verdict import Verdict
from shiftprune.runtime.errors import InputError
from shiftprune.targets.metrics.bootstrap import CONFIDENCE
from shiftprune.task.splitting import Split
from shiftprune.tracking.identity import identify
from shiftprune.tracking.registry import Choice, Holder, holder_of
from shiftprune.tracking.uses import Use, fitted_files, log_use

_ROUNDING = 1e-9
_log = logging.getLogger(__name__)


def register_command(
    name: str, run_id: str | None, dataset: str | None, alias: str | None, file: Path | None, **columns: Any
) -> tuple[bool, Verdict | None, list[str]]:
    """Return whether the model was registered, any verdict on --if-better's `file`, and what was done."""
    if file is None and any(columns.values()):
        raise InputError("`target`, `weight` and `group` describe the file of --if-better. Add that flag.")
    alias, store = tracking.ALIAS if alias is None else alias, tracking.open_existing_store()
    uri = f"models:/{name}@{alias}"
    with store.in_use():
        old, choice = holder_of(store, name, alias), tracking.choose(store, run_id, dataset)
        steps = NextSteps(uri, str(file), columns=columns, name=name, alias=alias)
        is_better, verdict = _compare(store, choice, old, file, steps) if file else (True, None)
        if not is_better:
            return (
                False,
                verdict,
                [f"Not clearly better, so nothing was registered, and {alias} is still {old}."],
            )
        version = tracking.register(store, choice, name, alias)
        new = holder_of(store, name, alias) if old else None
    lines = [f"Registered {choice} as version {version} of {name}."]
    if old and new:
        lines.append(f"It replaces {old} as {alias}.")
        lines += [f"  {each}: {each.origin or 'not made by a shiftprune command'}" for each in (old, new)]
        if old.run_id and "chosen_as" in old.tags:
            undo = shlex.join(["shiftprune", "register", old.run_id, "--name", name, "--alias", alias])
            lines.append(f"Undo:    {undo}")
    lines += filter(None, [choice.refit_note, choice.advice])
    lines.append(f"Predict: shiftprune predict {shlex.quote(uri)} ROWS.csv --out predictions.csv")
    return True, verdict, [*lines, f"Serve:   {tracking.serve_command(store, uri)}"]


def _compare(
    store: tracking.Store, choice: Choice, holder: Holder | None, file: Path, steps: NextSteps
) -> tuple[bool, Verdict]:
    """Score both on the labelled rows of `file`, and log that as a run. Without a holder, any model wins."""
    address, columns = f"models:/{choice.model_id}", dict(steps.columns)
    model = open_model(address)
    rows = labelled_rows(model, file, columns["target"], weight=columns["weight"], group=columns["group"])
    rivals = {holder.uri: open_any_model(holder.uri)} if holder else {}
    assessment, key = assess("new model", model, file, rows, rivals), model.target.headline
    _refuse_seen(store, "The new model", model, choice.model_id, rows, file)
    if holder and isinstance(rival := rivals[holder.uri], Predictor):
        theirs = as_read_by(rival, model, file, rows)
        _refuse_seen(store, f"The present {holder}", rival, holder.model_id, theirs, file)
    own, *others = assessment.table.to_dict("records")
    scored = f"{NAMES[key]} {own[key]:.4f} on the {len(rows):,} rows of {file}"
    lead, details = 1, [f"{scored}. There is no model to compare it with."]
    if others:
        details = [
            f"{scored}, against {others[0][key]:.4f} for {holder}.",
            differences_in_words(others[0], key),
        ]
        lead = _lead(others[0], assessment.n_independent)
        # Then the intervals leave out the resamples that lack a class, and so are too narrow.
        if np.isnan(assessment.evaluations()[0].bootstrap_scores).any():
            lead, details = 0, [*details, "These rows are too few to tell."]
    identity = identify(address, store)
    sources = {
        "New model": source_of(identity, model),
        "Old model": str(identify(holder.uri, store)) if holder else "",
        "Rows": rows_source(file, len(rows)),
    }
    steps = replace(steps, is_ensemble=isinstance(model, Model))
    verdict = replace(
        promotion_verdict(assessment, str(holder), lead, steps), sources=sources, details=details
    )
    table = assessment.table.replace({"model": {"new model": address}})
    name = identity.label if identity.version else f"a new version of {steps.name}"
    page = page_of(
        "register", name, file, verdict, {"In figures": details, "Scores": score_blocks(assessment)}
    )
    params, metrics = {"against": holder and holder.uri}, assessment.metrics | {"is_better": lead > 0}
    files = {RESULTS: csv_bytes(table), PAGE: page}
    use = Use("register", identity, file, file_digest(file), params, metrics, files, verdict=verdict)
    return lead > 0, with_link(verdict, store, log_use(store, use))


def _refuse_seen(
    store: tracking.Store, name: str, model: Predictor, model_id: str | None, rows: Split, file: Path
) -> None:
    if finding := find_seen(model, rows, name).finding:
        raise InputError(f"{finding} They cannot tell which model is better, so give --if-better other rows.")
    if model._history and model._history[0]["action"] == "train":
        return
    # Of a model from release 0.1.0 or 0.2.0, only its runs know anything: the name and digest of each file.
    for command, source, digest in fitted_files(store, model_id):
        if command == "adapt" and file_digest(file).startswith(digest):
            raise InputError(f"{name} was adapted to the rows of {file}. Give --if-better other rows.")
        if command == "method" and source == file.name:
            _log.warning("%s was trained on a file called %s. Rows that it saw flatter it.", name, source)


def _lead(rival: Mapping[str, Any], n_independent: int) -> int:
    """1 if the new model is clearly better than this rival, -1 if it is clearly worse, and else 0."""
    mirrored = {name: -value for name, value in rival.items() if "difference" in name}
    return _is_clear_gain(rival, n_independent) - _is_clear_gain(mirrored, n_independent)


def _is_clear_gain(rival: Mapping[str, Any], n_independent: int) -> bool:
    """Clearly ahead in AUC or R², or else not behind in AUC and clearly ahead in log loss."""
    from scipy import stats

    # The bootstrap is too sure of itself when it has only a few groups to draw from.
    level = (1 + CONFIDENCE) / 2
    widening = stats.t.ppf(level, n_independent - 1) / stats.norm.ppf(level)

    def is_clear(name: str, sign: int) -> bool:
        value, *ends = (sign * rival.get(f"{name}{end}", np.nan) for end in ("", "_low", "_high"))
        return bool(value - widening * (value - min(ends)) > _ROUNDING)

    return is_clear("difference", 1) or (
        bool(rival["difference"] > -_ROUNDING) and is_clear("log_loss_difference", -1)
    )
