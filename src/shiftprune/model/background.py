"""What a model knows of its training rows: counts by leaf and by column, and never a row.

Explanations start from these rows, and drift is measured against them. Each row counts once, whatever its
weight, as the rows of a later file do.
"""

import gzip
import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import starmap
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from shiftprune.encoding import Column, Encoder
from shiftprune.model.grouping import COMMON_SHARE, Grouping
from shiftprune.model.histograms import Histogram, level_slots
from shiftprune.model.linear import LinearPart
from shiftprune.model.normal_drift import Normal, NormalDrift, measure_normal_drift
from shiftprune.pool.members import Members
from shiftprune.pool.trees.members import TreeMembers
from shiftprune.tables.dates import from_days

_MOST_ROWS, _MOST_VALUES = 20_000, 10_000_000
_LEAVES_AT_ONCE = 2**22
# Beyond this share of rows in rare levels, a category is counted on held-out rows.
_MOST_RARE = 0.05


@dataclass(frozen=True, eq=False)
class ColumnBackground:
    """One column's training values.

    Attributes:
        points, masses: A small distribution that stands in for the values. A category has a mass for each
            level and one for all others. A number has one for each point and one for missing; each value is
            shared between the two points beside it, so a table with these knots has its exact mean.
        level_counts: The rows of each known level, if `histogram` counts other rows than `masses` do.
    """

    histogram: Histogram
    points: np.ndarray
    masses: np.ndarray
    level_counts: np.ndarray | None = None

    @classmethod
    def of(cls, column: Column, raw: pd.Series, held_out: pd.Series, knots: np.ndarray) -> Self:
        histogram = Histogram.of_column(column, raw)
        if column.kind == "category":
            counts = np.bincount(column.all_levels.slots(raw), minlength=len(column.all_levels.levels) + 1)
            # The model knows the rare levels that training happened to hold, so fresh rows have fewer known.
            if counts[:-1][counts[:-1] < COMMON_SHARE * len(raw)].sum() > _MOST_RARE * len(raw):
                return cls(histogram, np.empty(0), counts).counted_on(column, held_out)
            return cls(histogram, np.empty(0), counts)
        values, points = column.values(raw), np.union1d(histogram.marks, knots)
        filled, masses = values[~np.isnan(values)], np.zeros(len(points) + 1)
        if len(points):
            fractions, places = np.modf(np.interp(filled, points, np.arange(len(points))))
            masses += np.bincount(places.astype(int), 1 - fractions, len(masses))
            masses += np.bincount(places.astype(int) + 1, fractions, len(masses))
        masses[-1] = len(values) - len(filled)
        return cls(histogram, points, masses.round(5))

    def counted_on(self, column: Column, raw: pd.Series) -> Self:
        """A copy that compares later values with these. It stands in for the same values as before."""
        n_known, counts = len(column.all_levels.levels), None
        if column.rates:
            counts = np.bincount(level_slots(column, raw), minlength=n_known)[:n_known]
        return replace(self, histogram=Histogram.of_column(column, raw), level_counts=counts)

    def grouping(self, column: Column) -> Grouping:
        if column.kind != "category":
            return Grouping(column, self.histogram)
        trained = self.masses[:-1]
        counted = trained if self.level_counts is None else self.level_counts
        return Grouping.of_levels(column, self.histogram, trained, counted)

    def stand_ins(self, column: Column) -> tuple[pd.Series, np.ndarray]:
        """A value for each of the `masses`, and its share."""
        numbers = np.append(self.points, np.nan)
        values = {
            "number": lambda: numbers,
            "date": lambda: from_days(numbers),
            "category": lambda: [*column.all_levels.levels, "(any other level)"],
        }[column.kind]()
        return pd.Series(values, name=column.name), self.masses / self.masses.sum()

    def fits(self, column: Column) -> bool:
        marks, counts = self.histogram.marks, self.histogram.counts
        sizes = 2 * len(marks) + 2, len(self.points) + 1
        if column.kind == "category":
            sizes = len(column.levels) + 3, len(column.all_levels.levels) + 1
        if self.level_counts is not None and self.level_counts.shape != (sizes[1] - 1,):
            return False
        return all(map(_are_counts, (counts, self.masses), sizes))


