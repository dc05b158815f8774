"""Rows on which an export is compared with its model. They come from the model alone."""

import itertools
import re

import numpy as np
import pandas as pd

from shiftprune.encoding import Column
from shiftprune.exporting.date_layouts import date_shapes
from shiftprune.exporting.raw_model import RawModel
from shiftprune.tables.dates import DAY_FIRST
from shiftprune.tables.numerals import COMMA, POINT
from shiftprune.tables.written import DURATION

_N_ROWS, _MOST_LEVELS = 200, 500
_SECONDS_A_DAY = 86_400
# From the year 1000 to the year 9999.
_FIRST_DAY, _LAST_DAY = -354_000, 2_932_000
_STRAYS = ("ask", "10-20", "1.2.3.4")


def spelt_as_in_training(column: Column) -> tuple[list[str], np.ndarray]:
    """Some texts, and what the model reads: a number, days, or a position in `all_levels`."""
    if column.kind == "category":
        texts = _level_texts(column)
        return texts, column.all_levels.slots(pd.Series(texts, dtype=object))
    if column.kind == "date":
        texts = ["2024-02-29T10:30:00+05:30", *map(_date_like, date_shapes(column))]
    else:
        texts = ["27,5" if column.spelling == COMMA else "27.5"]
        texts += [shape.replace("1", "7", 1) for shape in column.written if shape != DURATION]
    texts += ["N/A", *_STRAYS * column.has_strays]
    spelling = column.spelling or (DAY_FIRST if column.kind == "date" else POINT)
    return texts, column.parse(pd.Series(texts, name=column.name, dtype=object)).values(spelling)


def around_thresholds(model: RawModel) -> pd.DataFrame:
    """Typed rows with every column of the model: missing, or on either side of a threshold or knot."""
    random, columns = np.random.default_rng(0), {}
    tables = [*model.linear_tables(), *model.width_tables()]
    for at, column in enumerate(model.columns):
        if column.kind == "category":
            columns[column.name] = pd.Series(random.choice(np.array(_level_texts(column), object), _N_ROWS))
            continue
        if column.is_exposure:
            columns[column.name] = pd.Series(random.lognormal(size=_N_ROWS))
            continue
        knots = (each for variable, each, _ in tables if variable == at)
        points = np.concatenate([[0.0], model.bound[(model.variable == at) & ~model.is_leaf], *knots])
        points = random.choice(points[np.abs(points) < np.finfo(np.float32).max / 2], _N_ROWS)
        sides = random.choice([-1, 1, np.nan], _N_ROWS, p=[0.45, 0.45, 0.1])
        if column.kind == "date":
            seconds = np.round(points.clip(_FIRST_DAY, _LAST_DAY) * _SECONDS_A_DAY) + sides
            columns[column.name] = pd.Series(seconds.astype("datetime64[s]"))
        else:
            columns[column.name] = pd.Series(points + sides * (1e-13 * np.abs(points) + 1e-30))
    return pd.DataFrame(columns)


def _level_texts(column: Column) -> list[str]:
    levels = column.all_levels.levels[:_MOST_LEVELS]
    return ["", "N/A", "a level that is new", *column.written[:_MOST_LEVELS], *levels]


def _date_like(shape: str) -> str:
    """A date of this shape whose fields all differ."""
    singles, pairs = itertools.cycle("462"), itertools.cycle(["12", "03", "07", "09", "05"])
    fixed = {4: "2017", 8: "20171203"}

    def filled(run: re.Match[str]) -> str:
        width = len(run[0])
        return next(singles) if width == 1 else next(pairs) if width == 2 else fixed.get(width, run[0])

    return re.sub("1+", filled, shape).replace("january", "september").replace("jan", "oct")
