"""What `--out` may replace, for each command. These checks come before any work, and need no MLflow."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import unquote

from shiftprune.runtime.errors import InputError
from shiftprune.runtime.output_folder import OutputFolder, check_writable, is_within
from shiftprune.tables.files import table_paths

PAGE, MODEL, RESULTS, INTERVALS = "report.html", "model", "results.csv", "intervals.csv"
# `run`, `screen` and `report` share a folder, as each writes an experiment whole.
_EXPERIMENT = "run"
# Release 0.1.0 wrote no manifest, so its tables are known by their headers.
_RELEASED_HEADERS = {
    "results.csv": r"dataset,seed,method,proxy,size,sees,split,auc,auc_low,.*,screened_rank,run_id",
    "summary.csv": r"dataset,label,method,sees,asked_size,pool,split,n_seeds,.*,file_bytes",
    "differences.csv": r"dataset,seed,label,method,sees,asked_size,pool,.*,difference_high",
    "mean_differences.csv": r"dataset,label,method,sees,asked_size,pool,.*,difference_seeds_high",
    "proxies.csv": r"proxy,direction,pearson,spearman,.*,choosing_score,above_chance",
    "pairs.csv": r"proxy,first,second,first_weight,second_weight,r2,mse,choosing_r2,above_chance",
    "proxies_by_dataset.csv": r"dataset,proxy,direction,pearson,spearman,.*,choosing_score,above_chance",
    "shift.csv": r"dataset,column,distance,chance,group,source_share,unlabelled_share",
}
_RELEASED_MODEL = (
    *("MLmodel", "conda.yaml", "python_env.yaml", "requirements.txt"),
    *("code/shiftprune.zip", "code/shiftprune_pyfunc.py"),
    *("data/ensemble/model.json", "data/ensemble/trees.npz", "data/ensemble/estimators.skops"),
)
_LONGEST_HEADER = 2000
_PREDICTION_ENDINGS = (".csv", ".parquet")
_NOT_WRITTEN = (".xlsx", ".xls", ".ods", ".tsv", ".json", ".gz", ".bz2", ".xz", ".zst", ".zip")


def output_folder(out: Path, inputs: Iterable[Path] = (), owner: str = _EXPERIMENT) -> OutputFolder:
    """The folder of `--out`, in which neither `inputs` nor a local MLflow store is touched."""
    _check_outside_store(out)
    check_writable(out)
    paths = filter(Path.exists, (path for each in inputs for path in table_paths(each)))
    return OutputFolder(out, [*paths, *_store_paths()], _released_files, owner, _owner_by_title)


def check_predictions_file(out: Path, rows: Path, model: Path) -> None:
    """The file that `--out` names is replaced, unless it is a part of the rows, the model or the store."""
    if out.is_dir() or any(is_within(out, each) for each in table_paths(rows)):
        raise InputError(
            f"--out {out} is a folder or the input itself. Name a new file, such as predictions.csv."
        )
    _check_outside_store(out)
    if out.exists() and out.suffix.lower() not in _PREDICTION_ENDINGS and is_within(out, model):
        raise InputError(f"--out {out} is a part of the model. Name a new file, such as predictions.csv.")
    if out.suffix.lower() in _NOT_WRITTEN:
        raise InputError(
            f"Cannot write {out.suffix} files. End --out with {' or '.join(_PREDICTION_ENDINGS)}."
        )
    check_writable(out.parent)


def check_export_file(out: Path, model: Path) -> None:
    """As for predictions. An earlier export inside the model's folder may be replaced."""
    _check_outside_store(out)
    if out.is_file() and out.suffix.lower() not in (".onnx", ".sql") and is_within(out, model):
        raise InputError(f"--out {out} is a part of the model. Name a new file, such as model.onnx.")


def storage_paths(url: str | None) -> list[Path]:
    """The file of a SQLite database or an Optuna journal, if the address names one."""
    if url and url.startswith("sqlite:///"):
        return [Path(unquote(url.removeprefix("sqlite:///").partition("?")[0]))]
    return [Path(url)] if url and url.endswith(".journal") else []


def _check_outside_store(out: Path) -> None:
    if any(is_within(out, place) for place in _store_paths()):
        raise InputError(f"--out {out} is a part of the MLflow store. Name a place outside it.")


def _store_paths() -> list[Path]:
    databases = storage_paths(os.environ.get("MLFLOW_TRACKING_URI") or "sqlite:///mlflow.db")
    return [
        path for file in databases for path in (file, file.parent / "mlruns", file.parent / "mlartifacts")
    ]


def _released_files(folder: Path) -> Iterator[str]:
    for name, header in _RELEASED_HEADERS.items():
        if re.match(rf"{header}\r\n".encode(), _content(folder / name, _LONGEST_HEADER)):
            yield name
    if b"<footer><p>Made by shiftprune." in _content(folder / PAGE):
        yield PAGE
        # Without our page beside it, even a model made by shiftprune was put there by the user.
        if b"loader_module: shiftprune_pyfunc" in _content(folder / MODEL / "MLmodel"):
            yield from (f"{MODEL}/{name}" for name in _RELEASED_MODEL if (folder / MODEL / name).is_file())


def _owner_by_title(folder: Path) -> str:
    """Releases 0.1.0 and 0.2.0 did not record the command."""
    titled = re.search(rb"<title>(Evaluate|Threshold|Explain|Monitor|Adapt): ", _content(folder / PAGE))
    return titled[1].decode().lower() if titled else _EXPERIMENT


def _content(path: Path, most: int = -1) -> bytes:
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(most)
