"""What MLflow shows of a dataset, and of the columns that a model takes."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from mlflow.entities import Dataset, DatasetInput, InputTag
from mlflow.types import ColSpec, Schema

from shiftprune.encoding import Column

_LONGEST_NAME = 200
_LONGEST_DIGEST = 32
# Some databases limit the length of these fields.
_LONGEST_SCHEMA = 60_000


@dataclass(frozen=True)
class DatasetFacts:
    """`shift` says in a few words which rows are the shifted ones, and is empty if none are."""

    source: str = ""
    target: str = ""
    shift: str = ""
    rows: Mapping[str, int] = field(default_factory=dict)
    columns: Sequence[Column] = ()


def column_schema(columns: Sequence[Column], *, required: bool = True) -> Schema:
    kinds = {column.name: "double" if column.is_plain_number else "string" for column in columns}
    return Schema([ColSpec(kind, name, required=required) for name, kind in kinds.items()])


def dataset_input(name: str, digest: str, facts: DatasetFacts) -> DatasetInput:
    n_rows = sum(facts.rows.values())
    profile = {"num_rows": n_rows, "num_elements": n_rows * len(facts.columns), "rows": dict(facts.rows)}
    profile |= {"target": facts.target, "shift": facts.shift}
    schema = json.dumps({"mlflow_colspec": column_schema(facts.columns).to_dict()}) if facts.columns else ""
    dataset = Dataset(
        name[:_LONGEST_NAME],
        digest[:_LONGEST_DIGEST],
        "code",
        json.dumps({"tags": {"mlflow.source.name": facts.source}}),
        schema if 0 < len(schema) <= _LONGEST_SCHEMA else None,
        json.dumps(profile) if facts.rows else None,
    )
    return DatasetInput(dataset, [InputTag("mlflow.data.context", "training")])