@dataclass(frozen=True, eq=False)
class Background:
    """Made by `of`.

    Attributes:
        leaf_rows: The rows that end in each node. None unless the members are trees, and few enough.
        predictions, mean_predictions: Of held-out rows, for each of the model's outputs. They are empty once
            the model's values have changed.
        part_masses: For each calendar part, the rows in each slot.
        normals: With a time column, how far the columns moved between periods of each length.
    """

    FILE: ClassVar[str] = "background.json.gz"

    n_rows: int
    columns: Sequence[ColumnBackground]
    leaf_rows: np.ndarray | None
    predictions: Sequence[Histogram] = ()
    mean_predictions: Sequence[float] = ()
    part_masses: Sequence[Sequence[int]] = ()
    normals: Sequence[NormalDrift] = ()

    @classmethod
    def of(
        cls,
        rows: pd.DataFrame,
        held_out: pd.DataFrame,
        parts: Members,
        linear: LinearPart | None,
        predict: Callable[[pd.DataFrame], np.ndarray],
        most_trees: float = np.inf,
    ) -> Self:
        encoder = parts.encoder
        rows, held_out = sample_of(rows, encoder), sample_of(held_out, encoder)
        knots = linear.knots[: len(encoder.columns)] if linear else [np.empty(0)] * len(encoder.columns)
        by_column = zip(encoder.columns, encoder.select(rows), encoder.select(held_out), knots, strict=True)
        parts_with_values = zip(encoder.parts, encoder.select_terms(rows)[len(knots) :], strict=True)
        return cls(
            len(rows),
            [ColumnBackground.of(*each) for each in by_column],
            _count_leaves(parts, rows)
            if isinstance(parts, TreeMembers) and len(parts) <= most_trees
            else None,
            part_masses=[
                np.bincount(part.slots(raw), minlength=len(part.levels) + 1).tolist()
                for part, raw in parts_with_values
            ],
            **_predicted(predict(held_out)),
        )

    def counted_on(
        self, rows: pd.DataFrame, encoder: Encoder, predict: Callable[[pd.DataFrame], np.ndarray]
    ) -> Self:
        """A copy that measures drift from these rows. Explanations start where they did."""
        rows = sample_of(rows, encoder)
        columns = list(map(ColumnBackground.counted_on, self.columns, encoder.columns, encoder.select(rows)))
        return replace(self, n_rows=len(rows), columns=columns, **_predicted(predict(rows)))

    def normal_drift(self, rows: pd.DataFrame, encoder: Encoder, time: int) -> list[NormalDrift]:
        """Among the `rows` that this describes. `time` is the position of the time column."""
        selected, column = encoder.select(sample_of(rows, encoder)), encoder.columns[time]
        groupings = list(map(ColumnBackground.grouping, self.columns, encoder.columns))
        return measure_normal_drift(column.values(selected[time]), column.kind == "date", groupings, selected)

    def fits(self, parts: Members) -> bool:
        if self.leaf_rows is not None and not (
            self.leaf_rows.shape == (parts.node_counts.sum(),) and (self.leaf_rows >= 0).all()
        ):
            return False
        if any(len(each.columns) != len(self.columns) for each in self.normals):
            return False
        if [len(each) - 1 for each in self.part_masses] != [len(part.levels) for part in parts.encoder.parts]:
            return False
        return all(own.fits(column) for own, column in zip(self.columns, parts.encoder.columns, strict=True))

    def made_up_rows(self, encoder: Encoder, n_rows: int) -> pd.DataFrame:
        """Rows whose columns are each spread as in training, independently of one another."""
        random, drawn = np.random.default_rng(0), {}
        for column, own in zip(encoder.columns, self.columns, strict=True):
            values, shares = own.stand_ins(column)
            drawn[column.name] = values.take(random.choice(len(values), n_rows, p=shares)).array
        return pd.DataFrame(drawn)

    def save(self, folder: Path) -> None:
        text = json.dumps(asdict(self), default=np.ndarray.tolist, separators=(",", ":"))
        (folder / self.FILE).write_bytes(gzip.compress(text.encode(), compresslevel=6, mtime=0))

    @classmethod
    def load(cls, folder: Path) -> Self:
        stored = json.loads(gzip.decompress((folder / cls.FILE).read_bytes()))
        columns = [
            ColumnBackground(
                _histogram(each["histogram"]), *_arrays(each, "points", "masses", "level_counts")
            )
            for each in stored["columns"]
        ]
        leaf_rows = None if stored["leaf_rows"] is None else np.array(stored["leaf_rows"], np.int32)
        predictions = list(map(_histogram, stored["predictions"]))
        return cls(
            stored["n_rows"],
            columns,
            leaf_rows,
            predictions,
            stored["mean_predictions"],
            stored.get("part_masses", ()),
            [
                NormalDrift(each["unit"], each["span"], list(starmap(Normal, each["columns"])))
                for each in stored.get("normals", ())
            ],
        )


def sample_of(rows: pd.DataFrame, encoder: Encoder, most_rows: int = _MOST_ROWS) -> pd.DataFrame:
    """All the rows if they are few; else always the same ones, in their order."""
    most_rows = min(most_rows, max(1000, _MOST_VALUES // encoder.n_features))
    if len(rows) <= most_rows:
        return rows
    return rows.iloc[np.sort(np.random.default_rng(0).choice(len(rows), most_rows, replace=False))]


def _predicted(expected: np.ndarray) -> dict[str, Any]:
    outputs = expected.reshape(len(expected), -1).T
    histograms = [Histogram.of_numbers(output) for output in outputs]
    return {"predictions": histograms, "mean_predictions": outputs.mean(axis=1).tolist()}


def _count_leaves(parts: TreeMembers, rows: pd.DataFrame) -> np.ndarray:
    features, counts = parts.encoder.transform(rows), np.zeros(len(parts.trees.nodes), np.int32)
    step = max(1, _LEAVES_AT_ONCE // max(1, len(parts)))
    for start in range(0, len(features), step):
        counts += np.bincount(
            parts.trees.leaves(features[start : start + step]).ravel(), minlength=len(counts)
        )
    return counts


def _histogram(stored: dict[str, Any]) -> Histogram:
    return Histogram(np.array(stored["marks"], float), np.array(stored["counts"], np.int64))


def _arrays(stored: dict[str, Any], *names: str) -> list[np.ndarray]:
    return [np.array(stored[name], float) for name in names if stored.get(name) is not None]


def _are_counts(counts: np.ndarray, size: int) -> bool:
    return bool(counts.shape == (size,) and (counts >= 0).all() and 0 < counts.sum() < np.inf)
