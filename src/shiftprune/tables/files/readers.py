"""A library call for each format that is read whole. Each library is imported only when needed."""

import io
import json
import re
import warnings
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa

from shiftprune.runtime.errors import InputError
from shiftprune.tables.files.loaded import Contents
from shiftprune.tables.files.text import encoding_of
from shiftprune.tables.frames import as_frame, frame_of_arrow
from shiftprune.tables.values import listed

_ARFF_DATE = re.compile(r"""(?im)^(\s*@attribute\s+(?:'[^']*'|"[^"]*"|[^\s'"]+)\s+)date\b.*""")
_SAS_RECORD_BYTES = 80


def read_stata(stream: IO[bytes]) -> Contents:
    import pyreadstat

    # pandas knows all of Stata's date formats, but does not tell which labels belong to which column.
    _, metadata = pyreadstat.read_dta(stream, metadataonly=True)  # type: ignore[call-overload]
    stream.seek(0)
    return Contents(pd.read_stata(stream, convert_categoricals=False), metadata.variable_value_labels)


def read_with_readstat(function: str, stream: IO[bytes]) -> Contents:
    """SPSS and SAS. The codes that a file declares missing become missing values."""
    import pyreadstat

    frame, about = getattr(pyreadstat, function)(stream, dates_as_pandas_datetime=True)
    return Contents(frame, about.variable_value_labels)


def read_sas_transport(stream: IO[bytes]) -> Contents:
    # The format has no row count, so only its length can show that it was cut off.
    if stream.seek(0, io.SEEK_END) % _SAS_RECORD_BYTES:
        raise EOFError("it ends inside a record")
    stream.seek(0)
    return read_with_readstat("read_xport", stream)


def read_feather(stream: IO[bytes]) -> Contents:
    import pyarrow.feather

    return Contents(frame_of_arrow(pyarrow.feather.read_table(stream, use_threads=False)))


def read_arrow_stream(stream: IO[bytes]) -> Contents:
    return Contents(frame_of_arrow(pa.ipc.open_stream(stream).read_all()))


def read_arff(stream: IO[bytes]) -> Contents:
    import arff

    # The library has no date type, so dates are read as text and typed with the rest.
    found = arff.loads(_ARFF_DATE.sub(r"\1string", io.TextIOWrapper(stream, encoding_of(stream)).read()))
    frame = as_frame(found["data"], [name for name, _ in found["attributes"]])
    nominal = [name for name, kind in found["attributes"] if isinstance(kind, list)]
    return Contents(frame.astype(dict.fromkeys(nominal, "category")))


def read_json_lines(stream: IO[bytes]) -> Contents:
    records = [json.loads(line) for line in io.TextIOWrapper(stream, encoding_of(stream)) if line.strip()]
    # A single line may also be a whole table, as a dict of columns.
    is_table = len(records) == 1 and all(isinstance(values, list | dict) for values in records[0].values())
    return Contents(as_frame(records[0] if is_table else records, source="It"))


def read_json(stream: IO[bytes]) -> Contents:
    return Contents(as_frame(json.load(io.TextIOWrapper(stream, encoding_of(stream))), source="It"))


def read_r(stream: IO[bytes]) -> Contents:
    import rdata

    classes = {
        **rdata.conversion.DEFAULT_CLASS_MAP,
        "Date": lambda days, _: pd.to_datetime(_with_nan(days), unit="D").to_numpy(),
        "POSIXct": lambda seconds, _: pd.to_datetime(_with_nan(seconds), unit="s").to_numpy(),
        "integer64": lambda bits, _: _long_integers(bits.view(np.int64)),
    }
    with warnings.catch_warnings():
        # It warns of each subclass, such as a tibble's, before it takes the base class.
        warnings.simplefilter("ignore")
        found = rdata.read_rds(io.BytesIO(stream.read()), constructor_dict=classes, default_encoding="utf-8")
    objects = found if isinstance(found, dict) else {"": found}
    frames = {str(name): each for name, each in objects.items() if isinstance(each, pd.DataFrame)}
    if len(frames) != 1:
        held = f"the data frames {listed(frames)}" if frames else "no data frame"
        raise InputError(f"It holds {held}. Save one alone, with saveRDS.")
    return Contents(*frames.values())


def _with_nan(numbers: np.ndarray) -> np.ndarray:
    return np.ma.filled(np.ma.masked_invalid(numbers.astype(np.float64)), np.nan)


def _long_integers(numbers: np.ndarray) -> pd.arrays.IntegerArray:
    return pd.arrays.IntegerArray(numbers, numbers == np.iinfo(np.int64).min)
