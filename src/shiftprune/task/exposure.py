"""With an exposure, a model learns a rate: each label is divided by it, and each row weighs as much more.

For a count that is the same as an offset of the exposure's logarithm.
"""

from dataclasses import replace

from shiftprune.encoding import Encoder
from shiftprune.runtime.errors import InputError
from shiftprune.tables.values import find_column
from shiftprune.task.splitting import Split
from shiftprune.task.weights import scaled


def with_exposure(encoder: Encoder, name: str | None) -> Encoder:
    if name is None:
        return encoder
    columns = {column.name: column for column in encoder.columns}
    column = columns[find_column(name, columns, "`exposure`")]
    if column.kind != "number":
        raise InputError(f"The `exposure` {column.name!r} must hold numbers, such as days or years at risk.")
    return Encoder(tuple((columns | {column.name: replace(column, is_exposure=True)}).values()))


def as_rates(split: Split, encoder: Encoder, source: str) -> Split:
    if encoder.exposure is None:
        return split
    exposures = encoder.exposures(split.frame, source)
    return replace(split, labels=split.labels / exposures, weights=scaled(split.row_weights * exposures))
