"""From each column's effect to a row's few main reasons, in the user's own words."""

import warnings
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd

from shiftprune.encoding import Encoder
from shiftprune.runtime.errors import InputError, ShiftPruneWarning, unknown
from shiftprune.tables.files import open_table_file
from shiftprune.tables.values import distinct, find_column, key_of, listed, text_of

Direction = Literal["up", "down"]
Wording = Mapping[Any, Any] | str | PathLike[str]

# Below this, the sign of an effect is that of a rounding error.
_LEAST_EFFECT = 1e-9


class Reasons:
    """Columns that `wording` gives the same text are one reason, whose effect is the sum of theirs."""

    def __init__(
        self, encoder: Encoder, count: int, direction: Direction | None = None, wording: Wording | None = None
    ) -> None:
        if not isinstance(count, int | np.integer) or count < 1:
            raise InputError(f"The number of reasons must be a whole number of at least 1, not {count!r}.")
        if direction not in (None, *get_args(Direction)):
            raise unknown("direction", direction, get_args(Direction))
        self._encoder, self._count, self._direction = encoder, count, direction
        self._names = [column.name for column in encoder.columns]
        texts = self._names if wording is None else _texts(wording, self._names)
        self._groups, self._texts = pd.factorize(np.array(texts, object))

    def table(self, frame: pd.DataFrame, effects: np.ndarray) -> pd.DataFrame:
        """`effects` are by row and column. A row with too few reasons in the direction has empty cells."""
        sums = effects
        if len(self._texts) < len(self._names):
            sums = np.zeros((len(frame), len(self._texts)))
            np.add.at(sums.T, self._groups, effects.T)
        sizes = {None: np.abs, "up": np.positive, "down": np.negative}[self._direction](sums)
        raw, rows, table = self._encoder.select(frame), np.arange(len(frame)), {}
        for rank in range(1, min(self._count, len(self._texts)) + 1):
            chosen = sizes.argmax(axis=1)
            is_given = (sizes[rows, chosen] > _LEAST_EFFECT) | (self._direction is None)
            sizes[rows, chosen] = -np.inf
            values = np.full(len(frame), None, object)
            for group in np.unique(chosen[is_given]):
                own = np.flatnonzero(is_given & (chosen == group))
                values[own] = _values(
                    {self._names[at]: raw[at].iloc[own] for at in np.flatnonzero(self._groups == group)}
                )
            table[f"reason_{rank}"] = np.where(is_given, self._texts[chosen], np.full(len(frame), None))
            table[f"reason_{rank}_value"] = values
            table[f"reason_{rank}_effect"] = np.where(is_given, sums[rows, chosen], np.nan)
        return pd.DataFrame(table, frame.index)


def _values(columns: Mapping[str, pd.Series]) -> Any:
    """One column's values as text, or those of several with their names."""
    texts = []
    for name, raw in columns.items():
        codes, values = distinct(raw)
        own = [f"{name}={text_of(each)}" if len(columns) > 1 else text_of(each) or None for each in values]
        texts.append(np.array(own, object)[codes])
    return texts[0] if len(texts) == 1 else list(map("; ".join, zip(*texts, strict=True)))


def _texts(wording: Wording, names: list[str]) -> list[str]:
    pairs = wording.items() if isinstance(wording, Mapping) else _read_wording(Path(wording), names)
    texts: dict[str, str] = {}
    for given, text in pairs:
        name = find_column(text_of(given), names, "`wording`", "It must be one that the model reads.")
        if isinstance(text, list | dict) or not text_of(text):
            raise InputError(f"`wording` has no text for {name!r}. Write one, or leave the column out.")
        if texts.setdefault(name, text_of(text)) != text_of(text):
            raise InputError(f"`wording` has two texts for {name!r}. Keep one.")
    if unworded := [name for name in names if name not in texts]:
        message = f"`wording` has no text for {listed(unworded)}, so as reasons they keep their names."
        warnings.warn(message, ShiftPruneWarning, stacklevel=4)
    return [texts.get(name, name) for name in names]


def _read_wording(path: Path, names: list[str]) -> Any:
    """Pairs of a column and its text, from a YAML or JSON mapping or from a table of two columns."""
    if path.suffix.lower() in (".yaml", ".yml", ".json"):
        return _read_mapping(path).items()
    with open_table_file(path, whole=True) as file:
        header, columns = list(file.names), list(file.columns())
    by_heading = dict(zip(map(key_of, header), columns, strict=True))
    if {"column", "text"} <= by_heading.keys():
        return zip(by_heading["column"], by_heading["text"], strict=True)
    if len(columns) != 2:
        raise InputError(
            f"{path} must have two columns, a column's name and its text, and it has {len(columns)}. "
            "Put a text that holds a comma in quotes."
        )
    has_no_header = key_of(header[0]) in map(key_of, names) and key_of(header[1]) != "text"
    return [header] * has_no_header + list(zip(*columns, strict=True))


def _read_mapping(path: Path) -> dict[str, Any]:
    import yaml

    try:
        mapping = yaml.load(path.read_bytes(), yaml.BaseLoader)
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"{path} cannot be read: {error}") from None
    if not isinstance(mapping, dict):
        raise InputError(f"{path} must give each column a text, as in: debt: Your debts are high")
    return mapping
