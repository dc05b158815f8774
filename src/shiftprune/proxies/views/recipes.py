"""The named views: which rows, and what is done to them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from shiftprune.proxies.registry import Registry
from shiftprune.proxies.views import perturbations
from shiftprune.proxies.views.perturbations import Perturb, columns_of
from shiftprune.proxies.views.rows import count_rows, missing_column
from shiftprune.runtime.errors import InputError, unknown
from shiftprune.task.task import Task

Sees = Literal["source", "target_features", "target_labels"]

_SOURCES = {
    "validation": "the validation rows",
    "train": "the training rows",
    "oob": "the out-of-bag and validation rows",
}
_PERTURBATIONS = (
    ("gaussian", perturbations.gaussian, "number", "with Gaussian noise"),
    ("uniform", perturbations.uniform, "number", "with uniform noise"),
    ("laplace", perturbations.laplace, "number", "with Laplace noise"),
    ("missing", perturbations.missing, None, "with values removed"),
    ("swapped", perturbations.swapped, "category", "with categories swapped"),
    ("shuffled", perturbations.shuffled, None, "with columns partly shuffled"),
)


@dataclass(frozen=True, eq=False)
class ViewRecipe:
    name: str
    source: str  # the name of the plain view whose rows this one takes
    explanation: str
    perturb: Perturb | None = None
    column_kind: str | None = None  # without such a column, `perturb` would change nothing
    weighted: bool = False
    sees: Sees = "source"
    users_function: Callable[[pd.DataFrame], object] | None = None

    @property
    def has_labels(self) -> bool:
        return self.source != "target"

    def unmet_need(self, task: Task) -> str | None:
        """What `task` lacks for this view, with the remedy."""
        if self.sees == "target_features" and not count_rows(task, "target"):
            return "unlabelled rows from the target population. Give them with `unlabelled`"
        if not count_rows(task, self.source):
            return f"{self.source} rows, and this task has none. Choose a proxy on another view"
        if self.column_kind and not columns_of(task, self.column_kind):
            return f"a {self.column_kind} column, and this task has none. Try the view {self.source}_shuffled"
        return missing_column(self.users_function, task) if self.users_function else None


VIEWS: Registry[ViewRecipe] = Registry("view")


def register_view(
    name: str,
    perturb: Callable[[pd.DataFrame, np.random.Generator], pd.DataFrame],
    *,
    rows: Literal["validation", "train", "oob"] = "validation",
    explanation: str = "",
) -> None:
    """Add a view: the `rows` as `perturb(frame, rng)` changes them, such as the shift that you expect.

    `frame` is a copy of the raw feature columns. Return the same rows in the same order.
    `explanation` is shown beside the `name`.

    Raises:
        InputError: If the name is not valid, or is that of a built-in view.

    >>> register_view("older", lambda frame, rng: frame.assign(age=frame["age"] + 10))
    """
    if rows not in _SOURCES:
        raise unknown("rows", rows, _SOURCES)
    if not callable(perturb):
        raise InputError(f"A view must be a function of a frame and a generator, not {perturb!r:.80}.")

    def checked(frame: pd.DataFrame, task: Task, rng: np.random.Generator) -> pd.DataFrame:
        n_rows, changed = len(frame), perturb(frame, rng)
        if not isinstance(changed, pd.DataFrame) or len(changed) != n_rows:
            raise InputError(f"The view {name!r} must return a DataFrame of the {n_rows:,} rows it is given.")
        return changed

    def seeded(frame: pd.DataFrame) -> pd.DataFrame:
        return perturb(frame, np.random.default_rng(0))

    explanation = explanation or f"your view of {_SOURCES[rows]}"
    VIEWS.add_for_user(ViewRecipe(name, rows, explanation, checked, users_function=seeded))


def _add_built_in_views() -> None:
    for source, rows in _SOURCES.items():
        VIEWS.add(ViewRecipe(source, source, rows))
        for suffix, perturb, column_kind, change in _PERTURBATIONS:
            VIEWS.add(ViewRecipe(f"{source}_{suffix}", source, f"{rows} {change}", perturb, column_kind))
        weighted = f"{rows} weighted toward the unlabelled target rows"
        VIEWS.add(ViewRecipe(f"{source}_weighted", source, weighted, weighted=True, sees="target_features"))
    VIEWS.add(ViewRecipe("target", "target", "the unlabelled target rows", sees="target_features"))
    # These rows are the truth of a screening, so they cannot also be among its candidates.
    shifted = "ood_validation"
    VIEWS.add(ViewRecipe(shifted, shifted, "the labelled shifted rows", sees="target_labels"), listed=False)


_add_built_in_views()
