"""What the `export` command does."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import cast

from shiftprune import tracking
from shiftprune.exporting import export
from shiftprune.model import Model
from shiftprune.operations.destinations import check_export_file
from shiftprune.operations.opening import open_model
from shiftprune.runtime.errors import InputError
from shiftprune.tracking.identity import identify, model_id_of
from shiftprune.tracking.uses import Use, log_use


def export_command(
    address: str, out: Path, format: str | None, table: str | None, keep: Sequence[str]
) -> None:
    """Write the file. If the model came from MLflow, also log the file as a run that is tied to the model."""
    check_export_file(out, Path(address))
    export(cast(Model, open_model(address)), out, format=format, table=table, keep=keep)
    if not model_id_of(address):
        return
    params, files = {"format": format, "table": table}, {out.name: out.read_bytes()}
    try:
        store = tracking.open_existing_store()
        with store.in_use():
            log_use(store, Use("export", identify(address, store), out, "", params, files=files))
    except (InputError, OSError) as error:
        logging.getLogger(__name__).info("The export is not in MLflow. %s", error)
