"""What to tell a user who gives a model rows that it has seen."""

import warnings
from dataclasses import replace
from typing import Any, NamedTuple

from shiftprune.encoding.conforming import read_like
from shiftprune.model.history import shares_seen
from shiftprune.model.predictor import Predictor
from shiftprune.runtime.errors import ShiftPruneWarning
from shiftprune.task.splitting import Split

_VERBS = {"train": "was trained on", "adapt": "was adapted to", "threshold": "had its threshold chosen on"}
_HARM = {
    "evaluate": "Its scores on them are better than they will be on new rows.",
    "threshold": "On new rows the threshold may miss its goal by far.",
    "adapt": "They count twice, and the scores on them are better than they will be on new rows.",
}


class Seen(NamedTuple):
    """`share` is the largest that any one step saw. If there is none, `finding` is empty."""

    share: float
    finding: str


def find_seen(model: Predictor, rows: Split, name: str) -> Seen:
    shares = shares_seen(model._history, model.encoder, rows)
    parts = dict.fromkeys(f"{_VERBS[step['action']]} about {max(share, 0.01):.0%}" for step, share in shares)
    finding = f"{name} {' and '.join(parts)} of these {len(rows):,} rows." if parts else ""
    return Seen(max((share for _, share in shares), default=0.0), finding)


def as_read_by(other: Predictor, model: Predictor, table: Any, rows: Split) -> Split:
    """The labelled `rows` that `model` read from `table`, with the columns of `other`."""
    features = [column.name for column in model.encoder.columns]
    frame = read_like(table, other.encoder.columns, [], features, "The table")
    return replace(rows, frame=frame.iloc[rows.positions])


def warn_if_seen(model: Predictor, rows: Split, operation: str, name: str = "The model") -> Seen:
    """The `finding` of the result is the whole warning."""
    share, finding = find_seen(model, rows, name)
    if finding:
        finding += f" {_HARM[operation]} Give rows that it has not seen."
        warnings.warn(finding, ShiftPruneWarning, stacklevel=3)
    return Seen(share, finding)
