"""What a slice is."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from shiftprune.proxies.geometry import Geometry
from shiftprune.proxies.registry import Registry
from shiftprune.proxies.views import RawRows, View
from shiftprune.proxies.views.rows import missing_column
from shiftprune.runtime.errors import InputError
from shiftprune.task.task import Task


class SliceInputs:
    """What slices are cut from: a plain view and, unless its predictions were stored, its raw rows."""

    def __init__(
        self,
        view: View,
        rows: Callable[[], RawRows] | None = None,
        geometry: Callable[[], Geometry] | None = None,
    ) -> None:
        self.view, self._rows, self._geometry = view, rows, geometry

    @cached_property
    def rows(self) -> RawRows:
        assert self._rows is not None
        return self._rows()

    @cached_property
    def geometry(self) -> Geometry:
        assert self._geometry is not None
        return self._geometry()

    @cached_property
    def points(self) -> np.ndarray:
        return self.geometry.points(self.rows.frame)


@dataclass(frozen=True, eq=False)
class Slice:
    """`cut` gives each row's group number (-1 for none), or for a subset whether the row is in it."""

    name: str
    cut: Callable[[SliceInputs], np.ndarray]
    explanation: str
    is_subset: bool = False
    needs: Literal["features", "domains", "labels"] = "features"
    users_function: Callable[[pd.DataFrame], object] | None = None

    def assign(self, inputs: SliceInputs) -> np.ndarray:
        groups = self.cut(inputs).astype(np.int32)
        return groups - 1 if self.is_subset else groups

    def unmet_need(self, task: Task) -> str | None:
        """What `task` lacks for this slice, with the remedy."""
        domains = task.splits["train"].domains
        if self.needs == "domains" and (domains is None or not (domains != domains[0]).any()):
            return (
                "two or more domains among the training rows. Name their column with `domain`, or use kmeans5"
            )
        return missing_column(self.users_function, task) if self.users_function else None


SLICES: Registry[Slice] = Registry("slice")


def register_slice(
    name: str, function: Callable[[pd.DataFrame], Any], *, subset: bool = False, explanation: str = ""
) -> None:
    """Add a slice. `function(frame)` takes the raw feature columns and returns one value for each row.

    The values name the groups of a partition; a row with a missing value is in none. With `subset`, they
    are booleans that pick one set of rows. `explanation` is shown beside the `name`.

    Raises:
        InputError: If the name is not valid, or is that of a built-in slice.

    >>> register_slice("decade", lambda frame: frame["age"] // 10)
    >>> register_slice("elderly", lambda frame: frame["age"] >= 70, subset=True)
    """
    if not callable(function):
        raise InputError(f"A slice must be a function of a frame, not {function!r:.80}.")

    def cut(inputs: SliceInputs) -> np.ndarray:
        frame = inputs.rows.frame
        values = function(frame.copy())
        if np.shape(values) != (len(frame),):
            raise InputError(
                f"The slice {name!r} must return one value for each of the {len(frame):,} rows, "
                f"not something shaped {np.shape(values)}."
            )
        column = pd.Series(values)
        if not subset:
            return pd.factorize(column)[0]
        if not pd.api.types.is_bool_dtype(column):
            raise InputError(
                f"With subset=True, the slice {name!r} must return booleans, not {column.dtype}."
            )
        return column.to_numpy(bool, na_value=False)

    default = f"your {'subset' if subset else 'groups'} {name}"
    SLICES.add_for_user(Slice(name, cut, explanation or default, subset, users_function=function))
