"""What a notebook shows of a model."""

from collections.abc import Iterator, Sequence

from shiftprune.model.history import Step
from shiftprune.model.predictor import Predictor
from shiftprune.tables.values import listed

_METRICS = {"auc": "AUC", "r2": "R²"}
_MOST_COLUMNS_NAMED = 20


def overview(model: Predictor) -> Iterator[tuple[str, str]]:
    """Headings and their answers. An answer is empty where the model does not know it."""
    target, names = model.target, [column.name for column in model.encoder.columns]
    label = f"{target.column.name!r}: " if target.column else ""
    positive = [
        f"Its probability is that of {each!r}" for each in target.classes[1:] if not target.classes[2:]
    ]
    yield "Predicts", ". ".join([f"{label}{target}", *positive])
    if (threshold := getattr(target, "threshold", None)) is not None:
        yield "Threshold", f"{threshold:.4g}"
    yield f"Columns ({len(names):,})", listed(names, _MOST_COLUMNS_NAMED)
    yield "Interval", repr(model.interval) if model.interval else ""
    yield from _past(model._history, target.headline)


def _past(history: Sequence[Step], metric: str) -> Iterator[tuple[str, str]]:
    if not history or history[0]["action"] != "train":
        return
    first, later = history[0], [step["action"] for step in history[1:]]
    yield "Trained on", f"{first['data']['rows']['train']:,} rows of {first['data']['name']}"
    scores = [
        f"{own[metric]:.3f} on {split}"
        for split, own in first.get("scores", {}).items()
        if own.get(metric) is not None
    ]
    note = first.get("held_out", {}).get("note", "")
    yield f"{_METRICS.get(metric, metric)} at training", ". ".join(filter(None, [", ".join(scores), note]))
    yield "Later steps", ", ".join(later)
