"""Short hashes of the rows that a model has seen, from which it can tell what share of a table they are.

A *grid* turns a row, as the model reads it, into a 64-bit hash. A *sketch* holds the leading `bits` of the
distinct hashes, where those are below `limit`. It is a sample, and a row's hash says if it belongs there.
"""

import base64
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from shiftprune.encoding import Column, Encoder
from shiftprune.task.splitting import Split

Sketch = dict[str, Any]

_MOST_COLUMNS, _ROWS_FOR_GRID = 64, 2000
# No round number lies on the edge of a step.
_OFFSET = 0.382
# An unseen row matches by accident once in 2**_SPARE_BITS. To fit many rows, as often as once in _SPARSEST.
_SPARE_BITS, _SPARSEST = 16, 64
# A later table may lie where rows repeat more. And a few rows may show no repeat by chance.
_MARGIN, _UNSEEN_REPEATS = 2, 4
_FALSE_ALARMS = 1e-4


def grid_for(rows: Split, encoder: Encoder) -> str:
    """The most varied columns, as "position:exponent". Numbers count in steps of 2**exponent.

    The steps are coarse enough for a file that rounds its numbers, and finer the fewer numbers a row has.
    """
    sample = _columns(rows.take(np.arange(0, len(rows), 1 + len(rows) // _ROWS_FOR_GRID)), encoder)
    distinct = [np.unique(np.nan_to_num(_read(*each))) for each in sample]
    chosen = np.sort(np.argsort([-len(each) for each in distinct], kind="stable")[:_MOST_COLUMNS])
    numbers = {at for at in chosen if sample[at][0].kind != "category"}
    fineness = np.clip(24 // max(1, sum(len(distinct[at]) > 20 for at in numbers)), 6, 12)
    spreads = {at: np.ptp(np.quantile(distinct[at], [0.1, 0.9])) or 1 for at in numbers}
    return " ".join(f"{at}:{np.frexp(spreads[at])[1] - fineness if at in numbers else 0}" for at in chosen)


def row_hashes(rows: Split, encoder: Encoder, grid: str) -> np.ndarray:
    columns, hashes = _columns(rows, encoder), np.zeros(len(rows), np.uint64)
    for at, exponent in (map(int, each.split(":")) for each in grid.split()):
        steps = np.floor(np.ldexp(_read(*columns[at]), -exponent) + _OFFSET)
        hashes ^= np.where(np.isnan(steps), np.inf, steps).view(np.uint64)
        # SplitMix64.
        hashes += np.uint64(0x9E3779B97F4A7C15)
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
            hashes = (hashes ^ hashes >> np.uint64(shift)) * np.uint64(factor)
    return hashes


def sketch_of(parts: Sequence[np.ndarray], most_bytes: int) -> Sketch:
    """`parts` are the hashes of each split. One that is given twice does not count as repeated rows."""
    hashes, counts = np.unique(
        np.concatenate([*{each.tobytes(): each for each in parts}.values()]), return_counts=True
    )
    bits = len(hashes).bit_length() + _SPARE_BITS
    # A key's last bit says that its row is repeated.
    keys = np.unique(2 * _leading(hashes, bits) + (counts > 1))
    once, twice = (int(np.sum(counts == each)) for each in (1, 2))
    return _packed({"rows": int(counts.sum()), "once": once, "twice": twice}, keys, bits, 2**bits, most_bytes)


def shrunk(sketch: Sketch, most_bytes: int) -> Sketch:
    return _packed(sketch, _keys(sketch), sketch["bits"], sketch["limit"], most_bytes)


def share_seen(sketch: Sketch, hashes: np.ndarray) -> float:
    """The share of these rows that are in the sketch; 0 unless new rows would hardly ever match so often.

    Only rows that were seen exactly once are evidence. By Good and Turing's estimate, a new row equals one of
    those `2 * twice` times for each `once` times that it equals no seen row.
    """
    from scipy.special import bdtrc

    distinct, counts = np.unique(hashes, return_counts=True)
    keys, leading = _keys(sketch), _leading(distinct, sketch["bits"])
    telling = (leading < sketch["limit"]) & ~np.isin(2 * leading + 1, keys)
    if not (n_matches := np.isin(2 * leading[telling], keys).sum()):
        return 0.0
    odds, accidents = 2 * sketch["twice"] / sketch["once"], np.sum(keys % 2 == 0) / sketch["limit"]
    seen_odds, ratio = odds + _UNSEEN_REPEATS / sketch["once"], sketch["rows"] / len(hashes)
    # The odds if the seen rows had been drawn like these, going by how often these repeat one another.
    own_odds = np.minimum((counts[telling] - 1) * ratio, max(1, ratio)).mean()
    # Two populations share rows at most at the geometric mean of the rates at which each repeats its own.
    highest = _MARGIN * max(seen_odds * min(1, ratio), np.sqrt(seen_odds * own_odds))
    if bdtrc(n_matches - 1, telling.sum(), (highest + accidents) / (1 + highest)) > _FALSE_ALARMS:
        return 0.0
    odds = min(odds, highest / _MARGIN)
    natural = (odds + accidents) / (1 + odds)
    share = (n_matches / telling.sum() - natural) / (1 - natural)
    # More of the new rows than of the seen ones are telling.
    return float(share * (1 + odds) / (1 + share * odds))


def _columns(rows: Split, encoder: Encoder) -> list[tuple[Column, pd.Series]]:
    """A label that is a number tells rows apart too. A class hardly would, and models number it anew."""
    label = [(Column("label", "number"), pd.Series(rows.labels))] * (rows.labels.dtype.kind == "f")
    return [*zip(encoder.columns, encoder.select(rows.frame), strict=True), *label]


def _read(column: Column, raw: pd.Series) -> np.ndarray:
    return (column.all_levels.slots(raw) if column.kind == "category" else column.numbers(raw)).astype(float)


def _leading(hashes: np.ndarray, bits: int) -> np.ndarray:
    return (hashes >> np.uint64(64 - bits)).astype(np.int64)


def _packed(sketch: Sketch, keys: np.ndarray, bits: int, limit: int, most_bytes: int) -> Sketch:
    """Drop bits while accidents stay rare, and then rows, until the keys fit."""
    while True:
        if len(keys) > most_bytes:
            limit = int(keys[most_bytes] // 2)
            keys = keys[keys // 2 < limit]
        # The differences' first bytes, then their second bytes: like bytes compress together.
        planes = np.diff(keys, prepend=0).astype("<u4").view(np.uint8).reshape(-1, 4).T
        text = base64.b64encode(zlib.compress(planes.tobytes())).decode()
        if len(text) <= most_bytes:
            return sketch | {"bits": bits, "limit": limit, "keys": text}
        if limit >= 2 * _SPARSEST * len(keys):
            keys, bits, limit = np.unique(keys // 4 * 2 + keys % 2), bits - 1, limit // 2
        else:
            limit = int(keys[int(0.98 * len(keys) * most_bytes / len(text))] // 2)
        keys = keys[keys // 2 < limit]


def _keys(sketch: Sketch) -> np.ndarray:
    planes = np.frombuffer(zlib.decompress(base64.b64decode(sketch["keys"])), np.uint8).reshape(4, -1)
    return planes.T.copy().view("<u4").ravel().cumsum(dtype=np.int64)
