"""The one page about a model, from the model alone."""

import logging
from pathlib import Path

from shiftprune import report, tracking
from shiftprune.operations.command import OpenedModel
from shiftprune.operations.destinations import PAGE
from shiftprune.report.model_pages.checks import Check
from shiftprune.report.model_pages.description import Description
from shiftprune.report.parts.verdict import Verdict
from shiftprune.runtime.errors import InputError
from shiftprune.tracking.identity import model_id_of
from shiftprune.tracking.uses import checks_of

_log = logging.getLogger(__name__)


def describe_command(address: str, out: Path) -> Verdict:
    """It only reads the store, and does not create one."""
    opened = OpenedModel("describe", address, out, [PAGE])
    if not (tracking.Store.exists() and (opened.is_in_store or model_id_of(address))):
        opened.store = None
    identity, purpose = opened.identity, ""
    checks: list[Check] | None = None
    try:
        if (store := opened.store) and identity.model_id:
            with store.in_use():
                checks = checks_of(store, identity.model_id)
                purpose = tracking.purpose_of(store, identity.name) if identity.name else ""
        elif opened.store_error:
            raise opened.store_error
    except (InputError, OSError) as error:
        _log.warning("The page lacks what MLflow knows of this model. %s", error)
    description = Description(opened.predictor, identity.run_id, purpose, checks)
    verdict = description.verdict(opened.next_steps(), {"Model": opened.source})
    page = report.render(f"Describe: {identity.label}", {"In short": [verdict], **description.sections()})
    opened.write({PAGE: page.encode()})
    _log.info("Wrote %s to %s.", PAGE, out)
    return verdict
