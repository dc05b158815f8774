"""How a model came to be: a list of steps in plain data, which is saved in its header.

A step has an `action` ("train", "adapt", "threshold" or "reference"), the `release` that took it, and any of:

    data      The rows' `name`, `digest` and `label`, and their number by split in `rows`.
    settings  What was asked for.
    scores    By split or stage, each metric's value at the time.
    parent    The `digest` of the model before, with any MLflow `address`, registered `name` and `version`.

It holds no cell, path or clock time, so a seed fixes every byte. Models of 0.1.0 and 0.2.0 lack "train".
"""

import json
import sys
from typing import Any

from shiftprune.encoding import Encoder
from shiftprune.task.digests import hash_of, hash_rows
from shiftprune.task.splitting import Split

Step = dict[str, Any]


def new_step(action: str, **parts: Any) -> Step:
    # To a type checker, importing the package itself would be a cycle through all of it.
    return merged({"action": action, "release": sys.modules["shiftprune"].__version__}, **parts)


def data_of(rows: Split, encoder: Encoder) -> dict[str, Any]:
    return {"digest": hash_of(*hash_rows(rows, encoder, exact=False)), "rows": {"labelled": len(rows)}}


def merged(step: Step, **parts: Any) -> Step:
    """`step` with these parts added to its own, as JSON gives them back. An undefined number becomes None."""
    text = json.dumps(parts, default=lambda value: value.tolist() if hasattr(value, "tolist") else str(value))
    plain = json.loads(text, parse_constant=lambda _: None)
    return step | {name: step.get(name, {}) | part for name, part in plain.items()}
