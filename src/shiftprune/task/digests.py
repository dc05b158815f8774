"""Hashes of a task's rows. Stored pools, studies and caches hold them, so their values must never change."""

import hashlib
import json
from collections.abc import Iterator

import numpy as np
import pandas as pd

from shiftprune.encoding import Column, Encoder
from shiftprune.tables.values import kind_of, levels_of
from shiftprune.task.splitting import Split


def hash_rows(rows: Split | pd.DataFrame, encoder: Encoder, *, exact: bool) -> Iterator[str]:
    """A hash of the labels, weights, domains, times and each column, in single precision unless `exact`."""
    if isinstance(rows, Split):
        if rows.labels.dtype.kind == "f":
            yield _hash_values(Column("label", "number"), pd.Series(rows.labels), exact)
        else:
            yield hash_of(np.asarray(rows.labels, np.uint8))
        if rows.weights is not None:
            yield _hash_values(Column("weight", "number"), pd.Series(rows.weights), exact)
        if rows.domains is not None:
            domains = pd.Series(rows.domains)
            yield _hash_values(Column("domain", kind_of(domains)), domains, exact)
        if rows.times is not None:
            yield hash_of("time", _hash_values(Column("time", "number"), pd.Series(rows.times), exact))
        rows = rows.frame
    for column, values in zip(encoder.columns, encoder.select(rows), strict=True):
        yield _hash_values(column, values, exact)


def hash_of(*parts: object) -> str:
    hasher = hashlib.sha256()
    for part in parts:
        hasher.update(part.tobytes() if isinstance(part, np.ndarray) else json.dumps(part).encode())
    return hasher.hexdigest()[:32]


def _hash_values(column: Column, values: pd.Series, exact: bool) -> str:
    if column.kind == "category" or (exact and values.dtype.kind in "iu" and (values.abs() > 2**53).any()):
        return hash_of(*levels_of(values))
    # NaN has many bit patterns and zero has two.
    return hash_of(np.nan_to_num(column.values(values) if exact else column.numbers(values), nan=np.inf) + 0)
