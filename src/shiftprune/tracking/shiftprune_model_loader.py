"""What MLflow imports to load a logged ensemble. Each model carries a copy, beside an archive of its code.

A process imports one copy for all the models that name this module. So give it a new name whenever new models
need something that older copies lack.
"""

import importlib.util
import logging
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException

CODE_ARCHIVE = "shiftprune.zip"
WHOLE_TABLE = "table"


class ServedModel:
    """`output` is the one column of the prediction table to return, unless it is `WHOLE_TABLE`."""

    def __init__(self, model: Any, output: str) -> None:
        self.model, self._output = model, output

    def predict(self, rows: Any, params: dict[str, Any] | None = None) -> pd.DataFrame | pd.Series:
        from shiftprune.runtime.errors import InputError, unknown

        try:
            table = self.model.predict_table(_unwrapped(rows))
            if self._output not in (WHOLE_TABLE, *table):
                raise unknown("output", self._output, (WHOLE_TABLE, *table))
        except InputError as error:
            # The server passes on the message of an MlflowException, and hides that of any other error.
            raise MlflowException.invalid_parameter_value(str(error)) from None
        return table if self._output == WHOLE_TABLE else table[self._output]


def _unwrapped(value: Any) -> Any:
    """The server wraps the values of `instances` and `inputs` in arrays of no dimension. Take them out."""
    if isinstance(value, dict):
        return {name: _unwrapped(each) for name, each in value.items()}
    if isinstance(value, list):
        return [_unwrapped(each) for each in value]
    if isinstance(value, np.ndarray) and value.ndim == 0:
        return value.item()
    if isinstance(value, np.ndarray) and value.ndim == 1 and value.dtype == object:
        return _unwrapped(value.tolist())
    return value


def _load_pyfunc(data_path: str, model_config: dict[str, str] | None = None) -> ServedModel:
    # The archive holds only the parts that predict, so an installed shiftprune comes first.
    if importlib.util.find_spec("shiftprune") is None:
        sys.path.append(str(Path(data_path).resolve().parents[1] / "code" / CODE_ARCHIVE))
    try:
        from shiftprune.model.serving import leave_inputs_to_the_model

        leave_inputs_to_the_model()
    except Exception as error:
        logging.getLogger("shiftprune").warning("MLflow will insist on the declared input types: %r", error)
    return ServedModel(_load(data_path), (model_config or {}).get("output", WHOLE_TABLE))


def _load(data_path: str) -> Any:
    if Path(data_path, "learner.json").exists():
        from shiftprune.learners import load_learner

        return load_learner(data_path)
    from shiftprune.model import load_model

    # MLflow has already run code from this model's folder, so its members' classes are trusted too.
    trusted: list[str] = []
    for file in Path(data_path).glob("*.skops"):
        import skops.io

        trusted += skops.io.get_untrusted_types(file=file)
    return load_model(data_path, trusted=trusted)
