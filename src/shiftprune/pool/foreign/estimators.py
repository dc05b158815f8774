"""Members that are not our own trees: any fitted estimators, stored with skops rather than pickle."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.metadata import packages_distributions
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd

from shiftprune.encoding import Encoder
from shiftprune.pool.foreign.inputs import (
    EncodedInputs,
    MemberInput,
    OriginalInputs,
    load_inputs,
    take_columns,
)
from shiftprune.pool.foreign.vetting import load_estimators
from shiftprune.pool.scales import Voting, cast_votes
from shiftprune.pool.storage import Header
from shiftprune.runtime.autologging import without_autologging
from shiftprune.runtime.errors import InputError
from shiftprune.runtime.progress import Advance
from shiftprune.runtime.threads import map_blocks
from shiftprune.targets import Label

# Any object with `predict_proba` or `predict`, and for classes with `classes_`. Any library's will do.
Classifier: TypeAlias = Any

_FILE = "estimators.skops"
_PLAIN_FIELDS = ("columns", "positive", "voting", "prior")


@dataclass(frozen=True)
class EstimatorMembers:
    """Member `m` is `estimators[m]`, which sees the input columns `columns[m]`, or all if that is None.

    Attributes:
        positive: The members' label for the positive class, or a list with one for each of several classes.
        span: In regression, the predictions that the scores 0 and 1 stand for.
        by_position: The members that know the classes as 0, 1, ... rather than as `positive` names them.
    """

    encoder: Encoder
    inputs: EncodedInputs | OriginalInputs
    estimators: list[Classifier]
    columns: list[list[int] | None]
    positive: Label | list[Label] | None
    voting: Voting = "soft"
    prior: float | list[float] = 0.5
    span: list[float] | None = None
    by_position: Sequence[int] = ()

    @property
    def _shape(self) -> tuple[int, ...]:
        return (len(self.positive),) if isinstance(self.positive, list) else ()

    @property
    def node_counts(self) -> np.ndarray:
        return np.array([each.tree_.node_count if hasattr(each, "tree_") else 0 for each in self.estimators])

    def __len__(self) -> int:
        return len(self.estimators)

    def take(self, chosen: np.ndarray, encoder: Encoder) -> Self:
        estimators, columns = [self.estimators[at] for at in chosen], [self.columns[at] for at in chosen]
        by_position = np.flatnonzero(np.isin(chosen, self.by_position)).tolist()
        return replace(self, encoder=encoder, estimators=estimators, columns=columns, by_position=by_position)

    def predict_bytes(self, frame: pd.DataFrame, advance: Advance | None = None) -> np.ndarray:
        rows = self.inputs.of(frame, self.encoder)
        out = np.empty((*self._shape, len(self), len(frame)), np.uint8)

        def predict(member: int, _: int) -> None:
            out[..., member, :] = np.rint(255 * self._scores(member, rows).T.clip(0, 1))
            if advance:
                advance((member + 1) * len(frame) // len(self) - member * len(frame) // len(self))

        map_blocks(predict, len(self), 1)
        return out

    def weighted_sum(self, frame: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
        rows, total = self.inputs.of(frame, self.encoder), np.zeros((len(frame), *self._shape))
        for member, weight in enumerate(weights):
            total += weight * self._scores(member, rows)
        return total

    def requirements(self) -> list[str]:
        import skops.io

        names = skops.io.get_untrusted_types(data=self._serialised())
        providers = packages_distributions()
        found = {each for name in names for each in providers.get(name.partition(".")[0], ())}
        if isinstance(self.inputs, OriginalInputs) and self.inputs.container == "polars":
            found.add("polars")
        return sorted({"scikit-learn", "skops", *found})

    def save(self, folder: Path) -> Header:
        (folder / _FILE).write_bytes(self._serialised())
        plain = {name: getattr(self, name) for name in _PLAIN_FIELDS + ("span",) * bool(self.span)}
        plain["format_version"] = self.inputs.format_version
        if self.by_position:
            plain |= {"by_position": list(self.by_position), "format_version": 2}
        return dict(kind="estimators", encoder=self.encoder.to_dict(), inputs=self.inputs.to_dict(), **plain)

    @classmethod
    def load(cls, folder: Path, header: Header, encoder: Encoder, trusted: Sequence[str]) -> Self:
        estimators = load_estimators(folder / _FILE, trusted)
        if len(estimators) != len(header["columns"]):
            raise ValueError("its members do not match their columns")
        plain = {name: header[name] for name in _PLAIN_FIELDS}
        return cls(
            encoder,
            load_inputs(header["inputs"]),
            estimators,
            **plain,
            span=header.get("span"),
            by_position=header.get("by_position", ()),
        )

    def _serialised(self) -> bytes:
        import skops.io

        try:
            with warnings.catch_warnings(action="ignore"):
                return skops.io.dumps(self.estimators)
        except Exception as error:
            raise InputError(f"These members cannot be stored without pickle: {error}") from error

    @without_autologging()
    def _scores(self, member: int, rows: MemberInput) -> np.ndarray:
        name = f"Member {member} ({type(self.estimators[member]).__name__})"
        if not rows.shape[0]:
            return np.empty((0, *self._shape))
        try:
            outputs = self._outputs(member, rows)
        except ValueError as error:
            raise InputError(f"{name} cannot predict these rows: {error}") from error
        if self.span:
            if outputs.shape != (rows.shape[0],) or not np.isfinite(outputs).all():
                raise InputError(f"{name} did not give one finite number for each row.")
            return (outputs - self.span[0]) / (self.span[1] - self.span[0])
        if not ((outputs >= 0) & (outputs <= 1)).all():
            raise InputError(f"{name} gave a probability outside 0 to 1.")
        return cast_votes(outputs, self.voting, np.asarray(self.prior))

    def _outputs(self, member: int, rows: MemberInput) -> np.ndarray:
        estimator, columns = self.estimators[member], self.columns[member]
        rows = rows if columns is None else take_columns(rows, columns)
        if self.span:
            return np.ravel(estimator.predict(rows)).astype(float)
        classes = np.asarray(estimator.classes_).tolist()
        if len(classes) == 1:
            own = np.ones((rows.shape[0], 1))
        elif hasattr(estimator, "predict_proba"):
            own = np.asarray(estimator.predict_proba(rows), float)
        else:
            predicted = np.ravel(estimator.predict(rows))
            own = np.column_stack([predicted == label for label in classes]).astype(float)
        # A member has no probability for a class that its rows lacked.
        wanted: Sequence[Label | None] = self.positive if isinstance(self.positive, list) else [self.positive]
        if member in self.by_position:
            wanted = list(range(len(wanted))) if self._shape else [1]
        by_class = [own[:, classes.index(each)] if each in classes else np.zeros(len(own)) for each in wanted]
        return np.column_stack(by_class).reshape(-1, *self._shape)
