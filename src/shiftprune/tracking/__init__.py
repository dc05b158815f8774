"""Runs, models and the registry in MLflow. No other part imports it."""

from typing import TYPE_CHECKING

from shiftprune.runtime.imports import on_first_use

if TYPE_CHECKING:
    from shiftprune.tracking.failures import STORE_ERRORS, brief
    from shiftprune.tracking.inputs import DatasetFacts
    from shiftprune.tracking.local_store import sqlite_uri
    from shiftprune.tracking.models import download_mlflow_model, load_logged_model, load_model_uri, log_model
    from shiftprune.tracking.reading import read_findings
    from shiftprune.tracking.record import (
        EVALUATION_FILE,
        MODEL_FOLDER,
        SCREENING_FOLDER,
        Record,
        read_files,
        write_files,
    )
    from shiftprune.tracking.registry import (
        ALIAS,
        Choice,
        best_of,
        candidates,
        choose,
        purpose_of,
        rank,
        register,
        to_ship,
    )
    from shiftprune.tracking.results import (
        Overview,
        experiments_to_report,
        find_experiment,
        finished_children,
        log_report,
        read_json,
        read_overview,
        screening_of,
    )
    from shiftprune.tracking.runs import ParentRun, fetch_record, find_finished
    from shiftprune.tracking.store import KEY_TAG, Store, open_existing_store
    from shiftprune.tracking.ui import serve_command, ui_command, ui_link
    from shiftprune.tracking.versions import HELD_OUT
else:
    __getattr__ = on_first_use(__name__)
