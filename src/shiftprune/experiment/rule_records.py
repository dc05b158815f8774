"""What a run of rules holds besides: the model in print, its front, and what its constraints cost."""

import json
from collections.abc import Mapping
from dataclasses import asdict, replace

from shiftprune.evaluation import Evaluation, paired_difference
from shiftprune.model import Model
from shiftprune.report.model_pages.rules import Printout, front_picture
from shiftprune.report.parts.spreadsheet import csv_bytes
from shiftprune.tracking import EVALUATION_FILE, Record


def with_rules(
    record: Record, model: Model, unconstrained: Mapping[str, Evaluation], *, pictures: bool
) -> Record:
    """`unconstrained` has, by split, the evaluation of the same recipe without its constraints."""
    stored, front = json.loads(record.files[EVALUATION_FILE]), model.rule_front()
    costs = {}
    for split, free in unconstrained.items():
        own = Evaluation.from_dict(stored["splits"][split])
        costs[split] = paired_difference(own, free).named("difference")
    printout = replace(Printout.of(model), costs=costs)
    files = {f"{name}.csv": csv_bytes(table) for name, table in printout.frames().items()}
    files[EVALUATION_FILE] = json.dumps(stored | {"rules": asdict(printout)}).encode()
    if pictures:
        files["rule_front.png"] = front_picture(front)
    key = model.target.headline
    metrics = {f"unconstrained_{split}_{key}": free.metrics[key] for split, free in unconstrained.items()}
    curves = {f"front_{name}": values.astype(float).tolist() for name, values in front.items()}
    return replace(
        record, metrics=record.metrics | metrics, curves=record.curves | curves, files=record.files | files
    )
