"""How a model came to be: a list of steps in plain data, which is saved in its header.

A step has an `action` ("train", "adapt", "threshold" or "reference"), the `release` that took it, and any of:

    data      The rows' `name`, `digest` and `label`, and by split their `rows`, `periods` and `domains`.
    settings  What was asked for.
    scores    By split or stage, each metric's value at the time.
    groups    By test split, the main scores in each shifted domain, and each group of a `by` column.
    held_out  Of a refit: a `note`, and the `rows` and any `fold` of the fit whose `scores` it has.
    backtest  Of a refit: the `column` and `unit` of the `folds`, the metrics in each, and the `mean`, `low`,
              `high` and `worst` of the headline `metric` across them.
    parent    The `digest` of the model before, with any MLflow `address`, `run`, `name` and `version`.
    seen      A sketch of its rows: see fingerprints.py. The first one also has the `grid` of them all.

It holds no row, path or clock time, so a seed fixes every byte. Models of 0.1.0 and 0.2.0 lack "train".
"""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from shiftprune.encoding import Encoder
from shiftprune.model.fingerprints import grid_for, row_hashes, share_seen, shrunk, sketch_of
from shiftprune.tables.values import text_of
from shiftprune.task.digests import hash_of, hash_rows
from shiftprune.task.periods import spell_time
from shiftprune.task.splitting import Split
from shiftprune.task.task import Task

Step = dict[str, Any]
# Pages show this many letters of a digest.
SHOWN_DIGEST = 8

# The first sketch has its own room, and the latest others share theirs. All together stay under 50 kB.
_FIRST_BYTES, _LATER_BYTES, _MOST_LATER = 32_000, 12_000, 30
_FEWEST_ROWS_NAMED, _MOST_DOMAINS = 20, 8
_OF_A_GROUP = ("by", "group", "worst", "n_rows", "auc", "r2", "rmse", "bias", "coverage")


def new_step(action: str, **parts: Any) -> Step:
    # To a type checker, importing the package itself would be a cycle through all of it.
    return merged({"action": action, "release": sys.modules["shiftprune"].__version__}, **parts)


def data_of(rows: Split, encoder: Encoder) -> dict[str, Any]:
    return {"digest": hash_of(*hash_rows(rows, encoder, exact=False)), "rows": {"labelled": len(rows)}}


def with_rows_seen(history: Sequence[Step], encoder: Encoder, splits: Sequence[Split]) -> list[Step]:
    """`history`, with a sketch of these rows in its last step."""
    steps = [dict(step) for step in history]
    first, *later = [*(step for step in steps[:-1] if "seen" in step), steps[-1]]
    grid = first["seen"]["grid"] if later else grid_for(splits[0], encoder)
    sketch = sketch_of([row_hashes(each, encoder, grid) for each in splits], _FIRST_BYTES)
    steps[-1]["seen"] = sketch if later else sketch | {"grid": grid}
    for step in later[:-_MOST_LATER]:
        del step["seen"]
    for step in later[-_MOST_LATER:]:
        step["seen"] = shrunk(step["seen"], _LATER_BYTES // min(len(later), _MOST_LATER))
    return steps


def shares_seen(history: Sequence[Step], encoder: Encoder, rows: Split) -> list[tuple[Step, float]]:
    """Each step that saw some of these rows, and what share of them."""
    if not (steps := [step for step in history if "seen" in step]):
        return []
    hashes = row_hashes(rows, encoder, steps[0]["seen"]["grid"])
    return [(step, share) for step in steps if (share := share_seen(step["seen"], hashes))]


def threshold_goal(history: Sequence[Step]) -> dict[str, Any] | None:
    """What the model's threshold was chosen for. One that was set by hand has no goal."""
    settings = [step["settings"] for step in history if step["action"] == "threshold"]
    return settings[-1].get("goal") if settings else None


def extent_of(task: Task, splits: Iterable[str]) -> dict[str, dict[str, Any]]:
    """By split, the `periods` from first to last, and the commonest `domains` with their number."""
    periods, domains, column = {}, {}, task.outcome.column
    for name in splits:
        split = task.splits[name]
        if column and split.times is not None:
            ends = np.nanmin(split.times), np.nanmax(split.times)
            periods[name] = [spell_time(end, column.time_is_date) for end in ends]
        if split.domains is not None:
            counts = pd.Series(split.domains).value_counts()
            named = counts.index[counts >= _FEWEST_ROWS_NAMED][:_MOST_DOMAINS]
            domains[name] = {"number": len(counts), "commonest": list(map(text_of, named))}
    parts: dict[str, dict[str, Any]] = {"periods": periods, "domains": domains}
    return {name: part for name, part in parts.items() if part}


def brief_groups(results: Iterable[Mapping[str, Any]]) -> dict[str, list[dict[str, Any]]]:
    """By split, the main scores of each group. A small group could name a person, so it is left out."""
    groups: dict[str, list[dict[str, Any]]] = {}
    for each in results:
        if each["n_rows"] >= _FEWEST_ROWS_NAMED:
            kept = {name: value for name, value in each.items() if name.startswith(_OF_A_GROUP)}
            groups.setdefault(each["split"], []).append(kept)
    return groups


def merged(step: Step, **parts: Any) -> Step:
    """`step` with these parts added to its own, as JSON gives them back. An undefined number becomes None."""
    text = json.dumps(parts, default=lambda value: value.tolist() if hasattr(value, "tolist") else str(value))
    plain = json.loads(text, parse_constant=lambda _: None)
    return step | {name: step.get(name, {}) | part for name, part in plain.items()}
