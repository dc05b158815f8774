"""The folders that TableShift's `to_sharded` writes."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.feather
import pyarrow.parquet

from shiftprune.datasets.tableshift.benchmark import Benchmark
from shiftprune.runtime.errors import InputError
from shiftprune.runtime.progress import progress
from shiftprune.tables import limits
from shiftprune.tables.files.packing import reporting_memory
from shiftprune.tables.files.parquet import natural_order
from shiftprune.tables.values import listed
from shiftprune.task.splitting import SPLITS

_READERS: dict[str, Callable[[Path], pa.Table]] = {
    ".csv": pa.csv.read_csv,
    ".parquet": lambda path: pa.parquet.ParquetFile(path).read(),
    ".arrow": pa.feather.read_table,
}
_REMEDY = "Export the task again, into an empty folder."


def read_export(folder: Path) -> Benchmark:
    folder = _export_in(folder)
    info = _read_info(folder / "info.json")
    target, domain = info["target"], info.get("domain_label_colname")
    # Shards hold the domain among the features, and it would tell source rows from shifted ones.
    features = [name for name in info["feature_names"] if name not in (target, domain)]
    n_rows = sum(info[f"n_{split}"] for split in info["splits"])
    limits.check_shape(str(folder), n_rows, len(features))
    benchmark = Benchmark(folder.resolve().name.partition("domain_split_varname")[0], target)
    with progress("Reading the TableShift export", n_rows) as advance:
        for split in info["splits"]:
            shards = []
            for path in _shards(folder / split):
                shards.append(_read_shard(path, [*features, target], domain))
                advance(len(shards[-1]))
            found, expected = sum(map(len, shards)), info[f"n_{split}"]
            if found != expected or not found:
                cause = (
                    "Shards of an earlier export remain"
                    if found > expected
                    else "Shards are missing or cut off"
                )
                raise InputError(
                    f"{folder / split} has {found:,} rows, but info.json says {expected:,}. "
                    f"{cause}. {_REMEDY}"
                )
            # Shards are grouped by domain, so any run of rows would be a biased sample.
            rows = pa.concat_tables(shards).take(np.random.RandomState(0).permutation(found)).to_pandas()
            benchmark.add(split, rows[features], rows[target], rows.get(domain))
    return benchmark


def holds_export(folder: Path) -> bool:
    return (folder / "info.json").is_file() or any(folder.glob("*/info.json"))


def _export_in(folder: Path) -> Path:
    if (folder / "info.json").is_file():
        return folder
    exports = sorted(path.parent for path in folder.glob("*/info.json"))
    if len(exports) > 1:
        names = ", ".join(export.name for export in exports)
        raise InputError(f"{folder} holds {len(exports)} TableShift exports. Give one of them: {names}.")
    return exports[0]


def _read_info(path: Path) -> dict[str, Any]:
    try:
        info = json.loads(path.read_bytes())
        names = [info["target"], info.get("domain_label_colname") or "", *info["feature_names"]]
        if all(isinstance(name, str) for name in names) and all(
            split in (*SPLITS, "test") and isinstance(info[f"n_{split}"], int) for split in info["splits"]
        ):
            return info
        fault = "a name, split or row count is not one"
    except KeyError as error:
        fault = f"it lacks {error}"
    except (OSError, TypeError, ValueError) as error:
        fault = str(error)
    raise InputError(f"{path} does not describe a TableShift export ({fault}). {_REMEDY}")


def _shards(folder: Path) -> list[Path]:
    return sorted(
        (path for path in folder.rglob(f"{folder.name}_*") if path.suffix in _READERS), key=natural_order
    )


def _read_shard(path: Path, needed: list[str], domain: str | None) -> pa.Table:
    """Read as float32: what the encoder would make of the values anyway, and the same in every shard."""
    try:
        with reporting_memory(path):
            shard = _READERS[path.suffix](path)
        present = set(shard.column_names)
        if absent := [name for name in needed if name not in present]:
            raise InputError(f"{path} lacks the columns {listed(absent)}. {_REMEDY}")
        names = [*needed, domain] if domain in present else needed
        return pa.table({name: shard[name].cast(pa.float32(), safe=False) for name in names})
    except (OSError, pa.ArrowException) as error:
        raise InputError(
            f"{path} is cut off, damaged or not encoded ({str(error)[:120]}). {_REMEDY}"
        ) from None
