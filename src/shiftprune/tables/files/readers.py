"""A library call for each format that is read whole. Each library is imported only when needed."""

import io
import json
from typing import IO

import pandas as pd
import pyarrow as pa

from shiftprune.tables.files.loaded import Contents
from shiftprune.tables.files.text import encoding_of
from shiftprune.tables.frames import as_frame, frame_of_arrow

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

    read = getattr(pyreadstat, function)
    frame, about = read(stream, dates_as_pandas_datetime=True)
    labels = dict(about.variable_value_labels)
    # The library makes a time of day of each duration, and so loses the whole days.
    if clocks := [name for name, values in frame.items() if pd.api.types.infer_dtype(values) == "time"]:
        stream.seek(0)
        for name, seconds in read(stream, usecols=clocks, disable_datetime_conversion=True)[0].items():
            durations, in_a_day = pd.to_timedelta(seconds, unit="s"), seconds.between(0, 86_400, "left")
            # For models that know these as categories.
            labels[name] = dict(zip(durations[in_a_day], map(str, frame[name][in_a_day]), strict=True))
            frame[name] = durations
    return Contents(frame, labels)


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


def read_json_lines(stream: IO[bytes]) -> Contents:
    records = [json.loads(line) for line in io.TextIOWrapper(stream, encoding_of(stream)) if line.strip()]
    # A single line may also be a whole table, as a dict of columns.
    is_table = len(records) == 1 and all(isinstance(values, list | dict) for values in records[0].values())
    return Contents(as_frame(records[0] if is_table else records, source="It"))


def read_json(stream: IO[bytes]) -> Contents:
    return Contents(as_frame(json.load(io.TextIOWrapper(stream, encoding_of(stream))), source="It"))
