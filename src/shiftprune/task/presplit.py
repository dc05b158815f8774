"""A task from splits that someone else has cut."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from shiftprune.encoding.column import Column
from shiftprune.encoding.conforming import conform
from shiftprune.encoding.encoder import Encoder
from shiftprune.runtime.errors import InputError, unknown
from shiftprune.tables import limits
from shiftprune.tables.frames import TableLike, as_frame
from shiftprune.tables.inference import has_few_strays
from shiftprune.tables.table import Table, column_names
from shiftprune.tables.values import kind_of, listed
from shiftprune.targets import Target
from shiftprune.targets.arrays import classes_in, distinct_classes, labels_of
from shiftprune.targets.checks import fit_target
from shiftprune.targets.labels import as_label
from shiftprune.task.exposure import as_rates, with_exposure
from shiftprune.task.splitting import SPLITS, Split
from shiftprune.task.times import check_times_vary, checked_times
from shiftprune.task.weights import checked_weights, scaled


def adopt_splits(
    pairs: Mapping[str, tuple[Any, Any]],
    classes: Sequence[Any] | None,
    task: str | None,
    domains: Mapping[str, Any],
    weights: Mapping[str, Any],
    unlabelled: Any,
    parse_text: bool,
    loss: str | None,
    exposure: str | None,
) -> tuple[Target, dict[str, Split], Encoder, pd.DataFrame | None, tuple[str, ...]]:
    """The fields of a `Task`, after its name and target."""
    for split_name in [*pairs, *domains, *weights]:
        if split_name not in SPLITS:
            raise unknown("split", split_name, SPLITS)
    if "train" not in pairs:
        raise InputError("The splits must include 'train'.")
    train = _as_frame(pairs["train"][0], "train")
    texts = [name for name, dtype in train.dtypes.items() if parse_text and dtype.kind in "Om"]
    table = Table.infer((name, train[name]) for name in texts)
    given_names = dict(zip(column_names(texts), texts, strict=True))
    for tidy_name, values in table.columns.items():
        if kind_of(values) != "category":
            train[given_names[tidy_name]] = values
    notations = {
        given_names[name]: notation
        for name, notation in table.notations.items()
        if kind_of(table.columns[name]) != "category"
    }
    encoder = Encoder.fit(train, notations)
    for split_name in pairs.keys() - {"train"} if notations else ():
        others = _as_frame(pairs[split_name][0], split_name, list(train.columns))
        encoder = _with_strays_of(others, split_name, encoder, notations)
    found = classes_in(pairs["train"][1], task) if classes is None else distinct_classes(classes, "`classes`")

    def conformed(rows: TableLike, split_name: str) -> pd.DataFrame:
        frame = _as_frame(rows, split_name, list(train.columns))
        return conform(frame, encoder, f"The {split_name} table")

    splits = {}
    for split_name in filter(pairs.__contains__, SPLITS):
        rows, answers = pairs[split_name]
        frame = train if split_name == "train" else conformed(rows, split_name)
        labels = labels_of(answers, found, len(frame), split_name)
        split_domains = np.asarray(domains[split_name]) if split_name in domains else None
        if split_domains is not None and split_domains.shape != labels.shape:
            raise InputError(
                f"{split_name} has {len(labels):,} rows but domains of shape {split_domains.shape}."
            )
        splits[split_name] = Split(frame, labels, split_domains, np.arange(len(frame)))
        if weights.get(split_name) is not None:
            own = checked_weights(weights[split_name], len(frame), f"The weight of {split_name}")
            splits[split_name] = _weighted(splits[split_name], own)
    if found and splits["train"].labels.min() == splits["train"].labels.max():
        raise InputError("The train split holds only one class. It needs rows of two or more.")
    extra = None if unlabelled is None else conformed(unlabelled, "unlabelled")
    encoder = with_exposure(encoder, exposure)
    splits = {name: as_rates(split, encoder, f"The {name} table") for name, split in splits.items()}
    outcome = fit_target(
        tuple(map(as_label, found)), splits["train"].labels, splits["train"].weights, table.notes, loss
    )
    for name, split in splits.items():
        outcome.check_labels(split.labels, f"The {name} table")
    return outcome, splits, encoder, extra, tuple(table.notes)


def _with_strays_of(rows: pd.DataFrame, split_name: str, encoder: Encoder, texts: Collection[str]) -> Encoder:
    """The few strays of a column of `texts` may all have fallen into another split than `train`."""
    columns = []
    for column, raw in zip(encoder.columns, encoder.select(rows, f"The {split_name} table"), strict=True):
        lenient = replace(column, has_strays=True)
        parsed = lenient.parse(raw) if column.name in texts and kind_of(raw) == "category" else None
        columns.append(lenient if parsed and parsed.skipped and has_few_strays(parsed) else column)
    return Encoder(tuple(columns))


def with_times(splits: Mapping[str, Split], column: Column) -> dict[str, Split]:
    times = {
        name: checked_times(split.frame[column.name], np.ones(len(split), bool), f"The {name} table")
        for name, split in splits.items()
    }
    check_times_vary(column, np.concatenate(list(times.values())))
    return {name: replace(split, times=times[name]) for name, split in splits.items()}


def _weighted(split: Split, weights: np.ndarray) -> Split:
    kept = np.flatnonzero(weights)
    frame = split.frame if weights.all() else split.frame.iloc[kept].reset_index(drop=True)
    domains = None if split.domains is None else split.domains[kept]
    return Split(frame, split.labels[kept], domains, kept, scaled(weights[kept]))


def _as_frame(rows: TableLike, split_name: str, names: list[str] | None = None) -> pd.DataFrame:
    frame = as_frame(rows, names, f"The {split_name} table")
    if 0 in frame.shape:
        raise InputError(f"{split_name} must have rows and columns, but has the shape {frame.shape}.")
    limits.check_shape(f"The {split_name} table", *frame.shape)
    frame = frame.reset_index(drop=True)
    if isinstance(rows, pd.DataFrame):
        frame = frame.infer_objects()
    frame.columns = [str(name) for name in frame.columns]
    if frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()]
        raise InputError(
            f"The {split_name} table repeats the column {listed(repeated)}. Rename or remove one."
        )
    return frame
