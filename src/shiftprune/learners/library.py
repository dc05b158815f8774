"""What each library's adapter provides. An adapter imports its library only when it is used."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import ClassVar, NamedTuple, Self

import numpy as np

from shiftprune.learners.features import Features
from shiftprune.learners.settings import LearnerSettings, Parameters
from shiftprune.runtime.autologging import without_autologging
from shiftprune.runtime.errors import InputError, unknown
from shiftprune.targets import Target, Weights

# With fewer columns than this, a tree would seldom hold all those of an interaction.
_FEWEST_COLUMNS = 5
# A leaf is never required to hold more than this share of the training rows.
_LARGEST_LEAF_SHARE = 0.02


class LabelledMatrix(NamedTuple):
    """`labels` are as the task has them. A library is fitted to `encoded`, where numbers are standardised."""

    matrix: np.ndarray
    labels: np.ndarray
    encoded: np.ndarray
    weights: Weights


class Training(NamedTuple):
    """Both source splits, transformed once for any number of fits."""

    features: Features
    target: Target
    train: LabelledMatrix
    validation: LabelledMatrix
    # Scores of both splits for XGBoost to start from.
    offsets: Sequence[np.ndarray | None] = (None, None)
    # For a booster: 1 for each feature with which the score may never fall, -1 if it may never rise, or 0.
    signs: Sequence[int] = ()

    @property
    def constraints(self) -> dict[str, str]:
        """The `signs` in the form that XGBoost and CatBoost share."""
        return {"monotone_constraints": f"({','.join(map(str, self.signs))})"} if any(self.signs) else {}

    def column_share(self, share: float) -> float:
        """`share`, raised so that it leaves a narrow table enough columns."""
        if isinstance(share, int):  # scikit-learn reads a whole number as a count
            return share
        # Half a column more, since some libraries round down.
        return max(share, min(1.0, (_FEWEST_COLUMNS + 0.5) / self.train.matrix.shape[1]))

    def leaf_rows(self, n_rows: float) -> float:
        """`n_rows`, lowered so that a small table can still be split."""
        return min(n_rows, max(1, int(_LARGEST_LEAF_SHARE * len(self.train.labels))))

    def leaf_weight(self, weight: float) -> float:
        """Like `leaf_rows`, for a sum of the loss's curvatures. A rare class makes that sum small."""
        encoded = self.target.encode(self.train.labels)
        curvature = self.target.curvatures(self.target.link(encoded.mean(axis=0, keepdims=True))).min()
        return min(weight, float(_LARGEST_LEAF_SHARE * len(encoded) * curvature))


class Library(ABC):
    """A fitted model of one library, which works on the matrix that `Features` gives."""

    name: ClassVar[str]
    # The top-level packages that loading and predicting import.
    packages: ClassVar[tuple[str, ...]]
    # By parameter, the method of `Training` that scales it to the table.
    scaled: ClassVar[dict[str, Callable[[Training, float], float]]]

    @classmethod
    @abstractmethod
    def fit(cls, training: Training, settings: LearnerSettings, seed: int) -> Self: ...

    @classmethod
    @abstractmethod
    def from_bytes(cls, content: bytes) -> Self: ...

    @abstractmethod
    def to_bytes(self) -> bytes:
        """The library's own model file, which is never a pickle."""

    @abstractmethod
    def scores(self, matrix: np.ndarray) -> np.ndarray:
        """Each row's score, as the target reads it."""

    @property
    @abstractmethod
    def n_trees(self) -> int: ...

    @classmethod
    @abstractmethod
    def parameter_names(cls) -> set[str]:
        """What a user may set."""

    @classmethod
    def check(cls, settings: LearnerSettings, names: set[str]) -> None:
        """Refuse what cannot work, before any fit. `names` are the parameters that the user wrote."""
        # Some libraries would only warn of a misspelt name, and go on without it.
        for name in sorted(names and names - cls.parameter_names()):
            remedy = "Rounds are set by max_rounds and patience; the seed and threads by the run."
            raise unknown("parameter", name, sorted(cls.parameter_names()), remedy)

    @classmethod
    @without_autologging()
    def fit_scaled(cls, training: Training, settings: LearnerSettings, seed: int) -> tuple[Self, Parameters]:
        """`fit`, with the parameters scaled to the table if the settings ask for that."""
        parameters = {
            name: cls.scaled[name](training, value)
            if settings.scale_to_table and name in cls.scaled and not isinstance(value, str)
            else value
            for name, value in settings.parameters.items()
        }
        return cls.fit(training, settings.model_copy(update={"parameters": parameters}), seed), parameters

    @classmethod
    def refusal(cls, error: Exception) -> InputError:
        reason = str(error).strip().splitlines()[0].rstrip(".")
        return InputError(
            f"{cls.name} could not be fitted: {reason}. Change its settings, or leave it out of `baselines`."
        )
