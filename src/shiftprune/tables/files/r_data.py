"""R's data frames, with what their columns' attributes mean: dates, durations, labels and missing codes."""

import warnings
from collections.abc import Callable, Iterator
from typing import IO, Any

import numpy as np
import pandas as pd

from shiftprune.runtime.errors import InputError
from shiftprune.tables.files.loaded import Contents
from shiftprune.tables.values import listed

_SECONDS = {"secs": 1, "mins": 60, "hours": 3600, "days": 86_400, "weeks": 604_800}


def read_r(stream: IO[bytes]) -> Contents:
    import rdata

    classes = {
        **rdata.conversion.DEFAULT_CLASS_MAP,
        "Date": lambda days, _: pd.to_datetime(_with_nan(days), unit="D").to_numpy(),
        "POSIXct": lambda seconds, _: pd.to_datetime(_with_nan(seconds), unit="s").to_numpy(),
        "difftime": lambda amounts, about: _with_nan(amounts) * _SECONDS[str(about["units"][0])],
        "integer64": lambda bits, _: _long_integers(bits.view(np.int64)),
    }
    convert = rdata.conversion.SimpleConverter(classes, default_encoding="utf-8").convert
    with warnings.catch_warnings():
        # It warns of each subclass, such as a tibble's, before it takes the base class.
        warnings.simplefilter("ignore")
        root = rdata.parser.parse_data(stream.read()).object
        objects = dict(_members(root, convert)) if not _is_frame(root, convert) else {"": root}
        frames = {name: each for name, each in objects.items() if _is_frame(each, convert)}
        if len(frames) != 1:
            held = f"the data frames {listed(frames)}" if frames else "no data frame"
            raise InputError(f"It holds {held}. Save one alone, with saveRDS.")
        return _contents(frames.popitem()[1], convert)


def _contents(stored: Any, convert: Callable[[Any], Any]) -> Contents:
    """The library drops attributes such as those that haven gives to SPSS and Stata columns."""
    frame, value_labels = convert(stored), {}
    for name, column in _members(stored, convert):
        about = dict(_members(column.attributes, convert))
        if "na_values" in about:
            frame[name] = frame[name].mask(frame[name].isin(convert(about["na_values"]).tolist()))
        if "na_range" in about:
            frame[name] = frame[name].mask(frame[name].between(*convert(about["na_range"])).fillna(False))
        if (labels := about.get("labels", about.get("value.labels"))) is not None:
            words = _names(labels, convert)
            value_labels[name] = dict(zip(np.asarray(convert(labels)).tolist(), words, strict=False))
    return Contents(frame, value_labels)


def _members(stored: Any, convert: Callable[[Any], Any]) -> Iterator[tuple[str, Any]]:
    """The names and unconverted values of a list. Attributes and saved workspaces are linked lists."""
    if stored is not None and stored.info.type.name == "VEC":
        yield from zip(_names(stored, convert), stored.value, strict=False)
    while stored is not None and stored.info.type.name == "LIST":
        yield str(convert(stored.tag)), stored.value[0]
        stored = stored.value[1]


def _names(stored: Any, convert: Callable[[Any], Any]) -> list[str]:
    names = dict(_members(stored.attributes, convert)).get("names")
    return [] if names is None else list(map(str, convert(names)))


def _is_frame(stored: Any, convert: Callable[[Any], Any]) -> bool:
    classes = dict(_members(stored.attributes, convert)).get("class")
    return classes is not None and "data.frame" in convert(classes)


def _with_nan(numbers: np.ndarray) -> np.ndarray:
    return np.ma.filled(np.ma.masked_invalid(numbers.astype(np.float64)), np.nan)


def _long_integers(numbers: np.ndarray) -> pd.arrays.IntegerArray:
    return pd.arrays.IntegerArray(numbers, numbers == np.iinfo(np.int64).min)
